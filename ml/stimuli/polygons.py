"""The polygon stimulus set: seven pentagons, sheared or rotated by matched amounts, and placed at random."""

import hashlib
import struct
from dataclasses import dataclass
from functools import cache
from typing import get_args

import numpy as np

from ml.errors import RefusedError
from ml.stimuli.interface import Split
from ml.stimuli.pentagons import ARCS_DEG, CANVAS_PX, Distance, outline, solve_cell
from ml.stimuli.pixels import Pixels
from ml.stimuli.raster import Vertices, fill

CONDITION_CELLS = {"base": (0, 0), "rot1": (4, 0), "rot2": (7, 0), "shear1": (0, 4), "shear2": (0, 7)}
MIN_SCALE, MAX_SCALE = 1 / 3, 2 / 3
MAX_SHIFT_PX = 37.5
MIN_SIZE_PX, MAX_SIZE_PX = 32, 1024


@dataclass(frozen=True)
class Polygons:
    """Experiment 2 of Malhotra et al. Other sizes show the same scene as 224 px, at another resolution."""

    seed: int = 0
    size_px: int = CANVAS_PX
    jitter: bool = True
    distance: Distance = "cosine"

    def __post_init__(self) -> None:
        if not MIN_SIZE_PX <= self.size_px <= MAX_SIZE_PX:
            raise RefusedError(f"Polygons are {MIN_SIZE_PX} to {MAX_SIZE_PX} px in size, not {self.size_px}.")
        if self.distance not in get_args(Distance):
            raise RefusedError(f"The distance must be 'cosine' or 'euclidean', not {self.distance!r}.")

    @property
    def name(self) -> str:
        return "polygons"

    @property
    def variant(self) -> str:
        return self.distance if self.jitter else f"{self.distance}-fixed"

    @property
    def categories(self) -> tuple[str, ...]:
        return tuple(ARCS_DEG)

    @property
    def conditions(self) -> tuple[str, ...]:
        return tuple(CONDITION_CELLS)

    def count(self, split: Split, category: str, condition: str) -> int | None:
        """Without jitter a shape is a single image, so nothing is held out: its test image is its training image."""
        if self.jitter:
            return None
        return 1 if split in ("training", "test") else 0

    def draw(self, split: Split, category: str, condition: str, index: int) -> Pixels:
        vertices = _shape(category, condition, self.distance)
        if self.jitter:
            vertices = place(vertices, *_uniforms(f"{self.seed}/{split}/{category}/{condition}/{index}"))
        return fill(vertices * (self.size_px / CANVAS_PX), self.size_px)


def place(vertices: Vertices, size: float, across: float, down: float) -> Vertices:
    """Scale and move a shape by three numbers in [0, 1].

    It is placed by its bounding box's centre. Placing it by the apex would let position give a rotation away.
    """
    centred = vertices - (vertices.min(axis=0) + vertices.max(axis=0)) / 2
    centre = CANVAS_PX / 2 + MAX_SHIFT_PX * np.array([2 * across - 1, 2 * down - 1])
    placed: Vertices = centred * (MIN_SCALE + (MAX_SCALE - MIN_SCALE) * size) + centre
    return placed


@cache
def _shape(category: str, condition: str, distance: Distance) -> Vertices:
    if category not in ARCS_DEG:
        raise RefusedError(f"Polygons have no category {category!r}. Choose from {', '.join(ARCS_DEG)}.")
    if condition not in CONDITION_CELLS:
        raise RefusedError(f"Polygons have no condition {condition!r}. Choose from {', '.join(CONDITION_CELLS)}.")
    return outline(category, solve_cell(category, *CONDITION_CELLS[condition], distance))


def _uniforms(key: str) -> list[float]:
    """Three numbers from a hash, which gives random access and, unlike NumPy's streams, never changes."""
    return [number / 2**64 for number in struct.unpack_from("<3Q", hashlib.sha256(key.encode()).digest())]
