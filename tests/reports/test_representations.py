from math import nan
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats

from app.analysis.intervals import Interval
from app.papers.shape.claims import LARGE_ROTATIONS, at_d1_and_d2
from app.reports.representations.figures import pattern_line
from app.reports.representations.landscapes import Landscape
from app.reports.representations.similarity import Similarity
from app.reports.verdicts import Range, as_census, judge
from ml.stimuli.grid import CELLS
from tests.papers.made_up import by_distance, by_rotation, by_shear, landscape_result


@pytest.mark.parametrize(
    ("rule", "losses", "pattern"),
    [
        (by_distance, (1 / 8, 1 / 8, 0), "follows the distance between images, not shear alone"),
        (by_shear, (0, 1 / 8, 1 / 8), "follows shear more than the distance between images"),
        (by_rotation, (1 / 8, 0, -1 / 8), "follows rotation, and not shear"),
        (lambda row, column: 1, (0, 0, 0), "falls with neither rotation nor shear"),
    ],
)
def test_the_slopes_say_which_pattern_a_landscape_follows(rule, losses, pattern):
    landscape = Landscape.of(landscape_result(rule))
    assert f"Accuracy {pattern}." in pattern_line(landscape)
    assert [slope.value for slope in landscape.slopes()] == pytest.approx(losses)
    assert all(slope.low < slope.value < slope.high for slope in landscape.slopes())


def test_a_floor_under_rotation_is_not_mistaken_for_an_effect_of_shear():
    landscape = Landscape.of(landscape_result(lambda row, column: row < 2))
    assert landscape.slopes().shear.value == pytest.approx(0)


def test_one_image_a_cell_tells_no_pattern_unless_it_is_the_only_image():
    result = landscape_result(by_distance, exemplars=1)
    assert "no pattern that these images can tell" in pattern_line(Landscape.of(result), ["3"])
    assert "follows the distance" in pattern_line(Landscape.of(result | {"is_census": True}), ["3"])


def test_a_landscape_without_errors_has_no_direction_of_error_and_no_bias():
    flat = Landscape.of(landscape_result(lambda row, column: 1))
    assert (flat.upward_errors(), flat.flagged) == (None, [])


def test_differences_between_categories_do_not_count_as_noise():
    result = landscape_result(lambda row, column: 1, exemplars=20)
    for choice in (0, 1):
        result["restricted_counts"][choice][0] = [0, 0, 0, 20]
    accuracy = Landscape.of(result).restricted_accuracy({(0, 0): 1})
    assert 0.44 < accuracy.low < 0.48 < accuracy.value == 0.5 < 0.52 < accuracy.high < 0.56


def test_only_a_category_that_draws_the_others_errors_is_flagged():
    drawn_to_seven = Landscape.of(landscape_result(by_rotation, wrong=lambda category: 6))
    assert drawn_to_seven.hits[6].tolist() == [40] * 36
    assert drawn_to_seven.flagged == ["7"]
    assert {CELLS[place][0] for place in np.flatnonzero(drawn_to_seven.biased_cells[6])} == {4, 5, 6, 7}
    assert [lead.value for lead in drawn_to_seven.attraction("7", LARGE_ROTATIONS).values()] == pytest.approx(
        [6 / 8] * 6
    )
    assert drawn_to_seven.upward_errors().value == 1
    assert "category 7 is only a bias" in pattern_line(drawn_to_seven)

    spread = Landscape.of(landscape_result(by_rotation))
    assert (spread.flagged, spread.attraction("7", LARGE_ROTATIONS)["2"].value) == ([], pytest.approx(0))


@pytest.mark.parametrize(("d1_level", "advantage"), [(3, 5 / 8), (4, 5.5 / 8)])
def test_the_shear_advantage_is_taken_at_d1_and_d2(d1_level, advantage):
    landscape = Landscape.of(landscape_result(by_rotation))
    assert landscape.restricted_accuracy(at_d1_and_d2(d1_level, shear=1, rotation=-1)).value == pytest.approx(advantage)
    assert landscape.restricted_accuracy({(d1_level, 0): 1}, ["3"]).n == 40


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


def test_a_census_is_judged_by_its_value():
    every, most = (as_census(Interval(share, 0, 1, 6, "images")) for share in (1, 5 / 6))
    assert judge({"Rel": every}, Range(low=0.9), "accuracy") == ("replicated", ("Rel: 100.0%",))
    assert judge({"Rel": most}, Range(low=0.9), "accuracy").verdict == "not replicated"


@pytest.mark.parametrize("claimed", [Range(low=0), Range(high=0)])
@pytest.mark.parametrize("part", [Interval(0.2, 0.2, 0.2, 2, "participants"), Interval(0.2, nan, nan, 1, ""), None])
def test_a_sample_with_no_width_no_limits_or_no_value_gives_no_verdict(part, claimed):
    assert judge({"Difference": part}, claimed, "number").verdict == "inconclusive"


def test_a_layer_that_is_always_silent_does_not_show_that_two_changes_are_alike():
    result = {"layers": ["fc1"], "pairs": 100, "mean": [[0] * 4], "covariance": [np.zeros((4, 4))]}
    evaluation = SimpleNamespace(plan={"category": "1", "conditions": ["cod", "rel"]}, result=result)
    parts = Similarity.of(evaluation).by_layer({"cod": 1, "rel": -1})
    assert judge(parts, Range(-0.1, 0.1), "number") == ("inconclusive", ("fc1: 0.000 (no interval)",))
