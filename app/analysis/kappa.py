"""Cohen's kappa on right and wrong answers, for many pairs of observers at once.

An array of pairs has the first side's observers on its last axis but one, and the second side's on its last. Any axes
before those hold separate comparisons.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Flags = NDArray[np.bool_]
Indices = NDArray[np.intp]

PAIR_AXES = (-2, -1)
MIN_SHARED_IMAGES = 10
"""With fewer in a condition, a single answer moves kappa across much of its range."""


class Cells(NamedTuple):
    """A value for each cell of a pair's two-by-two table. The names say who of the two was right."""

    both: Floats
    first_only: Floats
    second_only: Floats
    neither: Floats

    def swapped(self) -> Cells:
        """Exchange the two sides."""
        return Cells(self.both.mT, self.second_only.mT, self.first_only.mT, self.neither.mT)


@dataclass(frozen=True)
class Outcomes:
    """One condition's answers: a row for each observer, and a column for each showing of each image.

    A cell is 1 in `right` or in `wrong`, or in neither if that observer did not have that showing.
    """

    right: Floats
    wrong: Floats
    first_showings: Indices
    """The column at which each image's showings begin."""

    @classmethod
    def of(cls, trials: pl.DataFrame, observers: Sequence[str]) -> Outcomes:
        """Arrange trials that have an `image` number, and a `showing` number that counts from 0."""
        rows = trials["observer"].cast(pl.Enum(observers)).to_physical().to_numpy()
        images, showings = trials["image"].rank("dense").to_numpy() - 1, trials["showing"].to_numpy().astype(np.intp)
        # An image gets as many columns as the most showings of it that any observer had.
        most_showings = np.zeros(images.max() + 1, np.intp)
        np.maximum.at(most_showings, images, showings + 1)
        first_showings = most_showings.cumsum() - most_showings
        columns, is_right = first_showings[images] + showings, trials["correct"].to_numpy()
        # Single precision holds counts exactly, and multiplies twice as fast.
        right, wrong = np.zeros((2, len(observers), most_showings.sum()), np.float32)
        right[rows, columns], wrong[rows, columns] = is_right, ~is_right
        return cls(right, wrong, first_showings)

    @property
    def has_repeats(self) -> bool:
        return bool(len(self.first_showings) < self.right.shape[-1])

    @cached_property
    def seen(self) -> Floats:
        """Observers by images, with 1 where the image was shown at all."""
        return (self.right + self.wrong)[:, self.first_showings]

    @cached_property
    def everyone(self) -> Table:
        rows = np.arange(len(self.right))
        return self.table(rows, rows)

    def table(self, first: Indices, second: Indices) -> Table:
        """Count the paired showings of every observer in `first` with every observer in `second`."""
        cells = Cells._make(own @ other.mT for own, other in self._cell_answers(first, second))
        images = self.seen[first] @ self.seen[second].mT if self.has_repeats else reduce(np.add, cells)
        is_same_observer = first[..., :, None] == second[..., None, :]
        return Table(cells, np.where(is_same_observer, 0, images))

    def sum_by_image(self, first: Indices, second: Indices, by_cell: Cells) -> Floats:
        """For each observer in `first` and each image, add up its pairs' values for the cell that the image fell in."""
        cells = zip(self._cell_answers(first, second), by_cell, strict=True)
        total, *others = (own * (values @ other) for (own, other), values in cells)
        for part in others:
            total += part
        return np.add.reduceat(total, self.first_showings, axis=-1) if self.has_repeats else total

    def _cell_answers(self, first: Indices, second: Indices) -> list[tuple[Floats, Floats]]:
        """Give the two sides' answers that make each of the `Cells`, in their order."""
        theirs = self.right[second], self.wrong[second]
        return [(own, other) for own in (self.right[first], self.wrong[first]) for other in theirs]


@dataclass(frozen=True)
class Table:
    """The two-by-two table of each pair of observers in one condition."""

    cells: Cells
    """The number of showings in each cell."""
    images: Floats
    """The images that the pair has in common. An observer has none with themselves."""

    def select(self, first: Indices, second: Indices) -> Table:
        """Make each of these pairs a comparison of its own."""
        pairs = (first, second, None, None)
        return Table(Cells._make(cell[pairs] for cell in self.cells), self.images[pairs])

    @cached_property
    def _margins(self) -> tuple[Floats, Floats, Floats, Floats]:
        """The first observer's right and wrong answers, then the second's."""
        both, first_only, second_only, neither = self.cells
        return both + first_only, second_only + neither, both + second_only, first_only + neither

    @cached_property
    def showings(self) -> Floats:
        right, wrong, _, _ = self._margins
        return right + wrong

    @cached_property
    def _chance_splits(self) -> Floats:
        """The showings on which independent observers would differ, times all showings. It is kappa's denominator."""
        right, wrong, other_right, other_wrong = self._margins
        return np.multiply(right, other_wrong, dtype=float) + np.multiply(wrong, other_right, dtype=float)

    @cached_property
    def _splits(self) -> Floats:
        """The showings on which the two did differ."""
        return self.cells.first_only + self.cells.second_only

    def _kappa_at(self, splits: Floats) -> Floats:
        """Give kappa for this many splits: the share of those expected by chance that did not happen."""
        return ratio(self._chance_splits - np.multiply(splits, self.showings, dtype=float), self._chance_splits)

    @cached_property
    def is_scant(self) -> Flags:
        return (self.images > 0) & (self.images < MIN_SHARED_IMAGES)

    @cached_property
    def has_kappa(self) -> Flags:
        """Whether there are enough images, and the two are not both always right or both always wrong."""
        return (self.images >= MIN_SHARED_IMAGES) & (self._chance_splits > 0)

    @cached_property
    def is_undefined(self) -> Flags:
        return (self.images >= MIN_SHARED_IMAGES) & ~self.has_kappa

    @cached_property
    def is_forced(self) -> Flags:
        """Whether one observer is always right or always wrong, which makes kappa 0 whatever the other does."""
        right, wrong, other_right, other_wrong = self._margins
        is_constant: Flags = right * wrong * other_right * other_wrong == 0
        return self.has_kappa & is_constant

    @cached_property
    def kappa(self) -> Floats:
        """This and the four measures below mean nothing where `has_kappa` is false."""
        return self._kappa_at(self._splits)

    @cached_property
    def minimum(self) -> Floats:
        right, wrong, other_right, other_wrong = self._margins
        return self._kappa_at(np.minimum(right + other_right, wrong + other_wrong))

    @cached_property
    def maximum(self) -> Floats:
        right, _, other_right, _ = self._margins
        return self._kappa_at(abs(right - other_right))

    @cached_property
    def observed(self) -> Floats:
        return 1 - ratio(self._splits, self.showings.astype(float))

    @cached_property
    def expected(self) -> Floats:
        return 1 - ratio(self._chance_splits, self.showings.astype(float) ** 2)

    def changes(self, step: int) -> Cells:
        """Give the change in kappa, for each cell, if it had one showing more (`step` 1) or one fewer (-1)."""
        right, wrong, other_right, other_wrong = self._margins
        chance_splits, kappa = self._chance_splits.astype(np.float32), self.kappa.astype(np.float32)

        def change(*, more_splits: int, more_by_chance: Floats) -> Floats:
            new_chance_splits = chance_splits + step * more_by_chance
            new_splits = (self._splits + step * more_splits) * (self.showings + step)
            return ratio(new_chance_splits - new_splits, new_chance_splits) - kappa

        return Cells(
            both=change(more_splits=0, more_by_chance=wrong + other_wrong),
            first_only=change(more_splits=1, more_by_chance=right + other_wrong + step),
            second_only=change(more_splits=1, more_by_chance=wrong + other_right + step),
            neither=change(more_splits=0, more_by_chance=right + other_right),
        )


def ratio(numerator: Floats | float, denominator: Floats) -> Floats:
    """Divide by a quantity that cannot be negative, and give 0 where it is 0."""
    quotient: Floats = numerator / np.where(denominator > 0, denominator, np.inf)
    return quotient
