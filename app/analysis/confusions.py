"""Which wrong answers are given: confusion matrices, and how alike two groups' are."""

from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np
import polars as pl
from numpy.typing import NDArray

from app.analysis.estimate import Estimate, defined
from app.analysis.trials import Group, groups_of, in_order

Matrix = NDArray[np.float64]

MAX_LABELS = 1_000
_SPLITS = 50


def confusion_estimates(trials: pl.DataFrame, conditions: Sequence[str], seed: int) -> Iterator[Estimate]:
    """The cells that are not zero, with a null response for no answer; then the similarities."""
    groups = groups_of(trials)
    cells = trials.group_by("group", "condition", "category", "response").len()
    pooled = cells.group_by("group", "category", "response").agg(pl.col("len").sum())
    shares = (
        pl.concat([cells.filter(pl.col("condition").is_in(conditions)), pooled], how="diagonal")
        .with_columns(n=pl.col("len").sum().over("group", "condition", "category"))
        .sort("group", "condition", "category", "response")
    )
    for group, condition, category, response, count, n in shares.iter_rows():
        yield Estimate("confusion", group, None, condition, count / n, n=n, category=category, response=response)

    labels = in_order(cells["category"].unique())
    if 3 <= len(labels) <= MAX_LABELS:
        yield from _similarities(trials.filter(pl.col("response").is_in(labels)), groups, labels, seed)


def _similarities(answered: pl.DataFrame, groups: list[Group], labels: list[str], seed: int) -> Iterator[Estimate]:
    size = len(labels)
    index = pl.col("category", "response").cast(pl.Enum(labels)).to_physical().cast(pl.Int64)
    cells = answered.group_by("group", "observer", "category", "response").len().with_columns(index)
    by_group = cells.with_columns(cell=pl.col("category") * size + pl.col("response")).partition_by(
        "group", as_dict=True
    )
    groups = [group for group in groups if (group.name,) in by_group]

    def matrix(group: Group, chosen: NDArray[np.bool_] | bool = True) -> Matrix:
        own = by_group[group.name,]
        return np.bincount(own["cell"], own["len"].to_numpy() * chosen, size * size).astype(float).reshape(size, size)

    people = [group for group in groups if not group.is_network]
    for group in people:
        if len(group.members) > 1:
            member = by_group[group.name,]["observer"].cast(pl.Enum(group.members)).to_physical().to_numpy()
            rng = np.random.default_rng([seed, 3])
            halves = (rng.permutation(len(group.members))[member] % 2 == 0 for _ in range(_SPLITS))
            found = [r for half in halves if (r := correlation(matrix(group, half), matrix(group, ~half))) is not None]
            r = float(np.mean(found)) if found else None
            # Spearman-Brown has no meaning below zero, where it runs past -1.
            yield _similarity("confusion_similarity", group, group, 2 * r / (1 + r) if r and r > 0 else r)
    for network, group in product([group for group in groups if group.is_network], people):
        ours, theirs = matrix(network), matrix(group)
        yield _similarity("confusion_similarity", network, group, correlation(ours, theirs))
        yield _similarity("error_similarity", network, group, error_similarity(ours, theirs))


def _similarity(metric: str, one: Group, other: Group, value: float | None) -> Estimate:
    note = "Undefined: too few errors, or errors spread evenly." if value is None else None
    return Estimate(metric, one.name, other.name, value=value, note=note)


def _errors(counts: Matrix) -> Matrix:
    return counts[~np.eye(len(counts), dtype=bool)].reshape(len(counts), -1)


def correlation(one: Matrix, other: Matrix) -> float | None:
    """Of the off-diagonal cells, as shares of each category that both were shown."""
    shown = (one.sum(axis=1) > 0) & (other.sum(axis=1) > 0)
    x, y = ((_errors(counts)[shown] / counts.sum(axis=1, keepdims=True)[shown]).ravel() for counts in (one, other))
    return defined(np.corrcoef(x, y)[0, 1]) if shown.any() and np.ptp(x) and np.ptp(y) else None


def error_similarity(one: Matrix, other: Matrix) -> float | None:
    """Class-level error similarity (Xu et al. 2025), with half a count added to every cell."""
    x, y = _errors(one), _errors(other)
    if not x.any() or not y.any():
        return None
    p, q, pooled = ((counts + 0.5) / (counts + 0.5).sum(axis=1, keepdims=True) for counts in (x, y, x + y))
    divergence = (p * np.log(p / pooled) + q * np.log(q / pooled)).sum(axis=1) / 2
    return 1 / (1 + float(np.average(divergence, weights=(x + y).sum(axis=1))))
