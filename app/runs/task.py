"""What all work in a worker's hands shares: reporting progress, noticing that it was taken away, and failing."""

import gc
import logging
import time
from abc import ABC, abstractmethod
from contextlib import suppress
from typing import Any

import sqlalchemy as sa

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


class Task(ABC):
    """The rows of `table` that have this job's key, one after another."""

    table: sa.Table

    def __init__(self, settings: Settings, database: Database, worker_id: str, key: str) -> None:
        self.settings, self.database, self.worker_id, self.key = settings, database, worker_id, key
        self._mine = self.table.update().where(sa.false())
        self._progress: dict[str, Any] = {}
        self._reported_s = 0.0

    @abstractmethod
    def _work(self, row: sa.Row[Any]) -> None: ...

    @abstractmethod
    def _let_go(self) -> None:
        """Free what is held in memory."""

    @abstractmethod
    def _tidy(self) -> None:
        """Remove the files that are no longer needed, once the work has ended."""

    def advance(self) -> bool:
        """Do one stretch, and say whether to be called again. Repeating a stretch changes nothing."""
        try:
            row = self._claim()
            if row is None:
                self._tidy()
                # An idle worker should not sit on gigabytes.
                gc.collect()
                return_freed_memory()
                return False
            try:
                if row.deaths >= MAX_DEATHS:
                    raise RefusedError(
                        f"The worker was killed {MAX_DEATHS} times during this run, most likely because the machine "
                        "ran out of memory. Use a smaller batch size, a smaller network or the read-out mode."
                    )
                self._work(row)
            except TakenAwayError, sa.exc.OperationalError:
                raise
            except Exception as error:
                self._fail(error)
        except TakenAwayError:
            self._let_go()
        except sa.exc.OperationalError as error:
            log.warning("The database failed during a run, which will try again: %s", error)
            time.sleep(RETRY_AFTER_S)
        return True

    def _claim(self) -> sa.Row[Any] | None:
        table = self.table
        waiting = table.select().where(table.c.key == self.key, table.c.status.in_(ACTIVE)).order_by(table.c.id)
        with self.database.write() as connection:
            row = connection.execute(waiting.limit(1).with_for_update()).first()
            if row is None:
                return None
            update = table.update().where(table.c.id == row.id)
            self._mine = update.where(table.c.worker_id == self.worker_id, table.c.status == "running")
            died = row.worker_id not in (None, self.worker_id)
            values = {"deaths": row.deaths + died, "started_at": row.started_at or now()}
            claim = update.values(status="running", worker_id=self.worker_id, **values)
            return connection.execute(claim.returning(table)).one()

    def _should_stop(self) -> bool:
        """Never true: work that has been taken away is left by the exception that `_report` raises."""
        if time.monotonic() - self._reported_s >= REPORT_EVERY_S:
            self._report()
        return False

    def _report(self, columns: dict[str, Any] | None = None, **progress: Any) -> None:
        self._progress |= progress
        self._reported_s = time.monotonic()
        # Training need not stop because the database is restarting.
        with suppress(sa.exc.OperationalError), self.database.write() as connection:
            if not connection.execute(self._mine.values(progress=self._progress, **columns or {})).rowcount:
                raise TakenAwayError

    def _fail(self, error: Exception) -> None:
        expected = isinstance(error, RefusedError)
        if not expected:
            log.error("A run failed", exc_info=error)
        self._let_go()
        self._report()
        # First, because on a full disk the database cannot be written until there is room.
        self._tidy()
        reason = str(error) if expected else f"{type(error).__name__}: {error}"
        with self.database.write() as connection:
            connection.execute(self._mine.values(status="failed", error=reason, finished_at=now()))
