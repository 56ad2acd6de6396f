"""95% intervals for proportions, means and their sums."""

from collections.abc import Iterable
from math import hypot, nan, sqrt
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.analysis.estimate import Estimate, defined

Z_95 = 1.959963984540054


class Interval(NamedTuple):
    value: float
    low: float
    high: float
    n: int
    over: str

    def estimate(self, metric: str, observer: str, other: str | None = None, condition: str | None = None) -> Estimate:
        value, low, high = defined(self.value), defined(self.low), defined(self.high)
        return Estimate(metric, observer, other, condition, value, low, high, self.n, self.over)

    def within(self, lowest: float, highest: float) -> "Interval":
        return self._replace(low=max(self.low, lowest), high=min(self.high, highest))


def proportion(hits: float, n: int, over: str = "images") -> Interval:
    """Wilson's interval, which keeps a width at 0% and 100%, where networks often are."""
    share, weight = hits / n, Z_95**2 / n
    centre = (share + weight / 2) / (1 + weight)
    half = sqrt(weight * share * (1 - share) + weight**2 / 4) / (1 + weight)
    return Interval(share, centre - half if hits else 0.0, centre + half if hits < n else 1.0, n, over)


def over_observers(scores: NDArray[np.float64], pooled: Interval, over: str) -> Interval:
    """Give the mean of two observers' scores or more an interval that is no narrower than their trials allow.

    `pooled` is the interval of the same quantity with all their trials taken as one observer's.
    """
    spread = mean(scores, over)
    low, high = spread.value + pooled.low - pooled.value, spread.value + pooled.high - pooled.value
    return spread._replace(low=min(spread.low, low), high=max(spread.high, high))


def mean(values: NDArray[np.float64], over: str) -> Interval:
    return student(float(values.mean()), float(values.std(ddof=1)), len(values), over)


def student(centre: float, sd: float, n: int, over: str) -> Interval:
    """Student's interval for the mean of two values or more."""
    from scipy.special import stdtrit

    half = float(stdtrit(n - 1, 0.975)) * sd / sqrt(n)
    return Interval(centre, centre - half, centre + half, n, over)


def weighted_sum(terms: Iterable[tuple[float, Interval]]) -> Interval:
    """A weighted sum of independent estimates, by recovering variances from their limits (Newcombe's method)."""
    value, below, above, n, units = 0.0, [], [], 0, []
    for weight, part in terms:
        value += weight * part.value
        reach = sorted([weight * (part.low - part.value), weight * (part.high - part.value)])
        below.append(reach[0])
        above.append(reach[1])
        n += part.n
        units.append(part.over)
    return Interval(value, value - hypot(*below), value + hypot(*above), n, " and ".join(dict.fromkeys(units)))


def paired_t(differences: NDArray[np.float64]) -> tuple[float, float, float]:
    """t, its two-sided p and d_z; not numbers when the differences do not vary."""
    from scipy.special import stdtr

    n = len(differences)
    # Equal differences of fractions can differ by rounding, which would give an enormous t.
    if n < 2 or (spread := float(differences.std(ddof=1))) < 1e-12:
        return nan, nan, nan
    dz = float(differences.mean()) / spread
    return dz * sqrt(n), 2 * float(stdtr(n - 1, -abs(dz) * sqrt(n))), dz
