"""How alike images look, in ways that outlast what experimenters do to them.

No one measure outlasts every distortion, so an image is described in five aspects. Each is a short row of numbers.
"""

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage

from ml.stimuli.pixels import Pixels

Rows = NDArray[np.float32]
Indices = NDArray[np.intp]
# All the aspects of one image end to end, or a row of that for each image.
Look = NDArray[np.float16]

# Where the light and dark parts are. It outlasts blur, noise, and changes of contrast and colour.
LAYOUT = slice(0, 256)
# Where the edges are. It outlasts edge filters, silhouettes and negatives.
OUTLINE = slice(256, 512)
# What lies at each distance from the centre. It outlasts rotation and mirroring.
RINGS = slice(512, 560)
# How much there is of each brightness and colour. It outlasts moving the pixels about.
TONES = slice(560, 587)
# How much detail there is at each scale and slant. It outlasts phase scrambling.
SPECTRUM = slice(587, 611)
ASPECTS = (LAYOUT, OUTLINE, RINGS, TONES, SPECTRUM)

SIDE_PX = 64
GRID_CELLS = 16
RING_COUNT, RING_STEPS, RING_HARMONICS = 8, 32, 6
SCALES, SLANTS = 4, 6


def look_of(pixels: Pixels, content_px: int) -> Look:
    """Describe the central square of `content_px`, which leaves out padding and is what a cropped version keeps."""
    margin = (len(pixels) - content_px) / 2
    box = (margin, margin, margin + content_px, margin + content_px)
    small = Image.fromarray(pixels).resize((SIDE_PX, SIDE_PX), Image.Resampling.BILINEAR, box).convert("YCbCr")
    channels: Rows = np.asarray(small, np.float32) / np.float32(255)
    grey = channels[..., 0]
    edges = np.sqrt(np.hypot(*np.gradient(grey)))
    tones = np.sort(channels.reshape(-1, 3), axis=0)[_NINE_QUANTILES]
    aspects = (_local_contrast(grey), _local_contrast(edges), _rings(grey), tones, _spectrum(grey))
    return np.concatenate([aspect.ravel() for aspect in aspects]).astype(np.float16)


def _local_contrast(plane: Rows) -> Rows:
    """Shrink a plane to a grid, without the slow changes that unrelated photographs share, such as a bright sky."""
    grid = _CELL_MEANS @ plane @ _CELL_MEANS.T
    return unit_rows((grid - _SMOOTHING @ grid @ _SMOOTHING.T).reshape(1, -1))


def _rings(grey: Rows) -> Rows:
    around = ndimage.map_coordinates(ndimage.uniform_filter(grey, 4), _RING_POINTS, order=1)
    harmonics = np.fft.rfft(around - around.mean(), axis=1)[:, :RING_HARMONICS]
    # Turning the image changes only the phases. A ring's mean, the first harmonic, has a sign but no phase.
    return unit_rows(np.column_stack([harmonics[:, 0].real, np.abs(harmonics[:, 1:])]).reshape(1, -1))


def _spectrum(grey: Rows) -> Rows:
    amplitudes = np.log(np.abs(np.fft.fft2(grey)).ravel() + 0.01)
    means = np.bincount(_BANDS, amplitudes) / np.bincount(_BANDS)
    return means[: SCALES * SLANTS].astype(np.float32)


def _ring_points() -> NDArray[np.float64]:
    radii = np.linspace(0.06, 0.47, RING_COUNT)[:, None] * SIDE_PX
    angles = np.linspace(0, 2 * np.pi, RING_STEPS, endpoint=False)
    return (SIDE_PX - 1) / 2 + np.stack([radii * np.sin(angles), radii * np.cos(angles)])


def _bands() -> Indices:
    """Number each frequency by its octave and slant. Those in no octave get a number beyond."""
    down, across = np.meshgrid(*[np.fft.fftfreq(SIDE_PX, 1 / SIDE_PX)] * 2, indexing="ij")
    octave = np.floor(np.log2(np.maximum(np.hypot(down, across), 1))) - 1
    slant = np.round(np.arctan2(down, across) / np.pi * SLANTS) % SLANTS
    bands = np.where((octave >= 0) & (octave < SCALES), octave * SLANTS + slant, SCALES * SLANTS)
    return bands.astype(np.intp).ravel()


_RING_POINTS, _BANDS = _ring_points(), _bands()
# Averaging and smoothing along one axis, as matrices: on so small a grid, a product is far quicker than a filter.
_CELL_MEANS = np.repeat(np.eye(GRID_CELLS), SIDE_PX // GRID_CELLS, axis=1) * GRID_CELLS / SIDE_PX
_SMOOTHING = ndimage.gaussian_filter1d(np.eye(GRID_CELLS), sigma=2, axis=0)
_NINE_QUANTILES = (np.linspace(0.05, 0.95, 9) * SIDE_PX**2).astype(np.intp)


def unit_rows(rows: NDArray[np.floating]) -> Rows:
    """Scale rows to length 1. The product of two is then their similarity: 1 if the same, about 0 if unrelated."""
    floats = rows.astype(np.float32)
    # The floor keeps a blank image's rounding errors from being blown up into a pattern.
    lengths: Rows = np.maximum(np.linalg.norm(floats, axis=1, keepdims=True), 1e-4)
    return floats / lengths
