"""The words and numbers of each view of a network's shape representations. The same rows are drawn and downloaded."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product

from app.analysis.estimate import Estimate, defined
from app.analysis.formatting import number, span
from app.analysis.intervals import Interval
from app.analysis.trials import HUMANS, SIMULATED
from app.reports.figures import Figure, Row
from app.reports.plan import PUBLISHED
from app.reports.representations.landscapes import D1_LEVELS, FALLS, MIN_BIASED_CELLS, PREDICTED, Landscape, Slopes
from app.reports.representations.naming import Naming
from app.reports.representations.similarity import LOWER, UPPER, Similarity
from app.reports.results import Results
from app.reports.verdicts import CENSUS
from app.studies.study import Study
from ml.observers.rejection import ACCEPTED_SHARE
from ml.stimuli.pentagons import ARCS_DEG, CELLS, LAST_LEVEL, Distance, outline, solve_cell
from ml.stimuli.polygons import CELL_NAMES, CONDITION_CELLS, UPRIGHT_CATEGORY
from ml.stimuli.strokes import LineObject, strokes

BOUNDS = {UPPER: "upper bound", LOWER: "lower bound"}
LEVELS = {0: "Basis", **{level: f"D1, {name}" for name, level in D1_LEVELS.items()}, LAST_LEVEL: "D2"}
GROUP_NAMES = {HUMANS: "People", SIMULATED: "Simulated participants"}


@dataclass(frozen=True)
class Drawing(Figure):
    """A figure, and which chart draws it."""

    chart: str
    shapes_path: str = ""
    """Where the picture of each cell is served, for the tooltips."""


def _limits(interval: Interval | Estimate) -> Row:
    low, high = (None if limit is None else defined(limit) for limit in (interval.low, interval.high))
    return {"value": interval.value, "low": low, "high": high, "n": interval.n, "over": interval.over or None}


def _intervals_note(rows: Sequence[Row]) -> str:
    return ", with 95% intervals as error bars" if any(row.get("low") is not None for row in rows) else ""


def naming_figure(panels: Mapping[str, Naming], study: Study) -> Drawing:
    reference = study.definition.analysis.naming_reference
    rows: list[Row] = []
    for panel, naming in panels.items():
        if reference:
            rows += [
                {"panel": panel, "observer": reference.label, "condition": condition, "value": share}
                for condition, share in reference.share.items()
            ]
        rows += [
            {"panel": panel, "observer": GROUP_NAMES.get(group, group), "condition": condition, **_limits(rate)}
            for group, rates in naming.items()
            for condition, rate in rates.items()
        ]
    rows.sort(key=lambda row: study.conditions.index(row["condition"]))
    caption = (
        f"The share of test images called the category that they were made from{_intervals_note(rows)}. A network "
        f"that is run here says “none of these” when it is less confident than it is of {ACCEPTED_SHARE:.0%} of the "
        "basis images that were kept from it to set that threshold. Its forced choice is the same answers without "
        "that option, and is all that there is of one that was trained with no images to hold out."
    )
    caption += f" Published data: {reference.credit.rstrip('.')}." if reference else ""
    return Drawing("naming", "Images called their basis", caption, rows, "naming")


def objects_figure(caption: str, panels: Mapping[str, Sequence[tuple[str, LineObject]]]) -> Drawing:
    rows = [
        {"panel": panel, "place": place, "object": label, "stroke": stroke, **line._asdict()}
        for panel, shapes in panels.items()
        for place, (label, shape) in enumerate(shapes)
        for stroke, line in strokes(shape).items()
    ]
    return Drawing("objects", "Line objects", caption, rows, "objects")


def _vertices(category: str, row: int, column: int, distance: Distance) -> list[Row]:
    deformation = solve_cell(category, row, column, distance)
    cell = {"category": category, "row": row, "column": column, **deformation._asdict()}
    vertices = outline(category, deformation).tolist()
    return [cell | {"vertex": place, "x": x, "y": y} for place, (x, y) in enumerate(vertices)]


def polygons_figure() -> Drawing:
    rows = [vertex for category in ARCS_DEG for vertex in _vertices(category, 0, 0, "cosine")]
    caption = "The seven categories, before random placement. People learn 1, 3, 5 and 7."
    return Drawing("polygons", "The polygons", caption, rows, "polygons")


def grid_figure(category: str, distance: Distance) -> Drawing:
    rows = [vertex for cell in CELLS for vertex in _vertices(category, *cell, distance)]
    caption = (
        f"Category {category}, before random placement. A column has one shear, a row adds rotation, and all shapes on "
        f"a rising diagonal are at the same {distance} distance from the basis, top left."
    )
    return Drawing("grid", "The grid of shears and rotations", caption, rows, "grid")


def predicted_figure() -> Drawing:
    titles = {"coordinate": "By image distance", "relational": "By shear alone"}
    rows = [
        {"panel": titles[name], "row": row, "column": column, "value": value}
        for name, values in PREDICTED.items()
        for (row, column), value in zip(CELLS, values.tolist(), strict=True)
    ]
    caption = (
        "Accuracy if it falls with the distance between images, as for a representation of coordinates, or with shear "
        "alone, as for one of relations. In the first, a step of rotation costs as much as a step of shear, and "
        "accuracy is level along each rising diagonal. In the second, rotation costs nothing."
    )
    return Drawing("predicted", "The two predicted patterns", caption, rows, "heat_maps")


def left_upright(study: Study) -> list[str]:
    """Where the others learn every rotation, only this category is a test of generalisation. Else none."""
    is_singled_out = study.definition.stimuli.options.get("training_rotations") == "all-but-one"
    return [UPRIGHT_CATEGORY] if is_singled_out and UPRIGHT_CATEGORY in study.categories else []


def pattern_line(landscape: Landscape, upright: Sequence[str] = ()) -> str:
    slopes = landscape.slopes(upright)
    subject = f"For category {upright[0]}, which was never rotated in training, accuracy" if upright else "Accuracy"
    line = (
        f"{subject} {_pattern(slopes)}. The points that it loses in a step are {_points(slopes.rotation)} for "
        f"rotation and {_points(slopes.shear)} for shear."
    )
    if landscape.flagged:
        line += f" Part of the accuracy of category {' and '.join(landscape.flagged)} is only a bias towards it."
    return line


def _pattern(slopes: Slopes) -> str:
    """Name the pattern by the ranges that judge the paper's claim, and only where the intervals allow it."""
    rotation, shear, along_diagonals = (_falls(slope) for slope in slopes)
    if rotation and shear and along_diagonals is False:
        return "follows the distance between images, not shear alone"
    if shear and along_diagonals:
        return "follows shear more than the distance between images"
    if rotation and shear is False:
        return "follows rotation, and not shear"
    if rotation is False and shear is False:
        return "falls with neither rotation nor shear"
    return "has no pattern that these images can tell"


def _falls(slope: Interval) -> bool | None:
    """Return None where the interval leaves it open."""
    return {"replicated": True, "not replicated": False}.get(FALLS.judge(slope))


def _points(loss: Interval) -> str:
    limits = "" if loss.over == CENSUS else f" ({span('contrast', loss.low, loss.high)})"
    return number("contrast", loss.value) + limits


def accuracy_figure(landscape: Landscape, study: Study) -> Drawing:
    rows = []
    for place, category in enumerate(landscape.categories):
        slopes, flagged = landscape.slopes([category]), category in landscape.flagged
        shared = {
            "panel": f"Category {category}" + " (upright)" * (category in left_upright(study)) + " (biased)" * flagged,
            "category": category,
            "rotation_loss": slopes.rotation.value,
            "shear_loss": slopes.shear.value,
        }
        rows += [
            shared
            | {"row": row, "column": column, "value": hits / landscape.exemplars, "n": landscape.exemplars}
            | {"biased": bool(flagged and biased)}
            for (row, column), hits, biased in zip(
                CELLS, landscape.hits[place].tolist(), landscape.biased_cells[place], strict=True
            )
        ]
    images = "the one image" if landscape.exemplars == 1 else f"{landscape.exemplars:,} images"
    caption = (
        f"Accuracy on {images} of each cell, choosing among {len(landscape.categories)} categories. Shear grows to "
        "the right and rotation downwards, and each heading has the points lost in a step of rotation and in "
        "one of shear. Point at a cell to see its shape. A category is "
        f"marked biased if, in {MIN_BIASED_CELLS} cells or more (dotted), it is right at least half the time while at "
        "least half of the other categories' images get its name too."
    )
    return Drawing("landscape", "Accuracy over the grid", caption, rows, "heat_maps", f"{study.path}/shapes")


def confusion_figure(landscape: Landscape, study: Study) -> Drawing:
    places = product(landscape.categories, CELLS, landscape.categories)
    rows = [
        {"category": category, "response": response, "row": row, "column": column}
        | {"value": count / landscape.exemplars, "n": landscape.exemplars}
        for (category, (row, column), response), count in zip(places, landscape.counts.ravel().tolist(), strict=True)
    ]
    caption = (
        "Each heat map is the share of one category's images (down) that got one response (across), over the grid. "
        "The diagonal is accuracy; a dark column is a bias towards that response."
    )
    return Drawing("confusions", "Confusions over the grid", caption, rows, "confusions", f"{study.path}/shapes")


def deformation_figure(landscape: Landscape, label: str, people: Results, categories: Sequence[str]) -> Drawing:
    rows = []
    for series, level in product(("rotation", "shear"), LEVELS):
        cell = (level, 0) if series == "rotation" else (0, level)
        point = {"series": series, "level": LEVELS[level], "chance": 1 / len(landscape.choices)}
        rows.append({"observer": label, **point, **_limits(landscape.restricted_accuracy(cell, categories))})
        for condition in (name for name, own in CONDITION_CELLS.items() if own == cell):
            for group in (PUBLISHED, HUMANS):
                if estimate := people.one("accuracy", group, condition=condition):
                    rows.append({"observer": people.name(group), **point, **_limits(estimate)})
    tested = f"on category {', '.join(categories)} alone, " if categories else ""
    caption = (
        f"Accuracy{_intervals_note(rows)}. The network is tested {tested}choosing among the {len(landscape.choices)} "
        "categories that people learn, and the dashed line is chance. The paper's Methods put D1 in the grid's fifth "
        "cell and its figures in the fourth, so the network is shown at both."
    )
    if any(row["observer"] != label for row in rows):
        caption += " People were tested at the fifth, on all of their categories."
    if reference := people.study.definition.analysis.reference:
        caption += f" Published data: {reference.credit.rstrip('.')}."
    if not people.is_current:
        caption += " People's newest trials are still being analysed, and are not in this figure yet."
    return Drawing("deformations", "Shear and rotation, beside people", caption, rows, "deformations")


def condition_name(condition: str) -> str:
    """A cell of the polygons' grid in words. Any other condition as it is."""
    for (row, column), name in CELL_NAMES.items():
        if name == condition:
            parts = [f"shear {column}"] * bool(column) + [f"rotation {row}"] * bool(row)
            return f"{' and '.join(parts)} ({name})"
    return condition


def similarity_figure(panels: Mapping[str, Similarity]) -> Drawing:
    rows = [
        {"panel": panel, "pair": BOUNDS.get(kind) or f"basis and {condition_name(kind)}", "is_bound": kind in BOUNDS}
        | {"layer": layer, **_limits(interval)}
        for panel, similarity in panels.items()
        for kind in similarity.kinds
        for layer, interval in similarity.by_layer({kind: 1}).items()
    ]
    first = next(iter(panels.values()))
    pairs = "one pair of images" if first.pairs == 1 else f"{first.pairs:,} pairs of images"
    spread = "with too few different images for intervals" if first.covariance is None else "with 95% intervals"
    caption = (
        f"The cosine similarity of each layer's outputs, for category {first.category}: the mean over {pairs}, "
        f"{spread}. The shaded band runs from the lower bound (basis images of different categories) "
        "to the upper bound (two of the same)."
    )
    return Drawing("layers", f"Layer similarity, category {first.category}", caption, rows, "similarity")
