"""Stimuli that are made to be alike are different pictures, and a true copy among them is still found."""

import numpy as np
import pytest
from PIL import Image, ImageDraw

from app.studies.images.image_review import review_images
from tests.studies.photos import CATEGORIES, OWN_IMAGES, SIDE_PX, mirrored, opened, photo, photos
from tests.studies.samples import image_set_of, saved

ACROSS, DOWN = np.meshgrid(*[np.arange(SIDE_PX) - SIDE_PX / 2] * 2)
RADIUS = np.hypot(ACROSS, DOWN)


def from_levels(levels):
    return saved(Image.fromarray(levels.clip(0, 255).astype(np.uint8)))


def grating(tilt_degrees):
    tilt = np.radians(tilt_degrees)
    return 128 + 90 * np.exp(-((RADIUS / 16) ** 2)) * np.cos((ACROSS * np.cos(tilt) + DOWN * np.sin(tilt)) / 2.5)


def noisy_grating(side, chance):
    return from_levels(grating(20 * side) + chance.normal(0, 10, RADIUS.shape))


def tilted_grating(side, chance):
    return from_levels(grating(side * chance.uniform(15, 25)))


def in_an_aperture(side, chance):
    levels = np.asarray(opened(photo(side, chance.random())).convert("L"), float)
    return from_levels(np.where(RADIUS < 14, 128 + 20 * (levels - levels.mean()) / levels.std(), 0))


def coloured_disc(side, chance):
    image = Image.new("RGB", (SIDE_PX, SIDE_PX), "white")
    ImageDraw.Draw(image).circle((32, 32), 18 + 4 * side, tuple(chance.integers(160, size=3).tolist()))
    return saved(image)


def split_set(draw):
    chance = np.random.default_rng(0)
    return {
        f"{'train' if number < 20 else 'test'}/{category}/{number}.png": draw(side, chance)
        for side, category in zip((-1, 1), CATEGORIES, strict=True)
        for number in range(28)
    }


@pytest.mark.parametrize("draw", [noisy_grating, tilted_grating, in_an_aperture, coloured_disc])
def test_stimuli_that_share_a_frame_or_lie_on_a_continuum_are_all_used(draw):
    review = review_images(image_set_of(split_set(draw)), OWN_IMAGES)
    assert (review.groups, review.left_out) == ([], {})


def test_a_copy_is_found_among_images_in_one_aperture():
    files = split_set(in_an_aperture)
    files["test/cat/again.jpg"] = saved(opened(files["train/cat/3.png"]), "JPEG", quality=90)
    assert list(review_images(image_set_of(files), OWN_IMAGES).left_out) == ["test/cat/again.jpg"]


def test_a_mirrored_copy_under_another_number_is_the_same_picture():
    files = photos("{category}/{number}.png", range(10))
    files["cat/99.png"] = mirrored(files["cat/4.png"])
    (group,) = review_images(image_set_of(files), OWN_IMAGES).groups
    assert sorted(each.image.file for each in group.versions) == ["cat/4.png", "cat/99.png"]


def test_photographs_of_one_sitter_keep_the_users_split_with_a_note():
    def portrait(category, sitter, shot):
        return saved(Image.blend(opened(photo(category, sitter)), opened(photo(category, sitter, shot)), 0.45))

    found = image_set_of(
        {
            f"{'train' if shot < 3 else 'test'}/{category}/s{sitter}_{shot}.png": portrait(category, sitter, shot)
            for category in CATEGORIES
            for sitter in range(10)
            for shot in range(5)
        }
    )
    assert len(found.open(OWN_IMAGES).pictures) == 100 and "Your split is kept" in found.notes[0]


def test_a_manifest_can_have_a_category_called_train():
    files = {f"{kind}/{number}.png": photo(kind, number) for kind in ("car", "train") for number in range(4)}
    manifest = "file,category\n" + "".join(f"{file},{file.partition('/')[0]}\n" for file in files)
    assert image_set_of(files | {"manifest.csv": manifest}).open(OWN_IMAGES).categories == ("car", "train")
