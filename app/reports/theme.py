"""What all charts share: their colours, type and layout, and turning them into files."""

import re
from functools import cache
from math import ceil, sqrt
from typing import Any, Literal

import altair as alt
import vl_convert

from app.processes.helpers import isolated
from app.reports.chart_text import drawable, with_stand_ins
from app.reports.figures import Figure, Row

INK, MUTED, FAINT, LINE = "#18212f", "#566174", "#8a94a6", "#e8ebf0"
# Okabe and Ito's colours, which stay apart under colour blindness. Series differ in shape too.
SERIES = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"]
NETWORKS = ["#7c3aed", "#009e73", "#e69f00", "#cc79a7", "#56b4e9", "#d55e00", "#8c6d31"]
PRINT_WIDTH_PX = 860
PRINT_PPI, SVG_PPI = 300, 72
MAX_PNG_PIXELS = 50_000_000

AXIS_PX, GAP_PX = 62, 26
_VEGA_LITE = ".".join(alt.SCHEMA_VERSION.split(".")[:2])
_CONFIG = {
    "font": "Helvetica, Arial, Liberation Sans, sans-serif",
    "background": "white",
    "view": {"stroke": None},
    "axis": {
        "labelColor": MUTED,
        "labelFontSize": 12,
        "labelPadding": 6,
        "gridColor": LINE,
        "ticks": False,
        "titleColor": MUTED,
        "titleFontSize": 12,
        "titleFontWeight": 400,
        "titlePadding": 10,
        "domain": False,
    },
    "legend": {"orient": "top", "title": None, "labelColor": INK, "labelFontSize": 13, "labelLimit": 260, "offset": 14},
    "header": {"title": None, "labelColor": INK, "labelFontSize": 13, "labelFontWeight": 600, "labelAnchor": "start"},
    "title": {"anchor": "start", "frame": "group", "color": INK, "fontSize": 14, "fontWeight": 600, "offset": 6},
}


def themed(chart: Any, figure: Figure) -> dict[str, Any]:
    spec: dict[str, Any] = chart.to_dict(validate=False)
    return drawable(spec | {"config": _CONFIG, "description": f"{figure.title}. {figure.caption}"})


@isolated
def rendered(spec: dict[str, Any], kind: Literal["svg", "pdf", "png"]) -> bytes:
    plain, originals = with_stand_ins(spec)
    svg = vl_convert.vegalite_to_svg(plain, _VEGA_LITE, allowed_base_urls=[]).translate(originals)
    if kind == "svg":
        return svg.encode()
    return vl_convert.svg_to_pdf(svg) if kind == "pdf" else vl_convert.svg_to_png(svg, ppi=_fitting_ppi(svg))


def _fitting_ppi(svg: str) -> float:
    """Choose a resolution. A chart of a hundred networks is metres long, and would take gigabytes at print quality."""
    root = svg[: svg.index(">")]
    width_px, height_px = (float(re.findall(rf' {side}="([\d.]+)"', root)[0]) for side in ("width", "height"))
    return min(PRINT_PPI, SVG_PPI * sqrt(MAX_PNG_PIXELS / (width_px * height_px)))


@cache
@isolated
def browser_library() -> str:
    return vl_convert.javascript_bundle(vl_version=_VEGA_LITE)  # type: ignore[call-arg]


def distinct(rows: list[Row], field: str) -> list[Any]:
    return list(dict.fromkeys(row[field] for row in rows))


def fit_panels(count: int, width_px: int, narrowest_px: int, widest_px: int) -> tuple[int, int]:
    """Say how many panels go in a row, and how wide each is. Rows are even, so four never wrap as three and one."""
    room_px = width_px - AXIS_PX
    fitting = max(1, (room_px + GAP_PX) // (narrowest_px + GAP_PX))
    rows = ceil(count / fitting)
    columns = ceil(count / rows)
    return columns, min(widest_px, (room_px + GAP_PX) // columns - GAP_PX)
