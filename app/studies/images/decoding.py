"""From an image file to the square of sRGB pixels that observers get, looking as it does in a viewer."""

import io
import struct
from typing import NamedTuple

import numpy as np
from PIL import ExifTags, Image, ImageCms, ImageOps

from app.studies.images.bit_depth import FULL_BITS, sixteen_bit_levels
from app.studies.images.formats import PILLOW_FORMATS, READABLE, unreadable_format, unreadable_reason
from ml.errors import RefusedError
from ml.stimuli.pixels import Pixels

MAX_IMAGE_PIXELS = 50_000_000
BACKGROUNDS = {"white": 255, "grey": 128, "black": 0}


class Fitting(NamedTuple):
    """How images are made square. The fields are those of a study's `stimuli` section."""

    size_px: int = 224
    fit: str = "pad"
    background: str = "white"


def fitted_pixels(data: bytes, file_name: str, fitting: Fitting, bits: int = FULL_BITS) -> Pixels:
    """Decode a file and make it square. `bits` is how many of a 16-bit file's bits its set uses."""
    too_large = RefusedError(f"{file_name} has more than the limit of {MAX_IMAGE_PIXELS // 1_000_000} megapixels.")
    try:
        with Image.open(io.BytesIO(data), formats=PILLOW_FORMATS) as image:
            if image.width * image.height > MAX_IMAGE_PIXELS:
                raise too_large
            if image.mode in ("I", "F", "LAB") or image.mode.endswith("S"):
                raise RefusedError(f"{file_name} has pixel values with no fixed range. Save it with 8 or 16 bits.")
            # A JPEG decodes several times faster at a fraction of its size.
            image.draft(None, (2 * fitting.size_px, 2 * fitting.size_px))
            ImageOps.exif_transpose(image, in_place=True)
            small = _resized(_eight_bit(image) if bits == FULL_BITS else _rescaled(image, data, bits), fitting)
            return _on_background(small, image.info.get("icc_profile"), fitting)
    except Image.DecompressionBombError:
        raise too_large from None
    # Pillow's decoders raise any of these for a damaged file.
    except OSError, SyntaxError, ValueError, EOFError, TypeError, IndexError, struct.error:
        if format_name := unreadable_format(file_name, data):
            raise RefusedError(f"{file_name} is {unreadable_reason(format_name)}.") from None
        raise RefusedError(f"{file_name} is damaged, or is not a {READABLE} image.") from None


def original_size_px(data: bytes) -> tuple[int, int]:
    """Give the width and height, as a viewer shows them, of a file that `fitted_pixels` has accepted."""
    with Image.open(io.BytesIO(data), formats=PILLOW_FORMATS) as image:
        # A PNG would be decoded whole in the search for a tag. A TIFF's size already allows for it.
        is_turned = image.format in ("JPEG", "MPO") and image.getexif().get(ExifTags.Base.Orientation) in (5, 6, 7, 8)
        return (image.height, image.width) if is_turned else image.size


def _eight_bit(image: Image.Image) -> Image.Image:
    """Convert an image to one of the modes L, LA, RGB, RGBA and CMYK."""
    if image.mode.startswith("I;16"):
        # Pillow's own conversion clips at 255, which turns nearly every pixel white.
        levels = np.asarray(image)
        grey = Image.fromarray((levels >> 8).astype(np.uint8))
        if "transparency" in image.info:
            grey.putalpha(Image.fromarray(levels != image.info["transparency"]))
        return grey
    if image.mode == "CMYK":
        return image
    mode = ("L" if image.mode in ("1", "L", "LA") else "RGB") + ("A" if image.has_transparency_data else "")
    return image if image.mode == mode else image.convert(mode)


def _rescaled(image: Image.Image, data: bytes, bits: int) -> Image.Image:
    """Convert as `_eight_bit` does, but with the highest value of `bits` bits as white."""
    plain, levels = _eight_bit(image), sixteen_bit_levels(data)
    if levels is None:
        return plain
    rescaled = Image.fromarray((levels >> (bits - 8)).astype(np.uint8))
    if plain.mode.endswith("A"):
        rescaled.putalpha(plain.getchannel("A"))
    return rescaled


def _resized(image: Image.Image, fitting: Fitting) -> Image.Image:
    if fitting.fit == "crop":
        side = min(image.size)
        left, top = (image.width - side) // 2, (image.height - side) // 2
        image = image.crop((left, top, left + side, top + side))
    scale = fitting.size_px / max(image.size)
    size = (max(1, round(image.width * scale)), max(1, round(image.height * scale)))
    return image.resize(size, Image.Resampling.LANCZOS, reducing_gap=3)


def _on_background(image: Image.Image, profile: bytes | None, fitting: Fitting) -> Pixels:
    alpha = image.getchannel("A") if image.mode.endswith("A") else None
    colour = _in_srgb(image.convert(image.mode.removesuffix("A")), profile)
    square = Image.new("RGB", (fitting.size_px, fitting.size_px), (BACKGROUNDS[fitting.background],) * 3)
    square.paste(colour, ((square.width - image.width) // 2, (square.height - image.height) // 2), alpha)
    pixels = np.asarray(square)
    # A grey picture is the same stimulus whether it was saved as grey or as colour.
    is_grey = np.array_equal(pixels[..., 0], pixels[..., 1]) and np.array_equal(pixels[..., 0], pixels[..., 2])
    return pixels[..., 0].copy() if is_grey else pixels


def _in_srgb(image: Image.Image, profile: bytes | None) -> Image.Image:
    try:
        source = ImageCms.ImageCmsProfile(io.BytesIO(profile)) if profile else None
        # Converting from sRGB to itself would only add rounding errors.
        if source and not ImageCms.getProfileDescription(source).startswith("sRGB"):
            return ImageCms.profileToProfile(image, source, ImageCms.createProfile("sRGB"), outputMode="RGB") or image
    except OSError, ImageCms.PyCMSError:
        pass  # Viewers ignore a broken profile too.
    return image.convert("RGB")
