"""From measurements to a verdict. A claim names a range, and a 95% interval is inside it, outside it, or neither."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from math import inf, isnan
from typing import Literal, NamedTuple, get_args

from app.analysis.formatting import number, span
from app.analysis.intervals import Interval

Verdict = Literal["replicated", "not replicated", "inconclusive", "not run"]

MAX_LISTED_PARTS = 3


@dataclass(frozen=True)
class Range:
    """Without its ends."""

    low: float = -inf
    high: float = inf

    def judge(self, interval: Interval) -> Verdict:
        """A measurement of every image that there is has no limits, and is judged by its value."""
        low, high = (interval.value,) * 2 if isnan(interval.low) else (interval.low, interval.high)
        if self.low < low and high < self.high:
            return "replicated"
        return "not replicated" if high <= self.low or low >= self.high else "inconclusive"

    def room(self, interval: Interval) -> float:
        return min(interval.value - self.low, self.high - interval.value)


class Finding(NamedTuple):
    verdict: Verdict
    measurements: tuple[str, ...] = ()


def judge(parts: Mapping[str, Interval | None], claimed: Range, metric: str) -> Finding:
    """Replicated if every part is, and not replicated if any part is not. `metric` says how numbers are written.

    Parts that are layers are too many to list, so they are counted, and the one that decides is given.
    """
    measured = {name: part for name, part in parts.items() if part}
    if not measured or len(measured) < len(parts):
        return Finding("inconclusive", ("Undefined: the answers do not vary",))
    verdicts = {name: claimed.judge(part) for name, part in measured.items()}
    order: list[Verdict] = ["not replicated", "inconclusive", "replicated"]
    worst = min(measured, key=lambda name: (order.index(verdicts[name]), claimed.room(measured[name])))
    if len(parts) <= MAX_LISTED_PARTS:
        return Finding(verdicts[worst], tuple(_written(name, part, metric) for name, part in measured.items()))
    held, failed = (list(verdicts.values()).count(verdict) for verdict in ("replicated", "not replicated"))
    count = f"Holds in {held} of {len(parts)}, fails in {failed}"
    return Finding(verdicts[worst], (count, _written(f"Weakest, {worst}", measured[worst], metric)))


def tally(findings: Iterable[Finding]) -> str:
    """Such as "13 replicated, 6 inconclusive"."""
    counts = Counter(each.verdict for each in findings)
    return ", ".join(f"{counts[verdict]} {verdict}" for verdict in get_args(Verdict) if counts[verdict])


def _written(name: str, part: Interval, metric: str) -> str:
    limits = "" if isnan(part.low) else f" ({span(metric, part.low, part.high)})"
    return f"{name}: {number(metric, part.value)}{limits}"
