"""Who solved each problem, and after how many examples, when a run of right answers ends it."""

from collections.abc import Iterator
from dataclasses import dataclass
from statistics import median

import polars as pl

from app.analysis import intervals
from app.analysis.estimate import Estimate
from app.analysis.trials import groups_of, in_order


@dataclass(frozen=True)
class StreakCriterion:
    correct: int
    max_images: int


def attempts(trials: pl.DataFrame, criterion: StreakCriterion) -> pl.DataFrame:
    """For each problem that an observer took to its end, the examples before the streak: null if there was none."""
    streak = pl.col("correct").cast(pl.Int32).rolling_sum(criterion.correct) == criterion.correct
    return (
        trials.filter(phase="training")
        .sort("observer", "position")
        .group_by("group", "observer", "condition", maintain_order=True)
        .agg(examples=streak.arg_true().first().cast(pl.Int64) + 1 - criterion.correct, seen=pl.len())
        .filter(pl.col("examples").is_not_null() | (pl.col("seen") >= criterion.max_images))
        .drop("seen")
    )


def recoded(solve_rate: float) -> float:
    """Equation 1 of Stabinger et al.: a solver counts as always right, and anyone else as guessing between two."""
    return (1 + solve_rate) / 2


def streak_estimates(trials: pl.DataFrame, criterion: StreakCriterion) -> Iterator[Estimate]:
    ended = attempts(trials, criterion)
    cells = ended.partition_by("group", "condition", as_dict=True)
    for group in groups_of(trials):
        for condition in in_order(ended["condition"]):
            if (own := cells.get((group.name, condition))) is None:
                continue
            needed = own["examples"].drop_nulls().to_list()
            rate = intervals.proportion(len(needed), len(own), group.unit)
            yield rate.estimate("solve_rate", group.name, None, condition)
            if trials["category"].n_unique() <= 2:
                rate = rate._replace(value=recoded(rate.value), low=recoded(rate.low), high=recoded(rate.high))
                yield rate.estimate("recoded_solve_rate", group.name, None, condition)
            yield _examples(group.name, condition, needed)
            for observer, examples in own.select("observer", "examples").iter_rows():
                if observer != group.name:
                    yield _examples(observer, condition, [] if examples is None else [examples])


def _examples(name: str, condition: str, needed: list[int]) -> Estimate:
    if not needed:
        return Estimate("examples_to_criterion", name, None, condition, n=0, note="The problem was not solved.")
    return Estimate("examples_to_criterion", name, None, condition, median(needed), n=len(needed))
