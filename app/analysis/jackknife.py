"""95% intervals for a mean of kappas, from how far each image and each observer pulls it.

An image's pull is the change in the mean when that image is left out for everyone. `benchmarks/intervals.py` measures
how often the intervals cover a known answer, and is the check on any change to the constants here.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
lazy from scipy.special import stdtrit

from app.analysis.intervals import Z_95
from app.analysis.kappa import Cells, Floats, Table, ratio

_UNSEEN_IMAGES = 0.3
_MOST_PAIRS_FOR_UNSEEN = 64
# Where observers' kappas vary little more than their trials explain, taking all of that noise away leaves too little.
_NOISE_TAKEN_AWAY = 0.6
# Even where nothing is left, a few observers may agree by luck, so this share of their variance stays in doubt.
_ALWAYS_IN_DOUBT = 0.3


class Unseen(NamedTuple):
    """The change in kappa from one more image of each kind."""

    both_right: Floats
    one_right: Floats
    both_wrong: Floats


class Effects(NamedTuple):
    """What single images do to the kappa of each pair in one condition."""

    pulls: Cells
    """The pull of a showing in each cell of the table."""
    unseen: Unseen
    bias: Floats
    """What kappa lacks because it is a ratio of few images."""

    @classmethod
    def of(cls, table: Table) -> Effects:
        # Leaving out any showing of one cell changes kappa alike, so four changes stand for the whole jackknife.
        removed, added = table.changes(-1), table.changes(1)
        total_change = np.sum([count * change for count, change in zip(table.cells, removed, strict=True)], axis=0)
        mean_change = ratio(total_change, table.showings)
        # With this factor, the squared pulls add up to the jackknife's variance.
        scale = np.sqrt(ratio(table.showings - 1, table.showings))
        showings_per_image = ratio(table.showings, table.images)
        return cls(
            pulls=Cells._make((mean_change - change) * scale for change in removed),
            unseen=Unseen(
                both_right=added.both * showings_per_image,
                one_right=(added.first_only + added.second_only) / 2 * showings_per_image,
                both_wrong=added.neither * showings_per_image,
            ),
            bias=(1 - table.showings) * mean_change,
        )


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
        variance, t_weighted_variance, doubt = self.variance, Z_95 * self.variance, np.zeros_like(self.variance)
        for spread in spreads:
            from_observers = np.maximum(spread.variance - _NOISE_TAKEN_AWAY * spread.noise, 0)
            t = stdtrit(np.maximum(spread.freedom, 1), 0.975)
            variance = variance + from_observers
            t_weighted_variance = t_weighted_variance + t * from_observers
            in_doubt = from_observers**2 + (_ALWAYS_IN_DOUBT * spread.variance) ** 2
            doubt = doubt + ratio(t**2 * in_doubt, spread.freedom)
        with np.errstate(divide="ignore", invalid="ignore"):
            freedom = np.maximum(t_weighted_variance**2 / doubt, 1)
        wider = self._replace(variance=variance, third_moment=self.third_moment * ratio(variance, self.variance))
        return wider.limits(stdtrit(freedom, 0.975))
