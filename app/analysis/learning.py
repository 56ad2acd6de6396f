"""Learning curves by training block, and the block at which the criterion was met."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product
from statistics import median

import polars as pl

from app.analysis import intervals
from app.analysis.accuracy import Counts, summarise
from app.analysis.estimate import Estimate
from app.analysis.trials import groups_of


@dataclass(frozen=True)
class Criterion:
    accuracy: float
    block_size: int | None = None
    """Shorter blocks are unfinished. If not given, the longest block in the trials."""
    max_blocks: int | None = None
    """An observer who is short of both this and the criterion has not finished training."""


def learning_estimates(trials: pl.DataFrame, criterion: Criterion | None) -> Iterator[Estimate]:
    training = trials.filter(pl.col("phase") == "training", pl.col("block").is_not_null())
    blocks = training.group_by("observer", "block").agg(hits=pl.col("correct").sum(), n=pl.len())
    whole = criterion.block_size if criterion and criterion.block_size else pl.col("n").max()
    rows = blocks.filter(pl.col("n") >= whole).sort("block", "observer").rows()
    counts: Counts = {(observer, str(block)): (hits, n) for observer, block, hits, n in rows}
    groups = groups_of(training)

    for group, block in product(groups, dict.fromkeys(row[1] for row in rows)):
        if found := summarise(counts, group, {str(block): 1}):
            yield replace(found.estimate("block_accuracy", group.name), block=block)
    alone = {group.name for group in groups}
    for observer, block, hits, n in rows:
        if observer not in alone:
            yield replace(intervals.proportion(hits, n).estimate("block_accuracy", observer), block=block)
    if criterion is None:
        return

    met: dict[str, int] = {}
    taken: dict[str, int] = {}
    for observer, block, hits, n in rows:
        taken[observer] = taken.get(observer, 0) + 1
        if hits / n >= criterion.accuracy:
            met.setdefault(observer, block)
    # A matched learner goes on to the test when its participant did, whether or not it has met the criterion.
    went_on = set(trials.filter(phase="test")["observer"].unique()) & taken.keys()
    ended = met.keys() | went_on | {name for name, count in taken.items() if count >= (criterion.max_blocks or 1)}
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
        yield from (_at_criterion(m, [met[m]] if m in met else []) for m in members if m != group.name)


def _at_criterion(name: str, blocks: list[int]) -> Estimate:
    if not blocks:
        return Estimate("block_at_criterion", name, n=0, note="The criterion was not met.")
    return Estimate("block_at_criterion", name, value=median(blocks), n=len(blocks))
