"""Folders as public data sets and cameras lay them out. Those in image_folders/ are made up, in their likeness."""

import io
import shutil
import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from app.files.bundles import zip_bundle
from app.studies.images.decoding import Fitting
from app.studies.images.image_sets import read_image_set
from app.studies.new_studies import read_from_disk
from ml.errors import RefusedError
from ml.stimuli.pixels import from_png
from tests.studies.photos import OWN_IMAGES, checked, write_files
from tests.studies.samples import folders, image_set_of, noise, saved, zipped

FOLDERS = Path(__file__).with_name("image_folders")
HEIC = b"\0\0\0\x18ftypheic" + bytes(20)


def read_folder(folder):
    return read_from_disk(folder, OWN_IMAGES, lambda *_: None)


def test_mindset_visions_table_adds_to_its_folders(tmp_path):
    said = checked(FOLDERS / "mindset-annotation", tmp_path / "s")
    assert "Categories: box, disc\nConditions: whole, broken\n" in said
    assert "conditions, so they are taken from the folders: broken, whole" in said
    with read_folder(FOLDERS / "mindset-annotation") as image_set:
        images = image_set.open(OWN_IMAGES).pictures
    learned = {each.file for each in images if each.split == "training"}
    tested = {each.file.split("/", 1)[1] for each in images if each.split == "test"}
    assert (len(learned), len(tested)) == (18, 6)
    assert all(file.startswith("whole/") and file.removeprefix("whole/") not in tested for file in learned)


def test_tiny_imagenet_takes_its_test_categories_from_its_annotations(tmp_path):
    said = checked(FOLDERS / "tiny-imagenet-layout", tmp_path / "s")
    assert "Categories: box, disc\nConditions: base\n" in said and "24 are for training and 8 for the test" in said
    annotations = (FOLDERS / "tiny-imagenet-layout/val/val_annotations.txt").read_text().splitlines()
    with read_folder(FOLDERS / "tiny-imagenet-layout") as image_set:
        tested = [[Path(each.file).name, each.category] for each in image_set.pictures if each.split == "test"]
    assert sorted(tested) == sorted(line.split()[:2] for line in annotations)


def test_part_of_tiny_imagenet_names_all_that_it_cannot_use():
    found = image_set_of(
        folders("tiny/train/n01/images", "tiny/train/n02/images", "tiny/val/images", count=3)
        | {"tiny/val/val_annotations.txt": "0.png\tn01\t0\n1.png\tn02\t0\n2.png\tn03\t0\n"}
        | {"tiny/test/images/0.png": None, "tiny/train/n01/n01_boxes.txt": "0"}
    )
    assert [each.category for each in found.pictures if each.split == "test"] == ["n01", "n02"]
    assert found.left_out == {
        "tiny/test/images/0.png": "not in a category's folder",
        "tiny/train/n01/n01_boxes.txt": "not an image",
        "tiny/val/images/2.png": "of a category that has no training folder",
    }


def test_test_images_with_no_categories_are_refused_for_that():
    with pytest.raises(RefusedError, match=r"The test images have no categories: test/0\.png"):
        image_set_of(folders("train/cat", "train/dog", "test"))


@pytest.mark.parametrize("manifest", [None, "file,category,split", "file,category"])
def test_a_lone_test_folder_is_never_trained_on(tmp_path, manifest):
    shutil.copytree(FOLDERS / "test-only-images/test", tmp_path / "images/test")
    if manifest:
        rows = [line.split(",") for line in (FOLDERS / "test-only-images/manifest.csv").read_text().splitlines()]
        table = "".join(",".join(row[: manifest.count(",") + 1]) + "\n" for row in rows)
        write_files(tmp_path / "images", {"manifest.csv": table})
    with pytest.raises(RefusedError, match="no training images: all are marked as test"):
        checked(tmp_path / "images", tmp_path / "s")


def listed(files, header, row):
    return files | {"manifest.csv": "\n".join([header, *(row(*file.split("/")) for file in files)])}


def test_a_manifest_with_no_conditions_keeps_those_of_the_folders():
    files = folders("train/base/n01", "train/base/n02", "test/noisy/n01", "test/noisy/n02")
    names = {"n01": "cat", "n02": "dog"}
    found = image_set_of(listed(files, "file,label", lambda *path: f"{'/'.join(path)},{names[path[2]]}"))
    assert {(each.split, each.condition, each.category) for each in found.pictures} == {
        (split, condition, category)
        for split, condition in (("training", "base"), ("test", "noisy"))
        for category in names.values()
    }


def test_a_manifest_of_pictures_alone_keeps_the_folders_categories():
    files = folders("base/cat", "base/dog", "blur/cat", "blur/dog")
    found = image_set_of(listed(files, "file,picture", lambda *path: f"{'/'.join(path)},{path[1]}-{path[2]}"))
    assert [(each.condition, each.category, each.version_of) for each in found.pictures] == [
        (condition, category, f"{category}-{name}")
        for condition, category, name in (file.split("/") for file in sorted(files))
    ]


def test_folders_that_only_hold_a_manifests_files_are_said_to_be_one_condition():
    files = dict.fromkeys(f"{2019 + number // 4}/{number}.png" for number in range(8))
    found = image_set_of(listed(files, "file,category", lambda year, name: f"{year}/{name},{int(name[0]) % 2}"))
    assert {each.condition for each in found.pictures} == {"base"}
    assert found.notes == ["The folders 2019, 2020 count as one condition. To keep them apart, add a condition column."]


def test_a_heic_photo_is_named_with_its_format(tmp_path):
    files = {path: noise(path) for path in folders("cat", "dog")}
    write_files(tmp_path / "images", files | {"cat/IMG_1.HEIC": HEIC})
    reason = "in the HEIC format, which has to be converted to PNG or JPEG first"
    assert f"Left out, as {reason} (1): cat/IMG_1.HEIC" in checked(tmp_path / "images", tmp_path / "s")
    with pytest.raises(RefusedError, match=f"cat/IMG_1.jpg is {reason}"):
        image_set_of(files | {"cat/IMG_1.jpg": HEIC})
    with pytest.raises(RefusedError, match=f"are {reason}"):
        image_set_of({"cat/1.heic": HEIC, "dog/1.heic": HEIC})


def test_twelve_bits_in_a_sixteen_bit_file_are_scaled_and_noted(tmp_path):
    assert "Note: The 16-bit images use only 12 bits" in checked(FOLDERS / "twelve-bit", tmp_path / "s")
    with read_folder(FOLDERS / "twelve-bit") as image_set:
        assert {from_png(image_set.read_png(each.hash))[0, 0] for each in image_set.pictures} == {230}


def grey_png(level):
    return saved(Image.fromarray(np.full((32, 32), level, np.uint16)))


def colour_png(*levels):
    """Pillow cannot write 16 bits of colour."""

    def chunk(kind, content):
        return struct.pack(">I", len(content)) + kind + content + struct.pack(">I", zlib.crc32(kind + content))

    header = struct.pack(">IIBBBBB", 32, 32, 16, 2, 0, 0, 0)
    rows = (b"\0" + struct.pack(">3H", *levels) * 32) * 32
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", zlib.compress(rows)) + chunk(b"IEND", b"")


@pytest.mark.parametrize(
    ("first", "second", "stored", "note"),
    [
        (grey_png(4095), grey_png(800), [255, 50], "only 12 bits"),
        (grey_png(1023), grey_png(800), [255, 200], "only 10 bits"),
        (colour_png(4095, 2048, 16), grey_png(800), [[255, 128, 1], 50], "only 12 bits"),
        (grey_png(4095), saved(Image.new("L", (32, 32), 9)), [255, 9], "only 12 bits"),
        (grey_png(65535), grey_png(800), [255, 3], "nearly black beside the others, and may have fewer bits: dog/"),
    ],
    ids=["12 bits", "10 bits", "colour", "beside 8 bits", "beside 16 bits"],
)
def test_a_sets_sixteen_bit_files_are_scaled_alike(first, second, stored, note):
    bundle = zip_bundle(io.BytesIO(zipped({"cat/1.png": first, "dog/1.png": second})), "a.zip")
    with read_image_set(bundle, Fitting(32), lambda *_: None) as found:
        assert [from_png(found.read_png(each.hash))[0, 0].tolist() for each in found.pictures] == stored
    assert len(found.notes) == 1 and note in found.notes[0]
