"""Opening the database, brought up to this release's schema."""

import sqlite3
from contextlib import closing, suppress
from importlib.resources import files
from pathlib import Path

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory

from app.settings import Settings
from app.store.connection import Database
from app.store.sqlite import UPGRADE_COPY, copy_sqlite, sqlite_path
from ml.errors import RefusedError

# Any number, as long as every process uses the same one.
MIGRATION_LOCK = 0x657965


def alembic_config(connection: sa.Connection) -> Config:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(files("app.migrations")).replace("%", "%%"))
    return config


def open_database(settings: Settings, *, create: bool = True) -> Database:
    """Open and upgrade the database. Without `create` a missing one is refused: most likely the folder is wrong."""
    url = settings.sqlalchemy_url
    _fetch_misplaced_database(settings)
    if not create:
        _check_exists(url)
    try:
        # Participants' data are for the owner's eyes only, even in a folder that others may read.
        settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        if (path := sqlite_path(url)) and not path.exists():
            path.touch(0o600)
    except OSError as error:
        raise RefusedError(f"{error.filename} cannot be used for the data: {error.strerror}.") from None
    migrate(url)
    return Database(url)


def _check_exists(url: str) -> None:
    if path := sqlite_path(url):
        if path.is_file():
            return
        raise RefusedError(
            f"There is no database at {path}. Run this in the folder where the server runs, or set EYETOEYE_DATA_DIR. "
            "`eyetoeye serve` or `eyetoeye study add` makes a new one."
        )
    try:
        with closing(Database(url)) as database, database.read() as connection:
            if not sa.inspect(connection).has_table("alembic_version"):
                raise RefusedError(
                    "The database that EYETOEYE_DATABASE_URL names is empty. "
                    "`eyetoeye serve` or `eyetoeye study add` sets it up."
                )
    except sa.exc.DatabaseError as error:
        raise RefusedError(f"The database cannot be opened: {error.orig}") from None


def _fetch_misplaced_database(settings: Settings) -> None:
    """Move into the data folder a database that release 0.1 kept outside it, by cutting its path at a `?`."""
    misplaced = Path(str(settings.data_dir).partition("?")[0])
    was_used = misplaced.is_file() and settings.data_dir.is_dir()
    if not was_used or settings.database_url or settings.sqlite_file.exists():
        return
    with suppress(sqlite3.Error):
        with closing(sqlite3.connect(misplaced)) as connection:
            # This fails for any other file. Closing moves the write-ahead log into the database.
            connection.execute("SELECT 1 FROM alembic_version, observers, trials LIMIT 1")
        misplaced.rename(settings.sqlite_file).chmod(0o600)


def migrate(url: str) -> None:
    # SQLite alters a table by copying and dropping it, which with foreign keys on deletes the rows that refer to it.
    database = Database(url, foreign_keys=False)
    try:
        # Nearly always there is nothing to do, and then a command must not hold up a server's participants.
        with database.read() as connection:
            if _is_current(connection):
                return
        with database.write() as connection:
            if connection.dialect.name == "postgresql":
                connection.execute(sa.select(sa.func.pg_advisory_xact_lock(MIGRATION_LOCK)))
            # Another process may have been quicker.
            if _is_current(connection):
                return
            if (revision := _revision(connection)) and (path := sqlite_path(url)):
                copy_sqlite(path, path.with_name(f"{path.name}{UPGRADE_COPY}{revision}"))
            command.upgrade(alembic_config(connection), "head")
    except sa.exc.DatabaseError as error:
        raise RefusedError(f"The database cannot be opened: {error.orig}") from None
    finally:
        database.close()


def _revision(connection: sa.Connection) -> str | None:
    return MigrationContext.configure(connection).get_current_revision()


def _is_current(connection: sa.Connection) -> bool:
    scripts = ScriptDirectory.from_config(alembic_config(connection))
    revision = _revision(connection)
    if revision and revision not in [script.revision for script in scripts.walk_revisions()]:
        raise RefusedError("The database was written by a newer eyetoeye. Upgrade this one to open it.")
    return revision == scripts.get_current_head()
