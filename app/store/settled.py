"""How far a table's ids can be followed without missing a row."""

import time

import sqlalchemy as sa

from app.store.connection import Database

RETRY_EVERY_S = 0.005
TIMEOUT_S = 30

# A transaction takes this lock before it draws an id for the table, and holds it until it ends.
_WRITERS = sa.text(
    "SELECT virtualtransaction FROM pg_locks WHERE mode = 'RowExclusiveLock' AND relation = to_regclass(:table) "
    "AND database = (SELECT oid FROM pg_database WHERE datname = current_database())"
)


def last_settled_id(database: Database, table: sa.Table) -> int:
    """Give an id at or below which no row can appear any more, to a read that begins after this call.

    SQLite has one writer, so that is simply the highest id. On PostgreSQL, a transaction can commit its rows after
    another has committed higher ones. So this notes the highest id, and then waits for those who are writing at that
    moment. It holds up none of them.
    """
    with database.read() as connection:
        highest: int = connection.scalar(sa.select(sa.func.max(table.c.id))) or 0
        if connection.dialect.name == "postgresql":
            deadline_s = time.monotonic() + TIMEOUT_S
            earlier = set(connection.scalars(_WRITERS, {"table": table.name}))
            while earlier:
                if time.monotonic() > deadline_s:
                    raise sa.exc.TimeoutError(f"A transaction has been writing to {table.name} for {TIMEOUT_S} s.")
                time.sleep(RETRY_EVERY_S)
                earlier &= set(connection.scalars(_WRITERS, {"table": table.name}))
    return highest
