"""Downloading a study in one of its formats."""

from collections.abc import Iterator
from contextlib import ExitStack
from itertools import chain
from pathlib import Path

from fastapi import APIRouter, Request, Response
from fastapi.responses import StreamingResponse

from app.errors import NotFoundError
from app.exports.downloads import FORMATS, write_export
from app.exports.formats import csv_chunks, exported_trials
from app.processes.progress import Report, unreported
from app.processes.scratch import scratch_folder
from app.web.dependencies import CurrentStudy, Db
from app.web.pages import attachment
from app.web.progress import json_line, progress_response, wants_progress

router = APIRouter()

PIECE_BYTES = 1 << 20


class Prepared:
    """A whole file that waits to be sent once. It is deleted then, or with this object if nobody asks for it."""

    def __init__(self) -> None:
        self._cleanup = ExitStack()
        self.path: Path = self._cleanup.enter_context(scratch_folder()) / "export"

    def pieces(self) -> Iterator[bytes]:
        with self._cleanup, self.path.open("rb") as file:
            while piece := file.read(PIECE_BYTES):
                yield piece

    def discard(self) -> None:
        self._cleanup.close()


@router.get("/studies/{ref}/data/{format_name}")
def download(request: Request, study: CurrentStudy, database: Db, format_name: str) -> Response:
    if not (wanted := FORMATS.get(format_name)):
        raise NotFoundError(f"There is no format called {format_name!r}. There are: {', '.join(FORMATS)}.")
    headers = attachment(wanted.file_name(study))
    if format_name == "csv":
        # Its first rows can leave at once, and it is never held whole.
        chunks = csv_chunks(database, exported_trials(study))
        return StreamingResponse(chunks, media_type=wanted.media_type, headers=headers)

    def prepare(report: Report) -> Prepared:
        file = Prepared()
        try:
            write_export(database, study, format_name, file.path, report=report)
        except BaseException:
            file.discard()
            raise
        return file

    def size_then_bytes(file: Prepared) -> Iterator[bytes]:
        return chain([json_line({"bytes": file.path.stat().st_size})], file.pieces())

    if wants_progress(request):
        return progress_response(prepare, size_then_bytes)
    file = prepare(unreported)
    headers["Content-Length"] = str(file.path.stat().st_size)
    return StreamingResponse(file.pieces(), media_type=wanted.media_type, headers=headers)
