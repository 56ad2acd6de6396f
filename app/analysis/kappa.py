"""The arithmetic of error consistency, for many pairs of observers and many draws of images at once."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, cast

import numpy as np
import polars as pl
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Indices = NDArray[np.intp]

DRAWS = 1000
# Few, large products: on a busy machine each one waits for all of its threads.
_CHUNK_CELLS = 2_500_000


@dataclass(frozen=True)
class Outcomes:
    """One condition, observers by images. An image shown more than once scores its mean."""

    right: Floats
    seen: Floats

    @classmethod
    def of(cls, trials: pl.DataFrame, observers: Sequence[str]) -> "Outcomes":
        cells = trials.group_by("observer", "image").agg(pl.col("correct").mean())
        rows = cells["observer"].cast(pl.Enum(observers)).to_physical().to_numpy()
        columns = cells["image"].rank("dense").to_numpy() - 1
        right, seen = np.zeros((2, len(observers), columns.max() + 1))
        right[rows, columns], seen[rows, columns] = cells["correct"].to_numpy(), 1
        return cls(right, seen)


class Agreement(NamedTuple):
    """An array of each, one number a pair of observers. The first five are not numbers where kappa is undefined."""

    kappa: Floats
    minimum: Floats
    maximum: Floats
    observed: Floats
    expected: Floats
    images: Floats
    undefined: Floats
    """How many conditions had images in common but no kappa."""
    forced: Floats
    """How many had a kappa of zero only because one observer was always right or always wrong."""


def agreement(outcomes: Outcomes, left: Indices, right: Indices) -> Agreement:
    n = (outcomes.seen @ outcomes.seen.T)[left, right]
    both = (outcomes.right @ outcomes.right.T)[left, right]
    hits = outcomes.right @ outcomes.seen.T
    a, b = hits[left, right], hits[right, left]
    kappa = _kappa(both, a, b, n)
    is_defined = ~np.isnan(kappa)
    count = np.where(is_defined, n, np.nan)
    return Agreement(
        kappa=kappa,
        minimum=_kappa(np.maximum(a + b - n, 0), a, b, n),
        maximum=_kappa(np.minimum(a, b), a, b, n),
        observed=(n - a - b + 2 * both) / count,
        expected=(a * b + (n - a) * (n - b)) / count**2,
        images=n,
        undefined=(~is_defined & (n > 0)).astype(float),
        forced=(is_defined & (a * (n - a) * b * (n - b) == 0)).astype(float),
    )


def resampled(outcomes: Outcomes, left: Indices, right: Indices, rng: np.random.Generator) -> Floats:
    """Kappa, pairs by draws, with the same draws of images for every pair.

    A draw is a count of how often each image was taken, so a pair's tallies for all draws are one matrix product.
    Single precision holds such counts exactly.
    """
    correct, seen = outcomes.right.astype(np.float32), outcomes.seen.astype(np.float32)
    images = correct.shape[1]
    picks = rng.integers(images, size=(images, DRAWS), dtype=np.int32) * DRAWS + np.arange(DRAWS, dtype=np.int32)
    taken = np.bincount(picks.ravel(), minlength=images * DRAWS).reshape(images, DRAWS).astype(np.float32)
    hits = correct @ taken
    saw_all = seen.sum(axis=1) == images
    n: Floats | np.float32
    kappas = np.empty((len(left), DRAWS), np.float32)
    step = max(64, _CHUNK_CELLS // max(images, DRAWS))
    for start in range(0, len(left), step):
        i, j = left[start : start + step], right[start : start + step]
        if (saw_all[i] & saw_all[j]).all():
            a, b, n = hits[i], hits[j], np.float32(images)
        else:
            a, b, n = (correct[i] * seen[j]) @ taken, (seen[i] * correct[j]) @ taken, (seen[i] * seen[j]) @ taken
        kappas[start : start + step] = _kappa((correct[i] * correct[j]) @ taken, a, b, n)
    return kappas


def _kappa(both: Floats, a: Floats, b: Floats, n: Floats | np.float32) -> Floats:
    """From counts of images: right for both, right for each, and in all."""
    chance = a * b
    with np.errstate(invalid="ignore", divide="ignore"):
        kappa: Floats = (both * n - chance) / ((a + b) * (n / 2) - chance)
    return kappa


def defined_mean(values: Floats, weights: Floats | None = None) -> Floats:
    """The mean down the first axis of the values that are defined."""
    if weights is None and len(values) and not np.isnan(total := values.sum(axis=0, dtype=float)).any():
        return cast(Floats, total / len(values))
    is_defined = ~np.isnan(values)
    weight = is_defined if weights is None else is_defined * weights
    kept = np.where(is_defined, values, 0)
    with np.errstate(invalid="ignore"):
        mean: Floats = (kept if weights is None else kept * weights).sum(axis=0, dtype=float) / weight.sum(axis=0)
    return mean


def limits(values: Floats, draws: Floats, images: Floats, conditions: Floats) -> tuple[Floats, Floats]:
    """A 95% interval for each value, from its row of draws and the numbers of images and conditions behind it.

    With 20 images a condition, plain percentiles cover the mean among people only 86% of the time. So the levels are
    widened as Student's t widens a normal interval, and each limit is the farther of the percentile and the
    bias-corrected and accelerated (BCa) one, which fail in different designs.
    """
    from scipy.special import ndtr, ndtri, stdtrit

    missing = np.isnan(draws)
    count = draws.shape[1] - missing.sum(axis=1)
    with np.errstate(invalid="ignore", divide="ignore"):
        freedoms, which = np.unique(images - conditions, return_inverse=True)
        z = stdtrit(freedoms, 0.975)[which] * np.sqrt(images / (images - conditions)) * np.array([[-1], [1]])
        centre = values.astype(np.float32)[:, None]
        below = ((draws < centre).sum(axis=1) + (draws <= centre).sum(axis=1)) / (2 * count)
        bias = ndtri(np.clip(below, 0.1, 0.9))
        apart = np.where(missing, np.float32(0), draws)
        apart -= (apart.sum(axis=1) / count).astype(np.float32)[:, None]
        apart[missing] = 0
        squares = apart * apart
        skew = np.einsum("ij,ij->i", squares, apart) / count / (squares.sum(axis=1) / count) ** 1.5
        corrected = bias + (bias + z) / np.maximum(1 - np.nan_to_num(skew) / 6 * (bias + z), 0.01)
    levels = ndtr([np.minimum(z[0], corrected[0]), np.maximum(z[1], corrected[1])])
    places = np.rint(np.nan_to_num(levels * (count - 1))).astype(np.intp)
    # Sorting leaves undefined draws at the end. numpy.nanquantile would loop over the rows.
    low, high = np.where(np.isnan(levels), np.nan, np.sort(draws, axis=1)[np.arange(len(draws)), places])
    return np.minimum(low, values), np.maximum(high, values)
