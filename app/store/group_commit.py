"""Many small writes in one transaction: a durable commit costs about the same for a hundred rows as for one."""

import asyncio
import time
from collections.abc import Callable, Sequence

import sqlalchemy as sa

from app.store.connection import Database

MAX_GROUP = 500
# Under steady load, commits start no more often than this. It halves the work, and leaves gaps for other writers.
MIN_PERIOD_S = 0.01
# A browser whose trial was not stored tries again sooner than this.
FAILING_FOR_S = 30


class GroupCommit[Item, Result]:
    """Items that arrive during one commit go together in the next. One that finds the writer idle goes at once."""

    def __init__(
        self, database: Database, store: Callable[[sa.Connection, Sequence[Item]], Sequence[Result | Exception]]
    ) -> None:
        """`store` gives each item's result, or the exception with which it refuses that one alone."""
        self._database, self._store = database, store
        self._waiting: list[tuple[Item, asyncio.Future[Result]]] = []
        self._writer: asyncio.Task[None] | None = None
        self._failing_until_s = 0.0

    @property
    def is_failing(self) -> bool:
        """Whether the database has lately failed a commit, and taken none since."""
        return time.monotonic() < self._failing_until_s

    async def submit(self, item: Item) -> Result:
        """Queue an item, and give its result once it has been committed."""
        answer: asyncio.Future[Result] = asyncio.get_running_loop().create_future()
        self._waiting.append((item, answer))
        if self._writer is None or self._writer.done():
            self._writer = asyncio.create_task(self._write_all())
        return await answer

    async def _write_all(self) -> None:
        while self._waiting:
            started_s = time.monotonic()
            group, self._waiting = self._waiting[:MAX_GROUP], self._waiting[MAX_GROUP:]
            results = await asyncio.to_thread(self._commit, [item for item, _ in group])
            for (_, answer), result in zip(group, results, strict=True):
                if answer.cancelled():
                    continue
                if isinstance(result, Exception):
                    answer.set_exception(result)
                else:
                    answer.set_result(result)
            await asyncio.sleep(started_s + MIN_PERIOD_S - time.monotonic())

    def _commit(self, items: Sequence[Item]) -> Sequence[Result | Exception]:
        try:
            with self._database.write() as connection:
                results = self._store(connection, items)
        except (sa.exc.OperationalError, sa.exc.TimeoutError) as error:
            self._failing_until_s = time.monotonic() + FAILING_FOR_S
            return [error] * len(items)
        except Exception as error:
            if len(items) == 1:
                return [error]
            # One by one, so that a fault in one item cannot hold up everyone else's.
            return [self._commit([item])[0] for item in items]
        self._failing_until_s = 0
        return results
