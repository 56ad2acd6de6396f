"""Versions of one picture stay on one side of every split, and different pictures are not taken for versions."""

import re
import zlib
from itertools import combinations

import numpy as np
import pytest

from app.design.definition import Stimuli
from app.studies.images.image_review import review_images
from app.studies.images.versions.likeness import unit_rows
from app.studies.images.versions.nearest import SEARCH_GROUP_IMAGES, nearest
from ml.errors import RefusedError
from ml.stimuli.pictures import Pictures
from ml.stimuli.pixels import to_png
from tests.studies.photos import (
    CATEGORIES,
    OWN_IMAGES,
    blurred,
    checked,
    mirrored,
    opened,
    photo,
    photos,
    study_command,
    write_files,
)
from tests.studies.samples import image_set_of, saved

BASE = photos("base/{category}/{number:02}.png", range(20))


def groups_of(files):
    """The files of each picture that has several."""
    review = review_images(image_set_of(files), OWN_IMAGES)
    return sorted(sorted(version.image.file for version in group.versions) for group in review.groups)


def side_by_side(*folders):
    return sorted(sorted(files) for files in zip(*folders, strict=True))


def test_a_blurred_version_with_a_suffix_is_never_tested_after_its_original_is_learned(tmp_path):
    write_files(tmp_path / "images", BASE | photos("blurred/{category}/{number:02}_blur.png", range(20), blurred))
    said = checked(tmp_path / "images", tmp_path / "s", "--all-files")
    assert "Of 80 images, 30 are for training and 20 for the test" in said
    assert "One picture: base/cat/07.png, blurred/cat/07_blur.png (by name and pixels)" in said
    assert "Left out, as a version of a training image (30):" in said
    assert len(re.findall(r"(?m)^  blurred/(\w+/\d+)_blur.png \(base/\1.png\)$", said)) == 30


def test_different_photos_that_share_numbers_are_all_tested(tmp_path):
    write_files(tmp_path / "images", BASE | photos("blurred/{category}/{number:02}.png", range(20), blurred, "other"))
    said = checked(tmp_path / "images", tmp_path / "s")
    assert "Of 80 images, 30 are for training and 50 for the test" in said and "Left out" not in said
    assert "40 of the images are named like others" in said and "They count as different pictures" in said
    assert "If the images in blurred were made from others here" in said


@pytest.mark.parametrize("versions", [2, 10, 15])
def test_versions_are_told_from_other_photos_in_one_folder(versions):
    pattern = "blurred/{category}/{number:02}.png"
    same, others = photos(pattern, range(versions), blurred), photos(pattern, range(versions, 20), blurred, "other")
    assert groups_of(BASE | same | others) == [[file.replace("blurred", "base"), file] for file in sorted(same)]


@pytest.mark.parametrize("change", [blurred, mirrored])
def test_versions_under_unrelated_names_are_found_by_their_pixels(change):
    renamed = {f"changed/{file.split('/')[1]}/{zlib.crc32(png):x}.png": change(png) for file, png in BASE.items()}
    assert groups_of(BASE | renamed) == side_by_side(BASE, renamed)


@pytest.mark.parametrize("name", ["{number}_KIND", "KIND_{number}"])
def test_versions_side_by_side_in_one_folder_are_one_picture(name):
    kinds = {"original": lambda png: png, "blur": blurred, "flip": mirrored}
    folders = [photos(f"{{category}}/{name.replace('KIND', kind)}.png", range(12), kinds[kind]) for kind in kinds]
    assert groups_of(folders[0] | folders[1] | folders[2]) == side_by_side(*folders)


def test_a_word_that_several_pictures_share_does_not_overrule_the_users_split():
    def textured(category, shape, texture):
        image = opened(photo(category, shape))
        image.paste(opened(photo(texture)).crop((0, 0, 64, 24)))
        return saved(image)

    files = {
        f"{'train' if shape < 8 else 'test'}/{category}/{shape}-{texture}.png": textured(category, shape, texture)
        for category in CATEGORIES
        for shape in range(12)
        for texture in [("fur", "wood", "sand", "silk", "moss", "rust")[(shape + step) % 6] for step in (0, 1)]
    }
    assert review_images(image_set_of(files), OWN_IMAGES).left_out == {}


def test_a_training_photo_that_was_saved_again_is_left_out_of_the_users_own_test():
    files = photos("train/{category}/{number}.png", range(10)) | photos("test/{category}/{number}.png", range(10, 14))
    again = saved(opened(files["train/cat/3.png"]).resize((48, 48)), "JPEG", quality=70)
    assert review_images(image_set_of(files | {"test/cat/holiday.jpg": again}), OWN_IMAGES).left_out == {
        "test/cat/holiday.jpg": "a version of a training image: train/cat/3.png"
    }


def test_a_test_of_learned_pictures_alone_is_refused_unless_the_manifest_parts_them():
    files = photos("train/{category}/{number}.png", range(8))
    files |= photos("test/blur/{category}/{number}.png", range(8), blurred)
    with pytest.raises(RefusedError, match="Every test image in blur is a version of a training image"):
        image_set_of(files)
    manifest = "file,picture\n" + "".join(f"{file},{file}\n" for file in files)
    assert len(image_set_of(files | {"manifest.csv": manifest}).open(OWN_IMAGES).pictures) == len(files)


def test_too_few_namesakes_to_judge_count_as_versions_and_are_marked():
    files = photos("base/{category}/{number}.png", range(2)) | photos("odd/{category}/0.png", [0], shoot="other")
    found = image_set_of(files)
    assert [group.is_unsure for group in review_images(found, OWN_IMAGES).groups] == [True, True]
    assert "the pixels do not settle" in found.notes[0]


def test_a_picture_in_two_categories_stays_on_one_side_and_is_noted():
    manifest = "file,picture\n" + "".join(f"{file},face {file[-6:-4]}\n" for file in BASE)
    found = image_set_of(BASE | {"manifest.csv": manifest})
    sides = {(each.version_of, each.split) for each in found.open(OWN_IMAGES).pictures}
    assert len(sides) == 20 and sum(split == "test" for _, split in sides) == 5
    assert "same picture to images of different categories: face 00" in found.notes[0]


def test_the_written_manifest_gives_the_same_study(tmp_path):
    extras = {"base/cat/copy.png": BASE["base/cat/00.png"], "notes.txt": "x"}
    write_files(tmp_path / "images", BASE | extras | photos("blur/{category}/{number}.png", range(20), blurred))
    first, second = tmp_path / "images/manifest.csv", tmp_path / "second.csv"
    before = checked(tmp_path / "images", tmp_path / "s", "--all-files", "--write-manifest", first)
    after = study_command("check", tmp_path / "s", "--all-files", "--write-manifest", second)
    assert "40 by the picture column" in after
    left_out = re.compile(r"(?m)^  blur/.*")
    assert left_out.findall(after) == left_out.findall(before) != []
    with pytest.raises(RefusedError, match="already there"):
        study_command("check", tmp_path / "s", "--write-manifest", first)


def random_folder(chance):
    """Files, and the picture that each truly shows. Some distorted images are versions, and some only namesakes."""
    count = chance.integers(14, 24)
    name = chance.choice(["{number}", "{number:03}_KIND", "KIND-{number}", "{category}{number}_KIND"])
    files, truth = {}, {}

    def add(condition, kind, change, shoot=""):
        pattern = f"{condition}/{{category}}/{name.replace('KIND', kind)}.png"
        files.update(photos(pattern, range(count), change, shoot))
        for category in CATEGORIES:
            truth.update({pattern.format(category=category, number=n): (shoot, category, n) for n in range(count)})

    add("base", "plain", lambda png: png)
    if "KIND" in name and chance.random() < 0.5:
        add("base", "flip", mirrored)
    add("blur", "blur", blurred, shoot="other" if chance.random() < 0.5 else "")
    add("same", "same", lambda png: png)
    first = next(iter(files))
    files["base/cat/zcopy.png"], truth["base/cat/zcopy.png"] = files[first], truth[first]
    return files | {"base/cat/notes.txt": "x", "base/dog/1.heic": "x", "cover.png": photo("cover")}, truth


def files_by_split(image_set, section):
    """Through `draw`, as observers get them. In place of each image it gives its number."""
    source = image_set.open(section)
    hashes = sorted({each.hash for each in source.pictures})
    numbered = Pictures(
        source.pictures,
        lambda image_hash: to_png(np.full((1, 1), hashes.index(image_hash), np.uint8)),
        variant="",
        size_px=1,
        categories=source.categories,
        conditions=source.conditions,
        seed=section.seed,
    )
    files = {(each.condition, each.hash): each.file for each in source.pictures}
    return {
        split: {
            files[condition, hashes[numbered.draw(split, category, condition, index).item()]]
            for category in source.categories
            for condition in source.conditions
            for index in range(numbered.count(split, category, condition))
        }
        for split in ("training", "validation", "test")
    }


@pytest.mark.parametrize("seed", range(12))
def test_no_picture_is_on_two_sides_and_every_file_is_used_or_named(seed):
    chance = np.random.default_rng(seed)
    files, truth = random_folder(chance)
    image_set = image_set_of(files)
    section = Stimuli(set="images", seed=seed, test_share=chance.uniform(0.1, 0.25))
    used, left_out = files_by_split(image_set, section), review_images(image_set, section).left_out

    pictures = {split: {truth[file] for file in own} for split, own in used.items()}
    assert all(pictures.values())
    assert all(one.isdisjoint(other) for one, other in combinations(pictures.values(), 2))
    assert sorted([*left_out, *(file for own in used.values() for file in own)]) == sorted(files)
    dropped = {truth[file] for file, reason in left_out.items() if "version" in reason}
    assert dropped == pictures["training"] | pictures["validation"]


def test_the_search_of_a_large_folder_finds_what_comparing_all_pairs_does():
    chance = np.random.default_rng(0)
    originals = unit_rows(chance.normal(size=(2 * SEARCH_GROUP_IMAGES + 1, 256)))
    versions = unit_rows(originals + chance.normal(0, 0.01, originals.shape))
    assert np.mean(nearest(versions, originals).candidate == (versions @ originals.T).argmax(axis=1)) > 0.99
