"""Error consistency between observers and between groups, and the ranking of networks that follows from it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

import numpy as np
import polars as pl

from app.analysis import kappa
from app.analysis.estimate import Estimate, defined
from app.analysis.kappa import DRAWS, Agreement, Floats, Indices, Outcomes, defined_mean
from app.analysis.trials import HUMANS, NO_CONDITION, Group, groups_of, in_order

METRIC = "error_consistency"
MAX_OBSERVERS = 3_000
MAX_IMAGES = 20_000
MAX_LISTED_PAIRS = 10_000
MAX_LISTED_RECORDS = 200_000
# A group's value uses every pair. Its draws use at most this many, which bounds time and memory.
_RESAMPLED_PAIRS, _RESAMPLED_PAIRS_IN_ALL = 5_000, 40_000


@dataclass(frozen=True)
class _Comparison:
    """Two groups, or a group with itself. A pair is coded as one number, so that sets of pairs are plain arrays."""

    one: Group
    other: Group
    pairs: Indices
    drawn: Indices


@dataclass(frozen=True)
class _Scores:
    """One condition, or the mean over conditions: the agreement of every pair, and the draws of some."""

    pairs: Indices
    agreement: Agreement
    conditions: Floats
    drawn: Indices
    draws: Floats

    def of(self, pairs: Indices) -> Agreement:
        rows = np.searchsorted(self.pairs, pairs)
        return Agreement(*(field[rows] for field in self.agreement))

    def draws_of(self, pairs: Indices) -> Floats:
        return self.draws[np.searchsorted(self.drawn, pairs)]

    def mean(self, comparison: _Comparison) -> tuple[Floats, Floats]:
        """The mean over a comparison's pairs, and its draws."""
        value = defined_mean(self.of(comparison.pairs).kappa)
        shift = value - defined_mean(self.of(comparison.drawn).kappa)
        return value, defined_mean(self.draws_of(comparison.drawn)) + shift

    def size(self, pairs: Indices) -> tuple[float, float]:
        """The most images that any of these pairs has in common, and over how many conditions."""
        rows = np.searchsorted(self.pairs, pairs)
        fullest = rows[self.agreement.images[rows].argmax()]
        return float(self.agreement.images[fullest]), float(self.conditions[fullest])


def consistency_estimates(trials: pl.DataFrame, seed: int, *, list_pairs: bool) -> Iterator[Estimate]:
    groups = groups_of(trials)
    observers = [member for group in groups for member in group.members]
    if len(observers) < 2:
        return
    identity = pl.struct("condition", "category", "stimulus")
    named = trials.filter(pl.col("stimulus").is_not_null()).with_columns(image=identity.rank("dense"))
    shared = named.filter(pl.col("observer").n_unique().over("image") > 1)
    if reason := _unavailable(named, shared, len(observers)):
        yield from (Estimate(METRIC, one.name, other.name, note=reason) for one, other in _sides(groups))
        return

    conditions = in_order(shared["condition"].unique())
    sides, rng = _sides(groups), np.random.default_rng([seed, 0])
    most_drawn = min(_RESAMPLED_PAIRS, _RESAMPLED_PAIRS_IN_ALL // max(len(sides), 1))
    comparisons = _comparisons(sides, observers, most_drawn, rng)
    comparisons += _comparisons(_single_runs(groups) if list_pairs else [], observers, MAX_OBSERVERS, rng)
    listed = np.empty(0, np.intp)
    count = len(observers) * (len(observers) - 1) // 2
    if list_pairs and count <= MAX_LISTED_PAIRS and count * len(conditions) <= MAX_LISTED_RECORDS:
        listed = np.ravel_multi_index(np.triu_indices(len(observers), 1), (len(observers),) * 2)
    elif list_pairs:
        yield Estimate(METRIC, groups[0].name, note=f"Single pairs are not listed: there are {count:,}.")
    pairs = np.unique(np.concatenate([listed, *(comparison.pairs for comparison in comparisons)]))
    drawn = np.unique(np.concatenate([listed, *(comparison.drawn for comparison in comparisons)]))

    by_condition = shared.partition_by("condition", as_dict=True)
    tables = ((name, Outcomes.of(by_condition[name,], observers)) for name in conditions)
    for condition, scores in _score(tables, pairs, drawn, np.random.default_rng([seed, 1])):
        if condition == NO_CONDITION and len(conditions) == 1:
            continue
        for comparison in comparisons:
            estimate = _group_estimate(scores, comparison, condition)
            yield estimate
            if condition is None and len(comparison.pairs) > 1 and estimate.low is not None:
                yield _generalised(estimate, scores, comparison, observers, np.random.default_rng([seed, 2]))
        if condition is None:
            networks = [c for c in comparisons if c.one in groups and c.one.is_network and c.other.name == HUMANS]
            yield from _ranking(scores, networks)
        yield from _pair_estimates(scores, listed, observers, condition)


def _unavailable(named: pl.DataFrame, shared: pl.DataFrame, observers: int) -> str | None:
    if named.is_empty():
        return "Unavailable: the trials do not say which image was shown."
    if shared.is_empty():
        return "Unavailable: no two observers saw the same image in the same condition."
    if observers > MAX_OBSERVERS or shared["image"].n_unique() > MAX_IMAGES:
        return f"Unavailable: the limits are {MAX_OBSERVERS:,} observers and {MAX_IMAGES:,} shared images."
    return None


def _sides(groups: Sequence[Group]) -> list[tuple[Group, Group]]:
    """Each group with itself, and each network with each group of participants."""
    within = [(group, group) for group in groups if len(group.members) > 1]
    return within + [(one, other) for one in groups for other in groups if one.is_network and not other.is_network]


def _single_runs(groups: Sequence[Group]) -> list[tuple[Group, Group]]:
    """Each seed or learner with each group of participants, unless that is too many pairs to list."""
    runs = [Group(m, True, (m,)) for group in groups if group.is_network for m in group.members if m != group.name]
    sides = [(run, group) for run in runs for group in groups if not group.is_network]
    return sides if sum(len(group.members) for _, group in sides) <= MAX_LISTED_PAIRS else []


def _comparisons(
    sides: list[tuple[Group, Group]], observers: list[str], most_drawn: int, rng: np.random.Generator
) -> list[_Comparison]:
    index = {name: number for number, name in enumerate(observers)}
    comparisons = []
    for one, other in sides:
        # People come before networks in `observers`, so every pair has its lower index on the left.
        left, right = np.meshgrid([index[m] for m in other.members], [index[m] for m in one.members], indexing="ij")
        pairs = (left * len(observers) + right)[left < right]
        drawn = pairs if len(pairs) <= most_drawn else rng.choice(pairs, most_drawn, replace=False)
        comparisons.append(_Comparison(one, other, pairs, drawn))
    return comparisons


def _score(
    tables: Iterator[tuple[str, Outcomes]], pairs: Indices, drawn: Indices, rng: np.random.Generator
) -> Iterator[tuple[str | None, _Scores]]:
    """Each condition in turn and then their mean, holding only running totals in between."""
    totals, conditions, informative = np.zeros((len(Agreement._fields), len(pairs))), 0.0 * pairs, 0.0 * pairs
    draw_totals, draw_counts = np.zeros((2, len(drawn), DRAWS), np.float32)
    for condition, outcomes in tables:
        found = kappa.agreement(outcomes, *np.divmod(pairs, len(outcomes.seen)))
        draws = kappa.resampled(outcomes, *np.divmod(drawn, len(outcomes.seen)), rng)
        present = (found.images > 0).astype(float)
        yield condition, _Scores(pairs, found, present, drawn, draws)
        totals += np.nan_to_num(found)
        conditions += present
        informative += ~np.isnan(found.kappa)
        is_defined = ~np.isnan(draws)
        np.add(draw_totals, draws, out=draw_totals, where=is_defined)
        draw_counts += is_defined
    with np.errstate(invalid="ignore"):
        totals[: Agreement._fields.index("images")] /= informative
        draw_totals /= draw_counts
    yield None, _Scores(pairs, Agreement(*totals), conditions, drawn, draw_totals)


def _estimate(one: str, other: str, condition: str | None, numbers: Sequence[float]) -> Estimate:
    value, minimum, maximum, observed, expected, images, undefined, forced, low, high = numbers
    if not images:
        return Estimate(METRIC, one, other, condition, n=0, note="Unavailable: they saw no image in common.")
    if defined(value) is None:
        return Estimate(
            METRIC, one, other, condition, n=int(images), note="Undefined: both always right, or both always wrong."
        )
    notes = []
    if undefined:
        notes.append(f"Undefined values left out: {undefined:.0f}.")
    if forced:
        notes.append(f"Values that are 0 only because one observer was always right or always wrong: {forced:.0f}.")
    return Estimate(
        METRIC, one, other, condition, value, defined(low), defined(high), int(images), "images",
        minimum=minimum, maximum=maximum, observed=observed, expected=expected, note=" ".join(notes) or None,
    )  # fmt: skip


def _pair_estimates(scores: _Scores, pairs: Indices, names: list[str], condition: str | None) -> Iterator[Estimate]:
    # Small batches keep the draws in the processor's cache.
    for batch in np.split(pairs, range(250, len(pairs), 250)) if len(pairs) else ():
        found, conditions = scores.of(batch), scores.conditions[np.searchsorted(scores.pairs, batch)]
        low, high = kappa.limits(found.kappa, scores.draws_of(batch), found.images, conditions)
        for pair, numbers in zip(batch.tolist(), np.array([*found, low, high]).T.tolist(), strict=True):
            if numbers[Agreement._fields.index("images")]:
                yield _estimate(names[pair // len(names)], names[pair % len(names)], condition, numbers)


def _limits(value: Floats, draws: Floats, size: tuple[float, float]) -> tuple[float, float]:
    low, high = kappa.limits(np.array([value]), draws[None], np.array(size[:1]), np.array(size[1:]))
    return float(low[0]), float(high[0])


def _group_estimate(scores: _Scores, comparison: _Comparison, condition: str | None) -> Estimate:
    *averaged, _, undefined, forced = scores.of(comparison.pairs)
    size = scores.size(comparison.pairs)
    numbers: list[Any] = [
        *map(defined_mean, averaged),
        size[0],
        undefined.sum(),
        forced.sum(),
        *_limits(*scores.mean(comparison), size),
    ]
    return _estimate(comparison.one.name, comparison.other.name, condition, [float(number) for number in numbers])


def _generalised(
    estimate: Estimate, scores: _Scores, comparison: _Comparison, observers: list[str], rng: np.random.Generator
) -> Estimate:
    """Stretch the interval over images by what drawing the observers again adds to the variance.

    Drawing both at once counts the noise of single trials three times, and each alone counts it once, so twice the
    two single variances less the joint one counts everything once.
    """
    assert estimate.value is not None and estimate.low is not None and estimate.high is not None
    taken = np.zeros((len(observers), DRAWS), np.float32)
    sides = list(dict.fromkeys([comparison.other, comparison.one]))
    for group in sides:
        first, size = observers.index(group.members[0]), len(group.members)
        # One fewer than the group makes the variance unbiased, which matters for three seeds.
        taken[first : first + size] = rng.multinomial(max(size - 1, 1), np.full(size, 1 / size), DRAWS).T
    left, right = np.divmod(comparison.drawn, len(observers))
    weights, draws = taken[left] * taken[right], scores.draws_of(comparison.drawn)
    by_observers = defined_mean(scores.of(comparison.drawn).kappa[:, None], weights)
    images, people, joint = (
        float(defined_mean((row - defined_mean(row)) ** 2))
        for row in (defined_mean(draws), by_observers, defined_mean(draws, weights))
    )
    variance = np.nanmax([images, people, 2 * (images + people) - joint])
    stretch = float(np.sqrt(variance / images)) if images else 1.0
    units = " and ".join(["images", *(group.unit for group in sides if len(group.members) > 1)])
    low, high = (estimate.value + (limit - estimate.value) * stretch for limit in (estimate.low, estimate.high))
    return replace(estimate, metric=f"generalised_{METRIC}", low=max(low, -1.0), high=min(high, 1.0), over=units)


def _ranking(scores: _Scores, networks: Sequence[_Comparison]) -> Iterator[Estimate]:
    means = {c.one.name: (*scores.mean(c), scores.size(c.pairs)) for c in networks}
    ranks = {
        name: 1
        for name in sorted(means, key=lambda name: -np.nan_to_num(means[name][0]))
        if not np.isnan(means[name][0])
    }
    for better, worse in combinations(ranks, 2):
        value, size = means[better][0] - means[worse][0], min(means[better][2], means[worse][2])
        low, high = _limits(value, means[better][1] - means[worse][1], size)
        ranks[worse] += low > 0
        yield Estimate(
            f"{METRIC}_difference",
            better,
            worse,
            None,
            float(value),
            defined(low),
            defined(high),
            int(size[0]),
            "images",
        )
    yield from (Estimate("rank", name, HUMANS, value=rank, n=len(ranks)) for name, rank in ranks.items())
