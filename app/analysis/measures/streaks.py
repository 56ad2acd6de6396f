"""Who solved each problem, and after how many examples, when a run of right answers ends it."""

from collections.abc import Iterator
from statistics import median

import polars as pl

from app.analysis import intervals
from app.analysis.estimate import Estimate
from app.analysis.measure import COUNT, SHARE, Dataset, Measure, Metric, PrintedTable
from app.analysis.plan import StreakCriterion
from app.analysis.trials import groups_of, in_order


def attempts(trials: pl.DataFrame, criterion: StreakCriterion) -> pl.DataFrame:
    """List each problem that an observer took to its end, with the examples before the streak: null if none came."""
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
    """Count a solver as always right, and anyone else as guessing between two (equation 1 of Stabinger et al.)."""
    return (1 + solve_rate) / 2


def streak_estimates(data: Dataset) -> Iterator[Estimate]:
    trials, criterion = data.trials, data.plan.criterion
    if not isinstance(criterion, StreakCriterion):
        return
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


METRICS = (
    Metric(
        "solve_rate", "Solved", SHARE, "The share of observers who reached the streak of right answers before the cap."
    ),
    Metric(
        "recoded_solve_rate",
        "Recoded solve rate",
        SHARE,
        "Equation 1 of Stabinger et al.: 1 for each observer who solved the problem and 0.5 for each who did not. It "
        "is not an accuracy over trials.",
    ),
    Metric(
        "examples_to_criterion",
        "Examples needed",
        COUNT,
        "The images seen before the streak began; a group's is the median of those who solved the problem.",
    ),
)
PRINTED = (PrintedTable("Problems solved", tuple(metric.name for metric in METRICS)),)
MEASURE = Measure("streaks", METRICS, streak_estimates, printed=PRINTED, has_own_section=True)
