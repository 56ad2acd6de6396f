"""Intervals for measures of a landscape, whose images are sampled in strata: so many of each category in each cell.

Pooling the strata as one binomial would count the differences between them as noise. A network that is always right
on one category and never on another would then seem as uncertain as one that tosses a coin.
"""

from math import sqrt

import numpy as np
from numpy.typing import NDArray

from app.analysis.intervals import Z_95, Interval

# Imagined answers at each extreme, shared among the strata (Price and Bonett, 2004). They keep a width at 0% and 100%.
IMAGINED_ANSWERS = 2


def stratified_sum(counts: NDArray[np.int64], worth: NDArray[np.float64]) -> Interval:
    """Add up each stratum's mean worth of an answer. Both arrays have responses on their last axis."""
    matters = np.ptp(worth, axis=-1) > 0
    counts, worth = counts[matters], worth[matters]
    value = float(np.average(worth, axis=1, weights=counts).sum())

    padded, strata = counts.astype(float), np.arange(len(counts))
    for extreme in (worth.argmin(axis=1), worth.argmax(axis=1)):
        padded[strata, extreme] += IMAGINED_ANSWERS / len(strata)
    means = np.average(worth, axis=1, weights=padded)
    variances = np.average((worth - means[:, None]) ** 2, axis=1, weights=padded)
    centre, half = float(means.sum()), Z_95 * sqrt((variances / (padded.sum(axis=1) - 1)).sum())

    interval = Interval(value, min(centre - half, value), max(centre + half, value), int(counts.sum()), "images")
    return interval.within(float(worth.min(axis=1).sum()), float(worth.max(axis=1).sum()))
