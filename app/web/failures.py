"""Refusals and faults, as a page for a browser and as JSON for a program."""

import logging
from http import HTTPStatus
from urllib.parse import urlencode

import sqlalchemy as sa
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from app.web.pages import redirect, render
from ml.errors import RefusedError

log = logging.getLogger("eyetoeye")


def failure_response(request: Request, status: int, message: str) -> Response:
    is_page = "text/html" in request.headers.get("accept", "") and not request.url.path.startswith("/api/v1/")
    if not is_page:
        return JSONResponse({"detail": message}, status, {"WWW-Authenticate": "Bearer"} if status == 401 else None)
    if status == 401:
        wanted = f"{request.url.path}?{request.url.query}".removesuffix("?") if request.method == "GET" else "/"
        return redirect("/login" if wanted == "/" else f"/login?{urlencode({'next': wanted})}")
    title = {404: "Not found", 422: "That could not be done"}.get(status, HTTPStatus(status).phrase)
    return render(request, "error.html", status=status, title=title, message=message)


def handle_failures(app: FastAPI) -> None:
    @app.exception_handler(RefusedError)
    async def refused(request: Request, error: RefusedError) -> Response:
        return failure_response(request, getattr(error, "status", 422), str(error))

    @app.exception_handler(RequestValidationError)
    async def invalid(request: Request, error: RequestValidationError) -> Response:
        lines = (f"{'.'.join(map(str, each['loc'][1:] or each['loc']))}: {each['msg']}" for each in error.errors()[:20])
        return failure_response(request, 422, "\n".join(lines))

    @app.exception_handler(HTTPException)
    async def http(request: Request, error: HTTPException) -> Response:
        known = {404: "There is nothing at this address.", 413: "That is larger than this server accepts."}
        response = failure_response(request, error.status_code, known.get(error.status_code, error.detail))
        response.headers.update(error.headers or {})
        return response

    @app.exception_handler(sa.exc.OperationalError)
    @app.exception_handler(sa.exc.TimeoutError)
    async def unavailable(request: Request, error: Exception) -> Response:
        log.error("The database failed: %s", error)
        return failure_response(request, 503, "The database is not available. Nothing was changed; try again shortly.")

    @app.exception_handler(OSError)
    async def machine(request: Request, error: OSError) -> Response:
        log.error("A request failed", exc_info=error)
        return failure_response(request, 500, f"The server could not finish this: {error.strerror or error}.")

    @app.exception_handler(ClientDisconnect)
    async def gone(request: Request, error: ClientDisconnect) -> Response:
        """A cancelled upload is no fault, and nobody is there to read this."""
        return Response(status_code=400)
