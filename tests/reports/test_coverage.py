"""Simulated coverage of the 95% intervals that the replications compute themselves. `pytest -s` prints it."""

from contextlib import nullcontext
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest

from app.analysis.intervals import proportion
from app.papers.shape.claims import LARGE_ROTATIONS, at_d1_and_d2
from app.papers.svrt.claims import CLAIMS, COMPARING
from app.papers.svrt.evidence import Evidence
from app.papers.svrt.published import TABLE_1
from app.reports.representations.landscapes import COLUMNS, ROWS, Landscape
from app.reports.representations.similarity import LOWER, UPPER, Similarity
from ml.probes import similarity
from ml.probes.layers import Layer

# Coverage is then known to about ±0.7 points.
DRAWS = 4000
pytestmark = pytest.mark.slow


def assert_covers(intervals_by_name, truths, near_ceiling=False):
    found = {
        name: float(np.mean([each.low <= truths[name] <= each.high for each in intervals]))
        for name, intervals in intervals_by_name.items()
    }
    print({name: f"{share:.1%}" for name, share in found.items()})
    assert all(0.935 <= share <= (1 if near_ceiling else 0.975) for share in found.values()), found


def by_name(draws):
    draws = list(draws)
    return {name: [each[name] for each in draws] for name in draws[0]}


def answer_chances(accuracy, size):
    """Categories x cells x responses. The last category draws half of the errors, and the others share the rest."""
    wrong = np.tile(np.append(np.ones(size - 1), size - 1), (size, 1)) * (1 - np.eye(size))
    wrong /= wrong.sum(axis=1, keepdims=True)
    return accuracy[:size, :, None] * np.eye(size)[:, None] + (1 - accuracy[:size, :, None]) * wrong[:, None]


def landscape_measures(counts, restricted):
    landscape = Landscape(list("1234567"), list("1357"), counts, restricted)
    return landscape.slopes()._asdict() | {
        "one category's slope": landscape.slopes(["3"]).shear,
        "one cell": landscape.restricted_accuracy({(4, 0): 1}),
        "shear advantage": landscape.restricted_accuracy(at_d1_and_d2(4, shear=1, rotation=-1)),
        "one category's advantage": landscape.restricted_accuracy(at_d1_and_d2(4, shear=1, rotation=-1), ["3"]),
        "attraction": landscape.attraction("7", LARGE_ROTATIONS)["5"],
        "upward errors": landscape.upward_errors(),
    }


ALIKE = np.tile(0.85 - 0.08 * ROWS - 0.04 * COLUMNS, (7, 1))
LANDSCAPES = {
    "alike": ALIKE,
    "unlike": 1 / (1 + np.exp(np.array([2, 0, -2, -1, 1, 0, 2])[:, None] + 2 - 4 * ALIKE)),
    "ceiling": np.tile(0.999 - 0.008 * ROWS - 0.002 * COLUMNS, (7, 1)),
}


@pytest.mark.parametrize(("kind", "exemplars"), [("alike", 20), ("unlike", 20), ("unlike", 100), ("ceiling", 20)])
def test_landscapes(kind, exemplars):
    generator, chances = np.random.default_rng(0), [answer_chances(LANDSCAPES[kind], size) for size in (7, 4)]
    truths = {name: each.value for name, each in landscape_measures(*(c * 1e12 for c in chances)).items()}
    draws = (landscape_measures(*(generator.multinomial(exemplars, c) for c in chances)) for _ in range(DRAWS))
    assert_covers(by_name(draws), truths, kind == "ceiling")


class Vectors:
    """Images that are their own features: a category's direction, and noise that is fixed for each image."""

    conditions = ("base", "changed")
    # Some categories are much more like the first than others are.
    directions = np.array([[1, 0, 0, 0], [1, 0.5, 0, 0], [0, 1, 0, 0], [-1, 0, 1, 0]])

    def __init__(self, generator, available):
        self.available, self.noise = available, generator.normal(0, 0.5, (4, 2, available or 100, 24))

    def count(self, split, category, condition):
        return self.available

    def draw(self, split, category, condition, index):
        changed = condition == "changed"
        return np.tile(self.directions[int(category)], 6) + 0.3 * changed + self.noise[int(category), +changed, index]


@pytest.mark.parametrize("available", [12, 30, None])
def test_layer_similarity(available, monkeypatch):
    def cosines(network, layers, images):
        units = images / np.linalg.norm(images, axis=1, keepdims=True)
        return (units[1:] @ units[0])[None]

    monkeypatch.setattr(similarity, "find_layers", lambda network: [Layer("fc1", "")])
    monkeypatch.setattr(similarity, "_cosines", cosines)
    network, generator = SimpleNamespace(categories="0123", evaluating=nullcontext), np.random.default_rng(0)
    sums = {"upper": {UPPER: 1}, "lower": {LOWER: 1}, "difference": {UPPER: 1, "changed": -1}}

    def measures():
        result = similarity.layer_similarity(network, Vectors(generator, available), "0", ["changed"], 30)
        found = Similarity.of(SimpleNamespace(plan={"category": "0", "conditions": ["changed"]}, result=result))
        return {name: found.by_layer(weights)["fc1"] for name, weights in sums.items()}

    draws = by_name(measures() for _ in range(DRAWS))
    assert_covers(draws, {name: np.mean([each.value for each in found]) for name, found in draws.items()})


def svrt_measures(claims, evidence):
    return {
        f"{number} {name}": part
        for number, claim in claims.items()
        for name, part in claim.requirements[0].measure(evidence).items()
    }


def test_sums_of_svrt_accuracies():
    generator, claims = np.random.default_rng(0), {number: CLAIMS["LeNet"][number] for number in (0, 2, 4)}

    def measures(n):
        def accuracy(network, size_px, problem, variant="original"):
            return proportion(generator.binomial(n, TABLE_1[problem].lenet), n)

        return svrt_measures(claims, SimpleNamespace(accuracy=accuracy))

    truths = {name: each.value for name, each in measures(10**14).items()}
    assert_covers(by_name(measures(2000) for _ in range(DRAWS)), truths)


@pytest.mark.parametrize("people", [3, 12])
@pytest.mark.parametrize(("solve_rate", "alikeness"), [(0.5, 8), (0.7, 8), (0.7, 100), (0.95, 20)])
def test_the_share_of_svrt_problems_that_people_solve(people, solve_rate, alikeness):
    generator, names = np.random.default_rng(0), np.repeat([f"p{number}" for number in range(people)], len(COMPARING))

    def error():
        # So few trials have few outcomes, and coverage jumps from one true rate to the next. This takes its mean.
        truth = solve_rate + generator.uniform(-0.04, 0.04)
        abilities = generator.beta(truth * alikeness, (1 - truth) * alikeness, people)
        solved = generator.uniform(size=len(names)) < np.repeat(abilities, len(COMPARING))
        attempts = pl.DataFrame({"observer": names, "examples": np.where(solved, 5, np.nan)}).fill_nan(None)
        share = Evidence.share_solved(SimpleNamespace(_people=lambda problems: attempts), COMPARING)
        return share._replace(low=share.low - truth, high=share.high - truth)

    assert_covers({"share": [error() for _ in range(DRAWS)]}, {"share": 0}, solve_rate > 0.9)
