from math import nan

import numpy as np
import polars as pl
import pytest

from app.analysis.agreement import disagreement, stimulus_answers
from app.analysis.estimates import estimates
from app.analysis.plan import Contrast, Criterion, Plan
from tests.analysis.outcomes import random_outcomes

TRAINING = {"phase": "training", "block": 1, "test_set": None}


def test_no_number_depends_on_row_order_or_on_listing_pairs(trials_of):
    trials = trials_of(random_outcomes(["a", "b", "c", "net/1", "net/2", "other/1"], 40), "xy")
    plan = Plan("x", (Contrast("y − x", ("y",), ("x",)),))
    found = estimates(trials, plan)
    assert estimates(trials.sample(fraction=1, shuffle=True, seed=1), plan) == found
    assert all(e in found for e in estimates(trials, plan, list_pairs=False))
    assert estimates(trials.clear(), plan) == []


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


@pytest.mark.parametrize("reason", ["impossible", "storing", "removing"])
def test_scripts_and_partly_stored_observers_never_count(trials_of, one, reason):
    trials = pl.concat([trials_of({"a": [1, 1]}), trials_of({"void": [0, 0]}, excluded=True, exclusion=reason)])
    assert one(estimates(trials, with_excluded=True), "accuracy", "humans").value == 1


def test_the_criterion_rate_is_of_everyone_with_a_whole_block(trials_of, one):
    outcomes = {
        "quick": [1, 1, 1, 0] + [nan] * 4,
        "slow": [0, 0, 1, 1, 1, 1, 1, 1],
        "never": [0] * 8,
        "under way": [0, 1, 0, 0, 1, 1, nan, nan],
    }
    trials = trials_of(outcomes, phase="training", block=(pl.col("position") + 3) // 4)
    found = estimates(trials, Plan(criterion=Criterion(0.75, block_size=4, max_blocks=2)))
    assert [one(found, "block_accuracy", "humans", block=block).n for block in (1, 2)] == [4, 2]
    at = {e.observer: e.value for e in found if e.metric == "block_at_criterion"}
    assert at == {"humans": 1.5, "quick": 1, "slow": 2, "never": None, "under way": None}
    rate = one(found, "criterion_rate", "humans")
    assert (rate.value, rate.n) == (2 / 4, 4)
    assert rate.note.startswith("1 of those who have not met it")

    went_on = pl.concat([trials, trials_of({"under way": [1]})])
    rate = one(estimates(went_on, Plan(criterion=Criterion(0.75, 4, 2))), "criterion_rate", "humans")
    assert (rate.value, rate.note) == (2 / 4, None)


def test_those_excluded_for_a_fault_are_not_among_the_learners(trials_of, one):
    by_hand = {"excluded": True, "exclusion": "by hand"}
    trials = pl.concat(
        [
            trials_of({"a": [1, 1], "b": [1, 1]}, **TRAINING),
            trials_of({"bot 1": [0, 0], "bot 2": [0, 0], "bot 3": [1, 1], "bot 4": [1, 1]}, **by_hand, **TRAINING),
            trials_of({"bot 3": [1], "bot 4": [1]}, **by_hand),
        ]
    )
    found = estimates(trials, Plan(criterion=Criterion(1)))
    assert (one(found, "criterion_rate", "humans").value, one(found, "criterion_rate", "humans").n) == (1, 2)
    assert one(found, "block_accuracy", "humans", block=1).value == 1


def test_a_learner_stays_counted_on_beginning_the_test(trials_of, one):
    unfinished = {"excluded": True, "exclusion": "unfinished"}
    before = [
        trials_of({"a": [1, 1], "b": [1, 1], "c": [1, 1]}, **TRAINING),
        trials_of({"missed": [0, 0]}, excluded=True, exclusion="criterion", **TRAINING),
        trials_of({"under way": [1, 1]}, **unfinished, **TRAINING),
    ]
    for parts in (before, [*before, trials_of({"under way": [1]}, **unfinished)]):
        found = estimates(pl.concat(parts), Plan(criterion=Criterion(1)))
        assert (one(found, "criterion_rate", "humans").value, one(found, "criterion_rate", "humans").n) == (4 / 5, 5)
        assert "accuracy" not in {e.metric for e in found}


def test_an_export_with_no_reasons_leaves_out_all_whom_it_excludes(trials_of, run_analyse, tmp_path):
    trials = pl.concat([trials_of({"a": [1, 1]}, **TRAINING), trials_of({"b": [0, 0]}, excluded=True, **TRAINING)])
    trials.select(pl.exclude("exclusion")).write_csv(tmp_path / "old.csv")
    records = run_analyse(tmp_path / "old.csv", "--criterion", 1, "--json")
    assert [(r["value"], r["n"]) for r in records if r["metric"] == "criterion_rate"] == [(1, 1)]


def test_a_network_is_not_scored_where_the_right_answer_was_not_among_its_choices(trials_of, one):
    outcomes = random_outcomes(["a", "b", "c"], 200)
    expected = pl.when(condition="y").then(pl.lit("none of these")).otherwise(pl.lit("cat"))
    forced = {"net/1": [*outcomes["a"][:100], *[0] * 100], "net/2": [*outcomes["b"][:100], *[0] * 100]}
    trials = pl.concat(
        [
            trials_of(outcomes | {"free/1": outcomes["c"]}, "xy", expected=expected, choices="cat|dog|none of these"),
            trials_of(forced, "xy", expected=expected, choices="cat|dog"),
        ]
    )
    found = estimates(trials, Plan("x"))
    for metric, condition in [("accuracy", "y"), ("accuracy", None), ("drop", "y"), ("p", "y")]:
        estimate = one(found, metric, "net", condition=condition)
        assert (estimate.value, estimate.low) == (None, None)
        assert "not among its choices" in estimate.note
    assert one(found, "accuracy", "net", condition="x").value == np.mean([row[:100] for row in forced.values()])
    assert [one(found, "rank", name, "humans").value for name in ("free", "net")] == [1, None]
    assert set(disagreement(stimulus_answers(trials), "humans", "net")["condition"]) == {"x"}


def test_overall_accuracies_are_compared_only_over_the_same_conditions(trials_of, one):
    trials = trials_of({"a": [1] * 50 + [0] * 50, "net/1": [1] * 50 + [nan] * 50}, "xy")
    found = estimates(trials)
    assert one(found, "accuracy_difference", "net", "humans").value is None
    assert one(found, "accuracy_difference", "net", "humans", "x").value == 0


def test_confusions_and_disagreement(trials_of, one):
    trials = trials_of({"a": [1, 1, 0, 1], "b": [1, 0, 0, 1], "net/1": [1, 1, 0, 0]})
    assert one(estimates(trials), "confusion", "humans", category="cat", response="dog").value == 3 / 8
    gaps = disagreement(stimulus_answers(trials), "humans", "net")
    assert gaps.select("stimulus", "gap").rows() == [("4", -1), ("2", 0.5)]


def test_a_random_responder_is_given_no_likeness_to_people(trials_of):
    rng = np.random.default_rng(0)
    names = np.array(["cat", "dog", "hen", "owl"])
    trials = trials_of(random_outcomes(["a", "b", "random/1"], 400)).with_columns(
        category=pl.Series(np.tile(names, 300)), response=pl.Series(rng.choice(names, 1200))
    )
    trials = trials.with_columns(expected="category", correct=pl.col("category") == pl.col("response"))
    likenesses = [e for e in estimates(trials) if (e.observer, e.other) == ("random", "humans") and e.metric != "rank"]
    assert likenesses
    assert all(e.low is not None and e.low < 0 < e.high for e in likenesses)


def test_overall_accuracies_are_not_compared_across_unlike_mixes_of_conditions(trials_of, one):
    easy, hard, skipped = [1] * 9 + [0], [1] + [0] * 9, [nan] * 10
    person = easy * 10 + hard + skipped * 9
    found = estimates(trials_of({"a": person, "b": person, "net/1": easy + skipped * 9 + hard * 10}, "xy"))
    assert [one(found, "accuracy_difference", "net", "humans", name).value for name in "xy"] == pytest.approx([0, 0])
    overall = one(found, "accuracy_difference", "net", "humans")
    assert (overall.value, overall.note) == (None, "Unavailable: they did not take the same mix of conditions.")

    found = estimates(trials_of({"a": easy * 10 + hard * 9 + skipped, "net/1": easy * 10 + hard * 10}, "xy"))
    assert one(found, "accuracy_difference", "net", "humans").value == pytest.approx(0.5 - 99 / 190)
