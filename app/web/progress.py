"""Answering with progress while long work goes on. static/uploads.js is the other end."""

import json
import logging
import threading
from collections.abc import Callable, Generator
from concurrent.futures import CancelledError, ThreadPoolExecutor, wait

import sqlalchemy as sa
from fastapi import Request, Response

from app.processes.progress import Report, unreported
from app.web.pages import redirect
from app.web.streams import Pieces, Stream
from ml.errors import RefusedError

log = logging.getLogger("eyetoeye")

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

    def lines() -> Pieces:
        path = yield from progress_lines(work)
        yield json_line({"go": path})

    return progress_response(lines())


def progress_response(lines: Pieces) -> Response:
    """Stream the lines. If the work fails, the last one says why."""

    def explained() -> Pieces:
        try:
            yield from lines
        except RefusedError as error:
            yield json_line({"detail": str(error)})
        except Exception as error:
            log.error("Long work failed", exc_info=error)
            yield json_line({"detail": _reason(error)})

    # The header stops nginx from holding the lines back.
    return Stream(explained(), PROGRESS_TYPE, {"X-Accel-Buffering": "no"})


def progress_lines[Result](
    work: Callable[[Report], Result], *, stop_if_abandoned: bool = False
) -> Generator[bytes, None, Result]:
    """Yield lines of JSON that say how far the work is, and return its result.

    An upload goes on to its end when the page is closed. A download should `stop_if_abandoned`.
    """
    latest: dict[str, object] = {"stage": "Starting"}
    unwatched = threading.Event()

    def report(stage: str, done: int, total: int) -> None:
        if stop_if_abandoned and unwatched.is_set():
            raise CancelledError
        latest.update(stage=stage, done=done, total=total)

    pool = ThreadPoolExecutor(1)
    job = pool.submit(work, report)
    pool.shutdown(wait=False)
    try:
        while not wait([job], PROGRESS_EVERY_S).done:
            yield json_line(dict(latest))
    finally:
        unwatched.set()
    return job.result()


def _reason(error: Exception) -> str:
    if isinstance(error, sa.exc.OperationalError | sa.exc.TimeoutError):
        return "The database is not available, so this did not finish. Try again shortly."
    if isinstance(error, OSError):
        return f"The server could not finish this: {error.strerror or error}."
    return "The server could not finish this. Its log has the reason."


def json_line(fields: dict[str, object]) -> bytes:
    return json.dumps(fields).encode() + b"\n"
