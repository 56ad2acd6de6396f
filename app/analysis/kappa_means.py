"""Error consistency between two sides: kappa for each pair and condition, averaged over conditions and then pairs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from app.analysis.jackknife import Effects, ObserverSpread, Uncertainty, unseen_images
from app.analysis.kappa import PAIR_AXES, Cells, Flags, Floats, Indices, Outcomes, Table, ratio


class Mean(NamedTuple):
    """A mean of kappas for each comparison. Every field adds up over conditions."""

    kappa: Floats
    minimum: Floats
    maximum: Floats
    observed: Floats
    expected: Floats

    images: Floats
    kappas: Floats
    """How many values, one for each pair in each condition, are in the mean."""
    forced: Floats
    """How many of those are 0 only because one observer was always right or always wrong."""
    undefined: Floats
    scant: Floats
    """How many were left out as undefined, and how many for too few images in common."""

    variance: Floats
    third_moment: Floats
    """The sums of the images' squared and cubed pulls."""
    unseen_variance: Floats
    unseen_third_moment: Floats
    """What `jackknife.unseen_images` add to those."""
    bias: Floats
    forced_weight: Floats
    forced_rise: Floats
    """The forced values' share of the mean, and what one error in common would add to them."""

    @property
    def is_informative(self) -> Flags:
        """Whether there is a value, and at most half of it is forced."""
        return (self.kappas > 0) & (self.forced_weight < 0.5 + 1e-6)

    @property
    def uncertainty(self) -> Uncertainty:
        return Uncertainty(
            value=self.kappa,
            variance=self.variance + self.unseen_variance,
            third_moment=self.third_moment + self.unseen_third_moment,
            bias=self.bias,
            forced_below=np.zeros_like(self.bias),
            forced_above=self.forced_weight * self.forced_rise / 2,
        )

    def split(self) -> Iterator[Mean]:
        """Give each comparison's mean alone, in Python's own numbers, which are many times quicker one by one."""
        return map(Mean._make, np.transpose(self).tolist())


@dataclass(frozen=True)
class Sides:
    """Rows of `Outcomes`, with an array row for each comparison: all in `first` are paired with all in `second`."""

    first: Indices
    second: Indices

    @property
    def is_one_group(self) -> bool:
        return np.array_equal(self.first, self.second)

    @property
    def entries_per_pair(self) -> int:
        """A group's table with itself holds each pair twice, once in each order."""
        return 2 if self.is_one_group else 1

    def table(self, outcomes: Outcomes) -> Table:
        return outcomes.table(self.first, self.second)

    def images(self, outcomes: Outcomes, table: Table) -> Floats:
        """Count the images that any pair has in common."""
        ours, theirs = outcomes.seen[self.first].sum(axis=-2), outcomes.seen[self.second].sum(axis=-2)
        is_shared = ours > 1 if self.is_one_group else (ours > 0) & (theirs > 0)
        count: Floats = is_shared.sum(axis=-1, dtype=float)
        return count

    def pulls(self, outcomes: Outcomes, table: Table, by_cell: Cells) -> tuple[Floats, Floats | float]:
        """Give each image's pull, observer by observer of the first side, and how many images each pull stands for."""
        return outcomes.sum_by_image(self.first, self.second, by_cell), 1.0


class SinglePairs(Sides):
    """Many comparisons of one observer with one other, for which the four cells of a table stand for all its images."""

    def table(self, outcomes: Outcomes) -> Table:
        return outcomes.everyone.select(self.first[:, 0], self.second[:, 0])

    def images(self, outcomes: Outcomes, table: Table) -> Floats:
        return table.images[:, 0, 0]

    def pulls(self, outcomes: Outcomes, table: Table, by_cell: Cells) -> tuple[Floats, Floats | float]:
        if outcomes.has_repeats:
            return super().pulls(outcomes, table, by_cell)
        return np.concatenate(by_cell, axis=-1), np.concatenate(table.cells, axis=-1)[:, 0]


class Comparison(NamedTuple):
    by_condition: list[Mean]
    overall: Mean
    image_pulls: Floats
    """The pull of each image of each condition on the overall mean."""
    spreads: list[ObserverSpread]
    """One for each side that has several observers."""

    def minus(self, other: Comparison) -> Uncertainty:
        """Subtract another comparison on the same images, so that what an image does to both cancels out."""
        pulls, ours, theirs = self.image_pulls - other.image_pulls, self.overall, other.overall
        squares = pulls * pulls
        return Uncertainty(
            value=ours.kappa - theirs.kappa,
            variance=squares.sum(axis=-1) + ours.unseen_variance + theirs.unseen_variance,
            third_moment=(squares * pulls).sum(axis=-1) + ours.unseen_third_moment - theirs.unseen_third_moment,
            bias=ours.bias - theirs.bias,
            forced_below=theirs.uncertainty.forced_above,
            forced_above=ours.uncertainty.forced_above,
        )


def compare(conditions: Sequence[Outcomes], sides: Sides) -> Comparison:
    """Average the kappas of two sides within each condition and over all, holding one condition's tables at a time."""
    conditions_with_kappa = sum(sides.table(outcomes).has_kappa.astype(np.int16) for outcomes in conditions)
    assert isinstance(conditions_with_kappa, np.ndarray)
    pairs = _over_pairs(conditions_with_kappa > 0)
    # Every pair has the same say, and shares it out among the conditions in which it has a kappa.
    pair_weights = ratio(1, conditions_with_kappa * pairs[..., None, None])
    # The unseen images are shared out among the conditions too.
    most_conditions = np.maximum(conditions_with_kappa.max(axis=PAIR_AXES), 1)
    unseen_fraction = unseen_images(pairs / sides.entries_per_pair) / most_conditions

    by_condition, parts, image_pulls = [], [], []
    first_parts, second_parts = [], []
    for outcomes in conditions:
        condition = _Condition(sides, outcomes)
        weights = np.where(condition.table.has_kappa, pair_weights, 0)
        part, pulls = condition.mean(weights, unseen_fraction)
        parts.append(part)
        by_condition.append(part if len(conditions) == 1 else condition.own_mean())
        image_pulls.append(pulls.sum(axis=-2))
        if sides.first.shape[-1] > 1:
            first_parts.append(_ObserverParts.of(weights, condition.table.kappa, pulls))
        if sides.second.shape[-1] > 1 and not sides.is_one_group:
            second_pulls = outcomes.sum_by_image(sides.second, sides.first, condition.weighted_pulls(weights).swapped())
            second_parts.append(_ObserverParts.of(weights.mT, condition.table.kappa.mT, second_pulls))
        # For thousands of observers these take a gigabyte, so they go before the next condition's are made.
        del condition, weights
    overall = Mean._make(np.sum(parts, axis=0))
    spreads = [_spread(side, overall.kappa, sides) for side in (first_parts, second_parts) if side]
    return Comparison(by_condition, overall, np.concatenate(image_pulls, axis=-1), spreads)


def _over_pairs(values: Floats | Flags) -> Floats:
    total: Floats = values.sum(axis=PAIR_AXES, dtype=float)
    return total


def _weighted(values: Floats | Flags, weights: Floats) -> Floats:
    total: Floats = np.einsum("...ij,...ij->...", values, weights)
    return total


class _Condition:
    """The pairs of two sides in one condition."""

    def __init__(self, sides: Sides, outcomes: Outcomes) -> None:
        self.sides, self.outcomes = sides, outcomes
        self.table = sides.table(outcomes)
        self.effects = Effects.of(self.table)

    def weighted_pulls(self, weights: Floats) -> Cells:
        single_precision = weights.astype(np.float32)
        return Cells._make(pull * single_precision for pull in self.effects.pulls)

    def own_mean(self) -> Mean:
        """Give the mean of this condition alone, in which every pair that has a kappa weighs the same."""
        pairs = _over_pairs(self.table.has_kappa)
        weights = np.where(self.table.has_kappa, ratio(1, pairs[..., None, None]), 0)
        mean, _ = self.mean(weights, unseen_images(pairs / self.sides.entries_per_pair))
        return mean

    def mean(self, weights: Floats, unseen_fraction: Floats) -> tuple[Mean, Floats]:
        """Give this condition's part of a weighted mean, and each image's pull on it by observer of the first side."""
        table, effects, entries_per_pair = self.table, self.effects, self.sides.entries_per_pair
        by_observer, images_each = self.sides.pulls(self.outcomes, table, self.weighted_pulls(weights))
        pulls = by_observer.sum(axis=-2, dtype=float)
        squares = images_each * pulls * pulls
        unseen = np.array([_weighted(change, weights) for change in effects.unseen])
        # An image that both get wrong frees a kappa forced by someone who is always right, and the other way round.
        rise = np.maximum(effects.unseen.both_right, effects.unseen.both_wrong)
        mean = Mean(
            kappa=_weighted(table.kappa, weights),
            minimum=_weighted(table.minimum, weights),
            maximum=_weighted(table.maximum, weights),
            observed=_weighted(table.observed, weights),
            expected=_weighted(table.expected, weights),
            images=self.sides.images(self.outcomes, table),
            kappas=_over_pairs(table.has_kappa) / entries_per_pair,
            forced=_over_pairs(table.is_forced) / entries_per_pair,
            undefined=_over_pairs(table.is_undefined) / entries_per_pair,
            scant=_over_pairs(table.is_scant) / entries_per_pair,
            variance=squares.sum(axis=-1),
            third_moment=(squares * pulls).sum(axis=-1),
            unseen_variance=unseen_fraction * (unseen**2).sum(axis=0),
            unseen_third_moment=unseen_fraction * (unseen**3).sum(axis=0),
            bias=_weighted(effects.bias, weights),
            forced_weight=_weighted(table.is_forced, weights),
            forced_rise=_weighted(np.where(table.is_forced, rise, 0), weights),
        )
        return mean, by_observer


class _ObserverParts(NamedTuple):
    """What each observer of one side contributes to the overall mean. Every field adds up over conditions."""

    weight: Floats
    weighted_kappa: Floats
    noise: Floats
    """The variance of the contribution that comes from single trials."""

    @classmethod
    def of(cls, weights: Floats, kappas: Floats, pulls: Floats) -> _ObserverParts:
        """Add up one condition's pairs for each observer. The arrays have this side's observers as their rows."""
        weight = weights.sum(axis=-1)
        share = ratio(weight, weight.sum(axis=-1, keepdims=True)).astype(np.float32)
        # What an image does to everyone alike says nothing about how observers differ.
        own_pulls = pulls - share[..., None] * pulls.sum(axis=-2, keepdims=True)
        return cls(weight, weighted_kappa=(weights * kappas).sum(axis=-1), noise=(own_pulls * own_pulls).sum(axis=-1))


def _spread(by_condition: Sequence[_ObserverParts], mean: Floats, sides: Sides) -> ObserverSpread:
    """Work out from leaving out each observer of one side how much the mean would vary with other observers."""
    parts = _ObserverParts._make(np.sum(by_condition, axis=0))
    n = (parts.weight > 0).sum(axis=-1, dtype=float)
    # The jackknife's factor. Within a group, an observer who is left out goes from both sides.
    factor = ratio(4 * n * (n - 1), (n - 2) ** 2) if sides.is_one_group else ratio(n, n - 1)
    deviations = parts.weighted_kappa - mean[..., None] * parts.weight
    return ObserverSpread(
        variance=factor * (deviations**2).sum(axis=-1), noise=factor * parts.noise.sum(axis=-1), freedom=n - 1
    )
