"""One sentence that says what was found.

It is always about the study's first contrast and the first network that was started, so that it cannot favour a result.
"""

from app.analysis.estimate import Estimate
from app.analysis.formatting import interval_of, number, value_of
from app.analysis.trials import HUMANS
from app.results.plan import PUBLISHED
from app.results.results import Results
from app.studies.definition import Analysis


def finding(results: Results) -> str:
    analysis = results.study.definition.analysis
    contrast = analysis.contrasts[0] if analysis.contrasts else None
    if contrast:
        found = {name: e for name in results.shown if (e := results.one("contrast", name, contrast=contrast.name))}
        if found:
            sides = f" on {_side(analysis, contrast.conditions)} than on {_side(analysis, contrast.against)}"
            return _sentence(results, found, sides)
    found = {name: e for name in results.tested if (e := results.one("accuracy", name))}
    return _sentence(results, found, "") if found else "Nobody has finished the test yet, and no network has."


def _side(analysis: Analysis, conditions: tuple[str, ...]) -> str:
    """A line of the main figure has a name, which reads better than its conditions."""
    for name, series in analysis.series.items():
        if set(conditions) == set(series) - {analysis.baseline}:
            return name
    return " and ".join(conditions)


def _sentence(results: Results, found: dict[str, Estimate], sides: str) -> str:
    people = next((found[name] for name in (HUMANS, PUBLISHED, results.people) if name in found), None)
    network = next((found[name] for name in results.networks if name in found), None)
    if people is None or network is None:
        only = people or network or next(iter(found.values()))
        if results.study.definition.protocol.streak:
            return f"{_clause(results, only, sides)}{_interval(only)}, over all its problems together."
        missing = "participant" if people is None else "network"
        return f"{_clause(results, only, sides)}{_interval(only)}; there is no {missing} to compare with yet."

    first, second = _clause(results, people, sides), _clause(results, network, "")
    difference = results.one(f"{people.metric}_difference", network.observer, people.observer, contrast=people.contrast)
    if difference is None:
        return f"{first}, and {second}{_interval(network)}; this study has no usable participant yet."
    points = f"{number(difference.metric, abs(difference.value or 0))} points"
    if _is_clear(difference):
        low, high = sorted(abs(limit or 0) for limit in (difference.low, difference.high))
        reach = f"{number(difference.metric, low)} to {number(difference.metric, high)}"
        return f"{first}, whereas {second}: they differ by {points} (95% interval {reach})."
    doubt = f"these data cannot tell them apart (95% interval of the difference {interval_of(difference)})"
    return f"{first}, and {second}: {doubt}."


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
    value = estimate.value or 0
    if estimate.low is not None and not _is_clear(estimate):
        return f"{subject} not clearly more or less accurate{sides}"
    size = f"{number(estimate.metric, abs(value))} {'percentage points' if sides else 'points'}"
    return f"{subject} {size} {'more' if value > 0 else 'less'} accurate{sides}"


def _is_clear(estimate: Estimate) -> bool:
    # Rounding can leave an interval that should be exactly zero a hair to one side of it.
    return estimate.low is not None and estimate.high is not None and (estimate.low > 1e-9 or estimate.high < -1e-9)


def _interval(estimate: Estimate) -> str:
    if estimate.low is None or estimate.high is None:
        return ""
    if estimate.metric == "contrast" and _is_clear(estimate) and estimate.high < 0:
        return f" (95% interval {number('contrast', -estimate.high)} to {number('contrast', -estimate.low)})"
    return f" (95% interval {interval_of(estimate)})"
