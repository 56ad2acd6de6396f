"""From measurements to a verdict. A claim names ranges, and a 95% interval is inside one, outside it, or neither."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from math import inf, isnan, nan
from typing import Literal, NamedTuple, get_args

from app.analysis.formatting import number, span
from app.analysis.intervals import Interval

Verdict = Literal["replicated", "not replicated", "inconclusive", "not run"]
# Measurements by name. None is one that the answers leave undefined.
Parts = Mapping[str, Interval | None]
# What a paper's runs have measured.

WORST_FIRST: tuple[Verdict, ...] = ("not replicated", "inconclusive", "replicated")
MAX_LISTED_PARTS = 3
# What a measurement is `over` when it is of all the images that there are, and so is exact.
CENSUS = "every image"
# Limits that are closer than this differ only by rounding.
NO_WIDTH = 1e-12


class NotRunError(Exception):
    """The measurement has not been made. A message, if there is one, is shown beside the verdict."""


def as_census(measurement: Interval) -> Interval:
    return measurement._replace(low=nan, high=nan, over=CENSUS)


@dataclass(frozen=True)
class Range:
    """Values between two ends, which are not themselves in it."""

    low: float = -inf
    high: float = inf

    def judge(self, interval: Interval | None) -> Verdict:
        """Judge a census by its value. A sample whose interval is missing or has no width decides nothing."""
        if interval is None:
            return "inconclusive"
        if interval.over == CENSUS:
            return "replicated" if self.low < interval.value < self.high else "not replicated"
        if not _has_width(interval):
            return "inconclusive"
        if self.low < interval.low and interval.high < self.high:
            return "replicated"
        return "not replicated" if interval.high <= self.low or interval.low >= self.high else "inconclusive"

    def room(self, interval: Interval | None) -> float:
        return min(interval.value - self.low, self.high - interval.value) if interval else -inf


class Finding(NamedTuple):
    verdict: Verdict
    measurements: tuple[str, ...] = ()


@dataclass(frozen=True)
class Requirement[Measured]:
    """Measurements, and the range that each of them must be in."""

    measure: Callable[[Measured], Parts]
    claimed: Range
    # How its numbers are written: as an "accuracy", a "contrast" in percentage points, or a plain "number".
    metric: str = "number"


@dataclass(frozen=True)
class Claim[Measured]:
    figures: str
    statement: str
    rule: str
    requirements: list[Requirement[Measured]]

    def finding(self, evidence: Measured) -> Finding:
        try:
            findings = [judge(each.measure(evidence), each.claimed, each.metric) for each in self.requirements]
        except NotRunError as error:
            return Finding("not run", error.args)
        verdict = min((each.verdict for each in findings), key=WORST_FIRST.index)
        return Finding(verdict, tuple(line for each in findings for line in each.measurements))


def judge(parts: Parts, claimed: Range, metric: str) -> Finding:
    """Give the worst of the parts' verdicts. Where they are too many to list, count them and give the weakest."""
    if not parts:
        return Finding("inconclusive", ("There is nothing to measure",))
    verdicts = {name: claimed.judge(part) for name, part in parts.items()}
    worst = min(parts, key=lambda name: (WORST_FIRST.index(verdicts[name]), claimed.room(parts[name])))
    if len(parts) <= MAX_LISTED_PARTS:
        return Finding(verdicts[worst], tuple(_written(name, part, metric) for name, part in parts.items()))
    counts = Counter(verdicts.values())
    count = f"Holds in {counts['replicated']} of {len(parts)}, fails in {counts['not replicated']}"
    return Finding(verdicts[worst], (count, _written(f"Weakest, {worst}", parts[worst], metric)))


def tally(findings: Iterable[Finding]) -> str:
    """Count the verdicts, as in "13 replicated, 6 inconclusive"."""
    counts = Counter(each.verdict for each in findings)
    return ", ".join(f"{counts[verdict]} {verdict}" for verdict in get_args(Verdict) if counts[verdict])


def _has_width(interval: Interval) -> bool:
    return not isnan(interval.low) and interval.high - interval.low > NO_WIDTH


def _written(name: str, part: Interval | None, metric: str) -> str:
    if part is None:
        return f"{name}: undefined"
    if part.over == CENSUS:
        return f"{name}: {number(metric, part.value)}"
    limits = span(metric, part.low, part.high) if _has_width(part) else "no interval"
    return f"{name}: {number(metric, part.value)} ({limits})"
