"""How often each kind of 95% interval covers a known answer, in simulated studies.

    python benchmarks/intervals.py [STUDIES] [SEED]

An observer gets an image right when their skill, plus noise, exceeds its difficulty. Skill varies between observers
and conditions, and each observer feels the difficulty that all share to a degree of their own (their loading). That
gives true accuracies and kappas in closed form, and the studies go through the functions that the product uses.
"""

import sys
from collections import defaultdict
from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri
from scipy.stats import binom

from app.analysis import intervals
from app.analysis.accuracy import Weights, summarise
from app.analysis.kappa import Flags, Floats, Indices, Outcomes
from app.analysis.kappa_means import Comparison, Mean, Sides, compare
from app.analysis.trials import Group

STUDIES = 10_000
LOWEST, HIGHEST = 0.935, 0.975
SEEDS = 3
_BATCH_STUDIES = 500


class Population(NamedTuple):
    name: str
    skill_sd: float
    """In probits. With 0.3 and a mean of 70%, two thirds of observers are between 60 and 80%."""
    loadings: tuple[float, float]


# Among people, these give kappas of about 0.2, 0.5 and 0.
TYPICAL = Population("typical", 0.3, (0.3, 0.8))
ALIKE = Population("alike", 0.1, (0.8, 0.95))
DIVERSE = Population("diverse", 0.6, (0, 0.4))


class Design(NamedTuple):
    people: int
    accuracy: float
    conditions: int
    images: int
    """In each condition."""
    population: Population = TYPICAL

    @property
    def is_near_ceiling(self) -> bool:
        return self.accuracy > 0.9

    def __str__(self) -> str:
        return f"{self.people} {self.population.name} people, {self.accuracy:.0%}, {self.conditions} × {self.images}"


DESIGNS = [
    Design(people, accuracy, *size)
    for accuracy, size, people in product((0.65, 0.8, 0.95), ((5, 20), (2, 100)), (3, 12))
]
DESIGNS += [Design(people, 0.8, 5, 20, population) for population, people in product((ALIKE, DIVERSE), (3, 12))]

Covered = Iterator[tuple[str, Flags | bool]]


def _skills(population: Population, accuracy: Floats | float, apart: Floats) -> Floats:
    """Spread skills by `apart`, a standard normal, so that the mean accuracy of all observers is `accuracy`."""
    skills: Floats = ndtri(accuracy) * np.hypot(1, population.skill_sd) + population.skill_sd * apart
    return skills


def accuracies(design: Design, studies: int, rng: np.random.Generator) -> Covered:
    """Cover a baseline and two harder conditions. A training block's accuracy has the same interval as a test's."""
    groups = {
        "people": Group("people", False, tuple(f"p{number}" for number in range(design.people))),
        "seeds": Group("seeds", True, tuple(f"s{number}" for number in range(SEEDS))),
        "one run": Group("run", True, ("run",)),
    }
    below_baseline = {"people": (0, 0.1, 0.2), "seeds": (0, 0.25, 0.05), "one run": (0, 0.25, 0.05)}
    sums: dict[str, Weights] = {
        "Accuracy": {"0": 1},
        "Drop": {"0": 1, "1": -1},
        "Contrast": {"1": 0.5, "2": 0.5, "0": -1},
    }
    for _ in range(studies):
        counts: dict[tuple[str, str | None], tuple[int, int]] = {}
        true: dict[str, Floats] = {}
        # Coverage of a count jumps about with the true value, so that value moves a little from study to study.
        baseline = design.accuracy + rng.uniform(-0.03, 0.03)
        for who, group in groups.items():
            true[who], size = baseline - np.array(below_baseline[who]), len(group.members)
            apart = 0.8 * rng.normal(size=(size, 1)) + 0.6 * rng.normal(size=(size, 3))
            chances = ndtr(_skills(design.population, true[who], apart)) if size > 1 else true[who][None]
            for member, hits in zip(group.members, rng.binomial(design.images, chances).tolist(), strict=True):
                counts |= {(member, str(condition)): (hits[condition], design.images) for condition in range(3)}
        for name, weights in sums.items():
            found = {who: interval for who, group in groups.items() if (interval := summarise(counts, group, weights))}
            truth = {who: sum(w * true[who][int(c or 0)] for c, w in weights.items()) for who in groups}
            for who, interval in found.items():
                yield f"{name}: {who}", interval.low <= truth[who] <= interval.high
            for who in ("seeds", "one run") if name != "Drop" else ():
                gap = intervals.weighted_sum([(1, found[who]), (-1, found["people"])])
                yield f"{name}: {who} minus people", gap.low <= truth[who] - truth["people"] <= gap.high


def _true_kappas(skills: Floats, loadings: Floats) -> Floats:
    """Give the kappa of every pair of observers over all the images that there could be."""
    difficulty = np.linspace(-5, 5, 101)
    weight = np.exp(-(difficulty**2) / 2)
    chance = ndtr((skills[..., None] - loadings[..., None] * difficulty) / np.sqrt(1 - loadings[..., None] ** 2))
    both = (chance * weight / weight.sum()) @ chance.mT
    one, other = ndtr(skills)[..., :, None], ndtr(skills)[..., None, :]
    kappas: Floats = 2 * (both - one * other) / (one + other - 2 * one * other)
    return np.where(np.eye(skills.shape[-1], dtype=bool), np.nan, kappas)


def error_consistencies(design: Design, studies: int, rng: np.random.Generator) -> Covered:
    """Count only the values that the product shows: one that is mostly forced gives way to its reason."""
    # The population's kappa, from observers spread evenly over both distributions.
    even = (np.arange(30) + 0.5) / 30
    all_skills, all_loadings = np.meshgrid(
        _skills(design.population, design.accuracy, ndtri(even)), np.interp(even, (0, 1), design.population.loadings)
    )
    population_kappa = np.nanmean(_true_kappas(all_skills.ravel(), all_loadings.ravel()))
    for start in range(0, studies, _BATCH_STUDIES):
        yield from _kappa_batch(design, min(_BATCH_STUDIES, studies - start), float(population_kappa), rng)


def _kappa_batch(design: Design, studies: int, population_kappa: float, rng: np.random.Generator) -> Covered:
    shape = (studies, design.people + SEEDS + 1)
    skills, loadings = (
        _skills(design.population, design.accuracy, rng.normal(size=shape)),
        rng.uniform(*design.population.loadings, shape),
    )
    kappas = _true_kappas(skills, loadings)
    conditions = []
    for _ in range(design.conditions):
        shared = loadings[..., None] * rng.normal(size=(studies, 1, design.images))
        own = np.sqrt(1 - loadings[..., None] ** 2) * rng.normal(size=(*shape, design.images))
        right = (skills[..., None] > shared + own).reshape(-1, design.images).astype(np.float32)
        conditions.append(Outcomes(right, 1 - right, np.arange(design.images)))

    rows: Indices = np.arange(skills.size).reshape(shape)
    people, seeds, run = slice(design.people), slice(design.people, -1), slice(-1, None)
    sides = {
        "a pair": (run, slice(1)),
        "one run with people": (run, people),
        "seeds with people": (seeds, people),
        "people with each other": (people, people),
    }
    found: dict[str, Comparison] = {}
    truths: dict[str, Floats] = {}

    def covers(limits: tuple[Floats, Floats], truth: Floats | float, *shown: Mean) -> Flags:
        is_shown = np.all([mean.is_informative for mean in shown], axis=0)
        covered: Flags = ((limits[0] <= truth) & (truth <= limits[1]))[is_shown]
        return covered

    for who, (first, second) in sides.items():
        found[who] = comparison = compare(conditions, Sides(rows[:, first], rows[:, second]))
        truths[who], overall = np.nanmean(kappas[:, first, second], axis=(1, 2)), comparison.overall
        yield f"Kappa: {who}", covers(overall.uncertainty.limits(), truths[who], overall)
        for mean in comparison.by_condition:
            yield f"Kappa in one condition: {who}", covers(mean.uncertainty.limits(), truths[who], mean)
        if who in ("seeds with people", "people with each other"):
            limits = overall.uncertainty.generalised_limits(comparison.spreads)
            yield f"Generalised kappa: {who}", covers(limits, population_kappa, overall)
        elif who == "one run with people":
            # The run stays the same, and meets everyone: here, the people of all the studies of this batch.
            limits = overall.uncertainty.generalised_limits(comparison.spreads)
            everyone = _true_kappas(np.r_[skills[:, -1], skills[:, 0]], np.r_[loadings[:, -1], loadings[:, 0]])
            yield f"Generalised kappa: {who}", covers(limits, everyone[:studies, studies:].mean(axis=1), overall)
    ours, theirs = found["seeds with people"], found["one run with people"]
    truth = truths["seeds with people"] - truths["one run with people"]
    yield (
        "Kappa: one network minus another",
        covers(ours.minus(theirs).limits(bound=2), truth, ours.overall, theirs.overall),
    )


def rate_coverage(observers: int, rate: float) -> float:
    """Work out the coverage of a criterion or solve rate exactly, averaged over true rates within 0.05 of `rate`."""
    truths = np.linspace(rate - 0.05, rate + 0.05, 201)
    found = [intervals.proportion(hits, observers) for hits in range(observers + 1)]
    chances = [
        binom.pmf(hits, observers, truths) * (each.low <= truths) * (truths <= each.high)
        for hits, each in enumerate(found)
    ]
    return float(np.sum(chances, axis=0).mean())


def coverage(design: Design, studies: int = STUDIES, seed: int = 0) -> dict[str, float]:
    rng = np.random.default_rng([seed, DESIGNS.index(design)])
    covered: dict[str, list[Flags | bool]] = defaultdict(list)
    for kind, hits in (*accuracies(design, studies, rng), *error_consistencies(design, studies, rng)):
        covered[kind].append(hits)
    rates = {kind: float(np.hstack(hits).mean()) for kind, hits in sorted(covered.items())}
    return rates | {"Criterion and solve rates": rate_coverage(design.people, design.accuracy)}


def main(studies: int = STUDIES, seed: int = 0) -> None:
    table = {design: coverage(design, studies, seed) for design in DESIGNS}
    for number, design in enumerate(DESIGNS, start=1):
        print(f"{number:2}: {design}")
    print(f"{'':48}" + "".join(f"{number:5} " for number in range(1, len(DESIGNS) + 1)))
    for kind in table[DESIGNS[0]]:
        rates = [table[design][kind] for design in DESIGNS]
        marks = ["<" if rate < LOWEST else ">" if rate > HIGHEST else " " for rate in rates]
        print(f"{kind:48}" + "".join(f"{100 * rate:5.1f}{mark}" for rate, mark in zip(rates, marks, strict=True)))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
