"""The page on which the user confirms which of their images are versions of one picture, and sees what was left out."""

from math import ceil
from typing import Annotated, Any

import polars as pl
from fastapi import APIRouter, Query, Request, Response

from app.design.definition import Stimuli
from app.errors import NotFoundError
from app.files.csv_writing import as_csv
from app.processes.helpers import isolated
from app.store.connection import Database
from app.studies.images.image_review import inferred_manifest, review_images
from app.studies.images.image_sets import ImageSet
from app.studies.stimuli import own_images
from app.web.dependencies import CurrentStudy, Db
from app.web.pages import attachment, render

router = APIRouter()

GROUPS_PER_PAGE = 24
# Of each reason. The download has them all.
LISTED_FILES = 200


@router.get("/studies/{ref}/pictures")
def pictures_page(
    request: Request, database: Db, study: CurrentStudy, page: Annotated[int, Query(ge=1)] = 1
) -> Response:
    return render(request, "studies/pictures.html", study=study, **_page(database, study.definition.stimuli, page))


@router.get("/studies/{ref}/pictures/manifest.csv")
def manifest_file(database: Db, study: CurrentStudy) -> Response:
    content = _manifest(database, study.definition.stimuli)
    return Response(content, media_type="text/csv", headers=attachment("manifest.csv"))


@router.get("/studies/{ref}/pictures/left-out.csv")
def left_out_file(database: Db, study: CurrentStudy) -> Response:
    content = _left_out(database, study.definition.stimuli)
    return Response(content, media_type="text/csv", headers=attachment("left-out.csv"))


@isolated
def _page(database: Database, section: Stimuli, page: int) -> dict[str, Any]:
    image_set = _image_set(database, section)
    review = review_images(image_set, section)
    pages = max(1, ceil(len(review.groups) / GROUPS_PER_PAGE))
    page = min(page, pages)
    return {
        "summary": review.summary,
        "notes": image_set.notes,
        "groups": review.groups[(page - 1) * GROUPS_PER_PAGE : page * GROUPS_PER_PAGE],
        "page": page,
        "pages": pages,
        "left_out": [(reason, len(own), own[:LISTED_FILES]) for reason, own in review.left_out_by_reason().items()],
    }


@isolated
def _manifest(database: Database, section: Stimuli) -> bytes:
    return inferred_manifest(_image_set(database, section))


@isolated
def _left_out(database: Database, section: Stimuli) -> bytes:
    rows = list(review_images(_image_set(database, section), section).left_out.items())
    # Not "file" and "category", or it could be taken for a manifest if it is saved among the images.
    return b"".join(as_csv([pl.DataFrame(rows, {"left_out": pl.String, "reason": pl.String}, orient="row")]))


def _image_set(database: Database, section: Stimuli) -> ImageSet:
    if not (image_set := own_images(database, section)):
        raise NotFoundError("This study has no images of your own.")
    return image_set
