"""What is particular to SQLite: its settings, its one writer at a time, and its write-ahead log."""

import sqlite3
import time
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import filelock
import sqlalchemy as sa

from ml.errors import RefusedError

BUSY_TIMEOUT_S = 30
RETRY_EVERY_MS = 1
# Long enough for the reads of ordinary requests to end, and short enough for participants not to notice.
EMPTY_LOG_WITHIN_S = 0.05
# Before a migration the database is copied, under its own name with this and its revision added.
UPGRADE_COPY = ".before-upgrade-from-"


def sqlite_path(url: str) -> Path | None:
    """Give the file of an SQLite database, or None for another kind."""
    return Path(sa.make_url(url).database or "") if url.startswith("sqlite:///") else None


def reading_engine(url: str) -> sa.Engine:
    engine = _engine(url, foreign_keys=True, pool_size=8, max_overflow=-1)
    sa.event.listen(engine, "begin", lambda connection: connection.exec_driver_sql("BEGIN"))
    return engine


def writing_engine(url: str, *, foreign_keys: bool) -> sa.Engine:
    """Make an engine whose writers take turns, within a process and between processes.

    SQLite has no queue. A writer that finds it busy sleeps for ever longer, while an import that begins one
    transaction after another keeps it busy for minutes. So a writer first takes the place of next in line, which is a
    lock on a file, and gives it up once its transaction has begun. Whoever has just written must then wait behind it.
    """
    # With one connection, a process's own writers queue in the pool.
    engine = _engine(url, foreign_keys=foreign_keys, pool_size=1, max_overflow=0)
    next_in_line = filelock.FileLock(f"{sqlite_path(url)}-turn", BUSY_TIMEOUT_S, poll_interval=RETRY_EVERY_MS / 1000)

    @sa.event.listens_for(engine, "connect")
    def wait_briefly(connection: sqlite3.Connection, _: Any) -> None:
        connection.execute(f"PRAGMA busy_timeout={RETRY_EVERY_MS}")

    @sa.event.listens_for(engine, "begin")
    def begin_in_turn(connection: sa.Connection) -> None:
        try:
            with next_in_line:
                _begin_writing(connection)
        except OSError as error:
            raise sa.exc.OperationalError("BEGIN IMMEDIATE", None, error) from None

    return engine


def _begin_writing(connection: sa.Connection) -> None:
    deadline_s = time.monotonic() + BUSY_TIMEOUT_S
    driver: Any = connection.connection.driver_connection
    while True:
        try:
            # A deferred transaction that reads and then writes fails at once if anyone has written in between.
            driver.execute("BEGIN IMMEDIATE")
            return
        except sqlite3.OperationalError as error:
            if not error.sqlite_errorname.startswith("SQLITE_BUSY") or time.monotonic() > deadline_s:
                raise sa.exc.OperationalError("BEGIN IMMEDIATE", None, error) from None


def _engine(url: str, *, foreign_keys: bool, **pool: int) -> sa.Engine:
    # Parameters are hidden so that an error in the log cannot hold a recruiter's id.
    engine = sa.create_engine(
        url, connect_args={"timeout": BUSY_TIMEOUT_S, "isolation_level": None}, hide_parameters=True, **pool
    )

    @sa.event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: Any) -> None:
        # secure_delete overwrites a withdrawn participant's rows instead of leaving them in free pages.
        for pragma in ("journal_mode=WAL", "synchronous=FULL", f"foreign_keys={foreign_keys:d}", "secure_delete=ON"):
            connection.execute(f"PRAGMA {pragma}")

    return engine


def empty_log(writer: sa.Engine) -> bool:
    """Move the write-ahead log into the database and cut it to nothing. False if somebody is still using it."""
    deadline_s = time.monotonic() + EMPTY_LOG_WITHIN_S
    with suppress(sqlite3.OperationalError, sa.exc.SQLAlchemyError), closing(writer.raw_connection()) as connection:
        driver: Any = connection.driver_connection
        while time.monotonic() < deadline_s:
            is_busy, _, _ = driver.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
            if not is_busy:
                return True
    return False


def copy_sqlite(source: Path, target: Path) -> None:
    """Copy by SQLite's own backup, which includes what is still in the write-ahead log."""
    target.touch(0o600)
    try:
        with closing(sqlite3.connect(source)) as original, closing(sqlite3.connect(target)) as copy:
            original.backup(copy)
    except sqlite3.Error as error:
        target.unlink()
        raise RefusedError(f"{source} could not be copied to {target.parent}: {error}.") from None
