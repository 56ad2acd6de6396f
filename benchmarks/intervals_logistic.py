"""The intervals' coverage under a second model of observers, which differs from the one they were designed on.

    python benchmarks/intervals_logistic.py [STUDIES] [SEED]

Answers follow a logistic item response with guessing. Difficulties are beta-distributed, so most images are easy and a
few are very hard. Networks feel a second difficulty that people do not, and people lack some trials at random.
Observers and images are drawn from finite pools, which makes every true value an exact sum.
"""

import sys
from collections import defaultdict
from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit

from app.analysis import intervals
from app.analysis.accuracy import Weights, summarise
from app.analysis.kappa import Flags, Floats, Indices, Outcomes
from app.analysis.kappa_means import Mean, Sides, compare
from app.analysis.trials import Group

STUDIES = 4_000
SEEDS = 3
_BATCH_STUDIES = 100
_POOL_OBSERVERS, _POOL_IMAGES = 100, 300
_GUESSING = 0.15
_MISSING = 0.1

Covered = Iterator[tuple[str, Flags | bool]]


class Design(NamedTuple):
    people: int
    accuracy: float
    """In the first condition. The last is harder by a tenth of it."""
    conditions: int
    images: int
    """In each condition."""

    def __str__(self) -> str:
        return f"{self.people} people, {self.accuracy:.0%}, {self.conditions} × {self.images}"


DESIGNS = [
    Design(people, accuracy, *size)
    for accuracy, size, people in product((0.5, 0.75, 0.9, 0.97), ((1, 20), (5, 20), (1, 160), (3, 50)), (3, 12))
]


class Batch(NamedTuple):
    """Studies of one population. In the pool and in each study, people come first and networks after them."""

    chances: Floats
    """Of a right answer, by condition and the pool's observers and images."""
    observers: Indices
    """By study: its people, its seeds and a single run."""
    images: Indices
    """By condition and study."""
    right: Flags
    seen: Flags
    """By condition, study, observer and image."""


def _chances(design: Design, rng: np.random.Generator) -> Floats:
    shape = (2 * _POOL_OBSERVERS, 1)
    is_network = np.arange(shape[0])[:, None] >= _POOL_OBSERVERS
    skills, slopes = rng.logistic(0, np.where(is_network, 0.15, 0.35), shape), rng.lognormal(0, 0.3, shape)
    # Coverage of a count jumps about with the true value, so that value moves a little from batch to batch.
    first = design.accuracy + rng.uniform(-0.02, 0.02)

    def at(accuracy: float) -> Floats:
        shared, networks_own = 8 * (rng.beta(1.5, 4, (2, _POOL_IMAGES)) - 0.27)
        difficulty = np.where(is_network, 0.7 * shared + networks_own, shared)
        logits = skills + rng.normal(0, 0.2, shape) - slopes * difficulty
        shift = brentq(
            lambda by: expit(logits + by).mean() - (accuracy - _GUESSING) / (1 - _GUESSING), -9, 19, xtol=0.01
        )
        chances: Floats = _GUESSING + (1 - _GUESSING) * expit(logits + shift)
        return chances

    return np.array([at(accuracy) for accuracy in np.linspace(first, 0.9 * first, design.conditions)])


def _batch(design: Design, rng: np.random.Generator) -> Batch:
    chances, is_network = _chances(design, rng), np.arange(design.people + SEEDS + 1) >= design.people
    observers = rng.integers(_POOL_OBSERVERS, size=(_BATCH_STUDIES, len(is_network))) + _POOL_OBSERVERS * is_network
    images = rng.integers(_POOL_IMAGES, size=(design.conditions, _BATCH_STUDIES, design.images))
    own = np.array([pool[observers[..., None], shown[:, None]] for pool, shown in zip(chances, images, strict=True)])
    seen = (rng.random(own.shape) > _MISSING) | is_network[:, None]
    return Batch(chances, observers, images, (rng.random(own.shape) < own) & seen, seen)


def accuracies(design: Design, batch: Batch) -> Covered:
    """A group's truth is its population's on the study's images, and a single run's is its own on all images."""
    names = [str(number) for number in range(batch.observers.shape[1])]
    groups = {
        "people": Group("people", False, tuple(names[: design.people])),
        "seeds": Group("seeds", True, tuple(names[design.people : -1])),
        "one run": Group("run", True, (names[-1],)),
    }
    sums: dict[str, Weights] = {"Accuracy": {"0": 1}}
    if design.conditions > 1:
        sums |= {"Drop": {"0": 1, "2": -1}, "Contrast": {"1": 0.5, "2": 0.5, "0": -1}}
    true = {
        who: np.take_along_axis(pool.mean(axis=1)[:, None], batch.images, axis=-1).mean(axis=-1)
        for who, pool in zip(("people", "seeds"), np.split(batch.chances, 2, axis=1), strict=True)
    }
    true["one run"] = batch.chances.mean(axis=-1)[:, batch.observers[:, -1]]
    tallies = np.stack([batch.right.sum(axis=-1), batch.seen.sum(axis=-1)], axis=-1).swapaxes(0, 1).tolist()
    for study, by_condition in enumerate(tallies):
        counts: dict[tuple[str, str | None], tuple[int, int]] = {
            (name, str(condition)): (hits, n)
            for condition, row in enumerate(by_condition)
            for name, (hits, n) in zip(names, row, strict=True)
        }
        for name, weights in sums.items():
            found = {who: interval for who, group in groups.items() if (interval := summarise(counts, group, weights))}
            truth = {who: sum(w * true[who][int(c or 0), study] for c, w in weights.items()) for who in groups}
            for who, interval in found.items():
                yield f"{name}: {who}", interval.low <= truth[who] <= interval.high
            for who in ("seeds", "one run") if name != "Drop" else ():
                gap = intervals.weighted_sum([(1, found[who]), (-1, found["people"])])
                yield f"{name}: {who} minus people", gap.low <= truth[who] - truth["people"] <= gap.high


def _covers(limits: tuple[Floats, Floats], truth: Floats | float, *shown: Mean) -> Flags:
    covered: Flags = ((limits[0] <= truth) & (truth <= limits[1]))[np.all([m.is_informative for m in shown], axis=0)]
    return covered


def error_consistencies(design: Design, batch: Batch) -> Covered:
    accuracy = batch.chances.mean(axis=-1, keepdims=True)
    both, by_chance = batch.chances @ batch.chances.mT / _POOL_IMAGES, accuracy * accuracy.mT
    pool = 2 * (both - by_chance) / (accuracy + accuracy.mT - 2 * by_chance)
    kappas = pool[:, batch.observers[:, :, None], batch.observers[:, None, :]]
    kappas = np.where(np.eye(kappas.shape[-1], dtype=bool), np.nan, kappas)
    answers = np.array([batch.right, batch.seen & ~batch.right], np.float32).swapaxes(0, 1)
    conditions = [
        Outcomes(right, wrong, np.arange(design.images))
        for right, wrong in answers.reshape(design.conditions, 2, -1, design.images)
    ]
    rows: Indices = np.arange(batch.observers.size).reshape(batch.observers.shape)
    people, seeds, run = slice(design.people), slice(design.people, -1), slice(-1, None)
    with_all_people = pool[..., :_POOL_OBSERVERS].mean(axis=(0, 2))
    cases = {
        "a pair": (run, slice(1), None),
        "one run with people": (run, people, with_all_people[batch.observers[:, -1]]),
        "seeds with people": (seeds, people, with_all_people[_POOL_OBSERVERS:].mean()),
        "people with each other": (people, people, with_all_people[:_POOL_OBSERVERS].mean()),
    }
    found, truths = {}, {}
    for who, (first, second, generalised_truth) in cases.items():
        found[who] = comparison = compare(conditions, Sides(rows[:, first], rows[:, second]))
        by_condition, overall = np.nanmean(kappas[..., first, second], axis=(2, 3)), comparison.overall
        truths[who] = by_condition.mean(axis=0)
        yield f"Kappa: {who}", _covers(overall.uncertainty.limits(), truths[who], overall)
        for mean, truth in zip(comparison.by_condition, by_condition, strict=True):
            yield f"Kappa in one condition: {who}", _covers(mean.uncertainty.limits(), truth, mean)
        if generalised_truth is not None:
            limits = overall.uncertainty.generalised_limits(comparison.spreads)
            yield f"Generalised kappa: {who}", _covers(limits, generalised_truth, overall)
    ours, theirs = found["seeds with people"], found["one run with people"]
    limits, truth = ours.minus(theirs).limits(bound=2), truths["seeds with people"] - truths["one run with people"]
    yield "Kappa: one network minus another", _covers(limits, truth, ours.overall, theirs.overall)


def coverage(design: Design, studies: int = STUDIES, seed: int = 0) -> dict[str, float]:
    """Leave out a kind of interval that is shown in fewer than a quarter of the studies."""
    rng = np.random.default_rng([seed, DESIGNS.index(design)])
    covered: dict[str, list[Flags | bool]] = defaultdict(list)
    for _ in range(studies // _BATCH_STUDIES):
        batch = _batch(design, rng)
        for kind, hits in (*accuracies(design, batch), *error_consistencies(design, batch)):
            covered[kind].append(hits)
    shown = {kind: np.hstack(hits) for kind, hits in sorted(covered.items())}
    return {kind: float(hits.mean()) for kind, hits in shown.items() if len(hits) >= studies / 4}


def main(studies: int = STUDIES, seed: int = 0) -> None:
    table = [coverage(design, studies, seed) for design in DESIGNS]
    for number, design in enumerate(DESIGNS, start=1):
        print(f"{number:2}: {design}")
    print(f"{'':48}" + "".join(f"{number:5}" for number in range(1, len(DESIGNS) + 1)))
    for kind in sorted(set().union(*table)):
        print(f"{kind:48}" + "".join(f"{100 * rates[kind]:5.1f}" if kind in rates else "    –" for rates in table))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
