"""Storing trials as they arrive. The server knows what was shown and when, and does the scoring."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, NamedTuple

import sqlalchemy as sa

from app.accounts.tokens import secret_hash
from app.collection import impossible
from app.collection.courses import Courses
from app.collection.impossible import ClockReading
from app.collection.messages import Delivery, Trial
from app.collection.records import NOT_ENROLLED
from app.design.course import Course, Place, Progress
from app.errors import ConflictError, NotLoggedInError
from app.store.participants import Enrolled, log_browser_events, log_event
from app.store.rows import read_rows, select_fields
from app.store.tables.participants import block_starts, participants
from app.store.tables.trials import observers, trials
from app.studies.exclusions import apply_exclusions
from app.studies.study import Study, study_by_id
from ml.errors import RefusedError


@dataclass
class Sender(Enrolled):
    exclusion: str | None
    # When their block's first image went out, if it has.
    at: datetime | None
    uptime_s: float


# Built once: this path runs for every trial.
_SENDERS = (
    select_fields(Sender, participants, observers, block_starts, seed=participants.c.seed)
    .select_from(participants.join(observers).outerjoin(block_starts))
    .where(participants.c.secret_hash.in_(sa.bindparam("hashes", expanding=True)))
    # Locked in one order, so that two processes cannot each wait for the other.
    .order_by(participants.c.id)
    .with_for_update(key_share=True, of=participants)
)
_INSERT = trials.insert()
_UPDATE = participants.update().where(participants.c.id == sa.bindparam("participant_id"))


class ImagesSent(NamedTuple):
    """The server's own note that the images of these positions are about to go out."""

    first: int
    last: int


class Standing(NamedTuple):
    """How far a participant has come, as one message after another moves them on."""

    progress: Progress
    images_sent_to: int
    # None for a block whose images went out before the server kept such a record.
    block_start: ClockReading | None
    impossible: str | None
    needs_exclusion_check: bool = False
    # The position of the trial that met the criterion, if that is among these messages.
    passed_at: int | None = None


def take_deliveries(
    courses: Courses, connection: sa.Connection, sent: Sequence[tuple[str, Delivery | ImagesSent]]
) -> list[int | RefusedError]:
    """Store each message whole or refuse it whole, and give the number of trials now held for its sender."""
    hashes, arrival = [secret_hash(secret) for secret, _ in sent], impossible.read_clocks()
    senders = {row.secret_hash: row for row in read_rows(Sender, connection.execute(_SENDERS, {"hashes": hashes}))}
    studies = {each: study_by_id(connection, each) for each in {sender.study_id for sender in senders.values()}}
    reached: dict[str, Standing] = {}
    rows: list[dict[str, Any]] = []
    results: list[int | RefusedError] = []
    for key, (_, message) in zip(hashes, sent, strict=True):
        try:
            if (sender := senders.get(key)) is None:
                raise NotLoggedInError(NOT_ENROLLED)
            study, standing = studies[sender.study_id], reached.get(key) or _standing_of(sender)
            if isinstance(message, ImagesSent):
                reached[key] = _note_images(connection, sender, standing, message, arrival)
            else:
                course = courses.of(connection, sender)
                new_rows, reached[key] = _accept(connection, study, course, sender, standing, message, arrival)
                rows += new_rows
        except RefusedError as refusal:
            results.append(refusal)
        else:
            results.append(reached[key].progress.answered)
    if rows:
        connection.execute(_INSERT, rows)
    if reached:
        changes = [
            {"participant_id": senders[key].id, "seen_at": arrival.at, **each.progress._asdict()}
            for key, each in reached.items()
        ]
        connection.execute(_UPDATE, changes)
    for key, standing in reached.items():
        _note_milestones(connection, studies[senders[key].study_id], senders[key], standing, arrival.at)
    return results


def _standing_of(sender: Sender) -> Standing:
    block_start = ClockReading(sender.at, sender.uptime_s) if sender.at else None
    return Standing(sender.progress, sender.images_sent_to, block_start, sender.impossible)


def _note_images(
    connection: sa.Connection,
    sender: Sender,
    standing: Standing,
    images: ImagesSent,
    clocks: ClockReading,
) -> Standing:
    """Record that images went out. A browser fetches them in order, so those after a gap are not counted."""
    if not images.first - 1 <= standing.images_sent_to < images.last:
        return standing
    if standing.progress.answered_in_block == 0 and standing.images_sent_to == standing.progress.answered:
        connection.execute(block_starts.delete().where(block_starts.c.id == sender.id))
        connection.execute(block_starts.insert(), {"id": sender.id, **clocks._asdict()})
        standing = standing._replace(block_start=clocks)
    return standing._replace(images_sent_to=images.last)


def _accept(
    connection: sa.Connection,
    study: Study,
    course: Course,
    sender: Sender,
    standing: Standing,
    delivery: Delivery,
    arrival: ClockReading,
) -> tuple[list[dict[str, Any]], Standing]:
    """Give the new rows, and where they leave the participant. Nothing is written until all of them have passed."""
    if delivery.tab != sender.tab:
        raise ConflictError("The study is open in another tab.")
    progress, images_sent_to, block_start, verdict, needs_check, passed_at = standing
    rows = []
    for trial in delivery.trials:
        # A retry, or a second answer. The first one stands.
        if trial.position <= progress.answered:
            continue
        place = _place_of(course, progress, trial)
        row = _scored(study, place, trial)
        rows.append(row | {"study_id": sender.study_id, "observer_id": sender.id, "stored_at": arrival.at})
        # Previews and simulations may hurry, and never count.
        if sender.source == "collected" and not verdict:
            if trial.position == 1 and impossible.skipped_required_question(connection, study, sender):
                verdict = impossible.SKIPPED_QUESTION
            elif trial.position > images_sent_to:
                verdict = impossible.UNSEEN_IMAGES
            elif block_start and impossible.is_too_quick(study.definition.protocol, place, block_start, arrival):
                verdict = impossible.TOO_QUICK
        earlier, progress = progress, course.advance(progress, row["correct"])
        if progress.passed_after != earlier.passed_after:
            passed_at = progress.answered
        if progress.answered_in_block == 0:
            # A streak ends a block early, and the positions that it left over then stand for other images.
            images_sent_to = progress.answered
    if delivery.events:
        happened = [
            {**event.model_dump(exclude={"ago_ms"}), "at": arrival.at - timedelta(milliseconds=event.ago_ms)}
            for event in delivery.events
        ]
        log_browser_events(connection, sender.id, happened)
    needs_check = needs_check or may_change_exclusion(study, sender.exclusion, delivery)
    return rows, Standing(progress, images_sent_to, block_start, verdict, needs_check, passed_at)


def _note_milestones(connection: sa.Connection, study: Study, before: Sender, standing: Standing, at: datetime) -> None:
    progress, newly_impossible = standing.progress, standing.impossible != before.impossible
    if newly_impossible or standing.images_sent_to != before.images_sent_to:
        seen = {"images_sent_to": standing.images_sent_to, "impossible": standing.impossible}
        connection.execute(_UPDATE, {"participant_id": before.id, **seen})
    if standing.passed_at:
        log_event(connection, before.id, "passed", standing.passed_at, f"In block {progress.passed_after}")
    if progress.outcome and not before.outcome:
        connection.execute(_UPDATE, {"participant_id": before.id, "ended_at": at})
        log_event(connection, before.id, progress.outcome, progress.answered)
    if progress.outcome or standing.needs_exclusion_check or newly_impossible:
        apply_exclusions(connection, study, [before.id])


def _place_of(course: Course, progress: Progress, trial: Trial) -> Place:
    if progress.outcome:
        raise RefusedError(f"Trial {trial.position} comes after the end of the study.")
    if trial.position != progress.answered + 1:
        raise RefusedError(f"Trial {trial.position} is out of order: the next one is {progress.answered + 1}.")
    return course.place(progress)


def _scored(study: Study, place: Place, trial: Trial) -> dict[str, Any]:
    item = place.item
    if trial.button >= len(item.choices):
        raise RefusedError(f"Trial {trial.position}: there are only {len(item.choices)} buttons.")
    if trial.offset_ms < trial.onset_ms:
        raise RefusedError(f"Trial {trial.position}: the offset comes before the onset.")
    response = item.choices[trial.button]
    reported = vars(trial).copy()
    del reported["button"]
    return {
        **reported,
        **item.answered(response),
        "exposure_ms": round(trial.offset_ms - trial.onset_ms, 3),
        "phase": place.phase.name,
        "block": place.block,
        "stimulus_set": study.definition.stimuli.set,
        "variant": study.variant,
    }


def may_change_exclusion(study: Study, exclusion: str | None, delivery: Delivery) -> bool:
    """Whether someone under way must be measured again. Any trial can be their last, but most change nothing."""
    rules = study.definition.exclusions
    # A share falls with every good trial.
    if exclusion in ("too fast", "exposure"):
        return True
    if rules.max_times_hidden is not None and any(event.kind == "hidden" for event in delivery.events):
        return True
    exposure_ms = None if rules.max_mistimed_share is None else study.procedure.exposure_ms
    for trial in delivery.trials:
        if rules.automation and (trial.position == 1 or trial.input == "script"):
            return True
        if rules.max_fast_share is not None and trial.rt_ms < rules.fast_rt_ms:
            return True
        if exposure_ms is not None:
            error_ms = abs(trial.offset_ms - trial.onset_ms - exposure_ms)
            if error_ms > rules.exposure_tolerance_ms or not trial.visible:
                return True
    return False
