"""The SVRT generator: its rules, its likeness to Fleuret's, and its variants."""

import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage, stats

from ml.errors import RefusedError
from ml.stimuli.catalogue import open_set
from ml.stimuli.svrt.images import Svrt
from ml.stimuli.svrt.names import RULES, VARIED, variants_of
from tests.ml import svrt_rules as rules
from tests.reference_data import reference_data

SCENES = 30


def images(problem, label, count, **options):
    source = Svrt(problem, **options)
    return [source.draw("test", str(label), "base", index) for index in range(count)]


def scenes(problem, label, count, **options):
    """Each image, with its shapes drawn alone and their centres."""
    source = Svrt(problem, **options)
    for index, pixels in enumerate(images(problem, label, count, **options)):
        shapes, outlines = source.scene("test", str(label), index), []
        for shape in shapes:
            mask = np.zeros(pixels.shape, bool)
            mask[shape.contour.stroke.ink[1] + shape.y, shape.contour.stroke.ink[0] + shape.x] = True
            outlines.append(rules.Part(mask))
        assert (np.any([each.mask for each in outlines], axis=0) == (pixels == 0)).all()
        yield pixels, outlines, np.array([[shape.x, shape.y] for shape in shapes])


# Where a label is only "drawn independently", a scene can meet the other label's rule by luck: four random places
# can be nearly a square, and a shape a few pixels across nearly any other.
LUCKY = {(8, 0): 0.1, (10, 0): 0.05, (17, 0): 0.05, (19, 0): 0.3, (20, 0): 0.1, (21, 0): 0.5}


@pytest.mark.parametrize("label", [0, 1])
@pytest.mark.parametrize(
    ("problem", "variant"), [(each, "original") for each in RULES] + [(each, "repaired") for each in VARIED["repaired"]]
)
def test_scenes_follow_their_rule(problem, variant, label):
    followed = [rules.follows_rule(problem, label, *scene) for scene in scenes(problem, label, SCENES, variant=variant)]
    assert np.mean(followed) >= 1 - LUCKY.get((problem, label), 0)


@pytest.mark.parametrize("label", [0, 1])
def test_controls_have_one_contour_and_the_same_layouts(label):
    for problem in (6, 17):
        for pixels, _, (p, q, r, s) in scenes(problem, label, SCENES, variant="identical"):
            assert rules.counts(rules.parts_of(pixels)) == [4]
            lengths = np.linalg.norm([p - q, r - s] if problem == 6 else [p - s, q - s, r - s], axis=1)
            assert (np.ptp(lengths) < 3) == label
    assert all(rules.mismatch(*rules.parts_of(each)) < 0.65 for each in images(8, label, SCENES, variant="identical"))


def nested_share(problem, label, **options):
    parts = map(rules.parts_of, images(problem, label, 300, **options))
    return np.mean([large.holds(small) for large, small, *_ in parts])


def test_sub_cases_are_as_common_as_in_the_reference():
    assert nested_share(8, 0) == pytest.approx(0.18, abs=0.06)
    assert nested_share(8, 0, size_px=64) == pytest.approx(0.12, abs=0.05)
    assert nested_share(8, 0, variant="repaired") == pytest.approx(0.5, abs=0.08)
    assert nested_share(23, 0) == pytest.approx(0.28, abs=0.07)


def measures(ink):
    rows, columns = np.flatnonzero(ink.any(axis=1)), np.flatnonzero(ink.any(axis=0))
    return ink.sum(), ndimage.label(ink, rules.EIGHT_NEIGHBOURS)[1], np.ptp(rows), np.ptp(columns)


def test_ink_parts_and_extent_are_distributed_as_in_the_reference():
    reference = np.load(reference_data("svrt/reference_sample.npz"))
    p_values, shifts = {}, []
    for problem in RULES:
        for label, packed in enumerate(reference[f"p{problem:02}"]):
            theirs = np.array([measures(each) for each in np.unpackbits(packed, axis=-1)])
            ours = np.array([measures(each == 0) for each in images(problem, label, 200)])
            assert set(ours[:, 1]) == set(theirs[:, 1])
            ours, theirs = ours[:, [0, 2, 3]], theirs[:, [0, 2, 3]]
            p_values[problem, label] = stats.ks_2samp(ours, theirs, method="asymp").pvalue.min()
            shifts.append((ours.mean(0) - theirs.mean(0)) / np.sqrt(ours.var(0) / 200 + theirs.var(0) / 50))
    assert min(p_values.values()) > 0.01 / (3 * len(p_values)), p_values
    # Fifty images are too few to show a bias of 2% in one problem, but it shows in all of them together.
    assert np.abs(np.mean(shifts, axis=0)).max() < 3.3 / len(shifts) ** 0.5


@settings(max_examples=400, derandomize=True, deadline=None)
@given(st.integers(1, 23), st.integers(64, 224), st.sampled_from("01"), st.integers(0, 2**31), st.data())
def test_any_size_gives_whole_black_shapes_on_white(problem, size_px, category, seed, data):
    options = {"seed": seed, "size_px": size_px, "variant": data.draw(st.sampled_from(variants_of(problem)))}
    source = open_set(f"svrt-{problem}", **options)
    pixels = source.draw("training", category, "base", 0)
    assert pixels.shape == (size_px, size_px)
    assert set(np.unique(pixels)) == {0, 255}
    assert (pixels[[0, -1]] == 255).all() and (pixels[:, [0, -1]] == 255).all()
    shapes = len(source.scene("training", category, 0))
    touching = {3: 2, 11: int(category)}.get(problem, 0)
    assert ndimage.label(pixels == 0, rules.EIGHT_NEIGHBOURS)[1] == shapes - touching
    # From memory, and afresh from the set that holds all the problems.
    assert (source.draw("training", category, "base", 0) == pixels).all()
    assert (open_set("svrt", **options).draw("training", category, source.name, 0) == pixels).all()


def test_seeds_and_splits_share_no_image():
    splits = ("training", "validation", "test", "extended")
    drawn = [Svrt(1, seed).draw(split, "1", "base", n) for seed in (0, 1) for split in splits for n in range(20)]
    assert len({each.tobytes() for each in drawn}) == len(drawn)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("svrt-24", {}, "svrt-1 to svrt-23"),
        ("svrt-1", {"size_px": 63}, "64 to 224 px"),
        ("svrt", {"size_px": 225}, "64 to 224 px"),
        ("svrt-1", {"variant": "repaired"}, "no variant 'repaired'"),
        ("svrt", {"variant": "other"}, "no variant 'other'"),
        ("svrt-1", {"jitter": False}, "jitter"),
    ],
)
def test_bad_options_are_refused(name, options, message):
    with pytest.raises(RefusedError, match=message):
        open_set(name, seed=0, **options)


def test_numba_waits_until_svrt_is_drawn():
    code = "import sys, ml.stimuli.catalogue as c; c.open_set('svrt', seed=0); sys.exit('numba' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
