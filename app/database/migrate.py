"""Opening the database, brought up to this release's schema."""

import sqlite3
from contextlib import closing
from importlib.resources import files
from pathlib import Path

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory

from app.database.connection import Database
from app.settings import Settings
from ml.errors import RefusedError

# Any number, as long as every process uses the same one.
MIGRATION_LOCK = 0x657965


def alembic_config(connection: sa.Connection) -> Config:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(files("app.migrations")).replace("%", "%%"))
    return config


def open_database(settings: Settings) -> Database:
    try:
        # Participants' data are for the owner's eyes only.
        settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise RefusedError(f"The data folder {settings.data_dir} cannot be used: {error.strerror}.") from None
    migrate(settings.sqlalchemy_url)
    return Database(settings.sqlalchemy_url)


def migrate(url: str) -> None:
    # SQLite alters a table by copying and dropping it, which with foreign keys on deletes the rows that refer to it.
    database = Database(url, foreign_keys=False)
    try:
        with database.write() as connection:
            config = alembic_config(connection)
            if connection.dialect.name == "postgresql":
                connection.execute(sa.select(sa.func.pg_advisory_xact_lock(MIGRATION_LOCK)))
            revision = MigrationContext.configure(connection).get_current_revision()
            known = [script.revision for script in ScriptDirectory.from_config(config).walk_revisions()]
            if revision and revision not in known:
                raise RefusedError("The database was written by a newer eyetoeye. Upgrade this one to open it.")
            if revision != known[0]:
                if revision and connection.dialect.name == "sqlite":
                    path = Path(str(connection.engine.url.database))
                    copy_sqlite(path, path.with_name(f"{path.name}.before-upgrade-from-{revision}"))
                command.upgrade(config, "head")
    except sa.exc.DatabaseError as error:
        raise RefusedError(f"The database cannot be opened: {error.orig}") from None
    finally:
        database.close()


def copy_sqlite(source: Path, target: Path) -> None:
    """By SQLite's own backup, which includes what is still in the write-ahead log."""
    target.touch(0o600)
    try:
        with closing(sqlite3.connect(source)) as original, closing(sqlite3.connect(target)) as copy:
            original.backup(copy)
    except sqlite3.Error as error:
        target.unlink()
        raise RefusedError(f"{source} could not be copied to {target.parent}: {error}.") from None
