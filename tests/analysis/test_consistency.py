from itertools import combinations
from math import nan
from statistics import fmean

import numpy as np
import polars as pl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from app.analysis.estimates import estimates
from tests.analysis.outcomes import random_outcomes

KAPPA = "error_consistency"


def slow_kappa(one, other):
    """Give kappa and whether it is forced, or None if there is none."""
    pairs = [(a, b) for a, b in zip(one, other, strict=True) if not np.isnan(a + b)]
    if len(pairs) < 10:
        return None
    p, q = fmean(a for a, _ in pairs), fmean(b for _, b in pairs)
    chance = p * q + (1 - p) * (1 - q)
    return None if chance == 1 else ((fmean(a == b for a, b in pairs) - chance) / (1 - chance), bool({p, q} & {0, 1}))


def shown(kappa_and_forced):
    """Give a mean of kappas as it is shown: not at all if more than half of it is forced."""
    return pytest.approx(kappa_and_forced[0]) if kappa_and_forced[1] <= 0.5 + 1e-9 else None


CONDITION = st.lists(st.sampled_from([0, 0, 1, 1, 1, 1, 1, nan]), min_size=14, max_size=14) | st.just([1] * 14)


@settings(derandomize=True, max_examples=60, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.tuples(CONDITION, CONDITION), min_size=2, max_size=4))
def test_error_consistency_equals_a_slow_loop_whatever_is_missing(trials_of, rows):
    outcomes = {f"p{number}": row for number, row in enumerate(rows)}
    trials = trials_of({name: [*x, *y] for name, (x, y) in outcomes.items()}, "xy")
    found = [e for e in estimates(trials) if e.metric == KAPPA]
    overall = {(e.observer, e.other): e.value for e in found if e.condition is None}
    means = []
    for a, b in combinations(outcomes, 2):
        kappas = [kappa for pair in zip(outcomes[a], outcomes[b], strict=True) if (kappa := slow_kappa(*pair))]
        means += [np.mean(kappas, axis=0)] if kappas else []
        assert overall.get((a, b)) == (shown(means[-1]) if kappas else None)
    assert overall.get(("humans", "humans")) == (shown(np.mean(means, axis=0)) if means else None)
    for e in found:
        if e.value is None:
            assert e.note
        else:
            assert e.minimum - 1e-12 <= e.value <= e.maximum + 1e-12
            assert e.low <= e.value + 1e-12 <= e.high + 2e-12
            assert e.low < e.high


def test_the_interval_has_the_width_of_a_slow_jackknife(trials_of, one):
    outcomes = random_outcomes(["a", "b", "c", "net/1", "net/2"], 300)
    rows = np.array(list(outcomes.values()), dtype=float)
    found = estimates(trials_of(outcomes))
    compared = {
        ("humans", "humans"): list(combinations(range(3), 2)),
        ("net", "humans"): [(person, seed) for person in range(3) for seed in (3, 4)],
        ("a", "net/1"): [(0, 3)],
    }
    for names, pairs in compared.items():
        without = [fmean(slow_kappa(*np.delete(rows[[*p]], image, 1))[0] for p in pairs) for image in range(300)]
        estimate = one(found, KAPPA, *names)
        assert estimate.high - estimate.low == pytest.approx(2 * 1.96 * np.std(without) * np.sqrt(299), rel=0.015)


def test_shared_difficulty_of_conditions_is_not_shared_strategy(trials_of, one):
    easy, hard = np.ones((4, 4)), np.zeros((4, 4))
    easy[0], hard[0] = 0, 1
    outcomes = {"a": [*easy.ravel(), *hard.ravel()], "b": [*easy.T.ravel(), *hard.T.ravel()]}
    assert slow_kappa(*outcomes.values())[0] == 0.25
    assert one(estimates(trials_of(outcomes, "eh")), KAPPA, "a", "b").value == 0


def test_a_perfect_network_has_a_reason_in_place_of_a_value_and_no_rank(trials_of, one):
    outcomes = random_outcomes(["a", "b", "other/1"], 200) | {"perfect/1": [1] * 200}
    found = estimates(trials_of(outcomes, "xy"))
    for condition in ("x", "y", None):
        estimate = one(found, KAPPA, "perfect", "humans", condition)
        assert (estimate.value, estimate.low, estimate.high) == (None, None, None)
        assert estimate.note.startswith("Uninformative: one observer was always right")
    assert [e.observer for e in found if e.metric in ("rank", f"{KAPPA}_difference")] == ["other"]


def test_a_condition_without_errors_is_left_out_and_agreement_is_never_certain(trials_of, one):
    answers = [1] * 10 + [1, 0] * 5
    found = estimates(trials_of({"a": answers, "b": answers}, "xy"))
    assert one(found, KAPPA, "a", "b", "x").note.startswith("Undefined")
    overall = one(found, KAPPA, "a", "b")
    assert (overall.value, overall.note) == (1, "Undefined values left out: 1.")
    assert overall.low < 0.8


def test_two_images_in_common_give_a_reason_in_the_terminal(trials_of, run_analyse, tmp_path):
    outcomes = {"a": [1, 0, 1, 1, 1, nan, nan, nan], "b": [nan, nan, nan, 1, 0, 1, 1, 0]}
    trials_of(outcomes).write_csv(tmp_path / "few.csv")
    printed = run_analyse(tmp_path / "few.csv")
    assert "Unavailable: it takes 10 images in common" in printed
    assert "0.000" not in printed
    assert {r["value"] for r in run_analyse(tmp_path / "few.csv", "--json") if r["metric"] == KAPPA} == {None}


def test_repeated_showings_are_paired_and_are_not_further_images(trials_of, one):
    answers = np.random.default_rng(0).random(400) < 0.7
    twice = {"stimulus": pl.col("position") % 200}
    trials = trials_of({"a": answers, "b": answers}, **twice).sample(fraction=1, shuffle=True, seed=0)
    estimate = one(estimates(trials), KAPPA, "humans", "humans")
    assert (estimate.value, estimate.n) == (1, 200)

    outcomes = random_outcomes(["a", "b", "c"], 200)
    once = estimates(trials_of(outcomes))
    repeated = estimates(trials_of({name: np.tile(row, 2) for name, row in outcomes.items()}, **twice))
    for names in [("humans", "humans"), ("a", "b")]:
        ours, theirs = one(repeated, KAPPA, *names), one(once, KAPPA, *names)
        assert (ours.value, ours.low, ours.high) == pytest.approx((theirs.value, theirs.low, theirs.high), abs=0.002)


def test_networks_that_cannot_be_told_apart_are_tied(trials_of, one):
    outcomes = random_outcomes(["a", "b", "c"], 200)
    nearly = outcomes["a"].copy()
    nearly[:2] = ~nearly[:2]
    outcomes |= {"copy/1": outcomes["a"], "near/1": nearly, "unlike/1": ~outcomes["a"]}
    found = estimates(trials_of(outcomes))
    assert [one(found, "rank", name, "humans").value for name in ("copy", "near", "unlike")] == [1, 1, 3]


def test_networks_are_not_ranked_on_fifty_images(trials_of, one):
    outcomes = random_outcomes(["a", "b", "c"], 50)
    found = estimates(trials_of(outcomes | {"copy/1": outcomes["a"], "unlike/1": ~outcomes["a"]}))
    assert [one(found, "rank", name, "humans").value for name in ("copy", "unlike")] == [None, None]
    assert one(found, "rank", "copy", "humans").note.startswith("Not ranked: it shares 50 images")


def test_networks_that_took_different_images_are_not_ranked_against_each_other(trials_of):
    outcomes = random_outcomes(["a", "b", "c"], 240)
    early, late = [*outcomes["a"][:120], *[nan] * 120], [*[nan] * 120, *~outcomes["a"][120:]]
    found = estimates(trials_of(outcomes | {"early/1": early, "late/1": late}))
    assert [e.value for e in found if e.metric in ("rank", f"{KAPPA}_difference")] == [None, None]
    found = estimates(trials_of(outcomes | {"early/1": early, "few/1": [*[nan] * 190, *late[190:]]}))
    assert {e.observer: e.value for e in found if e.metric == "rank"} == {"early": 1, "few": None}


def test_networks_alone_and_seeds_with_people(trials_of, one):
    outcomes = random_outcomes(["one/1", "other/1"], 40)
    kappa, _ = slow_kappa(*(row.astype(float) for row in outcomes.values()))
    assert one(estimates(trials_of(outcomes)), KAPPA, "one/1", "other/1").value == pytest.approx(kappa)
    assert KAPPA not in {e.metric for e in estimates(trials_of(outcomes), list_pairs=False)}
    found = estimates(trials_of(random_outcomes(["a", "b", "net/1", "net/2"], 40)))
    seeds = [one(found, KAPPA, name, "humans").value for name in ("net/1", "net/2")]
    assert one(found, KAPPA, "net", "humans").value == pytest.approx(fmean(seeds))
