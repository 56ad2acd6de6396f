"""On simulated observers with a known answer, 95% intervals must cover it about 95% of the time."""

from collections import defaultdict

import numpy as np
from scipy.special import ndtr

from app.analysis.accuracy import accuracy_estimates
from app.analysis.consistency import consistency_estimates
from app.analysis.estimate import Contrast

PEOPLE = [f"p{number}" for number in range(12)]
SEEDS = ["net/1", "net/2", "net/3"]
NAMES = [*PEOPLE, *SEEDS, "single/1"]
CONDITIONS = "abc"
IMAGES = 20


def check(covered):
    rates = {kind: float(np.mean(hits)) for kind, hits in covered.items()}
    print(*(f"{rate:.1%}  {' | '.join(kind)}" for kind, rate in sorted(rates.items())), sep="\n")
    assert {kind: rate for kind, rate in rates.items() if not 0.91 <= rate <= 0.99} == {}


def test_accuracies_drops_and_contrasts(trials_of):
    rng = np.random.default_rng(1)
    means = {"humans": [0.7, 0.62, 0.45], "net": [0.8, 0.35, 0.7], "single": [0.9, 0.5, 0.25]}
    sums = {"a": [1, 0, 0], "b": [0, 1, 0], "c": [0, 0, 1], None: [1 / 3] * 3}
    covered = defaultdict(list)
    for _ in range(500):
        chances = np.array([means["humans"]] * 12 + [means["net"]] * 3 + [means["single"]])
        chances[:-1] += rng.uniform(-0.1, 0.1, (15, 1)) + rng.uniform(-0.1, 0.1, (15, 3))
        outcomes = rng.random((16, 3 * IMAGES)) < chances.repeat(IMAGES, axis=1)
        trials = trials_of(dict(zip(NAMES, outcomes, strict=True)), CONDITIONS)
        for e in accuracy_estimates(trials, CONDITIONS, "a", [Contrast("x", ("b", "c"), ("a",))]):
            if e.low is not None and e.observer in means:
                weights = [-1, 0.5, 0.5] if e.contrast else np.array(sums[e.condition])
                weights = sums["a"] - weights if e.metric == "drop" else weights
                truth = np.dot(weights, np.subtract(means[e.observer], means.get(e.other, 0)))
                covered[e.metric, e.over].append(e.low <= truth <= e.high)
    assert len(covered) == 13
    check(covered)


def draw_observers(rng, count):
    """Each has a skill, and a loading on the difficulty of an image that all observers share."""
    return rng.normal(0.4, 0.25, count), rng.uniform(0.3, 0.8, count)


def chance_correct(skill, loading, difficulty):
    return ndtr((skill[:, None] - loading[:, None] * difficulty) / np.sqrt(1 - loading[:, None] ** 2))


def true_kappas(skill, loading):
    difficulty, weight = np.polynomial.hermite_e.hermegauss(40)
    chance, p = chance_correct(skill, loading, difficulty), ndtr(skill)[:, None]
    both = (chance * weight / weight.sum()) @ chance.T
    kappas = 2 * (both - p * p.T) / (p + p.T - 2 * p * p.T)
    np.fill_diagonal(kappas, np.nan)
    return kappas


def test_error_consistency(trials_of):
    rng = np.random.default_rng(2)
    population = np.nanmean(true_kappas(*draw_observers(rng, 2000)))
    members = {name: [row] for row, name in enumerate(NAMES)}
    members |= {"humans": range(12), "net": range(12, 15), "single": [15]}
    covered = defaultdict(list)
    for seed in range(300):
        observers = draw_observers(rng, 16)
        kappas = true_kappas(*observers)
        outcomes = rng.random((16, 3 * IMAGES)) < chance_correct(*observers, rng.normal(size=3 * IMAGES))
        trials = trials_of(dict(zip(NAMES, outcomes, strict=True)), CONDITIONS)

        def truth(one, other, kappas=kappas):
            return np.nanmean(kappas[np.ix_(members[one], members[other])])

        for e in consistency_estimates(trials, seed, list_pairs=seed < 40):
            if e.low is None:
                continue
            who = "a pair" if len(members[e.observer]) == len(members[e.other]) == 1 else "network with people"
            who = "a group with itself" if e.observer == e.other else who
            if e.metric == "error_consistency":
                answer, who = truth(e.observer, e.other), f"{who}, {'one condition' if e.condition else 'overall'}"
            elif e.metric == "error_consistency_difference":
                answer, who = truth(e.observer, "humans") - truth(e.other, "humans"), "two networks"
            elif len(members[e.observer]) > 1:
                answer = population
            else:
                continue
            covered[e.metric, who].append(e.low <= answer <= e.high)
    assert len(covered) == 9
    check(covered)
