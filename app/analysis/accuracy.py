"""Counting right answers, and turning them into an accuracy, a drop or a contrast with its interval."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from app.analysis import intervals
from app.analysis.intervals import Interval
from app.analysis.trials import Group, counted, groups_of, tested

Counts = Mapping[tuple[str, str | None], tuple[float, int]]
"""Images answered correctly and all images, by observer and condition; a condition of None is all of them."""

Weights = Mapping[str | None, float]
"""A sum of accuracies by condition. An accuracy, a drop and a contrast are each one of these."""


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
    return Scores(count_answers(test), groups_of(test))


def summarise(counts: Counts, group: Group, weights: Weights) -> Interval | None:
    """Give the group's mean, with an interval over its members, or over images when only one has the conditions."""
    members, scores = member_scores(counts, group, weights)
    if not members:
        return None
    result = intervals.weighted_sum(
        (weight, _pooled([counts[member, condition] for member in members])) for condition, weight in weights.items()
    )
    if len(members) > 1:
        result = intervals.over_observers(scores, result, group.unit)
    return result.within(-1.0 if min(weights.values()) < 0 else 0.0, 1.0)


def _pooled(counts: Sequence[tuple[float, int]]) -> Interval:
    """Take the mean of observers' shares as one share of trials. Unequal numbers of trials count for less."""
    share = sum(hits / n for hits, n in counts) / len(counts)
    trials = round(len(counts) ** 2 / sum(1 / n for _, n in counts))
    return intervals.proportion(share * trials, trials)._replace(value=share)


def count_answers(trials: pl.DataFrame) -> Counts:
    """Count an image once however often it was shown, since a network gives it the same answer every time.

    The share correct is still that of all the trials. A trial with no stimulus id is taken for an image of its own.
    """
    has_id = pl.col("stimulus").is_not_null()
    images = pl.struct("stimulus", "category").filter(has_id).n_unique() + (~has_id).sum()
    cells = trials.group_by("observer", "condition").agg(hits=pl.col("correct").sum(), n=pl.len(), images=images)
    totals = cells.group_by("observer").agg(pl.col("hits", "n", "images").sum())
    rows = pl.concat([cells, totals], how="diagonal").iter_rows()
    return {(observer, condition): (hits * images / n, images) for observer, condition, hits, n, images in rows}


def member_scores(counts: Counts, group: Group, weights: Weights) -> tuple[list[str], NDArray[np.float64]]:
    """Give the members who took all these conditions, and the weighted sum of each one's accuracies."""
    members = [member for member in group.members if all((member, condition) in counts for condition in weights)]
    scores = np.zeros(len(members))
    for row, member in enumerate(members):
        answers = (counts[member, condition] for condition in weights)
        scores[row] = sum(weight * hits / n for weight, (hits, n) in zip(weights.values(), answers, strict=True))
    return members, scores
