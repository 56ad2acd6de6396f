"""What a landscape says: how accuracy falls over the grid, and where a bias poses as accuracy."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.analysis.intervals import Interval
from app.reports.representations.strata import stratified_sum
from app.reports.verdicts import Range, as_census
from ml.stimuli.grid import CELLS, LAST_LEVEL, Cell

# One for each cell.
CellWeights = NDArray[np.float64]

ROWS, COLUMNS = np.array(CELLS).T
# Accuracy that falls evenly with the distance between images, or with shear alone.
PREDICTED = {"coordinate": 1 - (ROWS + COLUMNS) / LAST_LEVEL, "relational": 1 - COLUMNS / LAST_LEVEL}
MIN_BIASED_CELLS = 3
# The least loss of accuracy in one step that counts as a fall. It is about 10 points from end to end of the grid.
MIN_FALL = 0.015
FALLS, STAYS_OR_RISES = Range(low=MIN_FALL), Range(high=MIN_FALL)


class Slopes(NamedTuple):
    """The accuracy that is lost in one step through the grid, by the plane that fits it best."""

    rotation: Interval
    shear: Interval
    # A step along a rising diagonal, which swaps rotation for shear. It is `shear` less `rotation`.
    shear_at_equal_distance: Interval


@dataclass(frozen=True)
class Landscape:
    categories: list[str]
    choices: list[str]
    counts: NDArray[np.int64]
    restricted_counts: NDArray[np.int64]
    # Shapes that are not placed at random are one image each, and not a sample.
    is_census: bool = False

    @staticmethod
    def of(result: Mapping[str, Any]) -> Landscape:
        counts, restricted = np.array(result["counts"]), np.array(result["restricted_counts"])
        return Landscape(result["categories"], result["choices"], counts, restricted, result.get("is_census", False))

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

    def slopes(self, categories: Sequence[str] = ()) -> Slopes:
        """Fit mean accuracy over these categories, or all."""
        _, by_row, by_column = np.linalg.pinv(np.column_stack([np.ones(len(CELLS)), ROWS, COLUMNS]))
        losses = (-by_row, -by_column, by_row - by_column)
        return Slopes(*(self._accuracy_sum(self.counts, self.categories, loss, categories) for loss in losses))

    def restricted_accuracy(self, weights: Mapping[Cell, float], categories: Sequence[str] = ()) -> Interval:
        """Give a weighted sum of cells' accuracies, choosing among the categories that people learn."""
        in_order = np.array([weights.get(cell, 0) for cell in CELLS])
        return self._accuracy_sum(self.restricted_counts, self.choices, in_order, categories)

    def attraction(self, category: str, cells: Sequence[Cell]) -> dict[str, Interval]:
        """Give the share of other categories' images in these cells that get its name, less that of each rival."""
        mean_over_cells = np.array([1 / len(cells) if cell in cells else 0 for cell in CELLS])

        def wrongly_called(name: str) -> NDArray[np.float64]:
            place, worth = self.categories.index(name), np.zeros(self.counts.shape)
            worth[:, :, place] = mean_over_cells / (len(self.categories) - 1)
            worth[place] = 0
            return worth

        rivals = [name for name in self.categories if name != category]
        return {name: self._sum(self.counts, wrongly_called(category) - wrongly_called(name)) for name in rivals}

    def upward_errors(self) -> Interval | None:
        """Give the share of errors that name a later category, or None without errors."""
        everything = np.ones((len(self.categories),) * 2)
        later, earlier = np.triu(everything, 1)[:, None], np.tril(everything, -1)[:, None]
        errors = int((self.counts * (later + earlier)).sum())
        if not errors:
            return None
        share = float((self.counts * later).sum()) / errors
        # The number of errors is random too. To first order, the ratio varies as this sum does, whose value is 0.
        worth = ((1 - share) * later - share * earlier) * self.exemplars / errors
        around = self._sum(self.counts, np.broadcast_to(worth, self.counts.shape))
        return Interval(share, share + around.low, share + around.high, errors, around.over).within(0, 1)

    def _accuracy_sum(
        self, counts: NDArray[np.int64], names: list[str], weights: CellWeights, categories: Sequence[str]
    ) -> Interval:
        """Weight and add the cells' mean accuracies over `categories`. `names` are those of `counts`."""
        places, worth = [names.index(each) for each in categories or names], np.zeros(counts.shape)
        worth[places, :, places] = weights / len(places)
        return self._sum(counts, worth)

    def _sum(self, counts: NDArray[np.int64], worth: NDArray[np.float64]) -> Interval:
        found = stratified_sum(counts, worth)
        return as_census(found) if self.is_census else found
