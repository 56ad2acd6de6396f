"""Things about an image that should seldom tell its category."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from ml.stimuli.pixels import Pixels

THUMBNAIL_PX = 8
# A pixel counts towards the box round the figure when it differs from the background by this much.
INK_THRESHOLD = 24

Measures = dict[str, NDArray[np.float64]]


class Cue(NamedTuple):
    title: str
    phrase: str


CUES = {
    "ink": Cue("Ink and brightness", "the amount of ink or the brightness"),
    "position": Cue("Position", "where the ink lies"),
    "extent": Cue("Extent", "how far the ink spreads"),
    "symmetry": Cue("Symmetry", "symmetry about the canvas's midline"),
    "thumbnail": Cue("Thumbnail", f"a thumbnail of {THUMBNAIL_PX} by {THUMBNAIL_PX} pixels"),
    "colour": Cue("Colour", "the average colour"),
    "original size": Cue("Original size", "the size and shape of the original file"),
}


def measure(pixels: Pixels) -> Measures:
    """Give a few numbers for each cue that any image has. Ink is whatever differs from the border's usual grey."""
    image = Image.fromarray(pixels).convert("L")
    grey = np.asarray(image)
    border = np.concatenate([grey[0], grey[-1], grey[:, 0], grey[:, -1]])
    ink = _difference(grey, np.uint8(np.bincount(border).argmax()))
    total = max(int(ink.sum(dtype=np.uint32)), 1)
    (x, x_spread, left, right), (y, y_spread, top, bottom) = _along(ink, 0, total), _along(ink, 1, total)
    midline = (len(grey) - 1) / 2
    unmatched = [_difference(ink, np.flip(ink, axis)).sum(dtype=np.uint32) / total for axis in (1, 0)]
    found = {
        "ink": [total, grey.sum(dtype=np.uint32)],
        "position": [x, y, min(left, top), max(right, bottom)],
        "extent": [right - left, bottom - top, x_spread, y_spread],
        "symmetry": [*unmatched, abs(x - midline), abs(y - midline)],
    }
    thumbnail = np.asarray(image.convert("F").resize((THUMBNAIL_PX,) * 2, Image.Resampling.BOX), np.float64)
    return {cue: np.array(values, np.float64) for cue, values in found.items()} | {"thumbnail": thumbnail.ravel()}


def measure_upload(pixels: Pixels, width_px: int, height_px: int) -> Measures:
    """Measure the usual cues, and the two that only the user's own images have."""
    sample = np.asarray(Image.fromarray(pixels[::4, ::4]).convert("RGB"), np.float64).reshape(-1, 3)
    red, green, blue = sample.mean(axis=0)
    return measure(pixels) | {
        "colour": np.array([red - green, (red + green) / 2 - blue, np.ptp(sample, axis=1).mean()]),
        "original size": np.array([width_px, height_px, width_px / height_px]),
    }


def _difference(first: Pixels, second: Pixels | np.uint8) -> Pixels:
    return np.maximum(first, second) - np.minimum(first, second)


def _along(ink: Pixels, summed_axis: int, total: int) -> tuple[float, float, int, int]:
    """Give the ink's mean, standard deviation, first and last place along the other axis."""
    shares, places = ink.sum(summed_axis, np.uint32) / total, np.arange(len(ink))
    mean = float(shares @ places)
    inked = np.flatnonzero(ink.max(summed_axis) >= INK_THRESHOLD)
    first, last = (int(inked[0]), int(inked[-1])) if len(inked) else (0, 0)
    return mean, float(shares @ (places - mean) ** 2) ** 0.5, first, last
