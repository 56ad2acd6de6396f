"""One sentence that says what was found.

It is always about the study's first contrast and about every network, so that it cannot favour a result.
"""

from collections.abc import Sequence

from app.analysis.estimate import Estimate
from app.analysis.formatting import interval_of, number, value_of
from app.analysis.trials import HUMANS
from app.design.definition import Analysis
from app.reports.plan import PUBLISHED
from app.reports.results import Results

_MOST_NAMED = 2


def finding(results: Results) -> str:
    analysis = results.study.definition.analysis
    if analysis.contrasts:
        contrast = analysis.contrasts[0]
        if found := _with_values([results.one("contrast", name, contrast=contrast.name) for name in results.shown]):
            sides = f" on {_side(analysis, contrast.conditions)} than on {_side(analysis, contrast.against)}"
            return _sentence(results, found, sides)
    if found := _with_values([results.one("accuracy", name) for name in results.tested]):
        return _sentence(results, found, "")
    return "No participant or network has an overall accuracy in the test yet."


def _with_values(estimates: Sequence[Estimate | None]) -> dict[str, Estimate]:
    return {each.observer: each for each in estimates if each and each.value is not None}


def _side(analysis: Analysis, conditions: tuple[str, ...]) -> str:
    """Name one side of a contrast: by its line in the main figure if it has one, which reads better."""
    for name, series in analysis.series.items():
        if set(conditions) == set(series) - {analysis.baseline}:
            return name
    return " and ".join(conditions)


def _sentence(results: Results, found: dict[str, Estimate], sides: str) -> str:
    people = next((found[name] for name in (HUMANS, PUBLISHED, results.people) if name in found), None)
    networks = [found[name] for name in results.networks if name in found]
    if people is None or not networks:
        said = f"{_clause(results, people, sides)}{_interval(people)}" if people else _alone(results, networks, sides)
        if results.plan.training_is_measurement:
            return f"{said}, over all its problems together."
        return f"{said}; there is no {'network' if people else 'participant'} to compare with yet."

    first = _clause(results, people, sides)
    metric = f"{people.metric}_difference"
    differences = _with_values(
        [results.one(metric, e.observer, people.observer, contrast=e.contrast) for e in networks]
    )
    if not differences:
        why = "they did not take the same mix of conditions"
        if people.observer == PUBLISHED:
            why = "this study has no usable participant in these conditions yet"
        return f"{first}, and {_alone(results, networks, '')}; {why}."
    if len(networks) > 1:
        return f"{first}, and {_range(networks, '')}: {_verdicts(networks, differences)}."

    second, (difference,) = _clause(results, networks[0], ""), differences.values()
    if _is_clear(difference):
        points = f"{number(metric, abs(difference.value or 0))} points"
        low, high = sorted(abs(limit or 0) for limit in (difference.low, difference.high))
        reach = f"{number(metric, low)} to {number(metric, high)}"
        return f"{first}, whereas {second}: they differ by {points} (95% interval {reach})."
    doubt = f"these data cannot tell them apart (95% interval of the difference {interval_of(difference)})"
    return f"{first}, and {second}: {doubt}."


def _alone(results: Results, networks: Sequence[Estimate], sides: str) -> str:
    """Describe networks that are compared with nobody."""
    if len(networks) > 1:
        return _range(networks, sides)
    return f"{_clause(results, networks[0], sides)}{_interval(networks[0])}"


def _range(networks: Sequence[Estimate], sides: str) -> str:
    lowest, *_, highest = sorted(each.value or 0 for each in networks)
    if networks[0].metric == "accuracy":
        reach = f"{number('accuracy', lowest)} to {number('accuracy', highest)} correct"
    else:
        reach = f"{_points(lowest, sides)} to {_points(highest, '')} accurate{sides}"
    return f"{len(networks)} networks ranged from {reach}"


def _points(value: float, sides: str) -> str:
    """Name the unit in full in the clause that names the contrast's sides."""
    unit = "percentage points" if sides else "points"
    return f"{number('contrast', abs(value))} {unit} {'less' if value < 0 else 'more'}"


def _verdicts(networks: Sequence[Estimate], differences: dict[str, Estimate]) -> str:
    """Count the networks by how each compares with the participants, and name those that are few."""
    names: dict[str, list[str]] = {}
    for network in networks:
        difference = differences.get(network.observer)
        if difference is None:
            verdict = "did not take the same mix of conditions"
        elif not _is_clear(difference):
            verdict = "could not be told apart from the participants"
        elif network.metric == "accuracy":
            verdict = f"did clearly {'better' if (difference.value or 0) > 0 else 'worse'} than the participants"
        else:
            verdict = "clearly differed from the participants"
        names.setdefault(verdict, []).append(network.observer)
    if len(names) == 1:
        return f"each {next(iter(names))}"
    *others, last = (
        f"{' and '.join(own) if len(own) <= _MOST_NAMED else len(own)} {verdict}"
        for verdict, own in sorted(names.items(), key=lambda item: (-len(item[1]), item[0]))
    )
    return f"{', '.join(others)}, and {last}"


def _clause(results: Results, estimate: Estimate, sides: str) -> str:
    if estimate.observer == PUBLISHED:
        subject = "In the published data, people were"
    elif estimate.observer in results.networks:
        subject = f"{estimate.observer} was"
    elif estimate.over == "images":
        subject = f"One {'' if estimate.observer == HUMANS else 'simulated '}participant was"
    else:
        subject = f"{results.name(estimate.observer)} were"
    if estimate.metric == "accuracy":
        return f"{subject} {value_of(estimate)} correct"
    if estimate.low is not None and not _is_clear(estimate):
        return f"{subject} not clearly more or less accurate{sides}"
    return f"{subject} {_points(estimate.value or 0, sides)} accurate{sides}"


def _is_clear(estimate: Estimate) -> bool:
    # Rounding can leave an interval that should be exactly zero a hair to one side of it.
    return estimate.low is not None and estimate.high is not None and (estimate.low > 1e-9 or estimate.high < -1e-9)


def _interval(estimate: Estimate) -> str:
    if estimate.low is None or estimate.high is None:
        return ""
    if estimate.metric == "contrast" and _is_clear(estimate) and estimate.high < 0:
        return f" (95% interval {number('contrast', -estimate.high)} to {number('contrast', -estimate.low)})"
    return f" (95% interval {interval_of(estimate)})"
