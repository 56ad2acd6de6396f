from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from scipy import stats

from ml.errors import RefusedError
from ml.stimuli.catalogue import open_set
from ml.stimuli.line_objects import LineObjects, place
from ml.stimuli.pentagons import image_distance
from ml.stimuli.pixels import pixel_hash
from ml.stimuli.raster import fill
from ml.stimuli.strokes import OBJECTS, outline, strokes
from tests.ml.measures import ink_box, reference_file

unit = st.floats(0, 1)
FIXED = LineObjects(placement="fixed")
# Lower bar, upper bar and tick, as (left, top, right, bottom).
PUBLISHED = {
    "1": [(15, 70, 55, 70), (40, 35, 90, 35), (90, 25, 90, 40)],
    "2": [(40, 70, 80, 70), (40, 35, 90, 35), (90, 25, 90, 40)],
    "3": [(40, 70, 80, 70), (15, 35, 65, 35), (65, 32.5, 65, 47.5)],
    "4": [(40, 70, 80, 70), (15, 35, 65, 35), (15, 25, 15, 40)],
    "5": [(15, 70, 55, 70), (15, 35, 65, 35), (15, 25, 15, 40)],
    "6": [(15, 70, 55, 70), (40, 35, 90, 35), (40, 32.5, 40, 47.5)],
    "7": [(15, 70, 55, 70), (15, 35, 65, 35), (65, 25, 65, 40)],
    "8": [(15, 70, 55, 70), (40, 35, 90, 35), (90, 25, 90, 40)],
}


def relations(shape):
    """For each two strokes that touch, which side of the other each one's centre is on."""
    lines = strokes(shape)
    centres = {name: np.add(line[:2], line[2:]) / 2 for name, line in lines.items()}
    return {
        (a, b): tuple(np.sign(centres[a] - centres[b]))
        for (a, one), (b, other) in product(lines.items(), repeat=2)
        if a < b and (np.maximum(one[:2], other[:2]) <= np.minimum(one[2:], other[2:])).all()
    }


def changed(before, after):
    assert before.keys() == after.keys()
    return {key for key in before if before[key] != after[key]}


@pytest.mark.parametrize("name", OBJECTS)
def test_strokes_are_where_the_authors_put_them(name):
    foot_y = 20 if name == "8" else 80
    assert list(strokes(OBJECTS[name]).values()) == [(50, 20, 50, 80), (42.5, foot_y, 57.5, foot_y), *PUBLISHED[name]]


def test_the_objects_match_the_reference_picture():
    sheet = np.array(Image.open(reference_file("line_objects.png")).convert("L").resize((600, 300), Image.BOX))
    shapes = list(product(enumerate(FIXED.conditions), enumerate(FIXED.categories)))
    ours = [255.0 - FIXED.draw("test", name, kind, 0)[48:148, 48:148] for (_, kind), (_, name) in shapes]
    for number, ((row, _), (column, _)) in enumerate(shapes):
        theirs = 255.0 - sheet[100 * row : 100 * row + 100, 100 * column : 100 * column + 100]
        likeness = [np.corrcoef(theirs.ravel(), each.ravel())[0, 1] for each in ours]
        assert np.argmax(likeness) == number
        assert likeness[number] > 0.85


@pytest.mark.parametrize("name", OBJECTS)
def test_rel_moves_one_stroke_and_flips_one_relation(name):
    basis = OBJECTS[name]
    assert changed(strokes(basis), strokes(basis.rel())) == {"tick"}
    assert changed(relations(basis), relations(basis.rel())) == {("tick", "upper bar")}
    across, down = relations(basis)["tick", "upper bar"]
    assert relations(basis.rel())["tick", "upper bar"] == (across, -down)


@pytest.mark.parametrize("name", OBJECTS)
def test_cod_keeps_every_relation_and_is_at_least_as_far_in_pixels(name):
    basis = OBJECTS[name]
    assert changed(strokes(basis), strokes(basis.cod())) == {"tick", "upper bar"}
    assert not changed(relations(basis), relations(basis.cod()))
    image, rel, cod = (fill(outline(shape), 100) for shape in (basis, basis.rel(), basis.cod()))
    for distance in ("cosine", "euclidean"):
        assert image_distance(image, cod, distance) >= image_distance(image, rel, distance) > 0


@pytest.mark.parametrize("name", OBJECTS)
def test_the_image_is_the_union_of_strokes_two_pixels_wide(name):
    for shape in (OBJECTS[name], OBJECTS[name].rel(), OBJECTS[name].cod()):
        halves = np.zeros((200, 200))
        for line in strokes(shape).values():
            left, top, right, bottom = (int(2 * edge) for edge in line)
            across, down = (2, 0) if left == right else (0, 2)
            halves[top - down : bottom + down, left - across : right + across] = 1
        expected = 255 - 255 * halves.reshape(100, 2, 100, 2).mean(axis=(1, 3))
        assert np.abs(fill(outline(shape), 100) - expected).max() <= 0.5


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.sampled_from(list(OBJECTS.values())), unit, unit, unit, unit)
def test_placing_scales_the_ink_and_never_clips_it(shape, size, across, down, turn):
    ink = (255 - fill(outline(shape), 100)).sum()
    pixels = fill(place(outline(shape), "transformed", size, across, down, turn), 196)
    assert (255 - pixels).sum() == pytest.approx(ink * (0.5 + size / 2) ** 2, rel=0.005)
    left, top, right, bottom = ink_box(pixels)
    assert ((left + right) / 2, (top + bottom) / 2) == pytest.approx((48 + 100 * across, 48 + 100 * down), abs=1)


def test_only_the_third_placement_turns_and_by_twenty_degrees_at_most():
    stem = np.array([[50.0, 20], [50, 80]])
    for placement, turn, degrees in [("transformed", 0, 20), ("transformed", 1, -20), ("translated", 1, 0)]:
        (across, down), *_ = np.diff(place(stem, placement, 1, 0.5, 0.5, turn), axis=0)
        assert (np.degrees(np.arctan2(across, down)), np.hypot(across, down)) == pytest.approx((degrees, 60))


@pytest.mark.parametrize("options", [{"placement": "translated"}, {}, {"teaching_set": 3}])
def test_position_and_scale_do_not_predict_the_category(options):
    stimuli = LineObjects(**options)
    cues = []
    for category in stimuli.categories:
        images = [stimuli.draw("training", category, "base", index) for index in range(80)]
        left, top, right, bottom = np.array([ink_box(image) for image in images]).T
        # All objects have the same length of stroke, so the amount of ink gives the scale.
        cues.append([left + right, top + bottom, [round((255 - image).sum() / 2550) for image in images]])
    for cue in zip(*cues, strict=True):
        assert np.ptp(cue) == 0 or stats.kruskal(*cue).pvalue > 0.005


def test_a_fixed_object_is_one_image_with_none_held_out():
    assert open_set("line-objects", seed=3, jitter=False).variant == "fixed"
    assert [FIXED.count(split, "1", "base") for split in ("training", "validation", "test", "extended")] == [1, 0, 1, 0]
    assert (FIXED.draw("training", "1", "base", 0) == FIXED.draw("test", "1", "base", 0)).all()
    assert FIXED.draw("test", "1", "base", 0).shape == (196, 196)


@pytest.mark.parametrize(("number", "tick_places"), [(1, [15, 40]), (2, [40]), (3, [])])
def test_teaching_sets_overlap_less_and_less_with_the_tested_change(number, tick_places):
    stimuli = LineObjects(placement="fixed", teaching_set=number)
    taught = {pixel_hash(stimuli.draw("training", category, "base", 0)) for category in stimuli.categories}
    assert len(taught) == 11
    paired = [name.removesuffix("-rel") for name in stimuli.categories if name.endswith("-rel")]
    for name in paired:
        assert (stimuli.draw("training", f"{name}-rel", "base", 0) == stimuli.draw("test", name, "rel", 0)).all()
    ticks = [strokes(OBJECTS[name])["tick"].left for name in paired]
    assert [x for x in ticks if x < 50] == tick_places
    assert [category for category in stimuli.categories if stimuli.count("test", category, "rel")] == ["5"]
    assert not taught & {pixel_hash(stimuli.draw("test", "5", condition, 0)) for condition in ("rel", "cod")}


@pytest.mark.parametrize(
    ("options", "named"), [({"placement": "moved"}, "moved"), ({"teaching_set": 4}, "4"), ({"distance": 1}, "distance")]
)
def test_unknown_settings_are_refused_by_name(options, named):
    with pytest.raises(RefusedError, match=named):
        open_set("line-objects", seed=0, **options)
