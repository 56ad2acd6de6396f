"""Error consistency between two sides: kappa for each pair and condition, averaged over conditions and then pairs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from app.analysis.jackknife import Effects, ObserverSpread, Uncertainty, unseen_images
from app.analysis.kappa import PAIR_AXES, Flags, Floats, Indices, Outcomes, Table, ratio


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
    unseen_variance: Floats
    unseen_third_moment: Floats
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
        variance, third_moment = self.variance + self.unseen_variance, self.third_moment + self.unseen_third_moment
        forced_above = self.forced_weight * self.forced_rise / 2
        return Uncertainty(self.kappa, variance, third_moment, self.bias, np.zeros_like(self.bias), forced_above)


@dataclass(frozen=True)
class Sides:
    """Rows of `Outcomes`, with an array row for each comparison: all in `first` are paired with all in `second`."""

    first: Indices
    second: Indices

    @property
    def is_one_group(self) -> bool:
        return np.array_equal(self.first, self.second)

    def table(self, outcomes: Outcomes) -> Table:
        return outcomes.table(self.first, self.second)

    def images(self, outcomes: Outcomes, table: Table) -> Floats:
        """Count the images that any pair has in common."""
        ours, theirs = outcomes.seen[self.first].sum(axis=-2), outcomes.seen[self.second].sum(axis=-2)
        count: Floats = ((ours > 1) if self.is_one_group else (ours * theirs > 0)).sum(axis=-1, dtype=float)
        return count

    def pulls(self, outcomes: Outcomes, table: Table, by_cell: Sequence[Floats]) -> tuple[Floats, Floats | float]:
        """Give each image's pull, observer by observer of the first side, and how many images each pull stands for."""
        return outcomes.sum_by_image(self.first, self.second, by_cell), 1.0


class SinglePairs(Sides):
    """Many comparisons of one observer with one other, for which the four cells of a table stand for all its images."""

    def table(self, outcomes: Outcomes) -> Table:
        return outcomes.everyone.select(self.first[:, 0], self.second[:, 0])

    def images(self, outcomes: Outcomes, table: Table) -> Floats:
        return table.images[:, 0, 0]

    def pulls(self, outcomes: Outcomes, table: Table, by_cell: Sequence[Floats]) -> tuple[Floats, Floats | float]:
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
            ours.kappa - theirs.kappa,
            squares.sum(axis=-1) + ours.unseen_variance + theirs.unseen_variance,
            (squares * pulls).sum(axis=-1) + ours.unseen_third_moment - theirs.unseen_third_moment,
            ours.bias - theirs.bias,
            forced_below=theirs.uncertainty.forced_above,
            forced_above=ours.uncertainty.forced_above,
        )


def compare(conditions: Sequence[Outcomes], sides: Sides) -> Comparison:
    """Average the kappas of two sides within each condition and over all, holding one condition's tables at a time."""
    informative = sum(sides.table(outcomes).has_kappa.astype(np.int16) for outcomes in conditions)
    assert isinstance(informative, np.ndarray)
    pairs = _over_pairs(informative > 0)
    # Every pair has the same say, and shares it out among the conditions in which it has a kappa.
    pair_weights = ratio(informative > 0, informative * pairs[..., None, None])
    # A group's table holds each pair twice, once in each order.
    orders = 2 if sides.is_one_group else 1
    unseen_overall = unseen_images(pairs / orders) / np.maximum(informative.max(axis=PAIR_AXES), 1)

    by_condition, parts, image_pulls = [], [], []
    spreads = _Spreads(sides)
    for outcomes in conditions:
        table = sides.table(outcomes)
        condition = _Condition(sides, outcomes, table, Effects.of(table), orders)
        weights = table.has_kappa * pair_weights
        part, pulls = condition.mean(weights, unseen_overall)
        parts.append(part)
        image_pulls.append(pulls.sum(axis=-2))
        spreads.add(condition, weights, pulls)
        if len(conditions) > 1:
            count = _over_pairs(table.has_kappa)
            part, _ = condition.mean(ratio(table.has_kappa, count[..., None, None]), unseen_images(count / orders))
        by_condition.append(part)
        # For thousands of observers these take a gigabyte, so they go before the next condition's are made.
        del table, condition, weights
    overall = Mean(*np.sum(parts, axis=0))
    return Comparison(by_condition, overall, np.concatenate(image_pulls, axis=-1), spreads.about(overall.kappa))


def _over_pairs(values: Floats | Flags) -> Floats:
    total: Floats = values.sum(axis=PAIR_AXES, dtype=float)
    return total


def _weighted(values: Floats | Flags, weights: Floats) -> Floats:
    total: Floats = np.einsum("...ij,...ij->...", values, weights)
    return total


class _Condition(NamedTuple):
    sides: Sides
    outcomes: Outcomes
    table: Table
    effects: Effects
    orders: int

    def weighted_pulls(self, weights: Floats) -> list[Floats]:
        single = weights.astype(np.float32)
        return [pull * single for pull in self.effects.pulls]

    def mean(self, weights: Floats, unseen_fraction: Floats) -> tuple[Mean, Floats]:
        """Give this condition's part of a weighted mean, and each image's pull on it by observer of the first side."""
        table, effects = self.table, self.effects
        by_observer, images_each = self.sides.pulls(self.outcomes, table, self.weighted_pulls(weights))
        pulls = by_observer.sum(axis=-2, dtype=float)
        squares = images_each * pulls * pulls
        unseen = np.array([_weighted(change, weights) for change in effects.unseen])
        mean = Mean(
            kappa=_weighted(table.kappa, weights),
            minimum=_weighted(table.minimum, weights),
            maximum=_weighted(table.maximum, weights),
            observed=_weighted(table.observed, weights),
            expected=_weighted(table.expected, weights),
            images=self.sides.images(self.outcomes, table),
            kappas=_over_pairs(table.has_kappa) / self.orders,
            forced=_over_pairs(table.is_forced) / self.orders,
            undefined=_over_pairs(table.is_undefined) / self.orders,
            scant=_over_pairs(table.is_scant) / self.orders,
            variance=squares.sum(axis=-1),
            third_moment=(squares * pulls).sum(axis=-1),
            unseen_variance=unseen_fraction * (unseen**2).sum(axis=0),
            unseen_third_moment=unseen_fraction * (unseen**3).sum(axis=0),
            bias=_weighted(effects.bias, weights),
            forced_weight=_weighted(table.is_forced, weights),
            # An observer who is always wrong is freed by an image that both get right.
            forced_rise=_weighted(np.maximum(effects.unseen[0], effects.unseen[2]) * table.is_forced, weights),
        )
        return mean, by_observer


class _Spreads:
    """Gathers, condition by condition, what leaving out each observer would do to the overall mean."""

    def __init__(self, sides: Sides) -> None:
        self.is_one_group = sides.is_one_group
        several = [sides.first.shape[-1] > 1, sides.second.shape[-1] > 1 and not self.is_one_group]
        # For each side, 0 or 1: every observer's weight, weighted kappa and variance from single trials.
        self.sums: dict[int, Floats] = {side: np.zeros(1) for side in (0, 1) if several[side]}

    def add(self, condition: _Condition, weights: Floats, first_pulls: Floats) -> None:
        sides = condition.sides
        for side in self.sums:
            pulls = first_pulls
            if side == 1:
                both, first_only, second_only, neither = (pull.mT for pull in condition.weighted_pulls(weights))
                swapped = [both, second_only, first_only, neither]
                pulls = condition.outcomes.sum_by_image(sides.second, sides.first, swapped)
            partners = PAIR_AXES[1 - side]
            weight, kappa = weights.sum(axis=partners), (weights * condition.table.kappa).sum(axis=partners)
            share = ratio(weight, weight.sum(axis=-1, keepdims=True)).astype(np.float32)
            own = pulls - share[..., None] * pulls.sum(axis=-2, keepdims=True)
            self.sums[side] = self.sums[side] + np.array([weight, kappa, (own * own).sum(axis=-1)])

    def about(self, mean: Floats) -> list[ObserverSpread]:
        spreads = []
        for weight, kappa, noise in self.sums.values():
            n = (weight > 0).sum(axis=-1, dtype=float)
            # The jackknife's factor. Within a group, an observer who is left out goes from both sides.
            factor = ratio(4 * n * (n - 1), (n - 2) ** 2) if self.is_one_group else ratio(n, n - 1)
            apart = kappa - mean[..., None] * weight
            spreads.append(ObserverSpread(factor * (apart**2).sum(axis=-1), factor * noise.sum(axis=-1), n - 1))
        return spreads
