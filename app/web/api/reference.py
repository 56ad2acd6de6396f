"""The API's reference page, drawn from its OpenAPI description so that it needs nothing from the internet."""

from collections import defaultdict
from typing import Any

from fastapi import APIRouter, Request, Response
from markdown_it import MarkdownIt
from markupsafe import Markup

from app.analysis.measures import all_metrics
from app.web.dependencies import MaybeLogin
from app.web.pages import public_url, render

router = APIRouter()
_markdown = MarkdownIt("zero").enable("backticks")


@router.get("/docs")
def reference_page(request: Request, _: MaybeLogin) -> Response:
    description = request.app.openapi()
    sections: dict[str, list[tuple[str, str, Any]]] = defaultdict(list)
    for path, operations in description["paths"].items():
        for method, operation in operations.items():
            sections[operation["tags"][0]].append((method.upper(), path, operation))
    return render(
        request,
        "api/reference.html",
        sections=sections,
        schemas=description["components"]["schemas"],
        metrics=all_metrics(),
        base_url=public_url(request),
        inline=lambda text: Markup(_markdown.renderInline(text)),
    )
