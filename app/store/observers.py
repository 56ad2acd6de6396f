"""Storing and removing many observers with their trials, a slice at a time.

Meanwhile an observer has only some of its trials, so its `exclusion` is one that analysis never overrides. That also
holds if the process is killed halfway.
"""

import time
from collections.abc import Iterable, Sequence
from datetime import timedelta
from typing import Any

import sqlalchemy as sa

from app.processes.progress import Report, unreported
from app.store.bulk import change_in_slices, write_in_slices
from app.store.connection import Database
from app.store.schema import now
from app.store.tables.trials import observers, trials

STORING = "storing"
REMOVING = "removing"
# Longer than a writer waits for its turn.
CUT_SHORT_AFTER = timedelta(seconds=35)
LOOK_EVERY_S = 0.2
IS_WHOLE = sa.func.coalesce(observers.c.exclusion, "").not_in([STORING, REMOVING])


def add_observers(connection: sa.Connection, rows: Sequence[dict[str, Any]]) -> list[int]:
    """Add observers that do not count until `let_count` is called, and give their ids."""
    insert = observers.insert().returning(observers.c.id, sort_by_parameter_order=True)
    return list(connection.scalars(insert, [row | {"exclusion": STORING} for row in rows]))


def add_trials(database: Database, rows: Iterable[dict[str, Any]], total: int, report: Report = unreported) -> None:
    write_in_slices(
        database,
        rows,
        lambda connection, piece: connection.execute(trials.insert(), piece),
        lambda done: report("Storing trials", done, total),
    )


def let_count(connection: sa.Connection, exclusions: dict[int, str | None]) -> int:
    """Give each observer, by its id, the exclusion that it really has, which is mostly none.

    The result is how many were changed. Those that are being removed meanwhile are not.
    """
    changed = 0
    for exclusion in set(exclusions.values()):
        ids = [observer_id for observer_id, own in exclusions.items() if own == exclusion]
        still_storing = observers.update().where(observers.c.id.in_(ids), observers.c.exclusion == STORING)
        changed += connection.execute(still_storing.values(exclusion=exclusion)).rowcount
    return changed


def start_removing(connection: sa.Connection, *where: sa.ColumnElement[bool]) -> list[int]:
    """Take observers out of all results at once, and give their ids for `remove_observers`."""
    marked = observers.update().where(*where).values(exclusion=REMOVING)
    return list(connection.scalars(marked.returning(observers.c.id)))


def remove_observers(database: Database, observer_ids: Sequence[int], report: Report = unreported) -> None:
    def trial_ids() -> Iterable[int]:
        for done, observer_id in enumerate(observer_ids):
            report("Removing observers", done, len(observer_ids))
            # A read for each observer: SQLite's log cannot be reused while one lasts.
            with database.read() as connection:
                own = connection.scalars(sa.select(trials.c.id).where(trials.c.observer_id == observer_id)).all()
            yield from own

    change_in_slices(database, trials.delete(), trials.c.id, trial_ids())
    change_in_slices(database, observers.delete(), observers.c.id, observer_ids)


def wait_until_stored(database: Database, *where: sa.ColumnElement[bool]) -> None:
    """Wait for the observers that are being stored at this moment, unless their storing has been cut short."""
    own = sa.select(trials.c.stored_at).where(trials.c.observer_id == observers.c.id)
    last_trial_at = own.order_by(trials.c.position.desc()).limit(1).scalar_subquery()
    storing = (observers.c.exclusion == STORING, *where)
    with database.read() as connection:
        last_id = connection.scalar(sa.select(sa.func.max(observers.c.id)).where(*storing))
    while last_id:
        last_write = sa.select(sa.func.max(sa.func.coalesce(last_trial_at, observers.c.created_at)))
        with database.read() as connection:
            written_at = connection.scalar(last_write.where(observers.c.id <= last_id, *storing))
        if written_at is None or now() - written_at > CUT_SHORT_AFTER:
            return
        time.sleep(LOOK_EVERY_S)
