"""The SVRT figures: their words and numbers, which are downloaded, and the charts that draw the same rows."""

from functools import partial
from itertools import cycle
from typing import Any

import altair as alt
import numpy as np

from app.analysis.trials import HUMANS, in_order
from app.papers.paper import PaperFigure
from app.papers.svrt.comparison import GROUP_NAMES, learner_title
from app.papers.svrt.evidence import Evidence, problem_of
from app.papers.svrt.published import GOOGLENET_IMAGES_NEEDED, PEOPLE_NEED_UNDER
from app.reports.drawing import Drawing
from app.reports.figures import Row
from app.reports.theme import AXIS_PX, FAINT, GAP_PX, INK, NETWORKS, distinct, fit_panels
from app.reports.verdicts import NotRunError
from ml.stimuli.pixels import to_png
from ml.stimuli.svrt.images import Svrt
from ml.stimuli.svrt.names import RULES

EXAMPLES = {f"examples/{problem}.png": problem for problem in RULES}
PUBLISHED_GOOGLENET = "GoogLeNet (published, 99%)"
BOUND_SHAPES = {"measured": "circle", "at most": "triangle-left", "more than": "triangle-right"}
LINE_PX = 20


def figures(evidence: Evidence, target: float) -> list[PaperFigure]:
    return [
        PaperFigure("examples", "Examples needed by people and by networks", partial(_examples, evidence, target)),
        PaperFigure("sweeps", "Accuracy by the size of the training set", partial(_sweeps, evidence)),
    ]


def example_png(problem: int) -> bytes:
    """Draw category 0 and category 1 side by side."""
    first, second = (Svrt(problem).draw("test", category, "base", 0) for category in "01")
    return to_png(np.hstack([first, np.full((len(first), 2), 200, np.uint8), second]))


def _named(problem: int, variant: str) -> str:
    return str(problem) if variant == "original" else f"{problem}, {variant}"


def _examples(evidence: Evidence, target: float) -> Drawing:
    rows: list[Row] = [
        {"observer": learner_title(study, e.observer), "problem": _named(problem_of(study, e.condition), study.variant)}
        | {"images": e.value, "bound": "measured"}
        for study, _, estimates in evidence.learners
        for e in estimates
        if e.metric == "examples_to_criterion" and e.value is not None
    ]
    for study, problem, size_px, sweep in evidence.trained:
        needed = sweep.needed(target)
        rows.append(
            {"observer": f"{sweep.label}, {size_px} px", "problem": _named(problem, study.variant)}
            | {"images": needed or max(sweep.accuracy), "bound": "at most" if needed else "more than"}
        )
    rows += [
        {"observer": PUBLISHED_GOOGLENET, "problem": str(problem), "images": images, "bound": "measured"}
        for problem, images in GOOGLENET_IMAGES_NEEDED.items()
    ]
    caption = (
        "For people and for networks that take their protocol, the median number of examples before the streak among "
        "those who solved it (0 is drawn at 1). For networks trained here on their own images, the smallest training "
        f"set from which on all that were tried gave {target:.0%}, or else the largest. By Stabinger et al., people "
        f"usually need fewer than {PEOPLE_NEED_UNDER} images, which is the dashed line."
    )
    return Drawing("examples", "Examples", caption, rows, _examples_chart)


def _sweeps(evidence: Evidence) -> Drawing:
    rows = [
        {"observer": f"{sweep.label}, {size_px} px", "problem": _named(problem, study.variant), "images": images}
        | {"value": found.value, "low": found.low, "high": found.high, "n": found.n, "over": found.over}
        for study, problem, size_px, sweep in evidence.trained
        if len(sweep.accuracy) > 1
        for images, found in sweep.accuracy.items()
    ]
    caption = (
        "Test accuracy with 95% intervals. The runs of a line have one recipe, and differ in their number of images."
    )
    if not rows:
        raise NotRunError
    return Drawing("sweeps", "Sweeps", caption, rows, _sweeps_chart)


def _colour(rows: list[Row], width_px: int) -> alt.Color:
    names, others = distinct(rows, "observer"), cycle(NETWORKS)
    colours = [
        INK if name == GROUP_NAMES[HUMANS] else FAINT if name == PUBLISHED_GOOGLENET else next(others) for name in names
    ]
    legend = alt.Legend(columns=max(1, width_px // 230), symbolOpacity=1)
    return alt.Color("observer:N", scale=alt.Scale(domain=names, range=colours), legend=legend)


def _log_axis(field: str, title: str, least: int, most: int) -> alt.X:
    powers = [10**power for power in range(len(str(least)) - 1, len(str(most)) + 1)]
    scale = alt.Scale(type="log", domain=[powers[0], powers[-1]])
    return alt.X(f"{field}:Q", title=title, scale=scale, axis=alt.Axis(values=powers, format="~s"))


def _examples_chart(rows: list[Row], width_px: int) -> Any:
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


def _sweeps_chart(rows: list[Row], width_px: int) -> Any:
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
