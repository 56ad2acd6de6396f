"""Forms that carry files: reading them, and answering with progress while the work goes on."""

import json
import unicodedata
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait

from fastapi import Request, Response
from fastapi.responses import StreamingResponse
from starlette.datastructures import FormData, UploadFile

from app.uploads.bundles import Bundle, zip_bundle
from app.uploads.image_sets import Report
from app.web.pages import redirect
from ml.errors import RefusedError

PROGRESS_TYPE = "application/x-ndjson"
PROGRESS_EVERY_S = 0.3


class NeedsMoreError(RefusedError):
    """A refusal that comes with further controls for the form."""

    def __init__(self, message: str, html: str) -> None:
        super().__init__(message)
        self.html = html


def posted_text(form: FormData, name: str) -> str:
    value = form.get(name, "")
    return value.strip() if isinstance(value, str) else ""


def posted_files(form: FormData, name: str) -> list[UploadFile]:
    """A file control with nothing chosen still sends a part, with no name."""
    return [each for each in form.getlist(name) if isinstance(each, UploadFile) and each.filename]


def file_name(file: UploadFile) -> str:
    return "".join(each for each in unicodedata.normalize("NFC", file.filename or "") if each.isprintable())[-200:]


def posted_zip(form: FormData) -> Bundle:
    if not (files := posted_files(form, "images")):
        raise RefusedError("Choose a zip of images.")
    return zip_bundle(files[0].file, file_name(files[0]))


def with_progress(request: Request, work: Callable[[Report], str]) -> Response:
    """Do the work, and go to the path that it returns.

    static/uploads.js asks for lines of JSON instead: progress, then where to go or what was wrong. The page stays as
    it is until then, so a refusal loses neither what was typed nor which files were chosen.
    """
    if PROGRESS_TYPE not in request.headers.get("accept", ""):
        return redirect(work(lambda *_: None))
    latest: dict[str, object] = {"stage": "Checking"}

    def report(stage: str, done: int, total: int) -> None:
        latest.update(stage=stage, done=done, total=total)

    def lines() -> Iterator[str]:
        pool = ThreadPoolExecutor(1)
        job = pool.submit(work, report)
        pool.shutdown(wait=False)
        while not wait([job], PROGRESS_EVERY_S).done:
            yield json.dumps(dict(latest)) + "\n"
        try:
            yield json.dumps({"go": job.result()}) + "\n"
        except RefusedError as error:
            yield json.dumps({"detail": str(error), "html": getattr(error, "html", None)}) + "\n"

    # The header stops nginx from holding the lines back.
    return StreamingResponse(lines(), media_type=PROGRESS_TYPE, headers={"X-Accel-Buffering": "no"})
