"""From measurements to a verdict. A claim names ranges, and a 95% interval is inside one, outside it, or neither."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from math import inf, isnan, nan
from typing import Any, Literal, NamedTuple, get_args

from app.analysis.formatting import number, span
from app.analysis.intervals import Interval

Verdict = Literal["replicated", "not replicated", "inconclusive", "not run"]
# Measurements by name. None is one that the answers leave undefined.
Parts = Mapping[str, Interval | None]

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


# Each kind of measurement has one margin. An effect must exceed it and "no difference" must stay within it, so that no
# result is both, and a true difference of 0 can refute an effect.
ACCURACY_MARGIN = 0.05
HIGHER_ACCURACY, SAME_ACCURACY = Range(low=ACCURACY_MARGIN), Range(-ACCURACY_MARGIN, ACCURACY_MARGIN)
# For a published 100%, which no interval can show.
NEARLY_ALL = Range(low=0.9)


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
    # Where in the paper it is made.
    source: str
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


class Section(NamedTuple):
    """Claims under one heading, each with a finding for each of the observers."""

    title: str
    observers: list[str]
    rows: list[tuple[Claim[Any], list[Finding]]]


def judged[Measured](title: str, claims: Sequence[Claim[Measured]], by_observer: Mapping[str, Measured]) -> Section:
    rows = [(claim, [claim.finding(evidence) for evidence in by_observer.values()]) for claim in claims]
    return Section(title, list(by_observer), rows)


def tallies(sections: Sequence[Section]) -> dict[str, str]:
    """Count each observer's verdicts, as in "13 replicated, 6 inconclusive"."""
    counts: dict[str, Counter[Verdict]] = defaultdict(Counter)
    for section in sections:
        for _, findings in section.rows:
            for observer, finding in zip(section.observers, findings, strict=True):
                counts[observer][finding.verdict] += 1
    return {
        observer: ", ".join(f"{own[verdict]} {verdict}" for verdict in get_args(Verdict) if own[verdict])
        for observer, own in counts.items()
    }


def verdict_tables(sections: Sequence[Section], source_heading: str) -> Iterator[str]:
    """Write the verdicts as Markdown. Neighbouring sections about the same observers share a table."""
    for observers, alike in groupby(sections, key=lambda section: section.observers):
        header = [source_heading, "Claim, and *how it is tested*", *observers]
        rows = [header, ["---"] * len(header)]
        for claim, findings in (row for section in alike for row in section.rows):
            cells = ["; ".join([f"**{each.verdict}**", *each.measurements]) for each in findings]
            rows.append([claim.source, f"{claim.statement} *{claim.rule}*", *cells])
        yield markdown_table(rows)


def markdown_table(rows: Sequence[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _has_width(interval: Interval) -> bool:
    return not isnan(interval.low) and interval.high - interval.low > NO_WIDTH


def _written(name: str, part: Interval | None, metric: str) -> str:
    if part is None:
        return f"{name}: undefined"
    if part.over == CENSUS:
        return f"{name}: {number(metric, part.value)}"
    limits = span(metric, part.low, part.high) if _has_width(part) else "no interval"
    return f"{name}: {number(metric, part.value)} ({limits})"
