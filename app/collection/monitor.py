"""Who is where, and how it is going for them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, NamedTuple

import sqlalchemy as sa

from app.design.arm import compile_arm
from app.design.course import Course, Progress
from app.errors import NotFoundError
from app.store.observers import IS_WHOLE
from app.store.participants import Human
from app.store.rows import first_row, read_rows, select_fields
from app.store.schema import now
from app.store.tables.participants import departures, events, participants
from app.store.tables.trials import observers
from app.studies.quality import Quality, automation_signs, measure
from app.studies.stimuli import stored_stimuli
from app.studies.study import Study

# Someone silent for longer counts as a drop-out and gives up their counterbalancing slot, until they come back.
DROPPED_OUT_AFTER = timedelta(minutes=30)
ACTIVE_WITHIN = timedelta(minutes=2)

_REAL = (observers.c.source == "collected") & participants.c.impossible.is_(None)
_PEOPLE = (
    select_fields(Human, observers, participants, seed=participants.c.seed)
    .outerjoin_from(observers, participants)
    .where(observers.c.kind == "human", IS_WHOLE)
)


class Person(NamedTuple):
    row: Human
    quality: Quality
    # "active", "idle", "dropped out", "finished", "criterion" or "imported".
    state: str
    where: str
    # The share done of the most trials that they can still come to.
    done: float
    signs: list[str]

    @property
    def silent_s(self) -> float | None:
        return (now() - self.row.seen_at).total_seconds() if self.row.seen_at else None


@dataclass
class Event:
    at: datetime
    kind: str
    answered: int
    detail: str


def stage_counts(connection: sa.Connection, study: Study) -> dict[str, int]:
    """Count the real participants who have reached each stage, in order."""
    began, finished = participants.c.answered > 0, participants.c.outcome == "finished"
    between = {"Began": began, "Finished": finished}
    if study.procedure.has_test:
        passed = participants.c.passed_after.is_not(None)
        between = {"Began training": began, "Met the criterion": passed, "Finished the test": finished}
    stages = {"Started": sa.true(), **between, "Usable": observers.c.exclusion.is_(None)}
    query = (
        sa.select(*(sa.func.count().filter(reached) for reached in stages.values()))
        .select_from(participants.join(observers))
        .where(participants.c.study_id == study.id, _REAL)
    )
    return dict(zip(stages, connection.execute(query).one(), strict=True))


def _tally(connection: sa.Connection, column: sa.Column[Any], *where: sa.ColumnElement[bool]) -> dict[Any, int]:
    query = sa.select(column, sa.func.count()).where(*where).group_by(column).order_by(column)
    return {row[0]: row[1] for row in connection.execute(query)}


def source_counts(connection: sa.Connection, study: Study) -> dict[str, int]:
    people = (observers.c.study_id == study.id, observers.c.kind == "human", IS_WHOLE)
    return _tally(connection, observers.c.source, *people)


def departure_counts(connection: sa.Connection, study: Study) -> dict[str, int]:
    return _tally(connection, departures.c.outcome, departures.c.study_id == study.id)


def exclusion_counts(connection: sa.Connection, study: Study) -> dict[str, int]:
    real = (observers.c.study_id == study.id, observers.c.source == "collected", observers.c.kind == "human")
    return _tally(connection, observers.c.exclusion, *real, observers.c.exclusion != "unfinished")


def unfinished_counts(connection: sa.Connection, study: Study) -> tuple[dict[str, int], dict[str, int]]:
    """Count real participants by the block that they are in: first those under way, then those who dropped out."""
    silent = participants.c.seen_at < now() - DROPPED_OUT_AFTER
    query = (
        sa.select(silent, *participants.c[Progress._fields])
        .join(observers)
        .where(participants.c.study_id == study.id, _REAL, participants.c.outcome.is_(None))
        .order_by(participants.c.answered)
    )
    under_way, dropped_out = Counter[str](), Counter[str]()
    for is_silent, *progress in connection.execute(query):
        (dropped_out if is_silent else under_way)[_block_name(study, Progress(*progress))] += 1
    return under_way, dropped_out


def _block_name(study: Study, progress: Progress) -> str:
    phase = study.procedure.phases[progress.phase_index]
    return f"{phase.block_title} {progress.block}" if progress.answered else "Before the first trial"


def list_people(
    connection: sa.Connection, study: Study, source: str, *, limit: int | None = None, offset: int = 0
) -> list[Person]:
    """Describe the people of one source, the latest first."""
    query = _PEOPLE.where(observers.c.study_id == study.id, observers.c.source == source)
    query = query.order_by(observers.c.id.desc()).limit(limit).offset(offset)
    qualities = measure(connection, study, query.with_only_columns(observers.c.id))
    return _described(connection, study, read_rows(Human, connection.execute(query)), qualities)


def find_row(connection: sa.Connection, study: Study, observer_id: int) -> Human:
    query = _PEOPLE.where(observers.c.study_id == study.id, observers.c.id == observer_id)
    row = first_row(Human, connection.execute(query))
    if row is None:
        raise NotFoundError("There is no such participant. Their data may have been deleted.")
    return row


def find_person(connection: sa.Connection, study: Study, observer_id: int) -> Person:
    row = find_row(connection, study, observer_id)
    return _described(connection, study, [row], measure(connection, study, [observer_id]))[0]


def event_log(connection: sa.Connection, participant_id: int) -> list[Event]:
    query = select_fields(Event, events).where(events.c.participant_id == participant_id)
    return read_rows(Event, connection.execute(query.order_by(events.c.at, events.c.id)))


def _described(
    connection: sa.Connection, study: Study, rows: Sequence[Human], qualities: dict[int, Quality]
) -> list[Person]:
    course: Course | None = None
    people = []
    for row in rows:
        quality = qualities.get(row.id, Quality())
        if row.is_imported:
            people.append(Person(row, quality, "imported", "Imported", 1, []))
            continue
        signs = ([row.impossible] if row.impossible else []) + automation_signs(row, quality)
        if row.outcome:
            where = "Finished" if row.outcome == "finished" else "Missed the criterion"
            people.append(Person(row, quality, row.outcome, where, 1, signs))
            continue
        silence = now() - row.seen_at
        state = "active" if silence < ACTIVE_WITHIN else "idle" if silence < DROPPED_OUT_AFTER else "dropped out"
        # Blocks have the same lengths in everyone's course.
        course = course or Course(compile_arm(study.procedure, stored_stimuli(connection, study.id)), seed="")
        done = course.share_done(row.progress)
        people.append(Person(row, quality, state, _block_name(study, row.progress), done, signs))
    return people
