"""The two requests that every trial needs: its image goes out, and its answer comes in."""

from base64 import b64encode
from typing import Annotated

from fastapi import APIRouter, Path, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import JSONResponse
from pydantic import ValidationError

from app.collection import steps
from app.collection.courses import Courses
from app.collection.intake import ImagesSent
from app.collection.messages import MAX_POSITION, Delivery
from app.collection.records import require_participant
from app.errors import field_problems
from app.store.connection import Database
from app.web.dependencies import Db, Secret, sent_secret
from ml.errors import RefusedError

router = APIRouter()


@router.post("/p/trials")
async def deliver(request: Request) -> Response:
    """Store trials, and answer after the commit. This runs for every trial, so it does without FastAPI's parameters."""
    secret = await sent_secret(request)
    try:
        delivery = Delivery.model_validate_json(await request.body())
    except ValidationError as error:
        raise RefusedError("\n".join(field_problems(error)[:20])) from None
    stored = await request.app.state.intake.submit((secret, delivery))
    return Response(b'{"stored":%d}' % stored, media_type="application/json")


@router.get("/p/images/{position}")
async def images(
    position: Annotated[int, Path(ge=1, le=MAX_POSITION)], secret: Secret, database: Db, request: Request
) -> Response:
    response, unnoted = await run_in_threadpool(_images, database, request.app.state.courses, secret, position)
    # Committed before they go out, so that no crash can make an answer to one of them look impossible.
    if unnoted:
        await request.app.state.intake.submit((secret, unnoted))
    return response


def _images(database: Database, courses: Courses, secret: str, position: int) -> tuple[Response, ImagesSent | None]:
    with database.read() as connection:
        participant = require_participant(connection, secret)
        pngs = steps.images_from(connection, courses, participant, position)
    response = JSONResponse({"images": [b64encode(png).decode() for png in pngs]})
    last = position + len(pngs) - 1
    return response, ImagesSent(position, last) if last > participant.images_sent_to else None
