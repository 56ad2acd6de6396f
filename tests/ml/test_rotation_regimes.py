import numpy as np
import pytest
from scipy import stats

from ml.stimuli.grid import CELL_NAMES, CELLS, Deformation
from ml.stimuli.pentagons import outline, solve_cell
from ml.stimuli.polygons import Polygons, place
from ml.stimuli.raster import fill
from tests.ml.measures import ink_box


def lean_deg(pixels):
    """The angle of the ink's long axis, clockwise. That of an upright, wide polygon is horizontal."""
    y, x = np.indices(pixels.shape).reshape(2, -1)
    (xx, xy), (_, yy) = np.cov([x, y], aweights=255 - pixels.ravel())
    return np.degrees(np.arctan2(2 * xy, xx - yy)) / 2


def leans(stimuli, split, category, condition="base"):
    return np.array([lean_deg(stimuli.draw(split, category, condition, index)) for index in range(40)])


@pytest.mark.parametrize("split", ["training", "validation"])
def test_opposite_rotations_lean_away_from_the_tested_side(split):
    stimuli = Polygons(size_px=96, training_rotations="opposite")
    taught = leans(stimuli, split, "7")
    assert -45.5 < taught.min() < -38
    assert -7 < taught.max() < 0.5
    assert leans(stimuli, "test", "7", "rot2").min() > 10


def test_all_but_category_three_turn_all_the_way_round():
    stimuli, upright = Polygons(size_px=96, training_rotations="all-but-one"), Polygons(size_px=96)
    for category in stimuli.categories:
        same = [
            (stimuli.draw("training", category, "base", i) == upright.draw("training", category, "base", i)).all()
            for i in range(5)
        ]
        assert same == [category == "3"] * 5
    assert np.ptp(leans(stimuli, "training", "7")) > 150


@pytest.mark.parametrize("rotations", ["opposite", "all-but-one"])
def test_every_regime_is_tested_on_the_same_images(rotations):
    stimuli = Polygons(training_rotations=rotations)
    for address in [("test", "1", "base", 0), ("extended", "5", "rot1", 3), ("extended", "2", "r0c0", 1)]:
        assert (stimuli.draw(*address) == Polygons().draw(*address)).all()


def test_position_does_not_give_away_the_upright_category():
    stimuli = Polygons(training_rotations="all-but-one")
    boxes = [np.array([ink_box(stimuli.draw("training", c, "base", i)) for i in range(120)]) for c in "2347"]
    for axis in (0, 1):
        assert stats.kruskal(*(each[:, axis] + each[:, axis + 2] for each in boxes)).pvalue > 0.005


def test_a_cell_is_drawn_by_its_name():
    assert len(CELL_NAMES) == len(CELLS) == 36
    expected = fill(outline("2", solve_cell("2", 2, 5, "cosine")), 224)
    assert (Polygons(jitter=False).draw("test", "2", "r2c5", 0) == expected).all()


def test_no_rotation_is_clipped_at_the_largest_scale_and_shift():
    for degrees in range(0, 360, 15):
        vertices = place(outline("7", Deformation(rotation_deg=degrees)), 1, 1, 0)
        assert vertices.min() > 0
        assert vertices.max() < 224
