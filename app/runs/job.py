"""Work in a worker's hands: a run, or evaluations. Each is a row, which says who is working on it.

The job engine calls `Job.advance` until it returns False. It may repeat a call, and it gives the job to another worker
when this one falls silent. Three rules make that safe:

1. Each call first claims the row, by writing this worker's id into it.
2. Every later write is made only if the row is still running under that id. So a worker learns at its next write that
   the work was cancelled, deleted or taken over, and stops without having changed anything.
3. Results count from the transaction that marks the row as done, and a row that has ended is never claimed.
"""

import gc
import logging
import time
from abc import ABC, abstractmethod
from contextlib import suppress

import sqlalchemy as sa

from app.runs.rows import Evaluation, Run, Shown
from app.settings import Settings
from app.store.connection import Database
from app.store.schema import now
from app.store.tables.runs import ACTIVE
from ml.allocator import return_freed_memory
from ml.errors import RefusedError

log = logging.getLogger("eyetoeye")

MAX_DEATHS = 3
REPORT_EVERY_S = 1.0
RETRY_AFTER_S = 2.0


class TakenAwayError(Exception):
    """The work was cancelled, deleted or given to another worker."""


class Job[Row: (Run, Evaluation)](ABC):
    """The rows of `table` that have this job's key, one after another."""

    table: sa.Table
    row_type: type[Row]

    def __init__(self, settings: Settings, database: Database, worker_id: str, key: str) -> None:
        self.settings, self.database, self.worker_id, self.key = settings, database, worker_id, key
        self.shown: Shown = {}
        self._claimed_id: int | None = None
        self._reported_s = 0.0

    @abstractmethod
    def work(self, row: Row) -> None:
        """Do the row's work and mark it as done, or do a stretch of it and save that."""

    def let_go(self) -> None:  # noqa: B027 (not every job holds anything)
        """Free what is held in memory from one stretch to the next."""

    def tidy(self) -> None:  # noqa: B027
        """Remove what is no longer needed, once the work has ended."""

    def advance(self) -> bool:
        """Do one stretch, and say whether to be called again."""
        try:
            row = self._claim()
            if row is None:
                self.tidy()
                # An idle worker should not sit on gigabytes.
                gc.collect()
                return_freed_memory()
                return False
            self._work_or_fail(row)
        except TakenAwayError:
            self.let_go()
        except sa.exc.OperationalError as error:
            log.warning("The database failed during a run, which will try again: %s", error)
            time.sleep(RETRY_AFTER_S)
        return True

    def _claim(self) -> Row | None:
        """Take the first row that has not ended, if there is one."""
        table = self.table
        waiting = table.select().where(table.c.key == self.key, table.c.status.in_(ACTIVE)).order_by(table.c.id)
        with self.database.write() as connection:
            row = connection.execute(waiting.limit(1).with_for_update()).first()
            if row is None:
                return None
            # A worker that stops in good order takes its id off the row.
            another_died = row.worker_id not in (None, self.worker_id)
            deaths, started_at = row.deaths + 1 if another_died else row.deaths, row.started_at or now()
            claim = table.update().where(table.c.id == row.id).returning(table)
            claim = claim.values(status="running", worker_id=self.worker_id, deaths=deaths, started_at=started_at)
            self._claimed_id = row.id
            return self.row_type(**connection.execute(claim).mappings().one())

    def _work_or_fail(self, row: Row) -> None:
        try:
            if row.deaths >= MAX_DEATHS:
                raise RefusedError(
                    f"The worker was killed {MAX_DEATHS} times during this run, most likely because the machine "
                    "ran out of memory. Use a smaller batch size, a smaller network or the read-out mode."
                )
            self.work(row)
        except TakenAwayError, sa.exc.OperationalError:
            # Neither is the fault of the work.
            raise
        except RefusedError as error:
            self._fail(str(error))
        except Exception as error:
            log.exception("A run failed")
            self._fail(f"{type(error).__name__}: {error}")

    def _fail(self, reason: str) -> None:
        self.let_go()
        # This raises if another worker has taken over, whose files must be left alone.
        self.report()
        # Files go first, because on a full disk the database cannot be written until there is room.
        self.tidy()
        with self.database.write() as connection:
            self.write(connection, status="failed", error=reason, finished_at=now())

    def write(self, connection: sa.Connection, **columns: object) -> None:
        """Change the claimed row, or raise `TakenAwayError` if it is no longer this worker's."""
        row = self.table.c
        is_mine = (row.id == self._claimed_id, row.worker_id == self.worker_id, row.status == "running")
        if not connection.execute(self.table.update().where(*is_mine).values(columns)).rowcount:
            raise TakenAwayError

    def report(self, changes: Shown | None = None, **columns: object) -> None:
        """Write the progress that the dashboard shows, and any other columns."""
        self.shown |= changes or {}
        self._reported_s = time.monotonic()
        # Training need not stop because the database is restarting.
        with suppress(sa.exc.OperationalError), self.database.write() as connection:
            self.write(connection, progress=self.shown, **columns)

    def report_if_due(self) -> None:
        """Call this between batches. It is how a cancellation is noticed within a second."""
        if time.monotonic() - self._reported_s >= REPORT_EVERY_S:
            self.report()

    def show_testing(self, started_s: float, done: int, total: int) -> None:
        """Show how many of the total have been answered since `started_s`, and how long the rest will take."""
        left_s = (time.monotonic() - started_s) * (total / done - 1) if done else None
        self.shown |= {"stage": "Testing", "share": done / total, "seconds_left": left_s, "seconds_at_most": None}
        self.report_if_due()
