"""Protection that every route gets without asking."""

from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

SAFE_METHODS = ("GET", "HEAD", "OPTIONS")

POLICY = (
    "default-src 'self'; img-src 'self' data: blob:; object-src 'none'; base-uri 'none'; form-action 'self'; "
    "frame-ancestors 'none'"
)
HEADERS = [
    (b"content-security-policy", POLICY.encode()),
    (b"x-content-type-options", b"nosniff"),
    # A study's link can hold a recruiter's id.
    (b"referrer-policy", b"same-origin"),
]


def is_cross_site(headers: Headers) -> bool:
    """Browsers say where a request came from, and pages cannot forge it. Other clients carry no one's cookies."""
    if site := headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    # Browsers send Sec-Fetch-Site only to HTTPS and localhost.
    origin = headers.get("origin")
    return origin is not None and origin.partition("://")[2] != headers.get("host")


def is_local_path(target: str) -> bool:
    """Whether a redirect stays on this site. Browsers read a backslash as a slash, and drop tabs."""
    plain = target.isprintable() and "\\" not in target
    return plain and target.startswith("/") and not target.startswith("//") and not urlsplit(target).netloc


class Guard:
    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self.app(scope, receive, send)
            return

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = [*message.get("headers", ()), *HEADERS]
                if all(name != b"cache-control" for name, _ in headers):
                    headers.append((b"cache-control", b"no-store"))
                message["headers"] = headers
            await send(message)

        app = self.app
        if scope["method"] not in SAFE_METHODS and is_cross_site(Headers(scope=scope)):
            app = JSONResponse({"detail": "A page on another site cannot make changes here."}, 403)
        await app(scope, receive, send_with_headers)
