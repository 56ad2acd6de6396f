"""Error consistency between observers and between groups, and the ranking of networks that follows from it.

This file chooses whom to compare and words the results. `kappa.py` has one pair's kappa, `kappa_means.py` averages
pairs and conditions, and `jackknife.py` has the intervals.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import batched, combinations
from math import ceil

import numpy as np
import polars as pl

from app.analysis.estimate import Estimate
from app.analysis.intervals import Interval
from app.analysis.kappa import MIN_SHARED_IMAGES, Outcomes
from app.analysis.kappa_means import Comparison, Mean, Sides, SinglePairs, compare
from app.analysis.measure import COUNT, NUMBER, Dataset, Measure, Metric, PrintedTable
from app.analysis.trials import HUMANS, NO_CONDITION, Group, groups_of, in_order, tested, without_right_answer

METRIC = "error_consistency"
MAX_OBSERVERS = 3_000
MAX_IMAGES = 20_000
MAX_LISTED_PAIRS = 10_000
MAX_LISTED_RECORDS = 200_000
MIN_RANKED_IMAGES = 100
MIN_RANKED_SHARE = 0.9
"""A ranked network has this share of all the images that networks share with people, so like is ranked with like."""
# Single observers are compared in batches of this many answers, which bounds memory.
_BATCH_ANSWERS = 10_000_000

_Names = tuple[str, str]
"""The `observer` and the `other` of one comparison."""


class _Answers:
    """The answers to images that two observers or more have in common."""

    def __init__(self, shared: pl.DataFrame, observers: Sequence[str]) -> None:
        by_condition = shared.partition_by("condition", as_dict=True)
        self.conditions = in_order(name for (name,) in by_condition)
        self.outcomes = [Outcomes.of(by_condition[name,], observers) for name in self.conditions]
        self._rows = {name: row for row, name in enumerate(observers)}
        self.showings = sum(outcomes.right.shape[-1] for outcomes in self.outcomes)

    def rows_of(self, observers: Iterable[str]) -> list[int]:
        return [self._rows[name] for name in observers]

    def compare_groups(self, one: Group, other: Group) -> Comparison:
        sides = Sides(first=np.array([self.rows_of(one.members)]), second=np.array([self.rows_of(other.members)]))
        return compare(self.outcomes, sides)

    def images_in_common(self, networks: Sequence[Group], people: Group) -> int:
        """Count the images that any of these networks shares with any of the people."""
        ours = self.rows_of(member for network in networks for member in network.members)
        theirs = self.rows_of(people.members)
        return sum(int((each.seen[ours].any(axis=0) & each.seen[theirs].any(axis=0)).sum()) for each in self.outcomes)

    def estimates(self, comparison: Comparison, names: Sequence[_Names]) -> Iterator[Estimate]:
        """Give each condition's estimates, if the design has conditions, and then the overall ones."""
        if self.conditions != [NO_CONDITION]:
            for condition, mean in zip(self.conditions, comparison.by_condition, strict=True):
                yield from _estimates(mean, names, condition)
        yield from _estimates(comparison.overall, names, None)


def consistency_estimates(data: Dataset) -> Iterator[Estimate]:
    # Networks' extended images are never used, since people do not see them.
    trials = tested(data.trials)
    trials = trials.filter(~without_right_answer(trials))
    groups = groups_of(trials)
    observers = [member for group in groups for member in group.members]
    if len(observers) < 2:
        return
    numbered = _numbered(trials.filter(pl.col("stimulus").is_not_null()))
    shared = numbered.filter(pl.len().over("image", "showing") > 1)
    if reason := _unavailable(numbered, shared, len(observers)):
        yield from (Estimate(METRIC, one.name, other.name, note=reason) for one, other in _compared_groups(groups))
        return

    answers = _Answers(shared, observers)
    with_people: dict[Group, Comparison] = {}
    for one, other in _compared_groups(groups):
        comparison = answers.compare_groups(one, other)
        *by_condition, overall = answers.estimates(comparison, [(one.name, other.name)])
        yield from (*by_condition, overall)
        if overall.value is not None:
            yield from _generalised(overall, comparison, [other, one])
            if one.is_network and other.name == HUMANS:
                with_people[one] = comparison
    # People are the first group, if there are any.
    yield from _ranking(with_people, answers, people=groups[0])
    if data.list_pairs:
        yield from _single_runs(answers, groups)
        yield from _single_pairs(answers, observers, groups[0])


def _numbered(trials: pl.DataFrame) -> pl.DataFrame:
    """Number the images, and each observer's showings of one image, so that a second showing pairs with a second."""
    trials = trials.with_columns(image=pl.struct("condition", "category", "stimulus").rank("dense"))
    if not trials.select(pl.struct("observer", "image").is_duplicated().any()).item():
        return trials.with_columns(showing=0)
    in_turn = trials.sort("position", maintain_order=True)
    return in_turn.with_columns(showing=pl.int_range(pl.len()).over("observer", "image"))


def _unavailable(numbered: pl.DataFrame, shared: pl.DataFrame, observers: int) -> str | None:
    if numbered.is_empty():
        return "Unavailable: the trials do not say which image was shown."
    if shared.is_empty():
        return "Unavailable: no two observers saw the same image in the same condition."
    if observers > MAX_OBSERVERS or shared.n_unique(["image", "showing"]) > MAX_IMAGES:
        return f"Unavailable: the limits are {MAX_OBSERVERS:,} observers and {MAX_IMAGES:,} showings of shared images."
    return None


def _compared_groups(groups: Sequence[Group]) -> list[tuple[Group, Group]]:
    """Pair each group with itself, and each network with each group of participants."""
    within = [(group, group) for group in groups if len(group.members) > 1]
    return within + [(one, other) for one in groups for other in groups if one.is_network and not other.is_network]


def _single_runs(answers: _Answers, groups: Sequence[Group]) -> Iterator[Estimate]:
    """Compare each seed or learner with each group of participants, unless that is too many pairs to list."""
    runs = [member for group in groups if group.is_network for member in group.members if member != group.name]
    people = [group for group in groups if not group.is_network]
    if len(runs) * sum(len(group.members) for group in people) > MAX_LISTED_PAIRS:
        return
    for group in people:
        people_rows = np.array([answers.rows_of(group.members)])
        batch_size = max(_BATCH_ANSWERS // (answers.showings * len(group.members)), 1)
        for batch in batched(runs, batch_size, strict=False):
            sides = Sides(first=np.array([answers.rows_of([run]) for run in batch]), second=people_rows)
            yield from answers.estimates(compare(answers.outcomes, sides), [(run, group.name) for run in batch])


def _single_pairs(answers: _Answers, observers: Sequence[str], first_group: Group) -> Iterator[Estimate]:
    """Compare every observer with every other, unless that is too many pairs to list."""
    count = len(observers) * (len(observers) - 1) // 2
    if count > MAX_LISTED_PAIRS or count * len(answers.conditions) > MAX_LISTED_RECORDS:
        yield Estimate(METRIC, first_group.name, note=f"Single pairs are not listed: there are {count:,}.")
        return
    for batch in batched(combinations(observers, 2), _BATCH_ANSWERS // answers.showings, strict=False):
        rows = np.array([answers.rows_of(pair) for pair in batch])
        comparison = compare(answers.outcomes, SinglePairs(first=rows[:, :1], second=rows[:, 1:]))
        # A pair with no image in common is not listed.
        yield from (estimate for estimate in answers.estimates(comparison, batch) if estimate.n)


def _estimates(means: Mean, names: Sequence[_Names], condition: str | None) -> Iterator[Estimate]:
    """Give an estimate for each comparison, with a reason in place of a value that would say nothing."""
    lows, highs = means.uncertainty.limits()
    comparisons = zip(names, means.split(), means.is_informative.tolist(), lows, highs, strict=True)
    for (one, other), mean, is_informative, low, high in comparisons:
        estimate = Estimate(METRIC, one, other, condition, n=int(mean.images))
        if mean.kappas:
            estimate.observed, estimate.expected = float(mean.observed), float(mean.expected)
        if is_informative:
            estimate.value, estimate.low, estimate.high = float(mean.kappa), float(low), float(high)
            estimate.minimum, estimate.maximum = float(mean.minimum), float(mean.maximum)
            estimate.over, estimate.note = "images", _remarks(mean)
        else:
            estimate.note = _reason(mean)
        yield estimate


def _reason(mean: Mean) -> str:
    """Say why there is no value."""
    if mean.kappas:
        how_often = "" if mean.forced == mean.kappas else f" in {mean.forced:,.0f} of {mean.kappas:,.0f} values"
        return f"Uninformative: one observer was always right or always wrong{how_often}, which forces kappa to 0."
    if mean.undefined:
        return "Undefined: both always right, or both always wrong."
    if mean.scant:
        return f"Unavailable: it takes {MIN_SHARED_IMAGES} images in common in a condition, and they have fewer."
    return "Unavailable: they saw no image in common."


def _remarks(mean: Mean) -> str | None:
    """Say what was left out of a value, or forced in it."""
    remarks = []
    if mean.undefined:
        remarks.append(f"Undefined values left out: {mean.undefined:,.0f}.")
    if mean.scant:
        remarks.append(f"Values left out for fewer than {MIN_SHARED_IMAGES} images in common: {mean.scant:,.0f}.")
    if mean.forced:
        remarks.append(
            f"Values that are 0 only because one observer was always right or always wrong: {mean.forced:,.0f} of "
            f"{mean.kappas:,.0f}."
        )
    return " ".join(remarks) or None


def _generalised(estimate: Estimate, comparison: Comparison, groups: Sequence[Group]) -> Iterator[Estimate]:
    """Add the interval that allows for other observers, if there is more than one pair to tell how they vary."""
    # A group with itself needs three members for that.
    fewest_freedoms = 2 if estimate.observer == estimate.other else 1
    if not comparison.spreads or any(spread.freedom < fewest_freedoms for spread in comparison.spreads):
        return
    low, high = comparison.overall.uncertainty.generalised_limits(comparison.spreads)
    over = " and ".join(dict.fromkeys(["images", *(group.unit for group in groups if len(group.members) > 1)]))
    yield replace(estimate, metric="generalised_error_consistency", low=low.item(), high=high.item(), over=over)


def _ranking(with_people: dict[Group, Comparison], answers: _Answers, people: Group) -> Iterator[Estimate]:
    """Give the difference between each two networks' consistency with people, and then the ranks that follow."""
    images = {network: int(comparison.overall.images.item()) for network, comparison in with_people.items()}
    candidates = [network for network in with_people if images[network] >= MIN_RANKED_IMAGES]
    needed = max(MIN_RANKED_IMAGES, ceil(MIN_RANKED_SHARE * answers.images_in_common(candidates, people)))
    best_first = sorted(with_people, key=lambda network: -with_people[network].overall.kappa.item())
    ranks = {network: 1 for network in best_first if images[network] >= needed}
    for better, worse in combinations(ranks, 2):
        difference = with_people[better].minus(with_people[worse])
        # Two kappas can be 2 apart.
        low, high = (limit.item() for limit in difference.limits(bound=2))
        if low > 0:
            ranks[worse] += 1
        interval = Interval(difference.value.item(), low, high, n=min(images[better], images[worse]), over="images")
        yield interval.estimate("error_consistency_difference", better.name, worse.name)
    for network in best_first:
        if network in ranks:
            yield Estimate("rank", network.name, HUMANS, value=ranks[network], n=len(ranks))
        else:
            reason = f"Not ranked: it shares {images[network]:,} images with people, and a rank takes {needed:,}."
            yield Estimate("rank", network.name, HUMANS, note=reason)


METRICS = (
    Metric(
        METRIC,
        "Error consistency",
        NUMBER,
        "Cohen's kappa on which images two observers get right and wrong, within each condition: 0 is the overlap "
        "that their accuracies alone would give, and 1 is errors on the very same images.",
    ),
    Metric(
        "generalised_error_consistency",
        "Generalised interval",
        NUMBER,
        "A 95% interval for error consistency that allows for other participants and seeds as well as other images.",
    ),
    Metric(
        "error_consistency_difference",
        "Difference in error consistency",
        NUMBER,
        "One network's error consistency with people minus another's, on the same images.",
    ),
    Metric(
        "rank",
        "Rank",
        COUNT,
        "One more than the number of networks whose error consistency with people is higher by a difference whose "
        "95% interval excludes zero; networks of the same rank are tied. It takes 100 images in common with people.",
    ),
)
PRINTED = (
    PrintedTable("Error consistency", (METRIC,)),
    PrintedTable("Networks ranked by error consistency with people", ("rank",)),
)
MEASURE = Measure("consistency", METRICS, consistency_estimates, printed=PRINTED, has_own_section=True)
