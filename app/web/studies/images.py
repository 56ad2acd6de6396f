"""Stored images, for the dashboard's pages."""

from typing import Annotated

from fastapi import APIRouter, Path, Response

from app.studies.stimuli import stored_png
from app.web.dependencies import Db

router = APIRouter()


@router.get("/images/{image_hash}.png")
def image(database: Db, image_hash: Annotated[str, Path(pattern="^[0-9a-f]{64}$")]) -> Response:
    with database.read() as connection:
        png = stored_png(connection, image_hash)
    return Response(png, media_type="image/png", headers={"Cache-Control": "private, max-age=31536000, immutable"})
