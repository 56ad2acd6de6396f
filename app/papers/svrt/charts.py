"""The SVRT figures as Vega-Lite charts, in the style of the results pages."""

from itertools import cycle
from typing import Any

import altair as alt

from app.analysis.trials import HUMANS, in_order
from app.papers.svrt.comparison import GROUP_NAMES
from app.papers.svrt.published import PEOPLE_NEED_UNDER
from app.reports.figures import Figure, Row
from app.reports.theme import AXIS_PX, FAINT, GAP_PX, INK, NETWORKS, distinct, fit_panels, themed

BOUND_SHAPES = {"measured": "circle", "at most": "triangle-left", "more than": "triangle-right"}
LINE_PX = 20


def spec(figure: Figure, width_px: int) -> dict[str, Any]:
    return themed({"examples": _examples, "sweeps": _sweeps}[figure.name](figure.rows, width_px), figure)


def _colour(rows: list[Row], width_px: int) -> alt.Color:
    names, others = distinct(rows, "observer"), cycle(NETWORKS)
    colours = [
        INK if name == GROUP_NAMES[HUMANS] else FAINT if "(published" in name else next(others) for name in names
    ]
    legend = alt.Legend(columns=max(1, width_px // 230), symbolOpacity=1)
    return alt.Color("observer:N", scale=alt.Scale(domain=names, range=colours), legend=legend)


def _log_axis(field: str, title: str, least: int, most: int) -> alt.X:
    powers = [10**power for power in range(len(str(least)) - 1, len(str(most)) + 1)]
    scale = alt.Scale(type="log", domain=[powers[0], powers[-1]])
    return alt.X(f"{field}:Q", title=title, scale=scale, axis=alt.Axis(values=powers, format="~s"))


def _examples(rows: list[Row], width_px: int) -> Any:
    rows = [row | {"drawn": max(row["images"], 1)} for row in rows]
    problems = in_order(row["problem"] for row in rows)
    bounds = [bound for bound in BOUND_SHAPES if bound in distinct(rows, "bound")]
    shapes = alt.Scale(domain=bounds, range=[BOUND_SHAPES[bound] for bound in bounds])
    points = (
        alt.Chart({"values": rows})
        .mark_point(filled=True, size=80, opacity=0.9)
        .encode(
            x=_log_axis("drawn", "Images (log scale)", 1, int(max(row["drawn"] for row in rows))),
            y=alt.Y("problem:N", title="Problem", scale=alt.Scale(domain=problems), axis=alt.Axis(grid=True)),
            yOffset=alt.YOffset("observer:N", scale=alt.Scale(range=[LINE_PX / 4, 3 * LINE_PX / 4])),
            color=_colour(rows, width_px),
            shape=alt.Shape("bound:N", scale=shapes, legend=alt.Legend(orient="bottom")),
            tooltip=["observer:N", "problem:N", "bound:N", alt.Tooltip("images:Q", format=",")],
        )
    )
    people = alt.Chart({"values": [{"drawn": PEOPLE_NEED_UNDER}]}).mark_rule(color=FAINT, strokeDash=[4, 4], aria=False)
    layers = alt.layer(people.encode(x="drawn:Q"), points)
    return layers.properties(width=width_px - AXIS_PX - 70, height=LINE_PX * len(problems))


def _sweeps(rows: list[Row], width_px: int) -> Any:
    problems, sizes = in_order(row["problem"] for row in rows), distinct(rows, "images")
    columns, panel_px = fit_panels(len(problems), width_px, 170, 400)
    base = alt.Chart().encode(
        x=_log_axis("images", "Training images", min(sizes), max(sizes)), color=_colour(rows, width_px)
    )
    tooltip = ["observer:N", "images:Q", *(alt.Tooltip(f"{name}:Q", format=".1%") for name in ("value", "low", "high"))]
    scale = alt.Scale(domain=[min(0.5, *(row["low"] for row in rows)), 1])
    panels = []
    for place, problem in enumerate(problems):
        first = place % columns == 0
        y = alt.Y(
            "value:Q",
            scale=scale,
            axis=alt.Axis(format="%", tickCount=5, labels=first, title="Accuracy" if first else None),
        )
        layers = alt.layer(
            base.mark_rule(strokeWidth=1.5, aria=False).encode(y="low:Q", y2="high:Q"),
            base.mark_line(strokeWidth=2, point=True).encode(y=y, tooltip=tooltip),
            data={"values": [row for row in rows if row["problem"] == problem]},
        )
        panels.append(layers.properties(title=f"Problem {problem}", width=panel_px, height=180))
    return alt.concat(*panels, columns=columns, spacing=GAP_PX)
