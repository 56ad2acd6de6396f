"""The audit finds the known leaks, and invents none."""

from dataclasses import dataclass

import numpy as np
import pytest

from app.reports.audit.words import conclusion
from ml.errors import RefusedError
from ml.probes.audit import audit
from ml.stimuli.polygons import Polygons
from ml.stimuli.svrt.images import Svrt


def flagged(source, images=800, **options):
    return {each.cue: each.accuracy for each in audit(source, images=images, **options) if each.flagged}


@pytest.mark.parametrize(
    ("problem", "cue", "at_least"), [(6, "position", 0.65), (8, "extent", 0.85), (16, "symmetry", 0.98)]
)
def test_it_finds_the_leaks_in_the_original_problems(problem, cue, at_least):
    assert flagged(Svrt(problem))[cue] >= at_least


@pytest.mark.parametrize("problem", [6, 16, 17])
def test_it_finds_none_in_the_repaired_problems(problem):
    assert not flagged(Svrt(problem, variant="repaired"), images=2000)


@pytest.mark.parametrize("problem", [6, 8, 16])
def test_it_finds_none_when_labels_are_shuffled(problem):
    assert not flagged(Svrt(problem), shuffle_labels=True)


@dataclass
class Noise:
    """Three categories of unequal size, which differ only if one is given a `boost`."""

    seed: int
    boost: int = 0
    distinct: int = 1000
    name, variant, size_px, categories, conditions = "noise", "", 16, ("a", "b", "c"), ("base",)

    def count(self, split, category, condition):
        return {"a": 30, "b": 200, "c": 40}[category] * (split == "training")

    def draw(self, split, category, condition, index):
        generator = np.random.default_rng([self.seed, ord(category), index % self.distinct])
        return generator.integers(0, 200, (16, 16), np.uint8) + np.uint8(self.boost * (category == "b"))


def test_false_alarms_allow_for_the_number_of_cues():
    audits = [audit(Noise(seed)) for seed in range(100)]
    assert sum(any(each.flagged for each in findings) for findings in audits) <= 1
    assert np.mean([each.accuracy for findings in audits for each in findings]) == pytest.approx(1 / 3, abs=0.02)
    assert all(each.low <= each.accuracy <= each.high and each.n == 45 for each in audits[0])


@dataclass
class Cornered:
    """Noise, with a black corner on the first category."""

    category_count: int
    per_category: int
    name, variant, size_px, conditions = "cornered", "", 16, ("base",)

    @property
    def categories(self):
        return tuple(map(str, range(self.category_count)))

    def count(self, split, category, condition):
        return self.per_category * (split == "training")

    def draw(self, split, category, condition, index):
        pixels = np.random.default_rng([int(category), index]).integers(100, 200, (16, 16), np.uint8)
        if category == "0":
            pixels[:6, :6] = 0
        return pixels


@pytest.mark.parametrize("category_count", [2, 5, 30])
def test_a_shortcut_in_eight_images_a_category_is_too_few_to_tell_and_not_absent(category_count):
    assert conclusion(audit(Cornered(category_count, 8))).startswith("Too few images to tell.")


def test_with_more_images_the_corner_is_found_and_its_absence_is_too():
    assert conclusion(audit(Cornered(2, 20))).startswith("Going only by")
    assert conclusion(audit(Cornered(3, 150), categories=("1", "2"))).startswith("No cue beats chance.")


def test_it_finds_brightness_among_three_categories():
    assert "ink" in flagged(Noise(0, boost=40))


def test_copies_are_counted_once():
    assert audit(Noise(0, distinct=10))[0].n == 15


def test_a_set_with_one_image_of_each_category_cannot_be_audited():
    with pytest.raises(RefusedError, match="needs 4 different images"):
        audit(Polygons(jitter=False))
