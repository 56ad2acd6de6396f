"""Who is left out of analysis, and why. Nothing is deleted, and no rule of a study's bears on payment."""

from collections.abc import Sequence

import sqlalchemy as sa

from app.design.section import exact
from app.store.bulk import write_in_slices
from app.store.connection import Database
from app.store.observers import IS_WHOLE
from app.store.participants import Human, log_event
from app.store.rows import read_rows, select_fields
from app.store.tables.participants import participants
from app.store.tables.trials import observers
from app.studies.quality import Quality, automation_signs, measure
from app.studies.study import Study, study_by_id

BY_HAND = "by hand"


def exclusion_of(study: Study, person: Human, quality: Quality) -> str | None:
    """Name the first rule that excludes this person, if any does."""
    rules = study.definition.exclusions

    def exceeds(number: int, share: float | None) -> bool:
        return share is not None and number > exact(share) * quality.trials

    applies = {
        "impossible": person.impossible is not None,
        BY_HAND: person.excluded_for is not None,
        "returned": rules.returned and person.submission_status == "RETURNED",
        "automation": rules.automation and automation_signs(person, quality),
        "too fast": exceeds(quality.fast, rules.max_fast_share),
        "exposure": exceeds(quality.mistimed, rules.max_mistimed_share),
        "hidden tab": rules.max_times_hidden is not None and quality.hidden > rules.max_times_hidden,
        # Last, because learning curves count these two: a fault must leave a person out however far they came.
        "unfinished": person.outcome is None,
        "criterion": rules.criterion and person.outcome == "criterion",
    }
    return next((reason for reason, holds in applies.items() if holds), None)


def apply_exclusions(connection: sa.Connection, study: Study, participant_ids: Sequence[int]) -> None:
    """Bring the `exclusion` of these participants into line with the study's rules."""
    whom = participants.c.id.in_(participant_ids)
    for participant_id, exclusion in _outdated(connection, study, whom, lock=True).items():
        _set_exclusion(connection, participant_id, exclusion)


def refresh_exclusions(database: Database, study_id: int) -> None:
    """Bring everyone's `exclusion` into line, after the rules or the recruiter's statuses have changed.

    All their trials are measured while only reading, so that nobody's next trial waits for it.
    """
    with database.read() as connection:
        everyone = participants.c.study_id == study_id
        ids = set(_outdated(connection, study_by_id(connection, study_id), everyone, lock=False))
        if connection.dialect.name == "postgresql":
            # There, a delivery that was judged by the old rules can still be on its way to its commit.
            unfinished = sa.select(participants.c.id).where(everyone, participants.c.outcome.is_(None))
            ids.update(connection.scalars(unfinished))
    write_in_slices(
        database,
        sorted(ids),
        lambda connection, some: apply_exclusions(connection, study_by_id(connection, study_id), some),
    )


def _outdated(
    connection: sa.Connection, study: Study, whom: sa.ColumnElement[bool], *, lock: bool
) -> dict[int, str | None]:
    """Find the participants whose stored exclusion is wrong, and give the right one for each."""
    query = (
        select_fields(Human, participants, observers, seed=participants.c.seed).join(observers).where(whom, IS_WHOLE)
    )
    if lock:
        # So that someone who ends at this moment waits for the new rules.
        query = query.order_by(participants.c.id).with_for_update(key_share=True)
    people = read_rows(Human, connection.execute(query))
    rules = study.definition.exclusions
    limits = (rules.max_fast_share, rules.max_mistimed_share, rules.max_times_hidden)
    needs_trials = rules.automation or any(limit is not None for limit in limits)
    qualities = measure(connection, study, sa.select(participants.c.id).where(whom)) if needs_trials else {}
    return {
        person.id: exclusion
        for person in people
        if (exclusion := exclusion_of(study, person, qualities.get(person.id, Quality()))) != person.exclusion
    }


def exclude_by_hand(connection: sa.Connection, study: Study, person: Human, reason: str | None, by: str) -> None:
    """Exclude a person for this reason, or with no reason take that back. The study's rules still apply."""
    if person.is_imported:
        _set_exclusion(connection, person.id, reason and f"{BY_HAND}: {reason}")
        return
    connection.execute(participants.update().where(participants.c.id == person.id).values(excluded_for=reason))
    kind, detail = ("excluded", f"By {by}: {reason}") if reason else ("included", f"By {by}")
    log_event(connection, person.id, kind, person.answered, detail)
    apply_exclusions(connection, study, [person.id])


def _set_exclusion(connection: sa.Connection, observer_id: int, exclusion: str | None) -> None:
    with_learners = (observers.c.id == observer_id) | (observers.c.matched_to_id == observer_id)
    connection.execute(observers.update().where(with_learners, IS_WHOLE).values(exclusion=exclusion))
