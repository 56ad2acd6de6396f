from dataclasses import astuple
from math import nan
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats

from app.analysis.intervals import Interval
from app.replication.figures import pattern_line
from app.replication.landscapes import Landscape
from app.replication.similarity import Similarity
from app.replication.verdicts import Range, judge
from ml.stimuli.pentagons import CELLS
from tests.replication.made_up import by_distance, by_rotation, by_shear, landscape_result


def test_the_pattern_index_says_which_prediction_a_landscape_follows():
    coordinate, relational = (Landscape.of(landscape_result(rule)) for rule in (by_distance, by_shear))
    assert astuple(coordinate.pattern())[:2] == pytest.approx((1, 0.5))
    assert astuple(relational.pattern())[:2] == pytest.approx((0.5, 1))
    assert coordinate.pattern().index.low > 0 > relational.pattern().index.high
    assert "follows the distance between images" in pattern_line(coordinate)
    assert "follows shear" in pattern_line(relational)


def test_a_flat_landscape_follows_neither():
    flat = Landscape.of(landscape_result(lambda row, column: 1))
    assert (flat.pattern(), flat.upward_errors(), flat.flagged) == (None, None, [])
    assert "neither" in pattern_line(flat)


def test_the_pattern_interval_covers_the_true_index():
    generator, chances = np.random.default_rng(0), np.array([by_distance(*cell) for cell in CELLS])
    covered = 0
    for _ in range(100):
        hits = generator.binomial(20, chances)
        counts = np.zeros((2, 36, 2), int)
        counts[0] = np.column_stack([hits, 20 - hits])
        index = Landscape(["1", "2"], [], counts, counts).pattern(["1"]).index
        covered += index.low < 0.5 < index.high
    assert covered >= 88


def test_only_a_category_that_draws_the_others_errors_is_flagged():
    drawn_to_seven = Landscape.of(landscape_result(by_rotation, wrong=lambda category: 6))
    assert drawn_to_seven.hits[6].tolist() == [40] * 36
    assert drawn_to_seven.flagged == ["7"]
    assert {CELLS[place][0] for place in np.flatnonzero(drawn_to_seven.biased_cells[6])} == {4, 5, 6, 7}
    assert drawn_to_seven.attraction("7").value == pytest.approx(6 / 8)
    assert drawn_to_seven.upward_errors().value == 1
    assert "category 7 is only a bias" in pattern_line(drawn_to_seven)

    spread = Landscape.of(landscape_result(by_rotation))
    assert (spread.flagged, spread.attraction("7").value) == ([], 0)


@pytest.mark.parametrize(("d1_level", "advantage"), [(3, 5 / 8), (4, 5.5 / 8)])
def test_the_shear_advantage_is_taken_at_d1_and_d2(d1_level, advantage):
    landscape = Landscape.of(landscape_result(by_rotation))
    assert landscape.shear_advantage(d1_level).value == pytest.approx(advantage)
    assert landscape.restricted_accuracy((d1_level, 0), ["3"]).n == 40


def test_a_difference_in_similarity_has_the_paired_interval():
    cosines = np.random.default_rng(1).normal(0.7, 0.05, (30, 4)) + np.linspace(-0.2, 0.2, 30)[:, None]
    result = {"layers": ["fc1"], "pairs": 30, "mean": [cosines.mean(0)], "covariance": [np.cov(cosines.T)]}
    evaluation = SimpleNamespace(plan={"category": "1", "conditions": ["cod", "rel"]}, result=result)
    found = Similarity.of(evaluation).by_layer({"cod": 1, "rel": -1})["fc1"]
    assert (found.low, found.high) == pytest.approx(stats.ttest_rel(cosines[:, 2], cosines[:, 3]).confidence_interval())


@pytest.mark.parametrize(
    ("limits", "verdict"),
    [
        ([(0.1, 0.3)], "replicated"),
        ([(-0.1, 0.3)], "inconclusive"),
        ([(-0.3, -0.1)], "not replicated"),
        ([(0.4, 0.6)], "inconclusive"),
        ([(0.6, 0.7)], "not replicated"),
        ([(0.1, 0.3), (-0.1, 0.3)], "inconclusive"),
        ([(0.1, 0.3), (-0.1, 0.3), (-0.3, -0.1), (0.1, 0.2)], "not replicated"),
    ],
)
def test_a_verdict_follows_from_where_every_interval_lies(limits, verdict):
    parts = {str(pair): Interval(sum(pair) / 2, *pair, 10, "images") for pair in limits}
    assert judge(parts, Range(0, 0.5), "number").verdict == verdict


def test_a_measurement_without_limits_is_judged_by_its_value_and_an_undefined_one_is_not():
    assert judge({"Rel": Interval(1, nan, nan, 6, "")}, Range(low=0.9), "accuracy") == ("replicated", ("Rel: 100.0%",))
    assert judge({"Rel": Interval(5 / 6, nan, nan, 6, "")}, Range(low=0.9), "accuracy").verdict == "not replicated"
    assert judge({"Index": None}, Range(low=0), "number").verdict == "inconclusive"
