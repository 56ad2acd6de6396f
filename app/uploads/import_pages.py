"""Importing trial files into a study, and removing them again."""

from collections.abc import Iterator
from contextlib import contextmanager

from fastapi import APIRouter, Request, Response
from starlette.datastructures import FormData

from app.analysis.trial_files import ColumnMapping
from app.processes.progress import Report
from app.studies.changes import log_change
from app.uploads import imports
from app.uploads.import_records import original_names_csv, remove_import
from app.uploads.posted import NeedsMoreError, file_name, posted_files, posted_text
from app.uploads.trial_uploads import NeedsMappingError, import_files
from app.web.dependencies import CurrentStudy, Db, Login, PostedForm, RowId
from app.web.pages import attachment, templates
from app.web.progress import with_progress
from ml.errors import RefusedError

router = APIRouter()

ROLES = ("category", "response", "observer", "condition", "stimulus", "expected")


@router.post("/studies/{ref}/imports", max_body_size=imports.MAX_UPLOAD_BYTES)
def add_import(request: Request, study: CurrentStudy, database: Db, account: Login, form: PostedForm) -> Response:
    def work(report: Report) -> str:
        with posted_trials(form) as (files, mapping):
            added = import_files(database, study, files, mapping, by=account.name, report=report)
        return f"{study.path}/data?imported={added}"

    return with_progress(request, work)


@router.post("/studies/{ref}/imports/{import_id}/remove")
def remove(request: Request, study: CurrentStudy, import_id: RowId, database: Db, account: Login) -> Response:
    def work(report: Report) -> str:
        remove_import(database, study, import_id, by=account.name, report=report)
        return f"{study.path}/data"

    return with_progress(request, work)


@router.post("/studies/{ref}/imports/{import_id}/names")
def download_names(study: CurrentStudy, import_id: RowId, database: Db, account: Login) -> Response:
    """A POST, because it is logged."""
    with database.read() as connection:
        listing = original_names_csv(connection, study, import_id)
    with database.write() as connection:
        log_change(connection, study.id, account.name, f"Original names in import {import_id} downloaded")
    return Response(listing, headers=attachment(f"{study.name}-import-{import_id}-names.csv"), media_type="text/csv")


@contextmanager
def posted_trials(form: FormData) -> Iterator[tuple[list[imports.File], ColumnMapping | None]]:
    """If the block finds that the files need a mapping, the refusal gets the controls for one."""
    files = [imports.File(file.file.read(), file_name(file)) for file in posted_files(form, "trials")]
    if not files:
        raise RefusedError("Choose one or more trial files.")
    try:
        yield files, _mapping(form)
    except NeedsMappingError as error:
        html = templates.get_template("uploads/mapping.html").render(columns=error.columns, file=error.file_name)
        raise NeedsMoreError(str(error), html) from None


def _mapping(form: FormData) -> ColumnMapping | None:
    columns = {role: posted_text(form, role) for role in ROLES}
    if not any(columns.values()):
        return None
    if not (columns["category"] and columns["response"]):
        raise RefusedError("Choose the columns that hold the category and the response.")
    pairs = [line.rpartition("=") for line in posted_text(form, "responses").splitlines() if line.strip()]
    if unpaired := ["".join(pair) for pair in pairs if not (pair[0].strip() and pair[2].strip())]:
        raise RefusedError(f"Write each response with its category, as in f = cat, not: {unpaired[0]}")
    only = posted_text(form, "only_column")
    return ColumnMapping(
        columns["category"],
        columns["response"],
        **{role: columns[role] or None for role in ROLES[2:]},
        only={only: posted_text(form, "only_value")} if only else {},
        responses={key.strip(): category.strip() for key, _, category in pairs},
        is_network=posted_text(form, "kind") == "network",
    )
