"""Sixteen-bit files. Lab cameras put 10, 12 or 14 bits in them, which look nearly black if taken for 16."""

import io
import sys
from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFile, ImageOps

from app.phrases import some
from app.studies.images.formats import PILLOW_FORMATS

FULL_BITS = 16
CAMERA_BITS = (8, 10, 12, 14, FULL_BITS)

# Pillow's raw modes end in the order of a value's two bytes: big-endian, little-endian or the machine's own.
_OTHER_BYTE_ORDER = {"B": "L", "L": "B", "N": "B" if sys.byteorder == "little" else "L"}


def sixteen_bit_levels(data: bytes) -> NDArray[np.uint16] | None:
    """Read the upright grey or RGB values of a file that `fitted_pixels` accepted, or None if it has 8 bits."""
    with Image.open(io.BytesIO(data), formats=PILLOW_FORMATS) as image:
        if image.mode.startswith("I;16"):
            return np.asarray(ImageOps.exif_transpose(image)).astype(np.uint16)
        if not image.tile or _raw_mode(image.tile[0])[:-1] not in ("RGB;16", "RGBA;16", "RGBX;16"):
            return None
        high_bytes = np.asarray(ImageOps.exif_transpose(image))[..., :3]
    # Of a colour file Pillow keeps only each value's high byte. Told the wrong byte order, it keeps the low one.
    with Image.open(io.BytesIO(data), formats=PILLOW_FORMATS) as image:
        image.tile = [_with_other_byte_order(tile) for tile in image.tile]
        low_bytes = np.asarray(ImageOps.exif_transpose(image))[..., :3]
    levels: NDArray[np.uint16] = high_bytes.astype(np.uint16) << 8 | low_bytes
    return levels


def _raw_mode(tile: ImageFile._Tile) -> str:
    return str(tile.args[0] if isinstance(tile.args, tuple) else tile.args)


def _with_other_byte_order(tile: ImageFile._Tile) -> ImageFile._Tile:
    mode = _raw_mode(tile)
    other = mode[:-1] + _OTHER_BYTE_ORDER[mode[-1]]
    return tile._replace(args=(other, *tile.args[1:]) if isinstance(tile.args, tuple) else other)


def bits_in_use(peaks: Mapping[str, int], notes: list[str]) -> int:
    """Choose one depth for all 16-bit files from their highest values, so that a dark image stays darker."""
    if not (highest := max(peaks.values(), default=0)):
        return FULL_BITS
    bits = next(bits for bits in CAMERA_BITS if highest < 2**bits)
    if bits < FULL_BITS:
        notes.append(
            f"The 16-bit images use only {bits} bits (their highest value is {highest:,}), so all are scaled alike, "
            f"with {2**bits - 1:,} as white. If they are meant to be dark, save them with 8 bits."
        )
    if dark := [file for file, peak in peaks.items() if 0 < peak < 2 ** (bits - 4)]:
        notes.append(f"These 16-bit images are nearly black beside the others, and may have fewer bits: {some(dark)}.")
    return bits
