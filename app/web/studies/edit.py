"""Editing a study, in a form or as TOML. Each view carries the whole definition, so neither loses what it hides."""

from typing import Any, Literal

from fastapi import APIRouter, Request, Response
from starlette.datastructures import FormData

from app.design.definition import NO_IMAGES, Definition, Stimuli, from_toml, to_toml
from app.errors import ConflictError
from app.files.bundles import MAX_ZIP_BYTES
from app.processes.helpers import isolated
from app.processes.progress import Report
from app.reports.exports import texts
from app.store.connection import Database
from app.studies.changes import ChangedElsewhereError, NewVersionError, check_is_latest, is_frozen, save_study
from app.studies.images import image_uploads
from app.studies.images.decoding import Fitting
from app.studies.images.image_review import review_images
from app.studies.images.image_sets import ImageSet
from app.studies.preview import cautions, outline, preview_grid
from app.studies.stimuli import open_generated, own_images, prepare, tested_conditions
from app.studies.study import Study
from app.web.access import study_for
from app.web.dependencies import CurrentStudy, Db, Login, PostedForm
from app.web.pages import attachment, redirect, render
from app.web.posted import posted_text, posted_zip
from app.web.progress import with_progress
from app.web.studies.form import Typed, form_groups, problems_by_path, typed_from, unused_paths, with_typed
from ml.errors import RefusedError

router = APIRouter()

# The form holds the texts twice, and percent-encoding can triple them.
MAX_FORM_BYTES = 2_000_000
EXAMPLE_GROUPS = 2


@router.get("/studies/{ref}/study.toml")
def study_file(study: CurrentStudy) -> Response:
    return Response(to_toml(study.definition), media_type="application/toml", headers=attachment(f"{study.name}.toml"))


@router.get("/studies/{ref}/edit")
def edit(
    request: Request,
    study: CurrentStudy,
    database: Db,
    view: Literal["form", "toml"] = "form",
    done: Literal["created", "saved", "version"] | None = None,
) -> Response:
    return _page(request, database, study, study.definition, view=view if study.latest else "toml", done=done)


@router.post("/studies/{ref}/edit", max_body_size=MAX_FORM_BYTES)
def submit(request: Request, study: CurrentStudy, database: Db, account: Login, form: PostedForm) -> Response:
    action, view = posted_text(form, "action"), "toml" if posted_text(form, "view") == "toml" else "form"
    document, seen = posted_text(form, "document").replace("\r\n", "\n"), posted_text(form, "seen")
    typed: Typed = {path: [each for each in form.getlist(path) if isinstance(each, str)] for path in form}
    definition = shown = study.definition
    try:
        definition = from_toml(document.encode())
        if view == "form":
            definition = with_typed(definition, typed)
        if action in ("form", "toml"):
            # Before the remaining checks: what they find may only be editable in the other view.
            view, document, typed = action, to_toml(definition), typed_from(definition)
        if definition.name != study.name:
            raise RefusedError(f"name: A study keeps its name, {study.name!r}, because its links hold it")
        shown = _checked(database, definition)
        if action not in ("save", "new-version"):
            return _page(
                request, database, study, shown, view=view, document=document, typed=typed, seen=seen, unsaved=True
            )
        check_is_latest(study)
        try:
            saved = save_study(
                database, definition, by=account.name, new_version=action == "new-version", based_on=seen
            )
        except ChangedElsewhereError:
            study = study_for(database, account, study.name)
            seen = study.stamp
            raise ConflictError(
                "The study was changed elsewhere after you opened this page; the Overview tab lists the changes. "
                "Save again to replace them with what is here."
            ) from None
    except RefusedError as error:
        state: dict[str, Any] = {"view": view, "document": document, "typed": typed, "seen": seen, "error": error}
        return _page(request, database, study, shown, status=getattr(error, "status", 422), unsaved=True, **state)
    return redirect(f"{saved.path}/edit?view={view}&done={'saved' if saved.id == study.id else 'version'}")


@router.post("/studies/{ref}/edit/images", max_body_size=MAX_ZIP_BYTES)
def replace_images(request: Request, study: CurrentStudy, database: Db, account: Login, form: PostedForm) -> Response:
    def work(report: Report) -> str:
        new_version = bool(posted_text(form, "new_version"))
        with posted_zip(form) as upload:
            saved = image_uploads.replace_images(
                database, study, posted_fitting(form), upload, by=account.name, new_version=new_version, report=report
            )
        return f"{saved.path}/edit?done={'saved' if saved.id == study.id else 'version'}"

    return with_progress(request, work)


def posted_fitting(form: FormData) -> dict[str, Any]:
    return {field: value for field in Fitting._fields if (value := posted_text(form, field))}


def _page(
    request: Request,
    database: Database,
    study: Study,
    shown: Definition,
    *,
    view: str,
    document: str | None = None,
    typed: Typed | None = None,
    seen: str | None = None,
    error: RefusedError | None = None,
    done: str | None = None,
    unsaved: bool = False,
    status: int = 200,
) -> Response:
    """Render the editor. `shown` is the latest definition that passed its checks, and is what the preview is of."""
    with database.read() as connection:
        frozen = study.has_stimuli and is_frozen(connection, study)
        read = texts.read_by_participants(connection, study) if done == "saved" else []
    return render(
        request,
        "studies/edit.html",
        status=status,
        study=study,
        shown=shown,
        view=view,
        document=to_toml(shown) if document is None else document,
        typed={**typed_from(shown), **(typed or {})},
        groups=form_groups(shown),
        unused=unused_paths(shown.stimuli),
        seen=seen or study.stamp,
        error=str(error or ""),
        problems=problems_by_path(shown, str(error or "")),
        needs_version=isinstance(error, NewVersionError),
        done=done,
        unsaved=unsaved,
        frozen=frozen,
        earlier_readers=len(texts.readers_of_other_texts(study, read)),
        max_zip_bytes=MAX_ZIP_BYTES,
        **_preview(database, shown),
    )


@isolated
def _checked(database: Database, definition: Definition) -> Definition:
    return prepare(definition, own_images(database, definition.stimuli)).definition


@isolated
def _preview(database: Database, definition: Definition) -> dict[str, Any]:
    section = definition.stimuli
    if section.set == NO_IMAGES:
        return {"grid": None, "available": None}
    image_set = own_images(database, section)
    per_cell = definition.procedure.shared_per_cell
    source = image_set.open(section, per_cell) if image_set else open_generated(section)
    return {
        "grid": preview_grid(definition, source),
        "available": {
            "stimuli.categories": source.categories,
            "stimuli.conditions": tested_conditions(source, source.categories),
        },
        "outline": outline(definition, source),
        "cautions": [*(image_set.notes if image_set else ()), *cautions(definition, source)],
        "review": _short_review(image_set, section) if image_set else None,
    }


def _short_review(image_set: ImageSet, section: Stimuli) -> dict[str, Any]:
    review = review_images(image_set, section)
    return {
        "summary": review.summary,
        "groups": review.groups[:EXAMPLE_GROUPS],
        "left_out": {reason: len(files) for reason, files in review.left_out_by_reason().items()},
    }
