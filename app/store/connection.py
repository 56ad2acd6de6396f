"""Connections to SQLite or PostgreSQL: reads that never wait, and writes that are durable once the block ends."""

import glob
import threading
from contextlib import AbstractContextManager
from functools import cache
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from app.store.sqlite import UPGRADE_COPY, empty_log, reading_engine, sqlite_path, writing_engine
from ml.errors import RefusedError

RETRY_ERASING_AFTER_S = 1


class Database:
    def __init__(self, url: str, *, foreign_keys: bool = True) -> None:
        self.url = url
        self._closed = threading.Event()
        if url.startswith("sqlite:///"):
            self.writer = writing_engine(url, foreign_keys=foreign_keys)
            self.reader = reading_engine(url)
        elif url.startswith("postgresql+psycopg://"):
            self.writer = sa.create_engine(url, pool_size=10, max_overflow=30, pool_pre_ping=True, hide_parameters=True)
            self.reader = self.writer.execution_options(isolation_level="REPEATABLE READ")
        else:
            raise RefusedError("EYETOEYE_DATABASE_URL must start with sqlite:/// or postgresql://.")

    def read(self) -> sa.Connection:
        """Use in a `with` block, which sees one consistent state of the database."""
        return self.reader.connect()

    def write(self) -> AbstractContextManager[sa.Connection]:
        """Begin a transaction, which is committed when the `with` block ends.

        It holds up participants, so do slow work first, and write many rows with `app.store.bulk`.
        """
        return self.writer.begin()

    def erase_log(self) -> None:
        """Call after deleting a person's data, to remove the other copies that SQLite's folder has of them."""
        if path := sqlite_path(self.url):
            for copy in path.parent.glob(f"{glob.escape(path.name)}{UPGRADE_COPY}*"):
                copy.unlink(missing_ok=True)
        self.empty_log()

    def empty_log(self) -> None:
        """Empty SQLite's write-ahead log, which holds pages as they were before a deletion.

        A read that began before it, such as a long export, needs those pages. They then go when that read ends.
        """

        def keep_trying() -> None:
            while not self._closed.wait(RETRY_ERASING_AFTER_S) and not empty_log(self.writer):
                pass

        if self.writer.dialect.name == "sqlite" and not empty_log(self.writer):
            threading.Thread(target=keep_trying, daemon=True).start()

    def close(self) -> None:
        self._closed.set()
        self.reader.dispose()
        self.writer.dispose()

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process that is sent this object opens connections of its own, once."""
        return _opened, (self.url,)


@cache
def _opened(url: str) -> Database:
    return Database(url)


def insert_new(connection: sa.Connection, table: sa.Table) -> sqlite.Insert | postgresql.Insert:
    """Make an INSERT that skips rows whose unique key is already there."""
    insert = sqlite.insert if connection.dialect.name == "sqlite" else postgresql.insert
    return insert(table).on_conflict_do_nothing()
