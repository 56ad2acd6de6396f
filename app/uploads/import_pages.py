"""Importing trial files into a study, and removing them again."""

from contextlib import suppress

from fastapi import APIRouter, Request, Response
from starlette.datastructures import FormData

from app.analysis.trial_files import ColumnMapping, file_columns
from app.uploads import imports
from app.uploads.image_sets import Report
from app.uploads.posted import NeedsMoreError, file_name, posted_files, posted_text, with_progress
from app.web.dependencies import CurrentStudy, Db, Login, PostedForm, RowId
from app.web.pages import redirect, templates
from ml.errors import RefusedError

router = APIRouter()

ROLES = ("category", "response", "observer", "condition", "stimulus", "expected")


@router.post("/studies/{ref}/imports", max_body_size=imports.MAX_UPLOAD_BYTES)
def add_import(request: Request, study: CurrentStudy, database: Db, account: Login, form: PostedForm) -> Response:
    def work(report: Report) -> str:
        upload = posted_trials(form, imports.imported_hashes(database, study), report)
        added = imports.import_trials(database, study, upload, by=account.name, report=report) if upload else 0
        return f"{study.path}/data?imported={added}"

    return with_progress(request, work)


@router.post("/studies/{ref}/imports/{import_id}/remove")
def remove_import(study: CurrentStudy, import_id: RowId, database: Db, account: Login) -> Response:
    with database.write() as connection:
        imports.remove_import(connection, study, import_id, by=account.name)
    return redirect(f"{study.path}/data")


def posted_trials(form: FormData, known_hashes: set[str], report: Report) -> imports.Upload | None:
    """None if every file has been imported before."""
    chosen = [imports.File(file.file.read(), file_name(file)) for file in posted_files(form, "trials")]
    if not chosen:
        raise RefusedError("Choose one or more trial files.")
    if not (files := imports.unseen(chosen, known_hashes)):
        return None
    mapping = _mapping(form)
    try:
        upload = imports.read_upload(files, mapping, report)
    except RefusedError as error:
        columns = None
        with suppress(RefusedError):
            columns = None if mapping else file_columns(*chosen[0])
        if not columns:
            raise
        html = templates.get_template("uploads/mapping.html").render(columns=columns, file=chosen[0].name)
        raise NeedsMoreError(str(error), html) from None
    if len(files) < len(chosen):
        upload.notes.append(f"{len(chosen) - len(files)} of the {len(chosen)} files had been given before.")
    return upload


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
