"""Answering with progress while long work goes on. static/uploads.js is the other end."""

import json
import logging
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from typing import TypeVar

import sqlalchemy as sa
from fastapi import Request, Response
from fastapi.responses import StreamingResponse

from app.processes.progress import Report, unreported
from app.web.pages import redirect
from ml.errors import RefusedError

log = logging.getLogger("eyetoeye")

Result = TypeVar("Result")

PROGRESS_TYPE = "application/x-ndjson"
PROGRESS_EVERY_S = 0.3


def wants_progress(request: Request) -> bool:
    return PROGRESS_TYPE in request.headers.get("accept", "")


def with_progress(request: Request, work: Callable[[Report], str]) -> Response:
    """Do the work, and go to the path that it returns.

    A page that asks for progress stays as it is until then, so a refusal loses neither what was typed nor which files
    were chosen.
    """
    if not wants_progress(request):
        return redirect(work(unreported))
    return progress_response(work, lambda path: [json_line({"go": path})])


def progress_response(work: Callable[[Report], Result], ending: Callable[[Result], Iterable[bytes]]) -> Response:
    """Send lines of JSON that say how far the work is, and then either its `ending` or what was wrong."""
    latest: dict[str, object] = {"stage": "Starting"}

    def report(stage: str, done: int, total: int) -> None:
        latest.update(stage=stage, done=done, total=total)

    def lines() -> Iterator[bytes]:
        pool = ThreadPoolExecutor(1)
        job = pool.submit(work, report)
        pool.shutdown(wait=False)
        while not wait([job], PROGRESS_EVERY_S).done:
            yield json_line(dict(latest))
        try:
            result = job.result()
        except RefusedError as error:
            yield json_line({"detail": str(error), "html": getattr(error, "html", None)})
        except (sa.exc.OperationalError, sa.exc.TimeoutError) as error:
            log.error("The database failed: %s", error)
            yield json_line({"detail": "The database is not available, so this did not finish. Try again shortly."})
        else:
            yield from ending(result)

    # The header stops nginx from holding the lines back.
    return StreamingResponse(lines(), media_type=PROGRESS_TYPE, headers={"X-Accel-Buffering": "no"})


def json_line(fields: dict[str, object]) -> bytes:
    return json.dumps(fields).encode() + b"\n"
