"""What the dashboard does with uploaded trial files. Each public function runs in a helper process."""

import sqlalchemy as sa

from app.design.definition import Definition
from app.imports.import_records import imported_files, select_imports
from app.imports.imports import Upload, import_trials, read_upload
from app.imports.trial_files.mapping import Mapping
from app.imports.trial_files.sources import File, open_files
from app.imports.trial_files.tally import Tally
from app.processes.helpers import isolated
from app.processes.progress import Report
from app.store.connection import Database
from app.store.tables.studies import studies
from app.store.tables.uploads import imports
from app.studies.changes import save_study
from app.studies.new_studies import study_of_trials
from app.studies.study import Study, study_by_id
from ml.errors import RefusedError


@isolated
def import_files(
    database: Database, study: Study, files: list[File], mapping: Mapping, *, by: str, report: Report
) -> int:
    """Give the number of observers that were added."""
    upload = read_upload(open_files(files, report), mapping, Tally(), imported_files(database, study))
    return import_trials(database, study, upload, by=by, report=report)


@isolated
def study_from_files(
    database: Database,
    name: str,
    title: str,
    files: list[File],
    mapping: Mapping,
    *,
    by: str,
    report: Report,
) -> tuple[Study, int]:
    """Give the new study and the number of its observers. A try that was killed left its study, which is used again."""
    upload = read_upload(open_files(files, report), mapping, Tally())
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
        for each in select_imports(connection, ~imports.c.is_whole):
            study = study_by_id(connection, each.study_id)
            is_alike = (study.definition.title, study.definition.stimuli) == (wanted.title, wanted.stimuli)
            if is_alike and each.files.keys() == upload.files.keys():
                return study
    return None
