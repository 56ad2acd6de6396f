"""The line-object stimulus set: basis objects with their relational (Rel) and coordinate (Cod) changes."""

import math
from dataclasses import dataclass
from functools import cache
from typing import Literal, get_args

import numpy as np

from ml.errors import RefusedError
from ml.registry import Option
from ml.stimuli.chance import uniforms
from ml.stimuli.interface import GeneratedSet, Split
from ml.stimuli.pixels import Pixels
from ml.stimuli.raster import Vertices, centred, fill
from ml.stimuli.strokes import BOX_PX, OBJECTS, outline

# "transformed" is translated, scaled and rotated.
Placement = Literal["fixed", "translated", "transformed"]

CANVAS_PX = 196
MAX_SHIFT_PX = 50
MIN_SCALE = 0.5
MAX_ROTATION_DEG = 20
MIN_SIZE_PX, MAX_SIZE_PX = 32, 1024
CONDITIONS = ("base", "rel", "cod")
BASIS_OBJECTS = ("1", "2", "3", "4", "5", "6")
# In a teaching set, the Rel of each of these is a category of its own. Only the unpaired object's changes are tested.
PAIRED_OBJECTS = {1: ("1", "2", "3", "4", "6"), 2: ("1", "2", "3", "7", "6"), 3: ("1", "2", "3", "7", "8")}
UNPAIRED_OBJECT = "5"
REL_SUFFIX = "-rel"


@dataclass(frozen=True)
class LineObjects:
    """Experiment 1 of Malhotra et al. Other sizes show the same scene as 196 px, at another resolution."""

    name = "line-objects"
    conditions = CONDITIONS

    seed: int = 0
    size_px: int = CANVAS_PX
    jitter: bool = True
    placement: Placement = "transformed"
    teaching_set: int | None = None

    def __post_init__(self) -> None:
        if not MIN_SIZE_PX <= self.size_px <= MAX_SIZE_PX:
            raise RefusedError(f"Line objects are {MIN_SIZE_PX} to {MAX_SIZE_PX} px in size, not {self.size_px}.")
        if self.placement not in get_args(Placement):
            raise RefusedError(f"The placement is one of {', '.join(get_args(Placement))}, not {self.placement!r}.")
        if self.teaching_set not in (None, *PAIRED_OBJECTS):
            raise RefusedError(f"The teaching set is 1, 2 or 3, not {self.teaching_set!r}.")
        if not self.jitter:
            object.__setattr__(self, "placement", "fixed")

    @property
    def variant(self) -> str:
        return f"{self.placement}-teaching-{self.teaching_set}" if self.teaching_set else self.placement

    @property
    def categories(self) -> tuple[str, ...]:
        if self.teaching_set is None:
            return BASIS_OBJECTS
        paired = PAIRED_OBJECTS[self.teaching_set]
        return (*(name + suffix for name in paired for suffix in ("", REL_SUFFIX)), UNPAIRED_OBJECT)

    def count(self, split: Split, category: str, condition: str) -> int | None:
        """A fixed object is a single image, so nothing is held out: its test image is its training image."""
        if self.teaching_set and condition != "base" and category != UNPAIRED_OBJECT:
            return 0
        if self.placement == "fixed":
            return 1 if split in ("training", "test") else 0
        return None

    def draw(self, split: Split, category: str, condition: str, index: int) -> Pixels:
        if category not in self.categories:
            raise RefusedError(f"Line objects have no category {category!r}. Choose from {', '.join(self.categories)}.")
        chances = uniforms(self.seed, split, category, condition, index)
        vertices = place(_shape(category, condition), self.placement, *chances)
        return fill(vertices * (self.size_px / CANVAS_PX), self.size_px)


def place(vertices: Vertices, placement: Placement, size: float, across: float, down: float, turn: float) -> Vertices:
    """Scale, turn and move an object on the canvas, as far as `placement` allows, by four numbers in [0, 1].

    An object that moves is placed by its bounding box's centre. Placing it by the stem would let position tell which
    way its bars point.
    """
    if placement == "fixed":
        return vertices + (CANVAS_PX - BOX_PX) / 2
    if placement == "transformed":
        angle = math.radians(MAX_ROTATION_DEG * (2 * turn - 1))
        cos, sin = math.cos(angle), math.sin(angle)
        x, y = vertices.T * (MIN_SCALE + (1 - MIN_SCALE) * size)
        vertices = np.column_stack([x * cos - y * sin, x * sin + y * cos])
    centre: Vertices = CANVAS_PX / 2 + MAX_SHIFT_PX * np.array([2 * across - 1, 2 * down - 1])
    return centred(vertices) + centre


@cache
def _shape(category: str, condition: str) -> Vertices:
    if condition not in CONDITIONS:
        raise RefusedError(f"Line objects have no condition {condition!r}. Choose from {', '.join(CONDITIONS)}.")
    basis = OBJECTS[category.removesuffix(REL_SUFFIX)]
    if category.endswith(REL_SUFFIX):
        basis = basis.rel()
    return outline({"base": basis, "rel": basis.rel(), "cod": basis.cod()}[condition])


LINE_OBJECTS = GeneratedSet(
    LineObjects.name,
    LineObjects,
    options=(
        Option(
            "placement", Placement, "Always in one place, moved at random, or also scaled and rotated (the default)."
        ),
        Option(
            "teaching_set",
            Literal[1, 2, 3],
            "Eleven categories, five of them the Rel of another, to teach that relations matter.",
        ),
    ),
)
