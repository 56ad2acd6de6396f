"""Rendering pages."""

from typing import Any
from urllib.parse import quote

from fastapi import Request
from fastapi.responses import HTMLResponse, RedirectResponse

from app.papers.catalogue import PAPERS
from app.reports.templating import templates

templates.globals["papers"] = PAPERS.values()


def render(request: Request, template: str, *, status: int = 200, **context: Any) -> HTMLResponse:
    account = getattr(request.state, "account", None)
    return HTMLResponse(templates.get_template(template).render(request=request, account=account, **context), status)


def redirect(path: str) -> RedirectResponse:
    return RedirectResponse(path, 303)


def public_url(request: Request) -> str:
    """Give the address at which participants reach this server, with no slash at the end."""
    return str(request.app.state.settings.public_url or request.base_url).rstrip("/")


def attachment(file_name: str) -> dict[str, str]:
    """Make the header that turns a response into a download."""
    return {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(file_name, safe='')}"}
