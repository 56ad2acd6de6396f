"""95% intervals for a mean of kappas, from how far each image and each observer pulls it.

An image's pull is the change in the mean when that image is left out for everyone. `benchmarks/intervals.py` measures
how often the intervals cover a known answer, and is the check on any change to the constants here.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
lazy from scipy.special import stdtrit

from app.analysis.intervals import Z_95
from app.analysis.kappa import Floats, Table, ratio

_UNSEEN_IMAGES = 0.3
_MOST_PAIRS_FOR_UNSEEN = 64
# Where observers' kappas vary little more than their trials explain, taking all of that noise away leaves too little.
_NOISE_TAKEN_AWAY = 0.6
# Even where nothing is left, a few observers may agree by luck, so this share of their variance stays in doubt.
_ALWAYS_IN_DOUBT = 0.3


class Effects(NamedTuple):
    """What single images do to the kappa of each pair in one condition."""

    pulls: Sequence[Floats]
    """The pull of a showing in each cell of the table."""
    unseen: Sequence[Floats]
    """The change from one more image: right for both, right for just one, or wrong for both."""
    bias: Floats
    """What kappa lacks because it is a ratio of few images."""

    @classmethod
    def of(cls, table: Table) -> Effects:
        removed, added = table.changes(-1), table.changes(1)
        total = np.sum([cell * change for cell, change in zip(table.cells, removed, strict=True)], axis=0)
        mean = ratio(total, table.showings)
        scale = np.sqrt(ratio(table.showings - 1, table.showings))
        pulls = [(mean - change) * scale for change in removed]
        showings_each = ratio(table.showings, table.images)
        unseen = [change * showings_each for change in (added[0], (added[1] + added[2]) / 2, added[3])]
        return cls(pulls, unseen, (1 - table.showings) * mean)


def unseen_images(pairs: Floats) -> Floats:
    """Give the fraction of an image of each kind that is added to those of a mean over this many pairs.

    A sample may lack a whole kind of image, such as one that both get wrong, and would then show no doubt about it.
    The more pairs there are, the rarer is an image that is of one kind for them all.
    """
    fraction: Floats = _UNSEEN_IMAGES / np.sqrt(np.clip(pairs, 1, _MOST_PAIRS_FOR_UNSEEN))
    return fraction


class ObserverSpread(NamedTuple):
    """How much a mean would vary with other observers on one side of its comparison."""

    variance: Floats
    noise: Floats
    """The part of that variance that comes from single trials, which the variance over images holds too."""
    freedom: Floats


class Uncertainty(NamedTuple):
    """A value for each comparison, with what its interval follows from."""

    value: Floats
    variance: Floats
    third_moment: Floats
    bias: Floats
    forced_below: Floats
    forced_above: Floats
    """How much further the limit on each side reaches because some of the kappas were forced to 0."""

    def limits(self, multiplier: Floats | float = Z_95, *, bound: float = 1) -> tuple[Floats, Floats]:
        """Give limits that lean towards the long tail, as Wilson's do, and stay within plus or minus `bound`."""
        lean = multiplier**2 / 4 * ratio(self.third_moment, self.variance)
        half = np.sqrt(lean**2 + multiplier**2 * self.variance)
        # With few errors the estimate of the bias is rough, so it only ever widens the interval.
        low = self.value + lean - half + np.minimum(self.bias, 0) - self.forced_below
        high = self.value + lean + half + np.maximum(self.bias, 0) + self.forced_above
        return np.maximum(low, -bound), np.minimum(high, bound)

    def generalised_limits(self, spreads: Sequence[ObserverSpread]) -> tuple[Floats, Floats]:
        """Give limits that allow for other observers too, with degrees of freedom as in `intervals.weighted_sum`."""

        variance, shares, doubt = self.variance, Z_95 * self.variance, np.zeros_like(self.variance)
        for spread in spreads:
            added = np.maximum(spread.variance - _NOISE_TAKEN_AWAY * spread.noise, 0)
            t = stdtrit(np.maximum(spread.freedom, 1), 0.975)
            variance, shares = variance + added, shares + t * added
            doubt = doubt + ratio(t**2 * (added**2 + (_ALWAYS_IN_DOUBT * spread.variance) ** 2), spread.freedom)
        with np.errstate(divide="ignore", invalid="ignore"):
            freedom = np.maximum(shares**2 / doubt, 1)
        wider = self._replace(variance=variance, third_moment=self.third_moment * ratio(variance, self.variance))
        return wider.limits(stdtrit(freedom, 0.975))
