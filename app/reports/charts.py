"""Figures as Vega-Lite charts. One definition gives the page's interactive chart and its SVG, PDF and PNG.

Users' text only ever enters a chart as data, never as part of an expression.
"""

from collections.abc import Callable
from itertools import cycle
from typing import Any, Literal

import altair as alt

from app.analysis.trials import HUMANS, SIMULATED
from app.reports.figures import MAX_MATCHED_PANELS, Figure, Row
from app.reports.plan import PUBLISHED
from app.reports.results import Results
from app.reports.theme import (
    FAINT,
    GAP_PX,
    INK,
    LINE,
    MUTED,
    NETWORKS,
    PRINT_WIDTH_PX,
    SERIES,
    distinct,
    fit_panels,
    rendered,
    themed,
)

_CURVE_PX, _SMALL_CURVE_PX = 230, 90


def spec(figure: Figure, results: Results, width_px: int = PRINT_WIDTH_PX) -> dict[str, Any]:
    """Describe a figure in Vega-Lite, with its panels wrapped to fit `width_px`."""
    return themed(_DRAW[figure.name](figure.rows, results, width_px), figure)


def image(figure: Figure, results: Results, kind: Literal["svg", "pdf", "png"]) -> bytes:
    return rendered(spec(figure, results), kind)


def _colour(rows: list[Row], results: Results, width_px: int | None = None, field: str = "observer") -> alt.Color:
    """Colour each group as in every other figure. With `width_px`, add a legend that fits it."""
    networks = dict.fromkeys([*(run.label for run in results.runs), *results.networks])
    colours = dict(zip(networks, cycle(NETWORKS)))
    colours |= {results.name(HUMANS): INK, results.name(PUBLISHED): FAINT, results.name(SIMULATED): "#a8977a"}
    used = {row[field]: colours.get(row["observer"], MUTED) for row in rows}
    scale = alt.Scale(domain=list(used), range=list(used.values()))
    return alt.Color(
        f"{field}:N",
        scale=scale,
        legend=alt.Legend(columns=max(1, width_px // 200), symbolOpacity=1, symbolType="circle") if width_px else None,
    )


def _share(height_px: int, field: str = "value", **axis: Any) -> alt.Y:
    # With room above 100%, nothing sticks out of a panel and pushes its title out of line.
    scale = alt.Scale(domain=[0, 1], range=[height_px, 9])
    axis = {"title": "Accuracy", "format": "%", "values": [0, 0.25, 0.5, 0.75, 1]} | axis
    return alt.Y(f"{field}:Q", scale=scale, axis=alt.Axis(**axis))


def _tooltip(*fields: str, number: str = ".1%") -> list[alt.Tooltip]:
    limits = [alt.Tooltip(f"{name}:Q", format=number) for name in ("value", "low", "high")]
    return [*(alt.Tooltip(f"{name}:N") for name in fields), *limits, alt.Tooltip("n:Q"), alt.Tooltip("over:N")]


def _once() -> alt.Chart:
    """Make a layer of one mark a panel. It has only one axis, so as the first layer it would cost a panel its grid."""
    return alt.Chart().transform_aggregate(rows="count()")


def _dashed(**place: Any) -> Any:
    return _once().mark_rule(color=FAINT, strokeDash=[4, 4], aria=False).encode(**place)


def _accuracy(rows: list[Row], results: Results, width_px: int) -> Any:
    if "series" not in rows[0]:
        axis = alt.X(
            "value:Q", title="Accuracy", scale=alt.Scale(domain=[0, 1]), axis=alt.Axis(format="%", tickCount=5)
        )
        if not results.conditions:
            return _dots(rows, "observer", axis, _colour(rows, results), 1 / results.choices, ".1%", width_px)
        named = [row | {"legend": f"{row['observer']}: {row['basis']}"} for row in rows]
        colour = _colour(named, results, width_px * 2 // 3, "legend")
        return _dots(named, "condition", axis, colour, 1 / results.choices, ".1%", width_px)

    names, series = distinct(rows, "observer"), distinct(rows, "series")
    columns, panel_px = fit_panels(len(names), width_px, 170, 520)
    height_px = 210 if width_px < 500 else 300
    levels = list(dict.fromkeys([*results.study.definition.analysis.levels, *distinct(rows, "level")]))
    base = alt.Chart().encode(
        x=alt.X(
            "level:N",
            title=None,
            scale=alt.Scale(domain=levels, paddingInner=0, paddingOuter=0),
            axis=alt.Axis(labelAngle=0, labelOverlap=True),
        ),
        color=alt.Color("series:N", scale=alt.Scale(domain=series, range=SERIES)),
    )
    # Series sit a few pixels apart, so that their intervals do not hide each other.
    middle_px, reach_px = panel_px / len(levels) / 2, 5 * len(series)
    offset = alt.Scale(domain=series, range=[middle_px - reach_px, middle_px + reach_px])
    base = base.encode(xOffset=alt.XOffset("series:N", scale=offset))
    chance = alt.datum(1 / results.choices)
    word = _once().mark_text(text="chance", align="left", dy=-8, color=MUTED, fontSize=11, aria=False)
    panels = []
    for place, name in enumerate(names):
        own = [row for row in rows if row["observer"] == name]
        y = _share(height_px) if place % columns == 0 else _share(height_px, labels=False, title=None)
        layers = alt.layer(
            base.mark_rule(strokeWidth=1.5, aria=False).encode(y="low:Q", y2="high:Q"),
            _dashed(y=chance),
            word.encode(x=alt.value(2), y=chance),
            base.mark_line(strokeWidth=2.5, aria=False).encode(y=y),
            base.mark_point(filled=True, size=110, opacity=1, stroke="white", strokeWidth=1.2).encode(
                y=y,
                shape=alt.Shape("series:N", scale=alt.Scale(domain=series)),
                tooltip=_tooltip("observer", "condition"),
            ),
            data={"values": own},
        )
        title = alt.Title(name, subtitle=own[0]["basis"], subtitleColor=MUTED, subtitleFontSize=12, limit=panel_px)
        panels.append(layers.properties(title=title, width=panel_px, height=height_px))
    return alt.concat(*panels, columns=columns, spacing=GAP_PX)


def _dots(
    rows: list[Row], by: str, x: alt.X, colour: alt.Color, mark_at: float, number: str, width_px: int, *under: Any
) -> Any:
    """Draw a point and its interval for each row, on one line for each value of `by`."""
    lines, names = distinct(rows, by), distinct(rows, "observer")
    axis = alt.Axis(
        labelLimit=width_px // 3,
        labelColor=INK,
        labelFontSize=13,
        labelPadding=12,
        grid=by != "observer",
        tickBand="extent",
    )
    base = alt.Chart().encode(
        y=alt.Y(f"{by}:N", title=None, scale=alt.Scale(domain=lines, paddingInner=0, paddingOuter=0), axis=axis)
    )
    if by != "observer":
        base = base.encode(yOffset=alt.YOffset("observer:N", scale=alt.Scale(domain=names, paddingOuter=0.7)))
    return alt.layer(
        *(layer(base) for layer in under),
        base.mark_rule(strokeWidth=2, aria=False).encode(x="low:Q", x2="high:Q", color=colour),
        _dashed(x=alt.datum(mark_at)),
        base.mark_point(filled=True, size=110, opacity=1, stroke="white").encode(
            x=x, color=colour, tooltip=_tooltip(*dict.fromkeys(["observer", by]), number=number)
        ),
        data={"values": rows},
    ).properties(
        width=width_px,
        height=len(lines) * (36 if by == "observer" else 22 + 16 * len(names)),
        autosize=alt.AutoSizeParams(type="fit-x", contains="padding"),
    )


def _contrasts(rows: list[Row], results: Results, width_px: int) -> Any:
    names = distinct(rows, "contrast")
    by, title = ("observer", f"{names[0]}, percentage points") if len(names) == 1 else ("contrast", "Percentage points")
    x = alt.X(
        "value:Q", title=title, axis=alt.Axis(labelExpr="format(datum.value * 100, '~f')", tickCount=width_px // 100)
    )
    return _dots(rows, by, x, _colour(rows, results, width_px if by == "contrast" else None), 0, "+.1%", width_px)


def _consistency(rows: list[Row], results: Results, width_px: int) -> Any:
    def attainable(base: alt.Chart) -> Any:
        return base.mark_rule(color=LINE, strokeWidth=18, aria=False).encode(x="minimum:Q", x2="maximum:Q")

    x = alt.X("value:Q", title="Error consistency (kappa)", axis=alt.Axis(tickCount=width_px // 100))
    return _dots(rows, "observer", x, _colour(rows, results), 0, ".3f", width_px, attainable)


def _blocks(rows: list[Row], title: str = "Training block") -> alt.X:
    scale = alt.Scale(domain=sorted(distinct(rows, "block")))
    return alt.X("block:O", title=title, scale=scale, axis=alt.Axis(labelAngle=0, labelOverlap=True))


def _criterion(results: Results) -> Any:
    line = _dashed(y=alt.datum(results.study.definition.protocol.training.criterion))
    return line if results.study.has_stimuli and results.is_planned else line.transform_filter("false")


def _fitted(chart: Any, width_px: int) -> Any:
    return chart.properties(
        width=width_px, height=_CURVE_PX, autosize=alt.AutoSizeParams(type="fit-x", contains="padding")
    )


def _learning(rows: list[Row], results: Results, width_px: int) -> Any:
    base = alt.Chart().encode(x=_blocks(rows), color=_colour(rows, results, width_px))
    layers = alt.layer(
        base.mark_area(opacity=0.12, aria=False).encode(y="low:Q", y2="high:Q"),
        _criterion(results),
        base.mark_line(strokeWidth=2.5, aria=False).encode(y=_share(_CURVE_PX)),
        base.mark_point(filled=True, size=70, opacity=1).encode(
            y=_share(_CURVE_PX), tooltip=_tooltip("observer", "block")
        ),
        data={"values": rows},
    )
    return _fitted(layers, width_px)


def _matched(rows: list[Row], results: Results, width_px: int) -> Any:
    people = distinct(rows, "participant")[:MAX_MATCHED_PANELS]
    rows = [row | {"place": people.index(row["participant"])} for row in rows if row["participant"] in people]
    columns, panel_px = fit_panels(len(people), width_px, 100, 220)
    y = _share(_SMALL_CURVE_PX, values=[0, 0.5, 1], title=None)
    base = alt.Chart().encode(x=_blocks(rows, "Block"), y=y, color=_colour(rows, results, width_px))
    tooltip = ["participant:N", "observer:N", "block:O", alt.Tooltip("value:Q", format=".1%")]
    layers = alt.layer(
        base.mark_line(strokeWidth=2, aria=False),
        _criterion(results),
        base.mark_point(filled=True, size=28, opacity=1).encode(tooltip=tooltip),
        base.transform_filter("datum.met_criterion").mark_point(size=140, opacity=1, strokeWidth=1.5, aria=False),
        data={"values": rows},
    ).properties(width=panel_px, height=_SMALL_CURVE_PX)
    return _facets(layers, "participant", columns, panel_px)


def _facets(layers: Any, field: str, columns: int, panel_px: int) -> Any:
    """Draw a panel for each value of `field`, in the order of the rows' `place`."""
    order = alt.EncodingSortField("place", op="min")
    facet = alt.Facet(f"{field}:N", sort=order, title=None, header=alt.Header(labelLimit=panel_px, labelPadding=6))
    return layers.facet(facet, columns=columns, spacing=GAP_PX - 4)


def _training(rows: list[Row], results: Results, width_px: int) -> Any:
    accuracy = alt.Tooltip("validation_accuracy:Q", format=".1%")
    lines = (
        alt.Chart({"values": rows})
        .mark_line(strokeWidth=2, point=alt.OverlayMarkDef(size=24))
        .encode(
            x=alt.X(
                "step:Q", title="Training step", axis=alt.Axis(tickCount=5, grid=False), scale=alt.Scale(zero=True)
            ),
            y=_share(_CURVE_PX, "validation_accuracy"),
            color=_colour(rows, results, width_px),
            detail="run:N",
            tooltip=["observer:N", "seed:N", "step:Q", "images_seen:Q", accuracy],
        )
    )
    return _fitted(lines, width_px)


def _confusions(rows: list[Row], results: Results, width_px: int) -> Any:
    names = distinct(rows, "observer")
    rows = [
        row
        | {key: results.label(row[key]) for key in ("category", "response")}
        | {"place": names.index(row["observer"])}
        for row in rows
    ]
    categories, responses = distinct(rows, "category"), distinct(rows, "response")
    is_long = max(map(len, responses)) > 4
    narrowest_px = max(150, 16 * len(responses))
    room_px = width_px - 40 if is_long else width_px
    columns, panel_px = fit_panels(len(names), room_px, narrowest_px, max(230, 28 * len(responses)))
    cell_px = panel_px / len(responses)
    base = alt.Chart().encode(
        x=alt.X(
            "response:N",
            title="Response",
            scale=alt.Scale(domain=responses),
            axis=alt.Axis(labelAngle=-45 if is_long else 0, labelLimit=70),
        ),
        y=alt.Y("category:N", title="Category", scale=alt.Scale(domain=categories), axis=alt.Axis(labelLimit=70)),
    )
    shade = alt.Color(
        "value:Q", scale=alt.Scale(domain=[0, 1], range=["#f3f6fc", "#14389f"], interpolate="rgb"), legend=None
    )
    tooltip = ["observer:N", "category:N", "response:N", alt.Tooltip("value:Q", format=".1%"), "n:Q"]
    layers = [base.mark_rect(stroke="white", strokeWidth=2, cornerRadius=3).encode(color=shade, tooltip=tooltip)]
    if cell_px >= 22:
        ink = alt.when("datum.value > 0.55").then(alt.value("white")).otherwise(alt.value(INK))
        numbers = base.transform_calculate(percent="round(datum.value * 100)").transform_filter("datum.value > 0")
        layers.append(
            numbers.mark_text(fontSize=12 if cell_px > 30 else 10, aria=False).encode(text="percent:Q", color=ink)
        )
    matrix = alt.layer(*layers, data={"values": rows}).properties(width=panel_px, height=cell_px * len(categories))
    return _facets(matrix, "observer", columns, panel_px)


_DRAW: dict[str, Callable[[list[Row], Results, int], Any]] = {
    "accuracy": _accuracy,
    "contrasts": _contrasts,
    "consistency": _consistency,
    "learning": _learning,
    "matched": _matched,
    "training": _training,
    "confusions": _confusions,
}
