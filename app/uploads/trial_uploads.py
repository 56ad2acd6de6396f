"""What the dashboard does with uploaded trial files. Each public function runs in a helper process."""

from contextlib import suppress

from app.analysis.trial_files import ColumnMapping, file_columns
from app.database.connection import Database
from app.processes.helpers import isolated
from app.processes.progress import Report
from app.studies.changes import save_study
from app.studies.study import Study
from app.studies.tables import studies
from app.uploads.import_records import imported_hashes
from app.uploads.imports import File, Upload, import_trials, read_upload, unseen
from app.uploads.new_studies import study_of_trials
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
    """Give the new study and the number of its observers. If the import fails, there is no study."""
    upload = _read(files, unseen(files, set()), mapping, report)
    study = save_study(database, study_of_trials(name, title, upload.trials), by=by, replace=False)
    try:
        return study, import_trials(database, study, upload, by=by, report=report)
    except Exception:
        with database.write() as connection:
            connection.execute(studies.delete().where(studies.c.id == study.id))
        raise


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
