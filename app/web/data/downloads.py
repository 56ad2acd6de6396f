"""Downloading a study in one of its formats. The file is made whole before any of it is sent."""

from functools import partial
from pathlib import Path

from fastapi import APIRouter, Request, Response

from app.errors import NotFoundError
from app.processes.progress import unreported
from app.processes.scratch import scratch_folder
from app.reports.exports.downloads import FORMATS, write_export
from app.web.dependencies import CurrentStudy, Db
from app.web.pages import attachment
from app.web.progress import json_line, progress_lines, progress_response, wants_progress
from app.web.streams import Pieces, Stream

router = APIRouter()

PIECE_BYTES = 1 << 20


@router.get("/studies/{ref}/data/{format_name}")
def download(request: Request, study: CurrentStudy, database: Db, format_name: str) -> Response:
    if not (wanted := FORMATS.get(format_name)):
        raise NotFoundError(f"There is no format called {format_name!r}. There are: {', '.join(FORMATS)}.")
    write = partial(write_export, database, study, format_name)

    def progress_then_file() -> Pieces:
        with scratch_folder() as folder:
            path = folder / "export"
            yield from progress_lines(lambda report: write(path, report=report), stop_if_abandoned=True)
            yield json_line({"bytes": path.stat().st_size})
            yield from _pieces_of(path)

    def file_alone() -> Pieces:
        with scratch_folder() as folder:
            write(folder / "export", report=unreported)
            yield b""
            yield from _pieces_of(folder / "export")

    if wants_progress(request):
        return progress_response(progress_then_file())
    pieces = file_alone()
    # Up to its empty first piece now, so that a refusal comes before the answer has begun.
    next(pieces)
    return Stream(pieces, wanted.media_type, attachment(wanted.file_name(study)))


def _pieces_of(path: Path) -> Pieces:
    with path.open("rb") as file:
        while piece := file.read(PIECE_BYTES):
            yield piece
