"""Rendering pages."""

from datetime import datetime
from typing import Any
from urllib.parse import quote

from fastapi import Request
from fastapi.responses import HTMLResponse, RedirectResponse
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup


def percent(share: float | None, digits: int = 0) -> str:
    return "–" if share is None else f"{share:.{digits}%}"


def duration(seconds: float | None) -> str:
    if seconds is None:
        return "–"
    minutes, rest_s = divmod(round(seconds), 60)
    if minutes >= 60:
        return f"{minutes // 60} h {minutes % 60} min"
    return f"{minutes} min {rest_s} s" if minutes else f"{rest_s} s"


def moment(at: datetime | None) -> str:
    if at is None:
        return "–"
    return Markup('<time datetime="{}">{}</time>').format(at.isoformat(), f"{at.day} {at:%b %Y, %H:%M} UTC")


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


templates = Environment(
    loader=PackageLoader("app.templates", ""),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
templates.filters.update(percent=percent, duration=duration, moment=moment, counted=counted)


def render(request: Request, template: str, *, status: int = 200, **context: Any) -> HTMLResponse:
    account = getattr(request.state, "account", None)
    return HTMLResponse(templates.get_template(template).render(request=request, account=account, **context), status)


def redirect(path: str) -> RedirectResponse:
    return RedirectResponse(path, 303)


def public_url(request: Request) -> str:
    """Where participants reach this server, with no slash at the end."""
    return str(request.app.state.settings.public_url or request.base_url).rstrip("/")


def attachment(file_name: str) -> dict[str, str]:
    """The header that makes a response a download."""
    return {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(file_name, safe='')}"}
