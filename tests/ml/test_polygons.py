import csv
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from ml.errors import RefusedError
from ml.stimuli.catalogue import open_set
from ml.stimuli.grid import CELLS, Deformation
from ml.stimuli.pentagons import ARCS_DEG, outline, solve_cell
from ml.stimuli.pixels import pixel_hash
from ml.stimuli.polygons import Polygons, place
from ml.stimuli.raster import fill
from tests.ml.measures import ink_box, reference_file

seeded = settings(derandomize=True, deadline=None, max_examples=40)
unit = st.floats(0, 1)
shapes = st.builds(
    outline, st.sampled_from(list(ARCS_DEG)), st.builds(Deformation, st.floats(0, 0.007), st.floats(-360, 360))
)


def measured_distance(category, deformation, distance):
    a, b = (fill(outline(category, each), 224).ravel() / 255 for each in (Deformation(), deformation))
    if distance == "euclidean":
        return np.sqrt(((a - b) ** 2).sum())
    return 1 - (a * b).sum() / np.sqrt((a * a).sum() * (b * b).sum())


def test_vertices_lie_on_the_arc_above_the_apex():
    for number in range(1, 8):
        apex, *rim = outline(str(number), Deformation())
        right, down = (np.array(rim) - (apex - [0, 25])).T
        assert apex == pytest.approx([224 / 3, 448 / 3])
        assert np.hypot(right, down) == pytest.approx([71] * 4)
        arc = 80 + 10 * number
        assert np.degrees(np.arctan2(right, -down)) == pytest.approx([-arc / 2, -arc / 6, arc / 6, arc / 2])


def test_shear_comes_first_and_rotation_leans_the_same_way():
    basis, sheared, both = (outline("3", Deformation(*each)) for each in [(0, 0), (0.005, 0), (0.005, 90)])
    height = basis[0, 1] - basis[:, 1]
    assert sheared == pytest.approx(basis + np.column_stack([0.005 * height**2, 0 * height]))
    assert both - both[0] == pytest.approx(np.column_stack([height, sheared[:, 0] - sheared[0, 0]]))


@pytest.mark.parametrize("distance", ["cosine", "euclidean"])
@pytest.mark.parametrize("category", ARCS_DEG)
def test_every_cell_is_within_one_percent_of_its_level(category, distance):
    assert len(CELLS) == 36
    farthest = measured_distance(category, Deformation(0.007), distance)
    for row, column in CELLS:
        cell = solve_cell(category, row, column, distance)
        level = farthest * (row + column) / 7
        assert measured_distance(category, cell, distance) == pytest.approx(level, rel=0.01, abs=1e-12)
        if row:
            above = solve_cell(category, row - 1, column, distance)
            assert cell.shear == above.shear
            assert cell.rotation_deg > above.rotation_deg


def test_the_grid_is_close_to_the_authors_coarser_one():
    rows = list(csv.DictReader(reference_file("polygons/authors_grid.csv").read_text().splitlines()))
    assert len(rows) == 7 * 36
    for theirs in rows:
        ours = solve_cell(theirs["category"], int(theirs["row"]), int(theirs["column"]), "cosine")
        assert ours.shear == pytest.approx(float(theirs["shear"]), abs=0.0004)
        assert ours.rotation_deg == pytest.approx(float(theirs["rotation_deg"]), abs=3)
        if (theirs["row"], theirs["column"]) == ("0", "7"):
            assert 0.9 < measured_distance(theirs["category"], ours, "cosine") / float(theirs["cosine_distance"]) < 1


@seeded
@given(shapes, unit, unit, unit)
def test_no_placement_clips_a_shape_and_the_ink_is_its_area(shape, size, across, down):
    vertices = place(shape, size, across, down)
    pixels = fill(vertices, 224)
    x, y = vertices.T
    area = abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2
    assert (1 - pixels / 255).sum() == pytest.approx(area, abs=0.2)
    left, top, right, bottom = ink_box(pixels)
    assert min(left, top) > 0 and max(right, bottom) < 224


@seeded
@given(shapes, unit, unit, unit)
def test_coverage_equals_counting_points_inside(shape, size, across, down):
    vertices = place(shape, size, across, down) / 14
    y, x = (np.mgrid[:512, :512] + 0.5) / 32
    inside = np.zeros((512, 512), bool)
    for (x0, y0), (x1, y1) in zip(vertices, np.roll(vertices, 1, axis=0), strict=True):
        if y0 != y1:
            inside ^= ((y0 > y) != (y1 > y)) & (x < x0 + (y - y0) * (x1 - x0) / (y1 - y0))
    assert 1 - fill(vertices, 16) / 255 == pytest.approx(inside.reshape(16, 32, 16, 32).mean(axis=(1, 3)), abs=0.03)


def test_edges_along_pixel_borders_are_sharp():
    expected = np.full((4, 4), 255)
    expected[1:4, 0:4] = 0
    assert (fill(np.array([[0.0, 1], [4, 1], [4, 4], [0, 4]]), 4) == expected).all()


def test_position_and_scale_say_nothing_about_category_or_condition():
    placed, fixed = Polygons(), Polygons(jitter=False)
    groups = []
    for category, condition in product(placed.categories, placed.conditions):
        full_ink = (255 - fixed.draw("test", category, condition, 0)).sum()
        images = [placed.draw("test", category, condition, index) for index in range(60)]
        left, top, right, bottom = np.array([ink_box(image) for image in images]).T
        scale = np.sqrt([(255 - image).sum() / full_ink for image in images])
        groups.append([(left + right) / 2, (top + bottom) / 2, scale])
    ranges = [(74.5, 75), (74.5, 75), (1 / 3, 1 / 3)]
    for samples, uniform in zip(np.swapaxes(groups, 0, 1), ranges, strict=True):
        assert stats.kruskal(*samples).pvalue > 0.001
        assert stats.kstest(samples.ravel(), "uniform", uniform).pvalue > 0.001


def test_images_repeat_for_the_same_arguments_and_for_no_others():
    keys = list(product([0, 1], ["training", "validation", "test", "extended"], range(100)))
    hashes = [pixel_hash(Polygons(seed).draw(split, "1", "base", index)) for seed, split, index in keys]
    assert len(set(hashes)) == len(keys)
    assert pixel_hash(Polygons(0).draw("training", "1", "base", 7)) == hashes[7]


@pytest.mark.parametrize("jitter", [True, False])
def test_another_size_shows_the_same_scene(jitter):
    for category, condition in product(Polygons().categories, Polygons().conditions):
        large, small = (Polygons(0, size, jitter).draw("test", category, condition, 0) for size in (224, 56))
        assert small == pytest.approx(large.reshape(56, 4, 56, 4).mean(axis=(1, 3)), abs=1)


def test_the_catalogue_passes_options_on():
    assert open_set("polygons", seed=3, size_px=64, distance="euclidean") == Polygons(3, 64, True, "euclidean")


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("hexagons", {}, "hexagons"),
        ("polygons", {"colour": "red"}, "colour"),
        ("polygons", {"distance": "manhattan"}, "manhattan"),
        ("polygons", {"size_px": 0}, "32 to 1024"),
    ],
)
def test_the_catalogue_names_what_it_refuses(name, options, cause):
    with pytest.raises(RefusedError, match=cause):
        open_set(name, seed=0, **options)
