"""Previewing trial files, importing them into a study, and removing them again."""

from fastapi import APIRouter, Request, Response
from starlette.datastructures import FormData

from app.accounts.tokens import Account
from app.imports import imports
from app.imports.drafts import Drafts
from app.imports.import_preview import preview, save_draft
from app.imports.import_records import original_names_csv, remove_import
from app.imports.trial_files.sources import File
from app.imports.trial_uploads import import_files
from app.processes.progress import Report
from app.reports.templating import templates
from app.store.connection import Database
from app.studies.changes import log_change
from app.studies.study import Study
from app.web.data.mapping_form import filter_rows, form_of, posted_mapping
from app.web.dependencies import CurrentStudy, Db, Login, PostedForm, RowId
from app.web.pages import attachment
from app.web.posted import file_name, posted_files, posted_text
from app.web.progress import json_line, progress_lines, progress_response, with_progress
from app.web.streams import Pieces
from ml.errors import RefusedError

router = APIRouter()


@router.post("/studies/new/trials/preview", max_body_size=imports.MAX_UPLOAD_BYTES)
def preview_new_study(request: Request, database: Db, account: Login, form: PostedForm) -> Response:
    return _previewed(request, database, None, account, form)


@router.post("/studies/{ref}/imports/preview", max_body_size=imports.MAX_UPLOAD_BYTES)
def preview_import(request: Request, study: CurrentStudy, database: Db, account: Login, form: PostedForm) -> Response:
    return _previewed(request, database, study, account, form)


@router.post("/studies/{ref}/imports", max_body_size=imports.MAX_UPLOAD_BYTES)
def add_import(request: Request, study: CurrentStudy, database: Db, account: Login, form: PostedForm) -> Response:
    def work(report: Report) -> str:
        added = import_files(database, study, posted_trials(form), posted_mapping(form), by=account.name, report=report)
        request.app.state.drafts.discard(account.id, posted_text(form, "draft"))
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
    """Send the names that an import's files and people had. It is a POST because it is logged."""
    with database.read() as connection:
        listing = original_names_csv(connection, study, import_id)
    with database.write() as connection:
        log_change(connection, study.id, account.name, f"Original names in import {import_id} downloaded")
    return Response(listing, headers=attachment(f"{study.name}-import-{import_id}-names.csv"), media_type="text/csv")


def posted_trials(form: FormData) -> list[File]:
    if not (files := [File(file.file.read(), file_name(file)) for file in posted_files(form, "trials")]):
        raise RefusedError("Choose one or more trial files.")
    return files


def _previewed(request: Request, database: Database, study: Study | None, account: Account, form: FormData) -> Response:
    """Answer with a preview. Files come with the first request, and later ones name the draft made of them."""
    drafts: Drafts = request.app.state.drafts

    def work(report: Report) -> dict[str, object]:
        if posted_files(form, "trials"):
            token, path = drafts.add(account.id)
            save_draft(posted_trials(form), path, report=report)
        elif kept := drafts.find(account.id, token := posted_text(form, "draft")):
            path = kept
        else:
            return {"is_gone": True}
        mapping = posted_mapping(form)
        filters = filter_rows(form, mapping)
        found = preview(database, study, path, mapping, [each.column for each in filters])
        html = templates.get_template("data/preview.html").render(preview=found, form=form_of(filters, mapping, found))
        return {"draft": token, "html": html, "is_ready": found.is_ready}

    def lines() -> Pieces:
        yield json_line((yield from progress_lines(work)))

    return progress_response(lines())
