"""A participant's row and their event log."""

from typing import Any

import sqlalchemy as sa

from app.store.connection import insert_new
from app.store.tables.participants import events

MAX_EVENTS = 2000


Participant = sa.Row[Any]


def log_event(connection: sa.Connection, participant_id: int, kind: str, answered: int, detail: str = "") -> None:
    """Something that the server saw."""
    connection.execute(
        events.insert(), {"participant_id": participant_id, "kind": kind, "answered": answered, "detail": detail}
    )


def log_browser_events(connection: sa.Connection, participant_id: int, rows: list[dict[str, Any]]) -> None:
    """Past the limit they are dropped, since refusing them would hold up the trials that they came with."""
    logged = connection.scalar(sa.select(sa.func.count()).where(events.c.participant_id == participant_id)) or 0
    if kept := rows[: max(0, MAX_EVENTS - logged)]:
        connection.execute(insert_new(connection, events), [row | {"participant_id": participant_id} for row in kept])
