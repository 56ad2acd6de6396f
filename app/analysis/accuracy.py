"""Accuracy and what follows from it: drops from a baseline, t-tests and planned contrasts."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from math import isnan

import numpy as np
import polars as pl
from numpy.typing import NDArray

from app.analysis import intervals
from app.analysis.estimate import Contrast, Estimate
from app.analysis.intervals import Interval
from app.analysis.trials import Group, counted, groups_of, tested, without_right_answer

Counts = Mapping[tuple[str, str | None], tuple[float, int]]
"""Images answered correctly and all images, by observer and condition; a condition of None is all of them."""

Weights = Mapping[str | None, float]
"""A sum of accuracies by condition. An accuracy, a drop and a contrast are each one of these."""

_T_TEST = ("t", "p", "dz")
# Two mixes of conditions are alike if moving this share of one's trials to other conditions would give the other.
_MOST_MISMATCH = 0.1
_FORCED = "Uninformative: the right answer was not among its choices."


@dataclass(frozen=True)
class Scores:
    """Every observer's right answers in the test, from which all accuracies are taken."""

    counts: Counts
    groups: list[Group]

    def accuracy(self, name: str, condition: str | None = None) -> Interval | None:
        """Give a group's or one observer's accuracy in a condition, or in all. None if it has no such trials."""
        return self.weighted(name, {condition: 1})

    def weighted(self, name: str, weights: Weights) -> Interval | None:
        """Give a weighted sum of a group's or one observer's accuracies, such as a drop or a contrast."""
        group = next((group for group in self.groups if group.name == name), Group(name, False, (name,)))
        return summarise(self.counts, group, weights)


def score(trials: pl.DataFrame, *, extended: bool = False, with_excluded: bool = False) -> Scores:
    """Score the test trials that count, from a frame of one stimulus set with the columns of `SCHEMA`."""
    test = tested(counted(trials, with_excluded=with_excluded), extended=extended)
    return Scores(_count(test), groups_of(test))


def accuracy_estimates(
    trials: pl.DataFrame, conditions: Sequence[str], baseline: str | None, contrasts: Sequence[Contrast]
) -> Iterator[Estimate]:
    counts, groups = _count(trials), groups_of(trials)
    singles = [Group(m, group.is_network, (m,)) for group in groups for m in group.members if m != group.name]
    comparisons = [(a, b) for a, b in product(groups, groups) if a.is_network and not b.is_network]
    mixes = {group: _condition_shares(counts, group, conditions) for group in groups}
    closed = _count(trials.filter(without_right_answer(trials)))

    def is_forced(group: Group, weights: Weights) -> bool:
        return bool(closed) and any(key in closed for key in product(group.members, weights))

    def measure(metric: str, weights: Weights, condition: str | None, *, compare: bool) -> Iterator[Estimate]:
        found: dict[Group, Interval] = {}
        for group in (*groups, *singles):
            if is_forced(group, weights):
                yield Estimate(metric, group.name, None, condition, note=_FORCED)
            elif result := summarise(counts, group, weights):
                found[group] = result
                yield result.estimate(metric, group.name, None, condition)
        for network, people in comparisons if compare else ():
            names = (f"{metric}_difference", network.name, people.name, condition)
            if network not in found or people not in found:
                continue
            if None in weights and not _is_same_mix(mixes[network], mixes[people]):
                yield Estimate(*names, note="Unavailable: they did not take the same mix of conditions.")
            else:
                difference = intervals.weighted_sum([(1, found[network]), (-1, found[people])])
                # Participants, seeds and images do not add up to a count of anything.
                yield replace(difference.estimate(*names), n=None)

    for condition in (None, *conditions):
        yield from measure("accuracy", {condition: 1}, condition, compare=True)
    for condition in conditions:
        if baseline is not None and condition != baseline:
            drop: Weights = {baseline: 1, condition: -1}
            yield from measure("drop", drop, condition, compare=False)
            for group in groups:
                if is_forced(group, drop):
                    yield from (Estimate(metric, group.name, None, condition, note=_FORCED) for metric in _T_TEST)
                else:
                    yield from _t_test(counts, group, drop, condition)
    for contrast in contrasts:
        weights = contrast.weights()
        yield from (replace(e, contrast=contrast.name) for e in measure("contrast", weights, None, compare=True))


def _condition_shares(counts: Counts, group: Group, conditions: Sequence[str]) -> NDArray[np.float64]:
    """Give each condition's weight in the group's overall accuracy."""
    shares = [[counts.get((m, c), (0, 0))[1] / counts[m, None][1] for c in conditions] for m in group.members]
    mean: NDArray[np.float64] = np.mean(shares, axis=0)
    return mean


def _is_same_mix(one: NDArray[np.float64], other: NDArray[np.float64]) -> bool:
    """Otherwise two sides could differ overall although they are alike in every condition."""
    return np.array_equal(one > 0, other > 0) and bool(abs(one - other).sum() / 2 <= _MOST_MISMATCH)


def summarise(counts: Counts, group: Group, weights: Weights) -> Interval | None:
    """Give the group's mean, with an interval over its members, or over images when only one has the conditions."""
    members, scores = _scores(counts, group, weights)
    if not members:
        return None
    result = intervals.weighted_sum((w, _pooled([counts[m, c] for m in members])) for c, w in weights.items())
    if len(members) > 1:
        result = intervals.over_observers(scores, result, group.unit)
    return result.within(-1.0 if min(weights.values()) < 0 else 0.0, 1.0)


def _pooled(counts: Sequence[tuple[float, int]]) -> Interval:
    """Take the mean of observers' shares as one share of trials. Unequal numbers of trials count for less."""
    share = sum(hits / n for hits, n in counts) / len(counts)
    trials = round(len(counts) ** 2 / sum(1 / n for _, n in counts))
    return intervals.proportion(share * trials, trials)._replace(value=share)


def _count(trials: pl.DataFrame) -> Counts:
    """Count an image once however often it was shown, since a network gives it the same answer every time.

    The share correct is still that of all the trials. A trial with no stimulus id is taken for an image of its own.
    """
    has_id = pl.col("stimulus").is_not_null()
    images = pl.struct("stimulus", "category").filter(has_id).n_unique() + (~has_id).sum()
    cells = trials.group_by("observer", "condition").agg(hits=pl.col("correct").sum(), n=pl.len(), images=images)
    totals = cells.group_by("observer").agg(pl.col("hits", "n", "images").sum())
    rows = pl.concat([cells, totals], how="diagonal").iter_rows()
    return {(observer, condition): (hits * images / n, images) for observer, condition, hits, n, images in rows}


def _scores(counts: Counts, group: Group, weights: Weights) -> tuple[list[str], NDArray[np.float64]]:
    members = [m for m in group.members if all((m, condition) in counts for condition in weights)]
    return members, np.array([sum(w * counts[m, c][0] / counts[m, c][1] for c, w in weights.items()) for m in members])


def _t_test(counts: Counts, group: Group, drop: Weights, condition: str) -> Iterator[Estimate]:
    interval = summarise(counts, group, drop)
    if interval is None:
        return
    drops = _scores(counts, group, drop)[1]
    t, p, dz = intervals.paired_t(drops)
    reason = None
    if interval.sources is None:
        reason = f"A t-test needs two {group.unit} or more."
    elif isnan(t):
        reason = "Every drop is the same."
    elif p < 0.05 and interval.low < 0 < interval.high and interval.sources.spread < 0.5:
        reason = "The drops agree so closely that t would claim more than their trials can show."
    for metric, number in zip(_T_TEST, (t, p, dz), strict=True):
        yield Estimate(metric, group.name, None, condition, None if reason else number, n=len(drops), note=reason)
