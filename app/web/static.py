"""Static files from memory. Each arrival asks for ten, and serving one from disk takes several trips to a thread."""

import gzip
import hashlib
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

from fastapi import Request, Response
from starlette.exceptions import HTTPException

MEDIA_TYPES = {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}


class StaticFile(NamedTuple):
    media_type: str
    etag: str
    plain: bytes
    zipped: bytes


@cache
def _static_files() -> dict[str, StaticFile]:
    folder = Path(str(files("app.static")))
    contents = {path: path.read_bytes() for path in folder.rglob("*") if path.suffix in MEDIA_TYPES}
    return {
        path.relative_to(folder).as_posix(): StaticFile(
            MEDIA_TYPES[path.suffix], f'W/"{hashlib.sha256(plain).hexdigest()[:16]}"', plain, gzip.compress(plain)
        )
        for path, plain in contents.items()
    }


# Starlette's StaticFiles took 30 times the processor time for a request.
async def static_file(request: Request) -> Response:
    file = _static_files().get(request.path_params["name"])
    if file is None:
        raise HTTPException(404)
    # Revalidated each time, so that an upgrade never mixes old scripts with new.
    headers = {"ETag": file.etag, "Cache-Control": "no-cache", "Vary": "Accept-Encoding"}
    if request.headers.get("if-none-match") == file.etag:
        return Response(status_code=304, headers=headers)
    if "gzip" in request.headers.get("accept-encoding", ""):
        return Response(file.zipped, headers=headers | {"Content-Encoding": "gzip"}, media_type=file.media_type)
    return Response(file.plain, headers=headers, media_type=file.media_type)
