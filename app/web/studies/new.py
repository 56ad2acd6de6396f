"""The page that adds studies, and the routes of its siblings."""

import io

from fastapi import APIRouter, Request, Response
from starlette.datastructures import FormData

from app.design import definition as definitions
from app.design.built_in_studies import DEMO_STUDY, builtin, builtin_files
from app.design.definition import OWN_IMAGES, Definition, from_fields, from_toml
from app.files.bundles import MAX_ZIP_BYTES
from app.files.zips import write_zip
from app.imports import imports, trial_uploads
from app.processes.progress import Report
from app.store.connection import Database
from app.studies import new_studies
from app.studies.changes import save_study
from app.studies.images import image_uploads
from app.studies.images.decoding import Fitting
from app.studies.images.example import example_files
from app.studies.images.image_sets import MAX_IMAGES
from app.web.data.imports import posted_trials
from app.web.data.mapping_form import posted_mapping
from app.web.dependencies import Db, Login, PostedForm
from app.web.pages import attachment, redirect, render
from app.web.posted import posted_files, posted_text, posted_zip
from app.web.progress import with_progress
from app.web.studies.edit import posted_fitting
from ml.errors import RefusedError

router = APIRouter()


@router.get("/studies/new")
def new_study(request: Request) -> Response:
    return render(
        request,
        "studies/new.html",
        builtins=[builtin(name) for name in builtin_files()],
        demo_study=DEMO_STUDY,
        fitting=Fitting(),
        max_images=MAX_IMAGES,
        max_zip_bytes=MAX_ZIP_BYTES,
        max_trials_bytes=imports.MAX_UPLOAD_BYTES,
    )


@router.get("/studies/new/example.zip")
def example_zip() -> Response:
    zipped = io.BytesIO()
    write_zip(zipped, ((path, [png]) for path, png in example_files()))
    return Response(zipped.getvalue(), media_type="application/zip", headers=attachment("example.zip"))


@router.post("/studies/new/builtin")
def from_builtin(database: Db, account: Login, form: PostedForm) -> Response:
    original = builtin(posted_text(form, "builtin"))
    definition = from_fields(original.model_dump() | {"name": new_studies.free_name(database, original.name)})
    return redirect(_add(database, definition, account.name))


@router.post("/studies/new/images", max_body_size=MAX_ZIP_BYTES)
def from_images(request: Request, database: Db, account: Login, form: PostedForm) -> Response:
    def work(report: Report) -> str:
        fields = _heading(database, form) | {"stimuli": {"set": OWN_IMAGES} | posted_fitting(form)}
        with posted_zip(form) as upload:
            definition = image_uploads.definition_for_images(database, fields, upload, report=report)
        return _add(database, definition, account.name)

    return with_progress(request, work)


@router.post("/studies/new/file", max_body_size=MAX_ZIP_BYTES)
def from_file(request: Request, database: Db, account: Login, form: PostedForm) -> Response:
    def work(report: Report) -> str:
        if not (files := posted_files(form, "study")):
            raise RefusedError("Choose a study file.")
        definition = from_toml(files[0].file.read(definitions.MAX_FILE_BYTES + 1))
        if new_studies.free_name(database, definition.name) != definition.name:
            raise RefusedError(f"name: There is already a study called {definition.name!r}. Edit it, or rename this.")
        if posted_files(form, "images"):
            with posted_zip(form) as upload:
                definition = image_uploads.with_images(database, definition, upload, report=report)
        return _add(database, definition, account.name)

    return with_progress(request, work)


@router.post("/studies/new/trials", max_body_size=imports.MAX_UPLOAD_BYTES)
def from_trials(request: Request, database: Db, account: Login, form: PostedForm) -> Response:
    def work(report: Report) -> str:
        heading = _heading(database, form)
        files, mapping = posted_trials(form), posted_mapping(form)
        study, added = trial_uploads.study_from_files(
            database, heading["name"], heading["title"], files, mapping, by=account.name, report=report
        )
        request.app.state.drafts.discard(account.id, posted_text(form, "draft"))
        return f"{study.path}/data?imported={added}"

    return with_progress(request, work)


def _heading(database: Database, form: FormData) -> dict[str, str]:
    title = posted_text(form, "title")
    return {"name": new_studies.free_name(database, new_studies.name_for(title)), "title": title}


def _add(database: Database, definition: Definition, by: str) -> str:
    return f"{save_study(database, definition, by=by, replace=False).path}/edit?done=created"
