"""What a landscape says: which of the two predicted patterns it follows, and where a bias poses as accuracy."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from app.analysis.intervals import Z_95, Interval, proportion, weighted_sum
from ml.stimuli.pentagons import CELLS, LAST_LEVEL, Cell

Shares = NDArray[np.float64]

# Accuracy that falls evenly with the distance between images, or with shear alone.
PREDICTED = {
    "coordinate": np.array([1 - (row + column) / LAST_LEVEL for row, column in CELLS]),
    "relational": np.array([1 - column / LAST_LEVEL for _, column in CELLS]),
}
# The paper's Methods put D1 in the fifth cell, and its figures in the fourth.
D1_LEVELS = {"fourth cell": 3, "fifth cell": 4}
LARGE_ROTATIONS = ((5, 0), (6, 0), (7, 0))
MIN_BIASED_CELLS = 3
RESAMPLES = 1000


@dataclass(frozen=True)
class Pattern:
    """Correlations with the two predictions over the 36 cells, and the first less the second."""

    coordinate: float
    relational: float
    index: Interval


@dataclass(frozen=True)
class Landscape:
    categories: list[str]
    choices: list[str]
    counts: NDArray[np.int64]
    restricted_counts: NDArray[np.int64]

    @staticmethod
    def of(result: Mapping[str, Any]) -> "Landscape":
        counts, restricted = np.array(result["counts"]), np.array(result["restricted_counts"])
        return Landscape(result["categories"], result["choices"], counts, restricted)

    @property
    def exemplars(self) -> int:
        return int(self.counts[0, 0].sum())

    @cached_property
    def hits(self) -> NDArray[np.int64]:
        """Categories x cells."""
        return self.counts.diagonal(axis1=0, axis2=2).T

    @cached_property
    def false_alarms(self) -> NDArray[np.int64]:
        """Categories x cells: how many of the other categories' images got each one's name."""
        found: NDArray[np.int64] = self.counts.sum(axis=0).T - self.hits
        return found

    @cached_property
    def biased_cells(self) -> NDArray[np.bool_]:
        """Where a category is right half the time or more, but half of the other images get its name too."""
        others = self.exemplars * (len(self.categories) - 1)
        return (2 * self.hits >= self.exemplars) & (2 * self.false_alarms >= others)

    @property
    def flagged(self) -> list[str]:
        counts = self.biased_cells.sum(axis=1)
        return [category for category, count in zip(self.categories, counts, strict=True) if count >= MIN_BIASED_CELLS]

    def pattern(self, categories: Sequence[str] = ()) -> Pattern | None:
        """Of mean accuracy over these categories, or all. None if it is the same in every cell."""
        hits = self.hits[[self.categories.index(each) for each in categories or self.categories]]
        if not np.ptp(hits.sum(axis=0)):
            return None
        coordinate, relational = _correlations(hits.sum(axis=0, keepdims=True).astype(float))[:, 0].tolist()
        # Half a count each way keeps some uncertainty in cells at 0% and 100%.
        chances = (hits + 0.5) / (self.exemplars + 1)
        again = np.random.default_rng(0).binomial(self.exemplars, chances, (RESAMPLES, *hits.shape)).sum(axis=1)
        half = Z_95 * float(np.subtract(*_correlations(again[np.ptp(again, axis=1) > 0].astype(float))).std())
        index = coordinate - relational
        interval = Interval(index, index - half, index + half, hits.size * self.exemplars, "images")
        return Pattern(coordinate, relational, interval)

    def restricted_accuracy(self, cell: Cell, categories: Sequence[str] = ()) -> Interval:
        """Choosing among the categories that people learn."""
        places = [self.choices.index(each) for each in categories or self.choices]
        hits = sum(int(self.restricted_counts[place, CELLS.index(cell), place]) for place in places)
        return proportion(hits, len(places) * self.exemplars)

    def rotated_accuracy(self, d1_level: int, categories: Sequence[str] = ()) -> Interval:
        """The mean of D1 and D2."""
        return weighted_sum((0.5, self.restricted_accuracy((row, 0), categories)) for row in (d1_level, LAST_LEVEL))

    def shear_advantage(self, d1_level: int, categories: Sequence[str] = ()) -> Interval:
        """Accuracy under shear less that under rotation, each the mean of D1 and D2."""
        sheared = [(0.5, self.restricted_accuracy((0, column), categories)) for column in (d1_level, LAST_LEVEL)]
        return weighted_sum([*sheared, (-1, self.rotated_accuracy(d1_level, categories))])

    def attraction(self, category: str) -> Interval:
        """The share of other categories' large rotations that get its name, less the highest such share of the rest."""
        wrong = self.false_alarms[:, [CELLS.index(cell) for cell in LARGE_ROTATIONS]].sum(axis=1)
        images = len(LARGE_ROTATIONS) * self.exemplars * (len(self.categories) - 1)
        place = self.categories.index(category)
        rival = int(np.delete(wrong, place).max())
        return weighted_sum([(1, proportion(int(wrong[place]), images)), (-1, proportion(rival, images))])

    def upward_errors(self) -> Interval | None:
        """The share of errors that name a later category. None without errors."""
        confusions = self.counts.sum(axis=1)
        above, below = int(np.triu(confusions, 1).sum()), int(np.tril(confusions, -1).sum())
        return proportion(above, above + below, "errors") if above + below else None


def _correlations(landscapes: Shares) -> Shares:
    """Predictions x landscapes."""

    def standard(rows: Shares) -> Shares:
        centred = rows - rows.mean(axis=1, keepdims=True)
        unit: Shares = centred / np.linalg.norm(centred, axis=1, keepdims=True)
        return unit

    return standard(np.array(list(PREDICTED.values()))) @ standard(landscapes).T
