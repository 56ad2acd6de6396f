"""The paper's pictures of its stimuli."""

from collections.abc import Mapping, Sequence
from math import ceil
from typing import Any

import altair as alt

from app.reports.drawing import Drawing
from app.reports.figures import Row
from app.reports.representations.charts import canvas, filled, panel_title
from app.reports.representations.figures import vertices
from app.reports.theme import MUTED, distinct, fit_panels
from ml.stimuli.line_objects import BASIS_OBJECTS, PAIRED_OBJECTS, UNPAIRED_OBJECT
from ml.stimuli.polygons import Polygons
from ml.stimuli.strokes import BOX_PX, OBJECTS, LineObject, strokes

POLYGONS = Polygons()


def line_objects() -> Drawing:
    basis = [(name, OBJECTS[name]) for name in BASIS_OBJECTS]
    rel, cod = [(name, shape.rel()) for name, shape in basis], [(name, shape.cod()) for name, shape in basis]
    caption = "Rel moves the tick across the upper bar. Cod moves the two down together, and keeps every relation."
    return _objects(caption, {"Basis": basis, "Rel": rel, "Cod": cod})


def teaching_sets() -> Drawing:
    unpaired, panels = OBJECTS[UNPAIRED_OBJECT], {}
    for number, paired in PAIRED_OBJECTS.items():
        pairs = [pair for name in paired for pair in ((name, OBJECTS[name]), (f"{name}-rel", OBJECTS[name].rel()))]
        panels[f"Set {number}"] = [*pairs, (UNPAIRED_OBJECT, unpaired)]
    panels["Tested"] = [("Rel", unpaired.rel()), ("Cod", unpaired.cod())]
    caption = (
        "Each shape of a set is a category. The tested Rel flips a tick at a left end, as two pairs do in set 1, one "
        "in set 2 and none in set 3. The members of set 2 are inferred from the paper's description."
    )
    return _objects(caption, panels)


def _objects(caption: str, panels: Mapping[str, Sequence[tuple[str, LineObject]]]) -> Drawing:
    rows = [
        {"panel": panel, "place": place, "object": label, "stroke": stroke, **line._asdict()}
        for panel, shapes in panels.items()
        for place, (label, shape) in enumerate(shapes)
        for stroke, line in strokes(shape).items()
    ]
    return Drawing("objects", "Line objects", caption, rows, _objects_chart)


def _objects_chart(rows: list[Row], width_px: int) -> Any:
    count = max(row["place"] for row in rows) + 1
    across = count if width_px // count >= 56 else ceil(count / 3)
    box_px = min(110, (width_px - 12) // across)
    drawn = []
    for name in distinct(rows, "panel"):
        lines, labels = [], {}
        for row in (row for row in rows if row["panel"] == name):
            top, left = divmod(row["place"], across)
            lines.append(
                {"x": left + row["left"] / BOX_PX, "x2": left + row["right"] / BOX_PX}
                | {"y": top + row["top"] / BOX_PX - 0.12, "y2": top + row["bottom"] / BOX_PX - 0.12}
            )
            labels[row["place"]] = {"x": left + 0.5, "y": top + 0.85, "text": row["object"]}
        down = ceil(len(labels) / across)
        x, y = canvas("x", alt.X, across, across * box_px), canvas("y", alt.Y, down, down * box_px)
        ink = alt.Chart({"values": lines}).mark_rule(color="black", strokeWidth=max(1.5, box_px / 50), aria=False)
        words = alt.Chart({"values": list(labels.values())}).mark_text(color=MUTED, fontSize=11)
        layers = ink.encode(x=x, y=y, x2="x2:Q", y2="y2:Q") + words.encode(x=x, y=y, text="text:N")
        drawn.append(layers.properties(title=panel_title(name, width_px), width=across * box_px, height=down * box_px))
    return alt.vconcat(*drawn, spacing=8)


def polygons() -> Drawing:
    rows = [vertex for category in POLYGONS.categories for vertex in vertices(POLYGONS.grid, category, (0, 0))]
    caption = "The seven categories, before random placement. People learn 1, 3, 5 and 7."
    return Drawing("polygons", "The polygons", caption, rows, _polygons_chart)


def _polygons_chart(rows: list[Row], width_px: int) -> Any:
    columns, panel_px = fit_panels(len(POLYGONS.categories), width_px + 50, 56, 120)
    left_px, top_px, _ = POLYGONS.grid.box_px
    shapes = filled([row | {"x": row["x"] - left_px, "y": row["y"] - top_px} for row in rows])
    shapes = shapes.encode(x=canvas("x", alt.X, 150, panel_px), y=canvas("y", alt.Y, 150, panel_px))
    facet = alt.Facet("category:N", title=None, header=alt.Header(labelAnchor="middle", labelPadding=0))
    return shapes.properties(width=panel_px, height=panel_px).facet(facet, columns=columns)
