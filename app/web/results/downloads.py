"""Serving a figure: its specification for the browser, its picture or its numbers."""

from collections.abc import Callable
from importlib.metadata import version
from typing import Annotated, Any, Literal

import polars as pl
from fastapi import Query
from fastapi.responses import JSONResponse, Response

from app.files.csv_writing import as_csv
from app.reports.figures import Figure
from app.web.pages import attachment
lazy from app.reports.theme import PRINT_WIDTH_PX, rendered

ChartKind = Literal["json", "csv", "svg", "pdf", "png"]
ChartWidth = Annotated[int, Query(ge=240, le=2000)]

LIBRARY = f"/charts/vega-{version('vl-convert-python')}.js"
_MEDIA_TYPES = {"svg": "image/svg+xml", "pdf": "application/pdf", "png": "image/png", "csv": "text/csv"}


def figure_csv(figure: Figure) -> bytes:
    return b"".join(as_csv([pl.DataFrame(figure.rows, infer_schema_length=None)]))


def chart_response(
    figure: Figure, spec: Callable[[int], dict[str, Any]], file_stem: str, kind: ChartKind, width_px: int
) -> Response:
    """Send a figure in the form that `kind` names. `spec` lays it out for a width, which is the same in all files."""
    if kind == "json":
        return JSONResponse(spec(width_px))
    content = figure_csv(figure) if kind == "csv" else rendered(spec(PRINT_WIDTH_PX), kind)
    return Response(content, media_type=_MEDIA_TYPES[kind], headers=attachment(f"{file_stem}.{kind}"))
