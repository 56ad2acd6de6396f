"""The words and numbers of the SVRT charts. The same rows are drawn and downloaded."""

from app.papers.svrt.comparison import learner_title
from app.papers.svrt.evidence import Evidence, problem_of
from app.papers.svrt.published import GOOGLENET_IMAGES_NEEDED, PEOPLE_NEED_UNDER
from app.reports.figures import Figure, Row

TARGETS_PERCENT = (75, 90, 99)


def figures(evidence: Evidence, target: float) -> dict[str, Figure]:
    made = (_examples(evidence, target), _sweeps(evidence))
    return {figure.name: figure for figure in made if figure.rows}


def _named(problem: int, variant: str) -> str:
    return str(problem) if variant == "original" else f"{problem}, {variant}"


def _examples(evidence: Evidence, target: float) -> Figure:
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
        {"observer": "GoogLeNet (published, 99%)", "problem": str(problem), "images": images, "bound": "measured"}
        for problem, images in GOOGLENET_IMAGES_NEEDED.items()
    ]
    caption = (
        "For people and for networks that take their protocol, the median number of examples before the streak among "
        "those who solved it (0 is drawn at 1). For networks trained here on their own images, the smallest training "
        f"set from which on all that were tried gave {target:.0%}, or else the largest. By Stabinger et al., people "
        f"usually need fewer than {PEOPLE_NEED_UNDER} images, which is the dashed line."
    )
    return Figure("examples", "Examples needed by people and by networks", caption, rows)


def _sweeps(evidence: Evidence) -> Figure:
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
    return Figure("sweeps", "Accuracy by the size of the training set", caption, rows)
