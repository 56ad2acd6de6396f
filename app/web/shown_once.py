"""Showing a secret that a POST has just made. The page is reached by a redirect, so that a reload makes no other."""

from typing import Any
from urllib.parse import parse_qsl, urlencode

from fastapi import Request, Response

from app.web.pages import public_url, redirect, render

COOKIE = "eyetoeye_shown_once"
LIFETIME_S = 60


def redirect_showing(request: Request, path: str, **values: str) -> Response:
    """Redirect with the values in a cookie: an address would put them in the browser's history and a proxy's log."""
    response = redirect(path)
    secure = public_url(request).startswith("https:")
    response.set_cookie(COOKIE, urlencode(values), LIFETIME_S, path=path, httponly=True, samesite="lax", secure=secure)
    return response


def render_showing(request: Request, template: str, **context: Any) -> Response:
    """Render a page with the values that `redirect_showing` sent here as `shown_once`, and forget them."""
    values = dict(parse_qsl(request.cookies.get(COOKIE, "")))
    response = render(request, template, shown_once=values, **context)
    if values:
        response.delete_cookie(COOKIE, path=request.url.path)
    return response
