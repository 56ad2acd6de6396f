"""What the dashboard does with uploaded trial files. Each public function runs in a helper process."""

from contextlib import suppress

import sqlalchemy as sa

from app.analysis.trial_files import ColumnMapping, file_columns
from app.database.connection import Database
from app.processes.helpers import isolated
from app.processes.progress import Report
from app.studies.changes import save_study
from app.studies.definition import Definition
from app.studies.study import Study, study_by_id
from app.studies.tables import studies
from app.uploads.import_records import imported_hashes
from app.uploads.imports import File, Upload, import_trials, read_upload, unseen
from app.uploads.new_studies import study_of_trials
from app.uploads.tables import imports
from ml.errors import RefusedError


class NeedsMappingError(RefusedError):
    """The files cannot be read as they are, but might be if the user says which column is which."""

    file_name: str
    columns: dict[str, list[str]]


@isolated
def import_files(
    database: Database, study: Study, files: list[File], mapping: ColumnMapping | None, *, by: str, report: Report
) -> int:
    """Give the number of observers that were added."""
    if not (new := unseen(files, imported_hashes(database, study))):
        return 0
    return import_trials(database, study, _read(files, new, mapping, report), by=by, report=report)


@isolated
def study_from_files(
    database: Database,
    name: str,
    title: str,
    files: list[File],
    mapping: ColumnMapping | None,
    *,
    by: str,
    report: Report,
) -> tuple[Study, int]:
    """Give the new study and the number of its observers. A try that was killed left its study, which is used again."""
    upload = _read(files, unseen(files, set()), mapping, report)
    definition = study_of_trials(name, title, upload.trials)
    study = _left_unfinished(database, definition, upload) or save_study(database, definition, by=by, replace=False)
    try:
        return study, import_trials(database, study, upload, by=by, report=report)
    except RefusedError:
        with database.write() as connection:
            is_empty = ~sa.exists().where(imports.c.study_id == study.id)
            connection.execute(studies.delete().where(studies.c.id == study.id, is_empty))
        raise


def _left_unfinished(database: Database, wanted: Definition, upload: Upload) -> Study | None:
    with database.read() as connection:
        for each in connection.execute(imports.select().where(~imports.c.is_whole)).all():
            study = study_by_id(connection, each.study_id)
            is_alike = (study.definition.title, study.definition.stimuli) == (wanted.title, wanted.stimuli)
            if is_alike and each.files.keys() == upload.files.keys():
                return study
    return None


def _read(files: list[File], new: dict[str, File], mapping: ColumnMapping | None, report: Report) -> Upload:
    try:
        upload = read_upload(new, mapping, report)
    except RefusedError as error:
        columns = None
        with suppress(RefusedError):
            columns = None if mapping else file_columns(*files[0])
        if not columns:
            raise
        refusal = NeedsMappingError(str(error))
        refusal.file_name, refusal.columns = files[0].name, columns
        raise refusal from None
    if len(new) < len(files):
        upload.notes.append(f"{len(files) - len(new)} of the {len(files)} files had been given before.")
    return upload
