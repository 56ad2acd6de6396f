"""Every claim of both papers holds for a made-up result like the paper's, and fails for ones that contradict it."""

from dataclasses import dataclass, field
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest

from app.analysis.accuracy import summarise
from app.analysis.intervals import proportion
from app.analysis.trials import Group
from app.design.built_in_studies import builtin
from app.papers.shape import evidence as shape_evidence
from app.papers.shape.claims import NETWORK_CLAIMS, PEOPLE_CLAIMS
from app.papers.shape.regimes import ROTATED_CELL, SHEARED_CELL
from app.papers.svrt import evidence as svrt_evidence
from app.papers.svrt.claims import CLAIMS, COMPARING, NOT_COMPARING
from app.papers.svrt.experiments import GOOGLENET, LENET
from app.papers.svrt.published import PAPER_PROBLEMS, TABLE_1, TABLE_2
from app.reports.verdicts import judge
from tests.papers.made_up import (
    by_distance,
    by_rotation,
    by_shear,
    landscape_result,
    mostly_by_rotation,
    similarity_result,
)

STRONG, WEAK = 20_000, 4


def flat(row, column):
    return 0.5


def scattered(category):
    return (category + 3) % 7


@dataclass
class Shape(shape_evidence.Evidence):
    """Results like those of Malhotra et al., but for the changes, each from `n` images or pairs."""

    n: int
    changes: dict = field(default_factory=dict)

    def forced_choice(self, regime):
        shares = self.changes.get(regime, {})
        return {name: proportion(round(shares.get(name, 1) * self.n), self.n) for name in ("rel", "cod")}

    def people(self, study_name, weights):
        published = {"rel": 0.1, "cod": 0.9, "rot1": 0.64, "rot2": 0.64, "shear1": 0.53, "shear2": 0.42}
        shares, people = published | self.changes.get("people", {}), Group("humans", False, tuple("abc"))
        counts = {(who, name): (round(shares[name] * self.n), self.n) for who in people.members for name in shares}
        return summarise(counts, people, weights)

    def _evaluation(self, regime, kind):
        changes = self.changes.get(regime, {})
        if kind == "landscape":
            steeper = {"all-but-one": lambda row, column: mostly_by_rotation(row, column) ** 3}
            accuracy = changes.get("accuracy", steeper.get(regime, mostly_by_rotation))
            return SimpleNamespace(result=landscape_result(accuracy, changes.get("wrong", lambda _: 6), self.n))
        published = {"teaching-1": (0.9, 0.4), "teaching-2": (0.9, 0.75), "upright": (0.5, 0.8)}
        result = similarity_result(*changes.get("similarity", published.get(regime, (0.9, 0.9)))) | {"pairs": self.n}
        result["mean"] = [changes.get(layer, row) for layer, row in zip(result["layers"], result["mean"], strict=True)]
        conditions = [ROTATED_CELL, SHEARED_CELL] if regime == "upright" else ["cod", "rel"]
        return SimpleNamespace(plan={"category": "1", "conditions": conditions}, result=result)


@dataclass
class Svrt(svrt_evidence.Evidence):
    """The results of Stabinger et al., but for the changes, each from `n` images."""

    n: int
    changes: dict = field(default_factory=dict)

    def accuracy(self, network, size_px, problem, variant="original", images=40_000):
        column = network == GOOGLENET
        key, published = problem, TABLE_1[problem][column]
        if variant == "identical":
            key, published = f"control {problem}", TABLE_2[problem][column]
        elif size_px == 128:
            key, published = "128 px", 0.5
        elif images == 4000:
            key, published = f"{problem} from 4,000", 0.99
        return proportion(round(self.changes.get(network, {}).get(key, published) * self.n), self.n)

    @property
    def learners(self):
        examples = dict.fromkeys(PAPER_PROBLEMS, 6) | self.changes.get("people", {})
        rows = [
            ("humans", f"p{person}", f"svrt-{problem}", needed)
            for person in range(12 if self.n == STRONG else 2)
            for problem, needed in examples.items()
        ]
        schema = {"group": pl.String, "observer": pl.String, "condition": pl.String, "examples": pl.Int64}
        study = SimpleNamespace(name="svrt", is_battery=True, variant="original", definition=builtin("svrt"))
        return [(study, pl.DataFrame(rows, schema, orient="row"), [])]


def against_distance(regime):
    def shear_more_than_rotation(row, column):
        return 1 - row / 20 - column / 9

    return [{regime: {"accuracy": each}} for each in (by_shear, by_rotation, flat, shear_more_than_rotation)]


def against_rotation_costing_more(regime):
    return [{regime: {"accuracy": each}} for each in (by_shear, by_distance)]


def against_category_7(regime):
    return [{regime: {"wrong": each}} for each in (lambda _: 5, scattered)]


def against_either_svrt_network(network):
    at_chance = dict.fromkeys([6, 8, 17, "control 6", "control 8", "control 17"], 0.5)
    cases = {
        "no comparison of shapes are learned": [dict.fromkeys(NOT_COMPARING, 0.85), {2: 0.55}],
        "stay near chance": [{1: 0.7}, {5: 0.3}],
        "the harder kind": [dict.fromkeys(PAPER_PROBLEMS, 0.8), dict.fromkeys(NOT_COMPARING, 0.5)],
        "seem to be solved": [{17: 0.52}],
        "when all shapes are identical": [{"control 8": 0.7}, at_chance],
    }
    return {words: [{network: each} for each in changes] for words, changes in cases.items()}


# For each set of claims: its made-up results, and under words from each claim, changes to them that contradict it.
# A similarity is that of the coordinate change and of the relational one. A layer's row has the two bounds first.
PAPERS = {
    "shape": (
        Shape,
        [*(claim for section in NETWORK_CLAIMS.values() for claim in section), *PEOPLE_CLAIMS],
        {
            "on fixed line": [{"fixed": {"rel": 0.1}}, {"fixed": {"cod": 0.5}}],
            "on translated line": [{"translated": {"rel": 0.1}}],
            "rotated line objects": [{"transformed": {"rel": 0.1}}],
            "tells Rel from Cod": [
                {"transformed": {"similarity": (0.9, 0.4)}},
                {"transformed": {"conv2": [0.9, 0.3, 0.6, 0.9]}},
            ],
            "at the upper bound": [
                {"transformed": {"similarity": (0.6, 0.6)}},
                {"transformed": {"fc2": [0.9, 0.85, 0.85, 0.85]}},
            ],
            "After set 1": [{"teaching-1": {"similarity": each}} for each in [(0.9, 0.9), (0.9, 0.874), (0.4, 0.9)]],
            "After set 2": [{"teaching-2": {"similarity": each}} for each in [(0.9, 0.9), (0.9, 0.874), (0.4, 0.9)]],
            "smaller after set 2": [
                {"teaching-2": {"similarity": (0.9, 0.4)}},
                {"teaching-1": {"similarity": (0.9, 0.9)}, "teaching-2": {"similarity": (0.4, 0.9)}},
            ],
            "After set 3": [{"teaching-3": {"similarity": (0.9, 0.7)}}],
            "follows the distance": against_distance("upright"),
            "rotations are mistaken": against_category_7("upright"),
            "to later categories": [
                {"upright": {"wrong": lambda _: 0}},
                {"upright": {"wrong": lambda category: 6 - category}},
            ],
            "Every layer finds": [
                {"upright": {"similarity": (0.8, 0.826)}},
                {"upright": {"conv1": [0.9, 0.3, 0.8, 0.7]}},
            ],
            "costs a network more": against_rotation_costing_more("upright"),
            "on opposite rotations": against_rotation_costing_more("opposite"),
            "still mistaken": against_category_7("opposite"),
            "still follows image distance": against_distance("all-but-one"),
            "still costs category 3": against_rotation_costing_more("all-but-one"),
            "costs even more": [{"all-but-one": {"accuracy": each}} for each in (mostly_by_rotation, by_shear)],
            "People call Cod": [{"people": {"rel": 0.9}}, {"people": {"rel": 0.9, "cod": 0.1}}],
            "costs people more": [{"people": {"shear1": share, "shear2": share}} for share in (0.64, 0.9)],
        },
    ),
    "LeNet": (
        Svrt,
        CLAIMS["LeNet"],
        against_either_svrt_network(LENET)
        | {
            "solved at 64 px": [{LENET: {16: 0.5}}],
            "falls to chance": [{LENET: {"128 px": 0.96}}, {LENET: {16: 0.5}}],
        },
    ),
    "GoogLeNet": (
        Svrt,
        CLAIMS["GoogLeNet"],
        against_either_svrt_network(GOOGLENET)
        | {
            "Problem 16": [{GOOGLENET: {16: 0.98}}],
            "no better than LeNet": [{GOOGLENET: {1: 1, 5: 1}}],
            "4,000 images": [{GOOGLENET: {"9 from 4,000": 0.95}}],
        },
    ),
    "people on SVRT": (
        Svrt,
        CLAIMS["People"],
        {
            "People solve": [{"people": dict.fromkeys(COMPARING[:9])}],
            "fewer than 20": [
                {"people": dict.fromkeys(PAPER_PROBLEMS, 25)},
                {"people": dict.fromkeys(PAPER_PROBLEMS[2:])},
            ],
        },
    ),
}
EVERY_CLAIM = [
    pytest.param(
        results,
        claim,
        [changes for words, cases in contradictions.items() if words in claim.statement for changes in cases],
        id=f"{paper}: {claim.statement}",
    )
    for paper, (results, claims, contradictions) in PAPERS.items()
    for claim in claims
]


def test_no_set_of_claims_is_left_out():
    tested = [id(case.values[1]) for case in EVERY_CLAIM]
    sections = [*NETWORK_CLAIMS.values(), PEOPLE_CLAIMS, *CLAIMS.values()]
    assert sorted(tested) == sorted(id(claim) for section in sections for claim in section)


@pytest.mark.parametrize(("results", "claim", "contradictions"), EVERY_CLAIM)
def test_a_claim_holds_for_the_papers_result_and_fails_for_each_that_contradicts_it(results, claim, contradictions):
    assert contradictions, "Every claim needs a made-up result that contradicts it"
    assert claim.finding(results(STRONG)).verdict == "replicated"
    for changes in contradictions:
        assert claim.finding(results(STRONG, changes)).verdict == "not replicated", changes
        assert claim.finding(results(WEAK, changes)).verdict != "replicated", changes


@pytest.mark.parametrize(("results", "claim", "contradictions"), EVERY_CLAIM)
def test_each_part_of_a_rule_is_failed_by_some_contradiction(results, claim, contradictions):
    for required in claim.requirements:
        measured = (required.measure(results(STRONG, changes)) for changes in contradictions)
        assert any(judge(parts, required.claimed, required.metric).verdict == "not replicated" for parts in measured)


def verdict(paper, words, results):
    (claim,) = (claim for claim in PAPERS[paper][1] if words in claim.statement)
    return claim.finding(results).verdict


def test_a_landscape_that_follows_distance_exactly_replicates():
    assert verdict("shape", "follows the distance", Shape(40, {"upright": {"accuracy": by_distance}})) == "replicated"


def test_no_effect_both_exists_and_is_gone():
    for effect in np.arange(-0.194, 0.2, 0.02):
        results = Shape(STRONG, {f"teaching-{n}": {"similarity": (0.7, 0.7 - effect)} for n in (1, 2, 3)})
        exists, still_exists, gone = (verdict("shape", f"After set {n}", results) == "replicated" for n in (1, 2, 3))
        assert (exists, still_exists, gone) == (effect > 0.1, effect > 0.1, abs(effect) < 0.1)


def test_no_accuracy_is_both_at_chance_and_solved():
    for accuracy in np.arange(0.305, 1, 0.01):
        results = Svrt(STRONG, {LENET: dict.fromkeys(PAPER_PROBLEMS, accuracy)})
        solved = {verdict("LeNet", words, results) for words in ("are learned", "seem to be", "solved at 64")}
        assert verdict("LeNet", "near chance", results) != "replicated" or solved == {"not replicated"}


def test_the_examples_that_two_people_need_give_limits_that_are_possible():
    results = Svrt(WEAK, {"people": dict.fromkeys(PAPER_PROBLEMS[:8], 25)})
    (share,) = CLAIMS["People"][1].requirements[0].measure(results).values()
    assert 0 <= share.low < 0.5 < share.value == 0.6 < share.high <= 1


def test_what_the_svrt_paper_never_ran_is_not_among_its_claims():
    asked = set()

    class Watched(Svrt):
        def accuracy(self, network, size_px, problem, variant="original", images=40_000):
            asked.add(variant)
            return super().accuracy(network, size_px, problem, variant, images)

    for claim in (*CLAIMS["LeNet"], *CLAIMS["GoogLeNet"]):
        claim.finding(Watched(STRONG))
    assert asked == {"original", "identical"}
