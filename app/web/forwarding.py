"""Passing a request on to the dashboard's process, and its answer back, each as a stream."""

import asyncio
from collections.abc import AsyncIterator, Iterable
from contextlib import closing, suppress

import aiohttp
from starlette.requests import Request
from starlette.types import Receive, Scope, Send
from yarl import URL

from app.web.failures import failure_response

# These are about one connection, and so are not passed on to the next.
_HOP_BY_HOP = {b"connection", b"keep-alive", b"transfer-encoding", b"te", b"trailer", b"upgrade", b"expect"}
# The dashboard believes these, so they come from us and never from the client.
_FORWARDED = {b"x-forwarded-for", b"x-forwarded-proto"}
# Our own server adds it again.
_DATE = {b"date"}


async def forward(port: int, scope: Scope, receive: Receive, send: Send) -> None:
    """Pass on one request. If its client goes, the connection closes, which tells the dashboard to stop sending."""
    request = Request(scope, receive)
    uploaded = asyncio.Event()

    async def body() -> AsyncIterator[bytes]:
        async for piece in request.stream():
            yield piece
        uploaded.set()

    async def client_gone() -> None:
        await uploaded.wait()
        while (await receive())["type"] != "http.disconnect":
            pass

    has_body = request.headers.get("content-length", "0") != "0" or "transfer-encoding" in request.headers
    if not has_body:
        uploaded.set()
    tasks = [
        asyncio.create_task(_exchange(port, request, body() if has_body else None, send)),
        asyncio.create_task(client_gone()),
    ]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        done.pop().result()
    finally:
        for task in tasks:
            task.cancel()


async def _exchange(port: int, request: Request, body: AsyncIterator[bytes] | None, send: Send) -> None:
    scope = request.scope
    headers = [
        (name.decode(), value.decode(errors="replace")) for name, value in _without(scope["headers"], _FORWARDED)
    ]
    headers += [("x-forwarded-proto", scope["scheme"]), ("x-forwarded-for", (scope["client"] or [""])[0])]
    path, query = scope["raw_path"].decode("latin-1"), scope["query_string"].decode("latin-1")
    url = URL.build(scheme="http", host="127.0.0.1", port=port, path=path, query_string=query, encoded=True)
    # A session for each request, so that no cookie or connection is shared between two people.
    async with aiohttp.ClientSession(
        timeout=aiohttp.ClientTimeout(),
        auto_decompress=False,
        skip_auto_headers=("accept", "accept-encoding", "content-type", "user-agent"),
        max_field_size=100_000,
    ) as session:
        try:
            answer = await session.request(request.method, url, headers=headers, data=body, allow_redirects=False)
        except aiohttp.ClientError:
            message = "The dashboard's process ended before it answered. Participants were not affected. Try again."
            await failure_response(request, 502, message)(scope, request.receive, send)
            return
        # An answer that breaks off is left unfinished, so that half a download cannot pass for a whole one.
        with closing(answer), suppress(aiohttp.ClientError):
            returned = _without(((name.lower(), value) for name, value in answer.raw_headers), _DATE)
            await send({"type": "http.response.start", "status": answer.status, "headers": returned})
            async for piece in answer.content.iter_any():
                await send({"type": "http.response.body", "body": piece, "more_body": True})
            await send({"type": "http.response.body"})


def _without(headers: Iterable[tuple[bytes, bytes]], names: set[bytes]) -> list[tuple[bytes, bytes]]:
    return [(name, value) for name, value in headers if name not in names | _HOP_BY_HOP]
