"""The imports that a study has: listing them, and removing one."""

from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

import polars as pl
import sqlalchemy as sa

from app.errors import NotFoundError
from app.files.csv_writing import as_csv
from app.processes.progress import Report, unreported
from app.store.connection import Database
from app.store.observers import remove_observers, start_removing
from app.store.rows import read_rows, select_fields
from app.store.tables.trials import observers, trials
from app.store.tables.uploads import imported_observers, imports
from app.studies.changes import log_change
from app.studies.study import Study

# By each file's SHA-256, what the observers of its import were called in their files.
ImportedFiles = dict[str, frozenset[str]]


@dataclass
class Import:
    id: int
    study_id: int
    files: dict[str, str]
    notes: list[str]
    is_whole: bool
    by: str
    created_at: datetime


class ImportedObserver(NamedTuple):
    name: str
    kind: str
    trials: int


def select_imports(connection: sa.Connection, *where: sa.ColumnElement[bool]) -> list[Import]:
    return read_rows(Import, connection.execute(select_fields(Import, imports).where(*where).order_by(imports.c.id)))


def names_in_files(connection: sa.Connection, import_id: int) -> frozenset[str]:
    """Give the names that an import's observers had in its files."""
    query = sa.select(imported_observers.c.name_in_file).where(imported_observers.c.import_id == import_id)
    return frozenset(connection.scalars(query))


def imported_files(database: Database, study: Study) -> ImportedFiles:
    found: ImportedFiles = {}
    with database.read() as connection:
        for each in select_imports(connection, imports.c.study_id == study.id, imports.c.is_whole):
            names = names_in_files(connection, each.id)
            found |= {key: names | found[key] if key in found else names for key in each.files}
    return found


def list_imports(connection: sa.Connection, study: Study) -> list[tuple[Import, list[ImportedObserver]]]:
    """List each import with its observers, the latest first."""
    trial_count = sa.select(sa.func.count()).where(trials.c.observer_id == observers.c.id).scalar_subquery()
    people = sa.select(observers.c.name, observers.c.kind, trial_count.label("trials"))
    people = people.join(imported_observers).order_by(observers.c.id)
    return [
        (each, read_rows(ImportedObserver, connection.execute(people.where(imported_observers.c.import_id == each.id))))
        for each in reversed(select_imports(connection, imports.c.study_id == study.id))
    ]


def original_names_csv(connection: sa.Connection, study: Study, import_id: int) -> bytes:
    """List what the files, and the observers in them, were called. Either may be a recruiter's id."""
    files = _find(connection, study, import_id).files
    names = sa.select(observers.c.name, imported_observers.c.name_in_file).join(imported_observers)
    names = names.where(imported_observers.c.import_id == import_id).order_by(observers.c.id)
    rows = [("observer", *row) for row in connection.execute(names)] + [("file", None, name) for name in files.values()]
    columns = dict.fromkeys(["kind", "name", "original_name"], pl.String)
    return b"".join(as_csv([pl.DataFrame(rows, columns, orient="row")]))


def remove_import(database: Database, study: Study, import_id: int, *, by: str, report: Report = unreported) -> None:
    """Remove an import. Its observers stop counting at once, and if this is cut short it is listed as unfinished."""
    own = sa.select(imported_observers.c.observer_id).where(imported_observers.c.import_id == import_id)
    with database.write() as connection:
        _find(connection, study, import_id)
        connection.execute(imports.update().where(imports.c.id == import_id).values(is_whole=False))
        observer_ids = start_removing(connection, observers.c.id.in_(own))
    remove_observers(database, observer_ids, report)
    with database.write() as connection:
        if connection.execute(imports.delete().where(imports.c.id == import_id)).rowcount:
            log_change(connection, study.id, by, f"Removed import {import_id}")


def _find(connection: sa.Connection, study: Study, import_id: int) -> Import:
    found = select_imports(connection, imports.c.study_id == study.id, imports.c.id == import_id)
    if not found:
        raise NotFoundError("There is no such import.")
    return found[0]
