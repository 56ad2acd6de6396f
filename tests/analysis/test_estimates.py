from itertools import combinations
from math import nan
from statistics import fmean

import numpy as np
import polars as pl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from scipy import stats

from app.analysis import consistency
from app.analysis.agreement import disagreement, stimulus_answers
from app.analysis.confusions import correlation, error_similarity
from app.analysis.estimate import METRICS, Contrast
from app.analysis.estimates import estimates
from app.analysis.learning import Criterion

KAPPA = "error_consistency"


def random_outcomes(names, images, seed=0):
    rng = np.random.default_rng(seed)
    ease = rng.uniform(0.2, 1, images)
    return {name: rng.random(images) < ease for name in names}


def slow_kappa(one, other):
    pairs = [(a, b) for a, b in zip(one, other, strict=True) if not np.isnan(a + b)]
    if not pairs:
        return None
    p, q = fmean(a for a, _ in pairs), fmean(b for _, b in pairs)
    chance = p * q + (1 - p) * (1 - q)
    return None if chance == 1 else (fmean(a == b for a, b in pairs) - chance) / (1 - chance)


@settings(derandomize=True, max_examples=40, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.lists(st.sampled_from([0, 1, 1, nan]), min_size=8, max_size=8), min_size=2, max_size=4))
def test_error_consistency_equals_a_slow_loop_whatever_is_missing(trials_of, rows):
    outcomes = {f"p{number}": row for number, row in enumerate(rows)}
    found = [e for e in estimates(trials_of(outcomes, "ab")) if e.metric == KAPPA]
    overall = {(e.observer, e.other): e.value for e in found if e.condition is None}
    means = []
    for a, b in combinations(outcomes, 2):
        kappas = [slow_kappa(outcomes[a][half], outcomes[b][half]) for half in (slice(4), slice(4, 8))]
        kappas = [kappa for kappa in kappas if kappa is not None]
        assert overall.get((a, b)) == (pytest.approx(fmean(kappas)) if kappas else None)
        means += [fmean(kappas)] if kappas else []
    assert overall.get(("humans", "humans")) == (pytest.approx(fmean(means)) if means else None)
    for e in found:
        assert e.value is None or e.minimum - 1e-12 <= e.value <= e.maximum + 1e-12
        assert e.low is None or e.low <= e.value <= e.high


def test_shared_difficulty_of_conditions_is_not_shared_strategy(trials_of, one):
    easy, hard = np.ones((4, 4)), np.zeros((4, 4))
    easy[0], hard[0] = 0, 1
    outcomes = {"a": [*easy.ravel(), *hard.ravel()], "b": [*easy.T.ravel(), *hard.T.ravel()]}
    assert slow_kappa(*outcomes.values()) == 0.25
    assert one(estimates(trials_of(outcomes, "eh")), KAPPA, "a", "b").value == 0


def test_perfect_observers_are_undefined_or_flagged(trials_of, one):
    found = estimates(trials_of({"a": [1, 1, 1, 0], "b": [1, 1, 1, 0], "net/1": [1, 1, 1, 1]}, "xy"))
    assert one(found, KAPPA, "a", "b", "x").value is None
    assert (one(found, KAPPA, "a", "b").value, one(found, KAPPA, "a", "b").note) == (1, "Undefined values left out: 1.")
    assert one(found, KAPPA, "net", "humans", "y").value == 0
    assert "always right" in one(found, KAPPA, "net", "humans", "y").note


def test_no_number_depends_on_row_order_or_on_listing_pairs(trials_of):
    trials = trials_of(random_outcomes(["a", "b", "c", "net/1", "net/2", "other/1"], 40), "xy")
    plan = ("x", [Contrast("y − x", ("y",), ("x",))])
    found = estimates(trials, *plan)
    assert estimates(trials.sample(fraction=1, shuffle=True, seed=1), *plan) == found
    assert all(e in found for e in estimates(trials, *plan, list_pairs=False))
    assert {e.metric for e in found} <= METRICS.keys()
    assert estimates(trials.clear(), *plan) == []


def test_intervals_say_what_they_are_over_and_agree_with_scipy(trials_of, one):
    outcomes = random_outcomes(["a", "b", "c", "net/1", "net/2", "single/1"], 60)
    found = estimates(trials_of(outcomes, "xy"), "x", [Contrast("c", ("y",), ("x",))])
    assert [one(found, "accuracy", name).over for name in ("humans", "net", "single")] == [
        "participants",
        "seeds",
        "images",
    ]
    wilson = stats.binomtest(int(outcomes["single/1"].sum()), 60).proportion_ci(method="wilson")
    assert (one(found, "accuracy", "single").low, one(found, "accuracy", "single").high) == pytest.approx(wilson)
    test = stats.ttest_rel(*np.array([outcomes[name].reshape(2, 30).mean(axis=1) for name in "abc"]).T)
    drop = one(found, "drop", "humans", condition="y")
    assert (drop.low, drop.high) == pytest.approx(test.confidence_interval())
    assert one(found, "p", "humans", condition="y").value == pytest.approx(test.pvalue)
    assert one(found, "t", "single", condition="y").value is None
    assert one(found, "contrast_difference", "net", "humans").value == pytest.approx(
        drop.value - one(found, "drop", "net", condition="y").value
    )


def test_equal_drops_have_no_t(trials_of, one):
    outcomes = {"a": [1] * 3 + [0] * 7 + [1] * 2 + [0] * 8, "b": [1] * 8 + [0] * 2 + [1] * 7 + [0] * 3}
    assert one(estimates(trials_of(outcomes, "xy"), "x"), "t", "humans", condition="y").value is None


def test_only_real_included_test_trials_count_as_peoples(trials_of, one):
    trials = pl.concat(
        [
            trials_of({"a": [1, 1], "net/1": [1, 1]}),
            trials_of({"a": [0, 0]}, phase="training", test_set=None),
            trials_of({"net/1": [1, 0, 0, 0]}, test_set="extended"),
            trials_of({"preview": [0, 0]}, source="preview"),
            trials_of({"sim": [0, 0]}, source="simulated"),
            trials_of({"left out": [0, 0]}, excluded=True),
        ]
    )

    def accuracies(**options):
        return [one(estimates(trials, **options), "accuracy", name).value for name in ("humans", "simulated", "net")]

    assert accuracies() == [1, 0, 1]
    assert accuracies(extended=True) == [1, 0, 0.5]
    assert accuracies(with_excluded=True) == [0.5, 0, 1]
    assert "preview" not in {e.observer for e in estimates(trials)}


def test_networks_that_cannot_be_told_apart_are_tied(trials_of, one):
    outcomes = random_outcomes(["a", "b", "c"], 200)
    nearly = outcomes["a"].copy()
    nearly[:2] = ~nearly[:2]
    outcomes |= {"copy/1": outcomes["a"], "near/1": nearly, "unlike/1": ~outcomes["a"]}
    found = estimates(trials_of(outcomes))
    assert [one(found, "rank", name, "humans").value for name in ("copy", "near", "unlike")] == [1, 1, 3]


def test_resampling_some_pairs_keeps_the_value_and_nearly_the_interval(trials_of, one, monkeypatch):
    trials = trials_of(random_outcomes([f"p{number}" for number in range(60)], 100))
    exact = one(estimates(trials, list_pairs=False), KAPPA, "humans", "humans")
    monkeypatch.setattr(consistency, "_RESAMPLED_PAIRS", 800)
    sampled = one(estimates(trials, list_pairs=False), KAPPA, "humans", "humans")
    assert sampled.value == exact.value
    assert (sampled.low, sampled.high) == pytest.approx((exact.low, exact.high), abs=0.005)


def test_networks_alone_and_seeds_with_people(trials_of, one):
    outcomes = random_outcomes(["one/1", "other/1"], 40)
    kappa = slow_kappa(*(row.astype(float) for row in outcomes.values()))
    assert one(estimates(trials_of(outcomes)), KAPPA, "one/1", "other/1").value == pytest.approx(kappa)
    assert KAPPA not in {e.metric for e in estimates(trials_of(outcomes), list_pairs=False)}
    found = estimates(trials_of(random_outcomes(["a", "b", "net/1", "net/2"], 40)))
    seeds = [one(found, KAPPA, name, "humans").value for name in ("net/1", "net/2")]
    assert one(found, KAPPA, "net", "humans").value == pytest.approx(fmean(seeds))


def test_learning_counts_whole_blocks_and_decided_observers(trials_of, one):
    outcomes = {
        "quick": [1, 1, 1, 0] + [nan] * 4,
        "slow": [0, 0, 1, 1, 1, 1, 1, 1],
        "never": [0] * 8,
        "under way": [0, 1, 0, 0, 1, 1, nan, nan],
    }
    trials = trials_of(outcomes, phase="training", block=(pl.col("position") + 3) // 4)
    found = estimates(trials, criterion=Criterion(0.75, block_size=4, max_blocks=2))
    assert [one(found, "block_accuracy", "humans", block=block).n for block in (1, 2)] == [4, 2]
    at = {e.observer: e.value for e in found if e.metric == "block_at_criterion"}
    assert at == {"humans": 1.5, "quick": 1, "slow": 2, "never": None}
    assert one(found, "criterion_rate", "humans").value == pytest.approx(2 / 3)

    went_on = pl.concat([trials, trials_of({"under way": [1]})])
    assert one(estimates(went_on, criterion=Criterion(0.75, 4, 2)), "criterion_rate", "humans").value == 2 / 4


def test_those_excluded_before_the_test_stay_in_the_learning_curve(trials_of, one):
    training = {"phase": "training", "block": 1}
    trials = pl.concat(
        [
            trials_of({"passed": [1, 1]}, **training),
            trials_of({"missed": [0, 0]}, excluded=True, exclusion="criterion", **training),
            trials_of({"too fast": [1, 1]}, excluded=True, exclusion="too fast", **training),
            trials_of({"too fast": [1, 1]}, excluded=True),
        ]
    )
    rate = one(estimates(trials, criterion=Criterion(1)), "criterion_rate", "humans")
    assert (rate.value, rate.n) == (0.5, 2)


def test_confusions_and_disagreement(trials_of, one):
    trials = trials_of({"a": [1, 1, 0, 1], "b": [1, 0, 0, 1], "net/1": [1, 1, 0, 0]})
    assert one(estimates(trials), "confusion", "humans", category="cat", response="dog").value == 3 / 8
    gaps = disagreement(stimulus_answers(trials), "humans", "net")
    assert gaps.select("stimulus", "gap").rows()[:2] == [("4", -1), ("2", 0.5)]


def test_similarity_of_confusions_ignores_the_diagonal():
    counts = np.array([[5.0, 4, 1], [0, 8, 2], [3, 0, 7]])
    other = np.array([[5.0, 0, 5], [2, 8, 0], [0, 3, 7]])
    assert correlation(counts, other) == pytest.approx(stats.pearsonr([4, 1, 0, 2, 3, 0], [0, 5, 2, 0, 0, 3])[0])
    rows = [([4, 1], [0, 5]), ([0, 2], [2, 0]), ([3, 0], [0, 3])]
    apart = [sum(stats.entropy(np.add(own, 0.5), np.add(x, y) + 0.5) for own in (x, y)) / 2 for x, y in rows]
    assert error_similarity(counts, other) == pytest.approx(1 / (1 + np.average(apart, weights=[10, 4, 6])))
    assert correlation(counts, np.eye(3)) is None
    assert error_similarity(np.eye(3), np.eye(3)) is None
