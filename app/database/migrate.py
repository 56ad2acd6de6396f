"""Opening the database, brought up to this release's schema."""

from importlib.resources import files

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.util import CommandError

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
    database = Database(settings.sqlalchemy_url)
    try:
        with database.write() as connection:
            if connection.dialect.name == "postgresql":
                connection.execute(sa.select(sa.func.pg_advisory_xact_lock(MIGRATION_LOCK)))
            command.upgrade(alembic_config(connection), "head")
    except CommandError as error:
        raise RefusedError(f"The database was written by a newer eyetoeye: upgrade this one. ({error})") from None
    except sa.exc.DatabaseError as error:
        raise RefusedError(f"The database cannot be opened: {error.orig}") from None
    return database
