"""Writing many rows without holding up participants: a participant's trial waits for one short slice at most."""

import time
from collections.abc import Callable, Iterable
from itertools import islice
from typing import Any

import sqlalchemy as sa

from app.store.connection import Database

SLICE_S = 0.006
FIRST_SLICE_ITEMS = 4
MAX_SLICE_ITEMS = 2000


def write_in_slices[Item](
    database: Database,
    items: Iterable[Item],
    write: Callable[[sa.Connection, list[Item]], object],
    on_done: Callable[[int], None] = lambda done: None,
) -> None:
    """Call `write` on one slice of the items after another, each in a transaction that takes about `SLICE_S`.

    A failure leaves the earlier slices written, so the caller must make sure that half of the work does no harm.
    """
    remaining, size, done = iter(items), FIRST_SLICE_ITEMS, 0
    while piece := list(islice(remaining, size)):
        with database.write() as connection:
            started_s = time.perf_counter()
            write(connection, piece)
            # Without the commit, which on a slow disk takes as long for one row as for a thousand.
            taken_s = time.perf_counter() - started_s
        fitting = int(len(piece) * SLICE_S / taken_s)
        size = max(1, min(fitting, 2 * size, MAX_SLICE_ITEMS))
        on_done(done := done + len(piece))


def change_in_slices(
    database: Database, change: sa.Update | sa.Delete, key: sa.Column[Any], values: Iterable[Any]
) -> None:
    """Update or delete the rows whose `key` is among the values, a slice at a time."""
    statement = change.where(key.in_(sa.bindparam("keys", expanding=True)))
    write_in_slices(database, values, lambda connection, piece: connection.execute(statement, {"keys": piece}))
