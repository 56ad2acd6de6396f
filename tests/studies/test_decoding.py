import io
import struct
import zlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageCms

from app.studies.images.decoding import Fitting, fitted_pixels
from ml.errors import RefusedError
from tests.studies.samples import saved

RED, BLUE = (200, 30, 30), (30, 30, 200)


def fitted(data, **fitting):
    return fitted_pixels(data, "a.png", Fitting(32, **fitting))


def halves(size=(32, 32)):
    image = Image.new("RGB", size, BLUE)
    image.paste(RED, (0, 0, size[0] // 2, size[1]))
    return image


def near(pixel, colour, by=6):
    return np.abs(pixel.astype(int) - colour).max() <= by


@pytest.mark.parametrize(
    ("mode", "kind"),
    [("RGB", "PNG"), ("RGBA", "PNG"), ("P", "PNG"), ("P", "GIF"), ("RGB", "JPEG"), ("CMYK", "JPEG"), ("CMYK", "TIFF"),
     ("RGB", "WEBP"), ("RGB", "BMP")],
)  # fmt: skip
def test_colours_survive_every_format(mode, kind):
    pixels = fitted(saved(halves((300, 300)).convert(mode, palette=Image.Palette.ADAPTIVE), kind))
    assert near(pixels[16, 4], RED) and near(pixels[16, 28], BLUE)


def test_an_image_of_the_right_size_keeps_its_pixels():
    pixels = np.random.default_rng(0).integers(256, size=(32, 32, 3), dtype=np.uint8)
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    for profile in (None, srgb, b"broken"):
        assert np.array_equal(fitted(saved(Image.fromarray(pixels), icc_profile=profile)), pixels)


def test_grey_is_one_stimulus_however_it_is_saved():
    ramp = np.tile(np.arange(0, 256, 8, dtype=np.uint8), (32, 1))
    deep = Image.fromarray(ramp.astype(np.uint16) * 257)
    files = [saved(Image.fromarray(ramp).convert(mode)) for mode in ("L", "LA", "RGB", "P")]
    for data in [*files, saved(deep), saved(deep, "TIFF")]:
        assert np.array_equal(fitted(data), ramp)
    assert fitted(saved(Image.new("1", (9, 9), 1))).min() == 255


@pytest.mark.parametrize(("background", "level"), [("white", 255), ("grey", 128), ("black", 0)])
def test_transparency_shows_the_background(background, level):
    keyed = halves().quantize(2)
    for data in (
        saved(Image.new("RGBA", (50, 50), (*RED, 0))),
        saved(Image.new("LA", (50, 50), (70, 0)), "WEBP", lossless=True),
        saved(keyed, transparency=keyed.getpixel((0, 0))),
        saved(halves(), transparency=RED),
        saved(Image.fromarray(np.full((32, 32), 9000, np.uint16)), transparency=9000),
    ):
        assert near(fitted(data, background=background)[16, 4], level, by=0)
    half = fitted(saved(Image.new("LA", (50, 50), (0, 128))), background=background)
    assert near(half, level / 2, by=1)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF"])
def test_exif_rotation_is_applied(kind):
    exif = Image.Exif()
    exif[274] = 6
    pixels = fitted(saved(halves((400, 200)), kind, exif=exif))
    assert near(pixels[4, 16], RED) and near(pixels[28, 16], BLUE) and near(pixels[16, 2], 255, by=0)


def test_a_colour_profile_is_applied():
    # sRGB with its red and blue primaries exchanged, under another name.
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    profile = profile.replace(b"rXYZ", b"?XYZ").replace(b"bXYZ", b"rXYZ").replace(b"?XYZ", b"bXYZ")
    profile = profile.replace("sRGB".encode("utf-16-be"), "swap".encode("utf-16-be"))
    for mode in ("RGB", "RGBA"):
        pixels = fitted(saved(halves().convert(mode), icc_profile=profile))
        assert near(pixels[16, 4], BLUE) and near(pixels[16, 28], RED)


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.integers(1, 700), st.integers(1, 700))
def test_any_size_fits_without_distortion(width, height):
    data = saved(Image.new("L", (width, height), 0))
    ink = fitted(data) == 0
    scale = 32 / max(width, height)
    assert abs(ink.any(axis=0).sum() - width * scale) < 1 and abs(ink.any(axis=1).sum() - height * scale) < 1
    assert fitted(data, fit="crop").shape == (32, 32) and fitted(data, fit="crop").max() == 0


@pytest.mark.parametrize("side", [8000, 60_000])
def test_too_many_pixels_are_refused_from_the_header(side):
    png = bytearray(saved(Image.new("L", (1, 1))))
    png[16:24] = struct.pack(">II", side, side)
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
    with pytest.raises(RefusedError, match="50 megapixels"):
        fitted(bytes(png))


def test_floating_point_pixels_are_refused():
    with pytest.raises(RefusedError, match="no fixed range"):
        fitted(saved(Image.new("F", (4, 4), 0.5), "TIFF"))


@pytest.mark.filterwarnings("ignore")
@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.sampled_from(["PNG", "JPEG", "WEBP", "GIF", "BMP", "TIFF"]), st.integers(0, 400), st.binary(max_size=4))
def test_a_damaged_file_is_read_or_refused(kind, place, damage):
    data = io.BytesIO(saved(halves(), kind))
    data.seek(place)
    data.write(damage) if damage else data.truncate()
    try:
        assert fitted(data.getvalue()).shape[:2] == (32, 32)
    except RefusedError as error:
        assert str(error).startswith("a.png")
