"""Connections to SQLite or PostgreSQL: reads that never wait, and writes that are durable once the block ends."""

import sqlite3
from contextlib import AbstractContextManager, closing
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from ml.errors import RefusedError

BUSY_TIMEOUT_S = 30


class Database:
    def __init__(self, url: str, *, foreign_keys: bool = True) -> None:
        self.url = url
        if url.startswith("sqlite:///"):
            # One writer connection: writers queue in the pool, which is fair, and not in SQLite's sleep-and-retry.
            self.writer = _sqlite_engine(url, "BEGIN IMMEDIATE", foreign_keys, pool_size=1, max_overflow=0)
            self.reader = _sqlite_engine(url, "BEGIN", foreign_keys, pool_size=8, max_overflow=-1)
        elif url.startswith("postgresql+psycopg://"):
            self.writer = sa.create_engine(url, pool_size=10, max_overflow=30, pool_pre_ping=True, hide_parameters=True)
            self.reader = self.writer.execution_options(isolation_level="REPEATABLE READ")
        else:
            raise RefusedError("EYETOEYE_DATABASE_URL must start with sqlite:/// or postgresql://.")

    def read(self) -> sa.Connection:
        """Use in a `with` block, which sees one consistent state of the database."""
        return self.reader.connect()

    def write(self) -> AbstractContextManager[sa.Connection]:
        """One transaction, committed when the `with` block ends. It holds up other writers, so do slow work first."""
        return self.writer.begin()

    def erase_log(self) -> None:
        """Call after deleting a person's data. SQLite's write-ahead log still holds the pages as they were."""
        if self.writer.dialect.name == "sqlite":
            with closing(self.writer.raw_connection()) as connection:
                connection.cursor().execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def close(self) -> None:
        self.reader.dispose()
        self.writer.dispose()


def _sqlite_engine(url: str, begin: str, foreign_keys: bool, **pool: int) -> sa.Engine:
    # Parameters are hidden so that an error in the log cannot hold a recruiter's id.
    engine = sa.create_engine(
        url, connect_args={"timeout": BUSY_TIMEOUT_S, "isolation_level": None}, hide_parameters=True, **pool
    )

    @sa.event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: Any) -> None:
        # secure_delete overwrites a withdrawn participant's rows instead of leaving them in free pages.
        for pragma in ("journal_mode=WAL", "synchronous=FULL", f"foreign_keys={foreign_keys:d}", "secure_delete=ON"):
            connection.execute(f"PRAGMA {pragma}")

    # A deferred transaction that reads and then writes fails at once if anyone has written in between.
    @sa.event.listens_for(engine, "begin")
    def start(connection: sa.Connection) -> None:
        connection.exec_driver_sql(begin)

    return engine


def insert_new(connection: sa.Connection, table: sa.Table) -> sqlite.Insert | postgresql.Insert:
    """An INSERT that skips rows whose unique key is already there."""
    insert = sqlite.insert if connection.dialect.name == "sqlite" else postgresql.insert
    return insert(table).on_conflict_do_nothing()
