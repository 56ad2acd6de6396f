"""Backups. One is an SQLite file whichever database it came from, so restoring it also moves between the two."""

from contextlib import closing
from pathlib import Path

import sqlalchemy as sa

from app.processes.progress import Report
from app.processes.scratch import scratch_folder
from app.settings import sqlite_url
from app.store.all_tables import metadata
from app.store.connection import Database
from app.store.migrate import migrate
from app.store.sqlite import copy_sqlite
from app.store.tables.participants import signing_keys
from app.store.tables.runs import workers
from ml.errors import RefusedError

CHUNK_ROWS = 10_000
CHUNK_IMAGES = 50
# These belong to the installation, not to the data.
TABLES = [table for table in metadata.sorted_tables if table not in (workers, signing_keys)]


def write_backup(database: Database, path: Path, report: Report) -> None:
    """Copy the database as it is at one moment to a new file, without holding up collection."""
    if path.exists():
        raise RefusedError(f"{path} already exists. Choose another name.")
    with scratch_folder(path.parent) as folder:
        partial = folder / "backup.db"
        partial.touch(0o600)
        migrate(sqlite_url(partial))
        try:
            with (
                closing(Database(sqlite_url(partial))) as backup,
                database.read() as source,
                backup.write() as target,
            ):
                _copy_rows(source, target, report)
        except sa.exc.OperationalError as error:
            raise RefusedError(f"The backup could not be written: {error.orig}") from None
        if partial.with_name("backup.db-wal").exists():
            # SQLite could not fold its log into the file on closing, and does not say so.
            raise RefusedError("The backup could not be written. Is the disk full?")
        partial.replace(path)


def restore_backup(database: Database, path: Path, scratch: Path, report: Report) -> None:
    """Copy all of a backup into an empty database, or none of it if that fails. The file is left as it is."""
    with scratch_folder(scratch) as folder:
        copy = folder / "backup.db"
        copy_sqlite(path, copy)
        with closing(Database(sqlite_url(copy))) as backup:
            with backup.read() as source:
                if not {"alembic_version", "trials"} <= set(sa.inspect(source).get_table_names()):
                    raise RefusedError(f"{path} is not an eyetoeye backup.")
            migrate(backup.url)
            with backup.read() as source, database.write() as target:
                _make_way(target)
                _copy_rows(source, target, report)


def _make_way(target: sa.Connection) -> None:
    tokens = metadata.tables["tokens"]
    # A server that has only been started has made nothing but its set-up link.
    target.execute(tokens.delete().where(tokens.c.purpose == "setup"))
    for table in TABLES:
        if target.execute(sa.select(1).select_from(table).limit(1)).first():
            raise RefusedError(
                f"This database already holds {table.name}, and a restore never overwrites. "
                "Point EYETOEYE_DATA_DIR or EYETOEYE_DATABASE_URL at an empty one."
            )


def _copy_rows(source: sa.Connection, target: sa.Connection, report: Report) -> None:
    total = sum(source.execute(sa.select(sa.func.count()).select_from(table)).scalar_one() for table in TABLES)
    done = 0
    for table in TABLES:
        size = CHUNK_IMAGES if any(isinstance(each.type, sa.LargeBinary) for each in table.columns) else CHUNK_ROWS
        query = table.select().order_by(*table.primary_key).execution_options(yield_per=size)
        for rows in source.execute(query).partitions():
            names = table.columns.keys()
            target.execute(table.insert(), [dict(zip(names, row, strict=True)) for row in rows])
            report(f"Copying {table.name}", done := done + len(rows), total)
        if target.dialect.name == "postgresql" and (column := table.autoincrement_column) is not None:
            sequence = sa.func.pg_get_serial_sequence(table.name, column.name)
            target.execute(sa.select(sa.func.setval(sequence, sa.func.max(column))))
