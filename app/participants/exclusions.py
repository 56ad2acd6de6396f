"""Who is left out of analysis, and why. Nothing is deleted, and nothing here bears on payment."""

import sqlalchemy as sa

from app.database.tables import observers
from app.participants.protocol import exact
from app.participants.quality import Quality, automation_signs, measure
from app.participants.records import Participant, log_event
from app.participants.tables import participants
from app.studies.study import Study

BY_HAND = "by hand"


def exclusion_of(study: Study, person: Participant, quality: Quality) -> str | None:
    """The first rule that applies."""
    rules = study.definition.exclusions

    def exceeds(number: int, share: float | None) -> bool:
        return share is not None and number > exact(share) * quality.trials

    applies = {
        BY_HAND: person.excluded_for is not None,
        "unfinished": person.outcome is None,
        "returned": rules.returned and person.submission_status == "RETURNED",
        "criterion": rules.criterion and person.outcome == "criterion",
        "automation": rules.automation and automation_signs(study, person, quality),
        "too fast": exceeds(quality.fast, rules.max_fast_share),
        "exposure": exceeds(quality.mistimed, rules.max_mistimed_share),
        "hidden tab": rules.max_times_hidden is not None and quality.hidden > rules.max_times_hidden,
    }
    return next((reason for reason, holds in applies.items() if holds), None)


def apply_exclusions(connection: sa.Connection, study: Study, participant_id: int | None = None) -> None:
    """Bring the `exclusion` of one participant, or of all, into line with the study's rules."""
    whom = participants.c.study_id == study.id if participant_id is None else participants.c.id == participant_id
    query = sa.select(participants, observers.c.source, observers.c.exclusion).join(observers).where(whom)
    # Locked, so that someone who ends at this moment waits for the new rules.
    people = connection.execute(query.order_by(participants.c.id).with_for_update(key_share=True)).all()
    rules = study.definition.exclusions
    limits = (rules.max_fast_share, rules.max_mistimed_share, rules.max_times_hidden)
    needs_trials = rules.automation or any(limit is not None for limit in limits)
    qualities = measure(connection, study, sa.select(participants.c.id).where(whom)) if needs_trials else {}
    for person in people:
        exclusion = exclusion_of(study, person, qualities.get(person.id, Quality()))
        if exclusion != person.exclusion:
            _set_exclusion(connection, person.id, exclusion)


def exclude_by_hand(connection: sa.Connection, study: Study, person: Participant, reason: str | None, by: str) -> None:
    """With no reason, take it back. The study's rules still apply."""
    if person.source == "imported":
        _set_exclusion(connection, person.id, reason and f"{BY_HAND}: {reason}")
        return
    connection.execute(participants.update().where(participants.c.id == person.id).values(excluded_for=reason))
    kind, detail = ("excluded", f"By {by}: {reason}") if reason else ("included", f"By {by}")
    log_event(connection, person.id, kind, person.answered, detail)
    apply_exclusions(connection, study, person.id)


def _set_exclusion(connection: sa.Connection, observer_id: int, exclusion: str | None) -> None:
    with_learners = (observers.c.id == observer_id) | (observers.c.matched_to_id == observer_id)
    connection.execute(observers.update().where(with_learners).values(exclusion=exclusion))
