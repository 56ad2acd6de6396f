"""Which workers are alive, by the database's clock."""

import socket

import sqlalchemy as sa

from app.runs.rows import Worker
from app.settings import Settings
from app.store.connection import insert_new
from app.store.tables.runs import evaluations, runs, workers


def _clock_s(connection: sa.Connection) -> sa.ColumnElement[float]:
    if connection.dialect.name == "sqlite":
        return sa.literal_column("((julianday('now') - 2440587.5) * 86400)", sa.Float)
    return sa.literal_column("extract(epoch FROM clock_timestamp())", sa.Float)


def _alive(connection: sa.Connection, settings: Settings) -> sa.ColumnElement[bool]:
    return workers.c.heartbeat_s > _clock_s(connection) - settings.worker_timeout_s


def beat(connection: sa.Connection, worker_id: str, device: str) -> None:
    now_s = _clock_s(connection)
    row = {"id": worker_id, "host": socket.gethostname(), "device": device, "heartbeat_s": now_s}
    connection.execute(insert_new(connection, workers).values(row))
    connection.execute(workers.update().where(workers.c.id == worker_id).values(heartbeat_s=now_s))


def sign_off(connection: sa.Connection, worker_id: str) -> None:
    """Let the next worker take over at once, and not count this as a death."""
    connection.execute(workers.update().where(workers.c.id == worker_id).values(heartbeat_s=0))
    for table in (runs, evaluations):
        in_hand = table.update().where(table.c.worker_id == worker_id, table.c.status == "running")
        connection.execute(in_hand.values(status="queued", worker_id=None))


def live_workers(connection: sa.Connection, settings: Settings) -> list[Worker]:
    query = workers.select().where(_alive(connection, settings)).order_by(workers.c.id)
    return [Worker(**row) for row in connection.execute(query).mappings()]


def silent_worker_ids(connection: sa.Connection, settings: Settings) -> list[str]:
    return list(connection.scalars(sa.select(workers.c.id).where(~_alive(connection, settings))))


def forget(connection: sa.Connection, settings: Settings, worker_ids: list[str]) -> None:
    connection.execute(workers.delete().where(workers.c.id.in_(worker_ids), ~_alive(connection, settings)))
