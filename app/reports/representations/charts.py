"""The views of a network's representations as Vega-Lite charts, in the style of the results pages."""

from itertools import cycle
from typing import Any

import altair as alt

from app.analysis.formatting import number
from app.analysis.trials import HUMANS
from app.reports.figures import Row
from app.reports.representations.naming import GROUP_NAMES
from app.reports.representations.similarity import BOUNDS
from app.reports.theme import FAINT, GAP_PX, INK, LINE, MUTED, NETWORKS, SERIES, distinct, fit_panels
from ml.stimuli.grid import CELL_NAMES, LAST_LEVEL, Grid

# With room above the top of the scale, no mark sticks out of a panel and pushes its title out of line.
PANEL_HEIGHT_PX, HEADROOM_PX = 240, 9
BAND = "#f0c419"
SHADES = alt.Scale(domain=[0, 1], range=["#edf1f9", "#14389f"], interpolate="rgb")
GRID_LEVELS = list(range(LAST_LEVEL + 1))


def panel_title(text: str, width_px: int, subtitle: str = "") -> alt.Title:
    return alt.Title(text, subtitle=subtitle, subtitleColor=MUTED, subtitleFontSize=12, limit=width_px, fontSize=13)


def _where(rows: list[Row], field: str, value: Any) -> dict[str, list[Row]]:
    return {"values": [row for row in rows if row[field] == value]}


def _share(title: str, *, labelled: bool) -> alt.Y:
    axis = alt.Axis(format="%", values=[0, 0.25, 0.5, 0.75, 1], labels=labelled, title=title if labelled else None)
    return alt.Y("value:Q", scale=alt.Scale(domain=[0, 1], range=[PANEL_HEIGHT_PX, HEADROOM_PX]), axis=axis)


def _tooltip(*fields: str, number: str = ".1%") -> list[alt.Tooltip]:
    limits = [alt.Tooltip(f"{name}:Q", format=number) for name in ("value", "low", "high")]
    return [*(alt.Tooltip(f"{name}:N") for name in fields), *limits, alt.Tooltip("n:Q")]


def _legend(width_px: int, entry_px: int) -> alt.Legend:
    return alt.Legend(columns=max(1, width_px // entry_px), symbolOpacity=1)


def naming(rows: list[Row], width_px: int) -> Any:
    names = distinct(rows, "panel")
    measured = distinct([row for row in rows if "n" in row], "observer")
    observers = list(dict.fromkeys([*measured, *distinct(rows, "observer")]))
    people, others = GROUP_NAMES[HUMANS], cycle(NETWORKS)
    colours = [INK if name == people else next(others) if name in measured else FAINT for name in observers]
    columns, panel_px = fit_panels(len(names), width_px, 200, 640)
    base = alt.Chart().encode(
        x=alt.X(
            "condition:N",
            title=None,
            scale=alt.Scale(domain=distinct(rows, "condition"), paddingInner=0.25),
            axis=alt.Axis(labelAngle=0),
        ),
        xOffset=alt.XOffset("observer:N", scale=alt.Scale(domain=observers, paddingInner=0.12)),
    )
    colour = alt.Color("observer:N", scale=alt.Scale(domain=observers, range=colours), legend=_legend(width_px, 250))
    drawn = [
        alt.layer(
            base.mark_bar(cornerRadiusEnd=2).encode(
                y=_share("Called their basis", labelled=place % columns == 0),
                color=colour,
                tooltip=_tooltip("observer", "condition"),
            ),
            base.mark_rule(color=INK, strokeWidth=1.5, aria=False).encode(y="low:Q", y2="high:Q"),
            data=_where(rows, "panel", name),
        ).properties(title=panel_title(name, panel_px), width=panel_px, height=PANEL_HEIGHT_PX)
        for place, name in enumerate(names)
    ]
    return alt.concat(*drawn, columns=columns, spacing=GAP_PX)


def canvas(field: str, channel: Any, span: float, length_px: float) -> Any:
    """Encode a picture's coordinates, with y downwards."""
    return channel(f"{field}:Q", axis=None, scale=alt.Scale(domain=[0, span], range=[0, length_px], nice=False))


def filled(vertices: list[Row]) -> alt.Chart:
    lines = alt.Chart({"values": vertices}).encode(order="vertex:Q")
    shapes: alt.Chart = lines.mark_line(interpolate="linear-closed", fill="black", strokeWidth=0, aria=False)
    return shapes


def outlines(grid: Grid, rows: list[Row], width_px: int) -> Any:
    side_px, span = min(width_px - 50, 520), len(GRID_LEVELS)
    left_px, top_px, box_px = grid.box_px
    rows = [
        row
        | {"x": row["column"] + (row["x"] - left_px) / box_px, "y": row["row"] + (row["y"] - top_px) / box_px}
        | {"cell": CELL_NAMES[row["row"], row["column"]]}
        for row in rows
    ]
    axis: dict[str, Any] = {"labels": False, "grid": False, "titleAnchor": "start", "titlePadding": 2}
    return (
        filled(rows)
        .encode(
            x=canvas("x", alt.X, span, side_px).axis(title="Shear →", orient="top", **axis),
            y=canvas("y", alt.Y, span, side_px).axis(title="← Rotation", titleAlign="right", **axis),
            detail="cell:N",
            tooltip=["cell:N", alt.Tooltip("shear:Q", format=".4f"), alt.Tooltip("rotation_deg:Q", format=".1f")],
        )
        .properties(width=side_px, height=side_px)
    )


def _with_shapes(rows: list[Row], shapes_path: str) -> list[Row]:
    """Add the address of each cell's shape. The tooltip shows a field called `image` as a picture."""
    if not shapes_path:
        return rows
    return [
        row | {"image": f"{shapes_path}/{row['category']}/{CELL_NAMES[row['row'], row['column']]}.png"} for row in rows
    ]


def _cells(shapes_path: str, legend: str, gap_px: float, *more: str) -> tuple[alt.Chart, alt.Chart]:
    """Give the places of the grid's cells, and their shaded squares."""
    levels = alt.Scale(domain=GRID_LEVELS)
    places = alt.Chart().encode(x=alt.X("column:O", axis=None, scale=levels), y=alt.Y("row:O", axis=None, scale=levels))
    tooltip = [
        *(["image:N", "category:N"] if shapes_path else []),
        *(f"{field}:N" for field in more),
        alt.Tooltip("column:O", title="shear level"),
        alt.Tooltip("row:O", title="rotation level"),
        alt.Tooltip("value:Q", title=legend.lower(), format=".0%"),
    ]
    words: dict[str, Any] = {"title": legend, "titleColor": MUTED, "titleFontWeight": 400, "titleOrient": "left"}
    key = alt.Legend(format="%", values=[0, 0.5, 1], gradientLength=140, gradientThickness=8, labelFontSize=11, **words)
    squares = places.mark_rect(stroke="white", strokeWidth=gap_px, aria=False)
    return places, squares.encode(color=alt.Color("value:Q", scale=SHADES, legend=key), tooltip=tooltip)


def heat_maps(rows: list[Row], width_px: int, shapes_path: str = "") -> Any:
    names = distinct(rows, "panel")
    columns, panel_px = fit_panels(len(names), width_px + 50, 118, 190)
    places, squares = _cells(shapes_path, "Accuracy", 1)
    dots = places.transform_filter("datum.biased").mark_circle(color=BAND, opacity=1, size=panel_px / 5, aria=False)
    drawn = []
    for name in names:
        own = _where(_with_shapes(rows, shapes_path), "panel", name)
        title = panel_title(name, panel_px + GAP_PX - 4, _losses(own["values"][0]))
        drawn.append(alt.layer(squares, dots, data=own).properties(title=title, width=panel_px, height=panel_px))
    return alt.concat(*drawn, columns=columns, spacing=GAP_PX)


def _losses(row: Row) -> str:
    """Give a measured landscape's points lost in a step. A predicted one has none."""
    if "rotation_loss" not in row:
        return ""
    return f"rot. {number('contrast', row['rotation_loss'])}, shear {number('contrast', row['shear_loss'])}"


def confusions(rows: list[Row], width_px: int, shapes_path: str) -> Any:
    names = distinct(rows, "category")
    # Whole pixels a cell, or the squares would show seams.
    panel_px = len(GRID_LEVELS) * min(12, ((width_px - 56) // len(names) - 4) // len(GRID_LEVELS))
    header: dict[str, Any] = {"labelAnchor": "middle", "labelPadding": 4, "titlePadding": 2, "titleFontSize": 12}
    header |= {"titleColor": MUTED, "titleFontWeight": 400}
    squares = _cells(shapes_path, "Share", 0, "response")[1].properties(width=panel_px, height=panel_px)
    return squares.facet(
        row=alt.Row("category:N", sort=names, header=alt.Header(title="Category", labelAngle=0, **header)),
        column=alt.Column("response:N", sort=names, header=alt.Header(title="Response", **header)),
        data={"values": _with_shapes(rows, shapes_path)},
        spacing=4,
    )


def deformations(grid: Grid, rows: list[Row], width_px: int) -> Any:
    names, series = distinct(rows, "observer"), distinct(rows, "series")
    columns, panel_px = fit_panels(len(names), width_px, 220, 420)
    levels = alt.Axis(labelAngle=0, labelExpr="split(datum.label, ', ')", labelFontSize=11)
    base = alt.Chart().encode(
        x=alt.X("level:N", title=None, scale=alt.Scale(domain=list(grid.levels.values())), axis=levels),
        color=alt.Color("series:N", scale=alt.Scale(domain=series, range=SERIES)),
    )
    middle_px = panel_px / len(grid.levels) / 2
    base = base.encode(xOffset=alt.XOffset("series:N", scale=alt.Scale(range=[middle_px - 9, middle_px + 9])))
    chance = alt.Chart().mark_rule(color=FAINT, strokeDash=[4, 4], aria=False).encode(y="mean(chance):Q")
    drawn = []
    for place, name in enumerate(names):
        y = _share("Accuracy", labelled=place % columns == 0)
        layers = alt.layer(
            base.mark_line(strokeWidth=2.5, aria=False).encode(y=y),
            chance,
            base.mark_rule(strokeWidth=1.5, opacity=0.6, aria=False).encode(y="low:Q", y2="high:Q"),
            base.mark_point(filled=True, size=100, opacity=1, stroke="white").encode(
                y=y, shape=alt.Shape("series:N", scale=alt.Scale(domain=series)), tooltip=_tooltip("series", "level")
            ),
            data=_where(rows, "observer", name),
        )
        drawn.append(layers.properties(title=panel_title(name, panel_px), width=panel_px, height=PANEL_HEIGHT_PX))
    return alt.concat(*drawn, columns=columns, spacing=GAP_PX, bounds="full", align="none")


def similarity(rows: list[Row], width_px: int) -> Any:
    names = distinct(rows, "panel")
    changes = distinct([row for row in rows if not row["is_bound"]], "pair")
    columns, panel_px = fit_panels(len(names), width_px, 240, 800)
    # Upright labels leave room for all 16 of VGG's layers in the narrowest panel.
    layer_axis = alt.Axis(labelAngle=-90, labelFontSize=10, labelOverlap="greedy")
    x = alt.X("layer:N", title=None, scale=alt.Scale(domain=distinct(rows, "layer"), type="point"), axis=layer_axis)
    lowest = min(0, *(row["value"] if row["low"] is None else row["low"] for row in rows))
    scale = alt.Scale(domain=[lowest, 1], range=[PANEL_HEIGHT_PX, HEADROOM_PX], clamp=True, nice=False)
    colour = alt.Color("pair:N", scale=alt.Scale(domain=changes, range=SERIES), legend=_legend(width_px, 220))
    bounds = alt.Chart().transform_filter("datum.is_bound").encode(x=x)
    lines = alt.Chart().transform_filter("!datum.is_bound").encode(x=x, color=colour)
    tooltip = _tooltip("pair", "layer", number=".3f")
    upper, lower = BOUNDS.values()
    drawn = []
    for place, name in enumerate(names):
        first = place % columns == 0
        axis = alt.Axis(title="Cosine similarity" if first else None, labels=first, tickCount=5, gridColor=LINE)
        y = alt.Y("value:Q", scale=scale, axis=axis)
        layers = alt.layer(
            bounds.transform_pivot("pair", value="value", groupby=["layer"])
            .mark_area(color=BAND, opacity=0.2, aria=False)
            .encode(y=alt.Y(f"{lower}:Q", scale=scale, axis=axis), y2=f"{upper}:Q"),
            bounds.mark_area(color=FAINT, opacity=0.2, aria=False).encode(y="low:Q", y2="high:Q", detail="pair:N"),
            bounds.mark_line(color=FAINT, strokeWidth=1).encode(y=y, detail="pair:N"),
            bounds.mark_point(opacity=0).encode(y=y, tooltip=tooltip),
            lines.mark_area(opacity=0.18, aria=False).encode(y="low:Q", y2="high:Q"),
            lines.mark_line(strokeWidth=2, aria=False).encode(y=y),
            lines.mark_point(filled=True, size=36, opacity=1).encode(
                y=y, shape=alt.Shape("pair:N", scale=alt.Scale(domain=changes)), tooltip=tooltip
            ),
            data=_where(rows, "panel", name),
        )
        drawn.append(layers.properties(title=panel_title(name, panel_px), width=panel_px, height=PANEL_HEIGHT_PX))
    return alt.concat(*drawn, columns=columns, spacing=GAP_PX)
