"""A participant's row and their event log."""

from dataclasses import dataclass
from datetime import datetime
from operator import attrgetter
from typing import Any, Literal

import sqlalchemy as sa

from app.design.course import Progress
from app.store.connection import insert_new
from app.store.tables.participants import events

MAX_EVENTS = 2000
_PROGRESS = attrgetter(*Progress._fields)


@dataclass
class Enrolled:
    """The columns that every trial needs. tables/participants.py and tables/trials.py say what they mean."""

    id: int
    study_id: int
    source: str
    secret_hash: str
    tab: str | None
    seed: str
    cell: int
    images_sent_to: int
    impossible: str | None
    answered: int
    phase_index: int
    block: int
    answered_in_block: int
    correct: int
    passed_after: int | None
    outcome: Literal["finished", "criterion"] | None

    @property
    def progress(self) -> Progress:
        return Progress(*_PROGRESS(self))


@dataclass
class Participant(Enrolled):
    number: int
    seen_at: datetime
    answers: dict[str, str | None] | None


@dataclass
class Human(Participant):
    """A participant with their observer's columns. Someone imported has only those, and the others are None."""

    name: str
    exclusion: str | None
    consent_version: str
    consented_at: datetime
    ended_at: datetime | None
    device: dict[str, float]
    excluded_for: str | None
    submission_status: str | None

    @property
    def is_imported(self) -> bool:
        """Their `source` cannot tell: an imported export keeps its simulated participants marked as such."""
        return self.seed is None


def log_event(connection: sa.Connection, participant_id: int, kind: str, answered: int, detail: str = "") -> None:
    """Log something that the server saw."""
    connection.execute(
        events.insert(), {"participant_id": participant_id, "kind": kind, "answered": answered, "detail": detail}
    )


def log_browser_events(connection: sa.Connection, participant_id: int, rows: list[dict[str, Any]]) -> None:
    """Log what a browser saw. Events past the limit are dropped: refusing them would hold up the trials with them."""
    logged = connection.scalar(sa.select(sa.func.count()).where(events.c.participant_id == participant_id)) or 0
    if kept := rows[: max(0, MAX_EVENTS - logged)]:
        connection.execute(insert_new(connection, events), [row | {"participant_id": participant_id} for row in kept])
