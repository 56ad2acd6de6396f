"""What each person read. Texts can be edited while a study runs, so each is recorded as it is sent."""

from collections import defaultdict
from typing import Any, NamedTuple

import sqlalchemy as sa

from app.collection.steps import ENDING_TEXTS, Ending, Questions, Step
from app.design.texts import questions_html, text_version
from app.store.connection import insert_new
from app.store.tables.participants import consents, participants, readings, texts
from app.store.tables.trials import observers
from app.studies.study import Study

# In the order in which a participant meets them.
TEXT_NAMES = ("consent", "words", "questions", "instructions", "debrief", "missed_criterion")


class Reading(NamedTuple):
    name: str
    html: str


class TextRead(NamedTuple):
    name: str
    # These two are None for people who took part before this text was recorded. What they read is unknown.
    version: str | None
    html: str | None
    observers: tuple[str, ...]


def reading_in(step: Step) -> Reading | None:
    """Give the text that a step puts before the participant, if it has one."""
    if isinstance(step, Questions):
        return Reading("questions", questions_html(step.questions))
    if isinstance(step, Ending):
        return Reading(ENDING_TEXTS[step.outcome], step.html)
    return Reading("instructions", step.instructions) if step.instructions else None


def _row(participant_id: int, reading: Reading) -> dict[str, Any]:
    return {"participant_id": participant_id, "name": reading.name, "version": text_version(reading.html)}


def is_recorded(connection: sa.Connection, participant_id: int, reading: Reading) -> bool:
    return connection.scalar(sa.select(readings.c.id).filter_by(**_row(participant_id, reading))) is not None


def record(connection: sa.Connection, participant_id: int, reading: Reading) -> None:
    row = _row(participant_id, reading)
    connection.execute(insert_new(connection, texts), {"version": row["version"], "html": reading.html})
    connection.execute(insert_new(connection, readings), row)


def texts_read(connection: sa.Connection, study: Study, *where: sa.ColumnElement[bool]) -> list[TextRead]:
    """Give each distinct text with those who read it. `where` holds conditions on `observers`."""
    chosen = (observers.c.study_id == study.id, *where)
    consented = sa.select(sa.literal("consent"), participants.c.consent_version, observers.c.name).join_from(
        participants, observers
    )
    read = sa.select(readings.c.name, readings.c.version, observers.c.name).join_from(
        readings, observers, readings.c.participant_id == observers.c.id
    )
    readers: dict[tuple[str, str | None], list[str]] = defaultdict(list)
    for query in (consented.order_by(observers.c.id), read.order_by(observers.c.id, readings.c.id)):
        for name, version, observer in connection.execute(query.where(*chosen)):
            readers[name, version].append(observer)

    found = []
    for (name, version), names in readers.items():
        table = consents if name == "consent" else texts
        html = connection.scalar(sa.select(table.c.html).where(table.c.version == version))
        found.append(TextRead(name, version, html, tuple(names)))
    return sorted(found, key=lambda text: TEXT_NAMES.index(text.name))
