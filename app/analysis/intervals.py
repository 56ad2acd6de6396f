"""95% intervals for proportions, means and their sums.

`benchmarks/intervals.py` measures how often they cover a known answer, and is the check on any change to the constants.
"""

from collections.abc import Iterable
from math import hypot, inf, nan, sqrt
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
lazy from scipy.special import stdtr, stdtrit

from app.analysis.estimate import Estimate, defined

Z_95 = 1.959963984540054

# One-sided 95% lower limits of a Poisson mean, for 1, 2 and 3 events.
_POISSON_LIMITS = {1: 0.0513, 2: 0.3554, 3: 0.8177}
# Observers whose spread is under this share of what their trials alone would give are taken not to differ.
_NO_SPREAD = 0.65
# A lean of less than this share of the half-width is ignored, so that away from the ceiling the interval is Student's.
_SLIGHT_LEAN = 0.125


class Sources(NamedTuple):
    """The two sources of doubt about a value: its trials, and the spread of its observers."""

    below: float
    above: float
    """How far the interval would reach on each side if all the trials were one observer's."""
    variance: float
    """The squared standard error over observers."""
    freedom: float

    @property
    def trials_half(self) -> float:
        return (self.below + self.above) / 2

    @property
    def spread(self) -> float:
        """The observers' spread as a multiple of what their trials alone would give."""
        return Z_95 * sqrt(self.variance) / self.trials_half if self.trials_half else inf


class Interval(NamedTuple):
    value: float
    low: float
    high: float
    n: int
    over: str
    sources: Sources | None = None
    """Kept for a mean over observers, because a sum of such means cannot be worked out from their limits."""

    def estimate(self, metric: str, observer: str, other: str | None = None, condition: str | None = None) -> Estimate:
        value, low, high = defined(self.value), defined(self.low), defined(self.high)
        return Estimate(metric, observer, other, condition, value, low, high, self.n, self.over)

    def within(self, lowest: float, highest: float) -> Interval:
        return self._replace(low=max(self.low, lowest), high=min(self.high, highest))


def proportion(hits: float, n: int, over: str = "images") -> Interval:
    """Give Wilson's interval, which keeps a width at 0% and 100%, where networks often are."""
    return Interval(hits / n, _lower_limit(hits, n), 1 - _lower_limit(n - hits, n), n, over)


def _lower_limit(hits: float, n: int) -> float:
    # SciPy's binomtest is not used: its import takes 0.4 s, a call 600 times as long, and hits here can be fractions.
    if hits <= 0:
        return 0.0
    share, weight = hits / n, Z_95**2 / n
    wilson = (share + weight / 2 - sqrt(weight * share * (1 - share) + weight**2 / 4)) / (1 + weight)
    # For a few hits in many trials Wilson's limit is too high, and covers only 92% of the time.
    return min(wilson, _POISSON_LIMITS.get(round(hits), inf) / n) if share < 0.2 else wilson


def over_observers(scores: NDArray[np.float64], pooled: Interval, over: str) -> Interval:
    """Give the mean of two observers' scores or more an interval that is no narrower than their trials allow.

    `pooled` is the interval of the same quantity with all their trials taken as one observer's.
    """
    n = len(scores)
    sources = Sources(pooled.value - pooled.low, pooled.high - pooled.value, float(scores.var(ddof=1)) / n, n - 1)
    return _from_sources(float(scores.mean()), sources, n, over)


def _from_sources(value: float, sources: Sources, n: int, over: str) -> Interval:
    """Take Student's interval where observers differ more than their trials explain, and the trials' own where not."""
    spread, trials_half = sources.spread, sources.trials_half
    # Student's t allows for a spread that is small by luck, and so does the trials' interval. With both in full, the
    # interval for three observers who are alike would cover 99% of the time. Two say too little to relax it.
    allowance = 1.0 if sources.freedom < 2 else min(max((spread - _NO_SPREAD) / (1 - _NO_SPREAD), 0), 1)
    half = (Z_95 + allowance * (_t_95(sources.freedom) - Z_95)) * sqrt(sources.variance)
    # Near the ceiling, scores have a long tail away from it. The trials' interval leans that way, and its lean grows
    # with the square of its width.
    lean = (sources.above - sources.below) * (half / trials_half) ** 2 if trials_half else 0.0
    tail = min(max(abs(lean) - _SLIGHT_LEAN * half, 0), half)
    below, above = (half + tail, half) if lean < 0 else (half, half + tail)
    return Interval(value, value - max(sources.below, below), value + max(sources.above, above), n, over, sources)


def _t_95(freedom: float) -> float:
    return float(stdtrit(freedom, 0.975))


def student(centre: float, sd: float, n: int, over: str) -> Interval:
    """Give Student's interval for the mean of two values or more. For shares of trials, use `over_observers`."""
    half = _t_95(n - 1) * sd / sqrt(n)
    return Interval(centre, centre - half, centre + half, n, over)


def weighted_sum(terms: Iterable[tuple[float, Interval]]) -> Interval:
    """Add up independent estimates: their trials' doubt by Newcombe's method, and their observers' by Welch's."""
    terms = list(terms)
    value = sum(weight * part.value for weight, part in terms)
    n, over = sum(part.n for _, part in terms), " and ".join(dict.fromkeys(part.over for _, part in terms))
    parts = [_scaled_sources(weight, part) for weight, part in terms]
    below, above = hypot(*(part.below for part in parts)), hypot(*(part.above for part in parts))
    if all(part.sources is None for _, part in terms):
        return Interval(value, value - below, value + above, n, over)

    # Welch's own degrees of freedom are too many when a side has three observers, so each side's share of them is
    # weighted by its t.
    shares = [part.variance * _t_95(part.freedom) for part in parts]
    doubt = sum(share**2 / part.freedom for share, part in zip(shares, parts, strict=True))
    freedom = sum(shares) ** 2 / doubt if doubt else inf
    total = _from_sources(value, Sources(below, above, sum(part.variance for part in parts), freedom), n, over)
    limits = [sorted([weight * part.low, weight * part.high]) for weight, part in terms]
    return total.within(sum(low for low, _ in limits), sum(high for _, high in limits))


def _scaled_sources(weight: float, part: Interval) -> Sources:
    standard_error = (part.high - part.low) / 2 / Z_95
    own = part.sources or Sources(part.value - part.low, part.high - part.value, standard_error**2, inf)
    below, above = (own.below, own.above) if weight > 0 else (own.above, own.below)
    return Sources(abs(weight) * below, abs(weight) * above, weight**2 * own.variance, own.freedom)


def paired_t(differences: NDArray[np.float64]) -> tuple[float, float, float]:
    """Give t, its two-sided p and d_z. They are not numbers when the differences do not vary."""
    n = len(differences)
    # Equal differences of fractions can differ by rounding, which would give an enormous t.
    if n < 2 or (spread := float(differences.std(ddof=1))) < 1e-12:
        return nan, nan, nan
    dz = float(differences.mean()) / spread
    return dz * sqrt(n), 2 * float(stdtr(n - 1, -abs(dz) * sqrt(n))), dz
