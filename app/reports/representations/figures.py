"""The words and numbers of each view of a network's shape representations. The same rows are drawn and downloaded."""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import product

from app.analysis.estimate import Estimate, defined
from app.analysis.formatting import number, span
from app.analysis.intervals import Interval
from app.analysis.trials import HUMANS
from app.reports.drawing import Drawing
from app.reports.figures import Row
from app.reports.plan import PUBLISHED
from app.reports.representations.landscapes import FALLS, MIN_BIASED_CELLS, PREDICTED, Landscape, Slopes
from app.reports.representations.naming import GROUP_NAMES, Naming
from app.reports.representations.similarity import BOUNDS, Similarity
from app.reports.results import Results
from app.reports.verdicts import CENSUS
from app.runs.evaluations import study_grid
from app.studies.study import Study
from ml.observers.rejection import ACCEPTED_SHARE
from ml.stimuli.grid import CELL_NAMES, CELLS, Cell, Grid
lazy from app.reports.representations import charts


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
    return Drawing("naming", "Images called their basis", caption, rows, charts.naming)


def vertices(grid: Grid, category: str, cell: Cell) -> list[Row]:
    deformation = grid.deformation(category, *cell)
    shared = {"category": category, "row": cell[0], "column": cell[1], **deformation._asdict()}
    outline = grid.outline(category, deformation).tolist()
    return [shared | {"vertex": place, "x": x, "y": y} for place, (x, y) in enumerate(outline)]


def grid_figure(grid: Grid, category: str) -> Drawing:
    rows = [vertex for cell in CELLS for vertex in vertices(grid, category, cell)]
    caption = (
        f"Category {category}, before random placement. A column has one shear, a row adds rotation, and all shapes on "
        f"a rising diagonal are at the same {grid.distance} distance from the basis, top left."
    )
    return Drawing("grid", "The grid of shears and rotations", caption, rows, partial(charts.outlines, grid))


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
    return Drawing("predicted", "The two predicted patterns", caption, rows, charts.heat_maps)


def left_upright(study: Study) -> list[str]:
    """List the categories that training left upright while it rotated the others. Usually there are none."""
    grid = study_grid(study)
    return [category for category in study.categories if grid and category in grid.left_upright]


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
    """Name the pattern by the ranges that judge claims, and only where the intervals allow it."""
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
    rows, upright = [], left_upright(study)
    for place, category in enumerate(landscape.categories):
        slopes, flagged = landscape.slopes([category]), category in landscape.flagged
        remarks = (" (upright)" if category in upright else "") + (" (biased)" if flagged else "")
        shared = {
            "panel": f"Category {category}{remarks}",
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
    chart = partial(charts.heat_maps, shapes_path=f"{study.path}/shapes")
    return Drawing("landscape", "Accuracy over the grid", caption, rows, chart)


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
    chart = partial(charts.confusions, shapes_path=f"{study.path}/shapes")
    return Drawing("confusions", "Confusions over the grid", caption, rows, chart)


def deformation_figure(landscape: Landscape, study: Study, label: str, people: Results) -> Drawing:
    rows, grid, categories = [], study_grid(study), left_upright(study)
    assert grid, "Only a study with a grid can have a landscape"
    for series, level in product(("rotation", "shear"), grid.levels):
        cell = (level, 0) if series == "rotation" else (0, level)
        point = {"series": series, "level": grid.levels[level], "chance": 1 / len(landscape.choices)}
        rows.append({"observer": label, **point, **_limits(landscape.restricted_accuracy({cell: 1}, categories))})
        for condition in (name for name, own in grid.condition_cells.items() if own == cell):
            for group in (PUBLISHED, HUMANS):
                if estimate := people.one("accuracy", group, condition=condition):
                    rows.append({"observer": people.name(group), **point, **_limits(estimate)})
    tested = f"on category {', '.join(categories)} alone, " if categories else ""
    caption = (
        f"Accuracy{_intervals_note(rows)}. The network is tested {tested}choosing among the {len(landscape.choices)} "
        f"categories that people learn, and the dashed line is chance. {grid.levels_note}"
    )
    if any(row["observer"] != label for row in rows):
        caption += f" {grid.people_note}"
    if reference := people.study.definition.analysis.reference:
        caption += f" Published data: {reference.credit.rstrip('.')}."
    if not people.is_current:
        caption += " People's newest trials are still being analysed, and are not in this figure yet."
    chart = partial(charts.deformations, grid)
    return Drawing("deformations", "Shear and rotation, beside people", caption, rows, chart)


def condition_name(condition: str) -> str:
    """Put a cell of the grid in words, and leave any other condition as it is."""
    for (row, column), name in CELL_NAMES.items():
        if name == condition:
            parts = [f"{kind} {level}" for kind, level in (("shear", column), ("rotation", row)) if level]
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
    return Drawing("layers", f"Layer similarity, category {first.category}", caption, rows, charts.similarity)
