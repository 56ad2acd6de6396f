"""Storing trials as they arrive. The server knows what was shown, and does the scoring."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any

import sqlalchemy as sa

from app.accounts.tokens import secret_hash
from app.database.schema import now
from app.database.tables import trials
from app.errors import ConflictError, NotLoggedInError
from app.participants.exclusions import apply_exclusions
from app.participants.messages import Delivery, Trial
from app.participants.protocol import Progress
from app.participants.records import (
    NOT_ENROLLED,
    Participant,
    Plan,
    log_browser_events,
    log_event,
    plan_of,
    progress_of,
)
from app.participants.tables import participants
from app.studies.study import study_by_id
from ml.errors import RefusedError

# Built once: this path runs for every trial.
_SENDERS = (
    sa.select(*participants.c["id", "study_id", "secret_hash", "tab", "seed", "cell", *Progress._fields])
    .where(participants.c.secret_hash.in_(sa.bindparam("hashes", expanding=True)))
    # Locked in one order, so that two processes cannot each wait for the other.
    .order_by(participants.c.id)
    .with_for_update(key_share=True)
)
_INSERT = trials.insert()
_UPDATE = participants.update().where(participants.c.id == sa.bindparam("participant_id"))


def take_deliveries(connection: sa.Connection, sent: Sequence[tuple[str, Delivery]]) -> list[int | RefusedError]:
    """Each comes with its sender's secret, and is stored whole or refused whole. Gives the trials now held for each."""
    hashes, at = [secret_hash(secret) for secret, _ in sent], now()
    senders = {row.secret_hash: row for row in connection.execute(_SENDERS, {"hashes": hashes})}
    reached: dict[str, Progress] = {}
    rows: list[dict[str, Any]] = []
    results: list[int | RefusedError] = []
    for key, (_, delivery) in zip(hashes, sent, strict=True):
        try:
            if (sender := senders.get(key)) is None:
                raise NotLoggedInError(NOT_ENROLLED)
            new_rows, reached[key] = _accept(connection, sender, reached.get(key) or progress_of(sender), delivery, at)
        except RefusedError as refusal:
            results.append(refusal)
        else:
            rows += new_rows
            results.append(reached[key].answered)
    if rows:
        connection.execute(_INSERT, rows)
    if reached:
        changes = [
            {"participant_id": senders[key].id, "seen_at": at, **each._asdict()} for key, each in reached.items()
        ]
        connection.execute(_UPDATE, changes)
    for key, progress in reached.items():
        _note_milestones(connection, senders[key], progress, at)
    return results


def _accept(
    connection: sa.Connection, sender: Participant, progress: Progress, delivery: Delivery, at: datetime
) -> tuple[list[dict[str, Any]], Progress]:
    """The new rows, and where they leave the participant. Nothing is written until all of them have passed."""
    if delivery.tab != sender.tab:
        raise ConflictError("The study is open in another tab.")
    plan = plan_of(connection, sender)
    rows = []
    for trial in delivery.trials:
        # A retry, or a second answer. The first one stands.
        if trial.position <= progress.answered:
            continue
        row = _scored(plan, progress, trial)
        rows.append(row | {"study_id": sender.study_id, "observer_id": sender.id, "stored_at": at})
        progress = plan.course.advance(progress, row["correct"])
    if delivery.events:
        happened = [
            {**event.model_dump(exclude={"ago_ms"}), "at": at - timedelta(milliseconds=event.ago_ms)}
            for event in delivery.events
        ]
        log_browser_events(connection, sender.id, happened)
    return rows, progress


def _note_milestones(connection: sa.Connection, before: Participant, progress: Progress, at: datetime) -> None:
    if progress.passed_after != before.passed_after:
        passed_at = (progress.passed_after or 0) * plan_of(connection, before).course.protocol.training.block_trials
        log_event(connection, before.id, "passed", passed_at, f"In block {progress.passed_after}")
    if progress.outcome and not before.outcome:
        connection.execute(_UPDATE, {"participant_id": before.id, "ended_at": at})
        log_event(connection, before.id, progress.outcome, progress.answered)
    if progress.outcome:
        apply_exclusions(connection, study_by_id(connection, before.study_id), before.id)


def _scored(plan: Plan, progress: Progress, trial: Trial) -> dict[str, Any]:
    if progress.outcome:
        raise RefusedError(f"Trial {trial.position} comes after the end of the study.")
    if trial.position != progress.answered + 1:
        raise RefusedError(f"Trial {trial.position} is out of order: the next one is {progress.answered + 1}.")
    phase, block, stimuli, done = plan.course.place(progress)
    buttons = plan.buttons(phase)
    if trial.button >= len(buttons):
        raise RefusedError(f"Trial {trial.position}: there are only {len(buttons)} buttons.")
    if trial.offset_ms < trial.onset_ms:
        raise RefusedError(f"Trial {trial.position}: the offset comes before the onset.")
    stimulus, response = stimuli[done], buttons[trial.button]
    return {
        **trial.model_dump(exclude={"button"}),
        "exposure_ms": round(trial.offset_ms - trial.onset_ms, 3),
        "phase": phase,
        "block": block,
        "stimulus_set": plan.stimulus_set,
        "variant": plan.variant,
        "test_set": "shared" if stimulus.phase == "test" else None,
        "stimulus": stimulus.hash,
        "category": stimulus.category,
        "condition": stimulus.condition,
        "choices": "|".join(buttons),
        "expected": stimulus.expected,
        "response": response,
        "correct": response == stimulus.expected,
    }
