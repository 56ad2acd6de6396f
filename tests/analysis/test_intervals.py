"""No interval for an accuracy, or for a sum of accuracies, is narrower than its trials allow."""

import numpy as np
import polars as pl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from scipy import stats

from app.analysis.estimates import estimates
from app.analysis.plan import Contrast, Plan
from tests.analysis.outcomes import scoring

PLAN = Plan("x", (Contrast("y − x", ("y",), ("x",)),))


def wilson(hits, n):
    return stats.binomtest(hits, n).proportion_ci(method="wilson")


def test_three_perfect_seeds_have_the_doubt_of_sixty_trials(trials_of, one):
    perfect = {f"net/{seed}": scoring(20) for seed in range(3)}
    accuracy = one(estimates(trials_of(perfect)), "accuracy", "net")
    assert (accuracy.low, accuracy.high) == pytest.approx(wilson(60, 60))
    block = one(estimates(trials_of(perfect, phase="training", block=1)), "block_accuracy", "net")
    assert (block.low, block.high) == pytest.approx(wilson(60, 60))


def test_two_people_with_the_same_drop_have_the_doubt_of_their_trials(trials_of, one):
    found = estimates(trials_of({"a": scoring(15, 13), "b": scoring(12, 10)}, "xy"), PLAN)
    drop, first, second = one(found, "drop", "humans", condition="y"), wilson(27, 40), wilson(23, 40)
    assert drop.low == pytest.approx(0.1 - np.hypot(27 / 40 - first.low, second.high - 23 / 40))
    assert drop.high == pytest.approx(0.1 + np.hypot(first.high - 27 / 40, 23 / 40 - second.low))
    assert one(found, "t", "humans", condition="y").value is None


def test_drops_that_agree_by_luck_are_not_significant(trials_of, one):
    outcomes = {"a": scoring(15, 13), "b": scoring(12, 10), "c": scoring(14, 11)}
    assert stats.ttest_1samp([2, 2, 3], 0).pvalue < 0.05
    found = estimates(trials_of(outcomes, "xy"), Plan("x"))
    assert one(found, "drop", "humans", condition="y").low < 0
    assert [one(found, metric, "humans", condition="y").value for metric in ("t", "p", "dz")] == [None] * 3


@settings(derandomize=True, max_examples=40, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.tuples(*[st.sampled_from([0, 9, 10, 19, 20])] * 4), min_size=2, max_size=4))
def test_groups_are_never_more_certain_than_one_observer_with_all_their_trials(trials_of, rows):
    people = {f"p{number}": scoring(*row[:2]) for number, row in enumerate(rows)}
    seeds = {f"net/{number}": scoring(*row[2:]) for number, row in enumerate(rows)}
    trials = trials_of(people | seeds, "xy", stimulus=None)

    def by_key(frame):
        found = (e for e in estimates(frame, PLAN) if e.low is not None and e.observer in ("humans", "net"))
        return {(e.metric, e.observer, e.condition): e for e in found}

    apart, pooled = by_key(trials), by_key(trials.with_columns(observer=pl.col("group")))
    assert len(apart) == len(pooled) == 14
    for key, estimate in apart.items():
        assert estimate.low <= pooled[key].low + 1e-9 < pooled[key].high - 1e-9 <= estimate.high, key


def test_observers_who_differ_get_students_interval_and_one_gets_wilsons(trials_of, one):
    hits = np.array([[16, 4], [6, 12], [14, 8], [8, 14], [12, 6], [4, 16]])
    outcomes = {f"p{number}": scoring(*row) for number, row in enumerate(hits)}
    outcomes |= {"net/1": scoring(9, 9), "net/2": scoring(5, 19), "single/1": scoring(14, 9)}
    found = estimates(trials_of(outcomes, "xy"), PLAN)
    units = [one(found, "accuracy", name).over for name in ("humans", "net", "single")]
    assert units == ["participants", "seeds", "images"]
    assert (one(found, "accuracy", "single").low, one(found, "accuracy", "single").high) == pytest.approx(
        wilson(23, 40)
    )
    test, drop = stats.ttest_rel(*(hits / 20).T), one(found, "drop", "humans", condition="y")
    assert (drop.low, drop.high) == pytest.approx(test.confidence_interval())
    assert one(found, "p", "humans", condition="y").value == pytest.approx(test.pvalue)
    assert one(found, "t", "single", condition="y").value is None
    difference = one(found, "contrast_difference", "net", "humans")
    assert difference.value == pytest.approx(drop.value - one(found, "drop", "net", condition="y").value)


def test_a_few_errors_get_the_exact_one_sided_limit(trials_of, one):
    accuracy = one(estimates(trials_of({"net/1": scoring(97, of=100)})), "accuracy", "net")
    assert accuracy.high == pytest.approx(1 - stats.gamma.ppf(0.05, 3) / 100, abs=1e-6)


def test_showing_a_network_the_same_images_again_does_not_narrow_its_interval(trials_of, one):
    once = trials_of({"net/0": scoring(15)})
    thrice = pl.concat(once.with_columns(position=pl.col("position") + 20 * showing) for showing in range(3))
    accuracy = one(estimates(thrice), "accuracy", "net")
    assert (accuracy.value, accuracy.n, accuracy.over) == (0.75, 20, "images")
    assert (accuracy.low, accuracy.high) == pytest.approx(wilson(15, 20))
