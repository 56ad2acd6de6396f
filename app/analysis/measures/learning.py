"""Learning curves by training block, and the block at which the criterion was met."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from statistics import median
from typing import NamedTuple

import polars as pl

from app.analysis import intervals
from app.analysis.accuracy import Counts, summarise
from app.analysis.estimate import Estimate
from app.analysis.measure import COUNT, SHARE, Dataset, Measure, Metric, PrintedTable
from app.analysis.plan import Criterion
from app.analysis.trials import Group, groups_of


class _Block(NamedTuple):
    """One observer's answers in one whole training block."""

    observer: str
    number: int
    hits: int
    trials: int


def learning_estimates(data: Dataset) -> Iterator[Estimate]:
    criterion = data.plan.criterion
    if not isinstance(criterion, Criterion | None):
        return
    training = data.trials.filter(pl.col("phase") == "training", pl.col("block").is_not_null())
    counts = training.group_by("observer", "block").agg(hits=pl.col("correct").sum(), trials=pl.len())
    whole = criterion.block_size if criterion and criterion.block_size else pl.col("trials").max()
    blocks = [_Block(*row) for row in counts.filter(pl.col("trials") >= whole).sort("block", "observer").rows()]
    groups = groups_of(training)
    yield from _curves(blocks, groups)
    if criterion:
        tested = set(data.trials.filter(phase="test")["observer"].unique())
        yield from _reaching_criterion(blocks, groups, criterion, tested)


def _curves(blocks: list[_Block], groups: list[Group]) -> Iterator[Estimate]:
    # Blocks take the place of conditions here.
    counts: Counts = {(block.observer, str(block.number)): (block.hits, block.trials) for block in blocks}
    for group, number in product(groups, sorted({block.number for block in blocks})):
        if found := summarise(counts, group, {str(number): 1}):
            yield replace(found.estimate("block_accuracy", group.name), block=number)
    group_names = {group.name for group in groups}
    for observer, number, hits, trials in blocks:
        if observer not in group_names:
            yield replace(intervals.proportion(hits, trials).estimate("block_accuracy", observer), block=number)


def _reaching_criterion(
    blocks: list[_Block], groups: list[Group], criterion: Criterion, tested: set[str]
) -> Iterator[Estimate]:
    met: dict[str, int] = {}
    for block in blocks:
        if block.hits / block.trials >= criterion.accuracy:
            met.setdefault(block.observer, block.number)
    taken = Counter(block.observer for block in blocks)
    # A matched learner goes on to the test when its participant did, whether or not it has met the criterion.
    ended = met.keys() | tested | {name for name, count in taken.items() if count >= (criterion.max_blocks or 1)}
    for group in groups:
        # Everyone with a whole block counts. Learners finish first, so counting only the finished would favour them.
        members = [member for member in group.members if member in taken]
        if not members:
            continue
        passed = [met[member] for member in members if member in met]
        rate = intervals.proportion(len(passed), len(members), group.unit).estimate("criterion_rate", group.name)
        if unfinished := len(set(members) - ended):
            rate.note = f"{unfinished:,} of those who have not met it left training early, or are still in it."
        yield rate
        yield _at_criterion(group.name, passed)
        yield from (_at_criterion(name, [met[name]] if name in met else []) for name in members if name != group.name)


def _at_criterion(name: str, blocks: list[int]) -> Estimate:
    if not blocks:
        return Estimate("block_at_criterion", name, n=0, note="The criterion was not met.")
    return Estimate("block_at_criterion", name, value=median(blocks), n=len(blocks))


METRICS = (
    Metric("block_accuracy", "Block accuracy", SHARE, "Accuracy in one whole training block, among those who took it."),
    Metric(
        "block_at_criterion",
        "Block at criterion",
        COUNT,
        "The first training block in which accuracy reached the criterion; a group's is the median of those who did.",
    ),
    Metric(
        "criterion_rate",
        "Met the criterion",
        SHARE,
        "The share who reached the criterion, of all who completed a training block.",
    ),
)
PRINTED = (PrintedTable("Learning", tuple(metric.name for metric in METRICS)),)
MEASURE = Measure("learning", METRICS, learning_estimates, printed=PRINTED, has_own_section=True)
