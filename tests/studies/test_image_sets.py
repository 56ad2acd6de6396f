import io
import struct
import zipfile
from itertools import combinations

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from app.files import bundles
from app.files.bundles import read_member, zip_bundle
from app.studies.images import image_sets
from ml.errors import RefusedError
from ml.stimuli.pictures import Picture, Pictures, split_pictures
from ml.stimuli.pixels import to_png
from tests.studies.samples import folders, image_set_of, noise, saved, zipped

IMAGES = dict.fromkeys(["img/a.png", "img/b.png", "img/c.png", "img/d.png"])
ROWS = [
    ["file", "category", "condition", "split"],
    ["img/a.png", "007", "base", "train"],
    ["img/b.png", "NA", "base", "train"],
    ["img/c.png", "007", "blur", "test"],
    ["img/d.png", "NA", "blur", "test"],
]
CLEAN = "".join(",".join(row) + "\n" for row in ROWS)


def cells(files):
    return {(each.category, each.condition, each.split) for each in image_set_of(files).pictures}


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["cat", "dog"], {("cat", "base", None), ("dog", "base", None)}),
        (["all/pets/cat", "all/pets/dog"], {("cat", "base", None), ("dog", "base", None)}),
        (["Train/cat", "TEST/cat"], {("cat", "base", "training"), ("cat", "base", "test")}),
        (["cat/train", "dog/val"], {("cat", "base", "training"), ("dog", "base", "test")}),
        (["train/cat", "test/blur/cat"], {("cat", "base", "training"), ("cat", "blur", "test")}),
        (["train/cat", "test/cat/blur"], {("cat", "base", "training"), ("cat", "blur", "test")}),
        (["clean/cat", "blur/dog"], {("cat", "clean", None), ("dog", "blur", None)}),
        (["cat/clean", "dog/blur"], {("cat", "clean", None), ("dog", "blur", None)}),
        (["Vo\u0308gel", "猫"], {("Vögel", "base", None), ("猫", "base", None)}),
    ],
)
def test_folders_give_categories_conditions_and_splits(names, expected):
    assert cells(folders(*names, count=2)) == expected


def test_clutter_is_ignored_and_other_files_are_named():
    clutter = dict.fromkeys(["__MACOSX/p/cat/._0.png", "p/.DS_Store", "p/cat/Thumbs.db", "p/cat/._1.png"], b"x")
    found = image_set_of(folders("p/cat", "p/dog") | clutter | {"p/cat/x.heic": b"x", "p/cover.png": None})
    assert len(found.pictures) == 8
    assert found.left_out == {
        "p/cat/x.heic": "in the HEIC format, which has to be converted to PNG or JPEG first",
        "p/cover.png": "not in a category's folder",
    }


def workbook():
    buffer = io.BytesIO()
    pl.DataFrame(ROWS[1:], ROWS[0], orient="row").write_excel(buffer)
    return buffer.getvalue()


@pytest.mark.parametrize(
    "manifest",
    [
        {"manifest.csv": "\ufeffMy images\r\n\r\n" + CLEAN.replace(",", ";").replace("\n", "\r\n") + ";;;\r\n"},
        {"Manifest.CSV": CLEAN.replace("file,category", "File Name,Label").replace("train", "Training")},
        {"manifest.csv": CLEAN.replace("split", "train or test").replace("img/", ".\\IMG\\")},
        {"manifest.csv": CLEAN.replace("img/", "").replace("base", "")},
        {"img/manifest.csv": CLEAN.replace("img/", "")},
        {"labels.csv": CLEAN, "scores.csv": "a,b\n1,2\n"},
        {"manifest.xlsx": workbook(), "~$manifest.xlsx": "lock"},
    ],
)
def test_manifests_as_people_save_them(manifest):
    clean = image_set_of(IMAGES | {"manifest.csv": CLEAN})
    assert [picture[:3] for picture in clean.pictures] == [tuple(row[:3]) for row in ROWS[1:]]
    assert image_set_of(IMAGES | manifest).id == clean.id


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a.txt": "x"}, "no PNG"),
        (IMAGES, "need categories"),
        (folders("a/x", "b/y"), "not clear which folder"),
        (folders("a/b/c", "d/e/f"), "too many folders"),
        (folders("train/cat", "dog"), "dog/0.png is in neither"),
        (folders("cat", "Cat"), "both Cat and cat"),
        (folders("a|b", "c"), "cannot hold |"),
        (folders("cat", "dog") | {"cat/x.png": b"text", "dog/y.jpg": b""}, "cat/x.png is damaged.*\ndog/y.jpg is"),
        (IMAGES | {"manifest.csv": "name,kind\n"}, "no column named file or category"),
        (IMAGES | {"manifest.csv": "file,category\nimg/a.png,\n"}, "gives no categories"),
        (IMAGES | {"manifest.csv": "file,category\n"}, "lists no images"),
        (IMAGES | {"manifest.csv": CLEAN.replace("c.png", "e.png")}, "line 4: img/e.png is not among"),
        (IMAGES | {"manifest.csv": CLEAN.replace("img/c", "../../etc/c")}, "line 4: .* is not among"),
        (IMAGES | {"x/a.png": None, "manifest.csv": CLEAN.replace("img/", "")}, "line 2: a.png could be any of"),
        (IMAGES | {"manifest.csv": CLEAN.replace("NA,blur,test", "NA,blur,")}, "line 5: the split is empty"),
        (IMAGES | {"manifest.csv": CLEAN.replace("NA,blur,test", "NA,blur,exam")}, "line 5: the split is 'exam'"),
        (IMAGES | {"manifest.csv": CLEAN.replace("NA,blur", ",blur")}, "line 5: the category is empty"),
        (IMAGES | {"manifest.csv": CLEAN.replace("NA,blur", "NA,Blur")}, "Spell it one way"),
        (IMAGES | {"manifest.csv": CLEAN.replace("NA,base", "NA,noise")}, "share one condition"),
        (IMAGES | {"manifest.csv": CLEAN.replace("test", "train")}, "no test images"),
        (IMAGES | {"manifest.csv": CLEAN.replace("split", "x").replace("base", "noise")}, "which of the conditions"),
        (IMAGES | {"manifest.csv": CLEAN, "manifest.xlsx": workbook()}, "several manifests"),
    ],
)
def test_what_is_unclear_is_refused_with_its_cause(files, message):
    with pytest.raises(RefusedError, match=message.replace("|", r"\|")):
        image_set_of(files)


def test_an_accent_is_one_letter_however_it_is_spelled():
    manifest = CLEAN.replace("007,base", "Vo\u0308gel,base").replace("007", "Vögel")
    assert {category for category, *_ in cells(IMAGES | {"manifest.csv": manifest})} == {"Vögel", "NA"}


def test_leaks_are_reported_even_in_another_format():
    twin = saved(Image.open(io.BytesIO(noise("train/cat/0.png"))), "BMP")
    leaks = {"test/cat/twin.bmp": twin, "train/dog/twin.png": noise("train/cat/1.png")}
    with pytest.raises(RefusedError) as refusal:
        image_set_of(folders("train/cat", "train/dog", "test/cat") | leaks)
    assert str(refusal.value).splitlines() == [
        "The same image is in both training and test: test/cat/twin.bmp and train/cat/0.png.",
        "The same image is in two categories: train/cat/1.png in cat, and train/dog/twin.png in dog.",
    ]


def test_a_copy_cannot_fall_on_the_other_side_of_a_random_split():
    found = image_set_of(folders("cat", "dog") | {"cat/copy.png": noise("cat/0.png")})
    assert len(found.pictures) == 8 and found.left_out == {"cat/copy.png": "a copy of another image: cat/0.png"}


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.integers(2, 60), st.floats(0.01, 0.99), st.integers(1, 20), st.integers(0, 5))
def test_splits_never_share_an_image(count, test_share, shared, seed):
    # "same" has the very images of "base", and "blur" has versions of them.
    pictures = [
        Picture(f"{condition}/cat/{n}.png", "cat", condition, None, f"{condition == 'blur'}{n}")
        for condition in ("base", "same", "blur")
        for n in range(count)
    ]
    hashes = sorted({picture.hash for picture in pictures})

    def drawn(pictures):
        source = Pictures(
            split_pictures(pictures, "base", test_share, seed),
            lambda name: to_png(np.full((1, 1), hashes.index(name), "uint8")),
            variant="", size_px=1, categories=("cat",), conditions=("base",), seed=seed, shared_per_cell=shared,
        )  # fmt: skip
        return {
            split: [
                hashes[source.draw(split, "cat", condition, index).item()]
                for condition in ("base", "same", "blur")
                for index in range(source.count(split, "cat", condition))
            ]
            for split in ("training", "validation", "test", "extended")
        }

    splits = drawn(pictures)
    assert splits == drawn(pictures[::-1])
    assert splits["training"] and splits["test"]
    assert all(set(one).isdisjoint(other) for one, other in combinations(splits.values(), 2))
    learned = {name.removeprefix("False") for name in splits["training"] + splits["validation"]}
    held_out = {name.removeprefix("False").removeprefix("True") for name in splits["test"] + splits["extended"]}
    assert learned.isdisjoint(held_out) and len(learned | held_out) == count
    assert len(splits["validation"]) == len(learned) // 10


def patched(data, offset, value, kind="<I"):
    """With a field of the first entry in the zip's directory changed."""
    at = data.index(b"PK\x01\x02") + offset
    return data[:at] + struct.pack(kind, value) + data[at + struct.calcsize(kind) :]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"not a zip", "not a zip"),
        (zipped(["a.png"])[:-30], "cut short"),
        (zipped(["a.png"], zipfile.ZIP_BZIP2), "compression method"),
        (patched(zipped(["a.png"]), 8, 1, "<H"), "password"),
        (patched(zipped(["a.png"]), 24, 2_000_000_000), "100 MB for one file"),
        (patched(zipped({"a.png": bytes(5_000_000)}), 24, 10), "a.png cannot be read"),
        (zipped(["a.png", "./a.png"]), "two files called a.png"),
        (zipped(["a.png", "b\n.png"]), "not text"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_zips_are_refused(data, message):
    with pytest.raises(RefusedError, match=message):
        read_member(zip_bundle(io.BytesIO(data), "a.zip"), "a.png")


@pytest.mark.parametrize(
    ("module", "limit", "value"),
    [(bundles, "MAX_FILES", 7), (bundles, "MAX_DIRECTORY_BYTES", 100), (bundles, "MAX_UNPACKED_BYTES", 500),
     (bundles, "MAX_ZIP_BYTES", 500), (image_sets, "MAX_IMAGES", 7), (image_sets, "MAX_STORED_PIXELS", 7 * 32**2)],
)  # fmt: skip
def test_limits_are_met_before_any_image_is_decoded(monkeypatch, module, limit, value):
    monkeypatch.setattr(module, limit, value)
    with pytest.raises(RefusedError, match="limit"):
        image_set_of(dict.fromkeys(folders("cat", "dog"), b"damaged" * 20))
