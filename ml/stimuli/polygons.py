"""The polygon stimulus set: seven pentagons, sheared or rotated by matched amounts, and placed at random."""

from dataclasses import dataclass
from functools import cache
from typing import Literal, get_args

import numpy as np

from ml.errors import RefusedError
from ml.registry import Option
from ml.stimuli.chance import uniforms
from ml.stimuli.grid import CELL_NAMES, LAST_LEVEL, Cell, Deformation, Grid
from ml.stimuli.interface import GeneratedSet, Split
from ml.stimuli.pentagons import APEX_PX, ARCS_DEG, CANVAS_PX, Distance, outline, solve_cell
from ml.stimuli.pixels import Pixels
from ml.stimuli.raster import Vertices, centred, fill

TrainingRotations = Literal["none", "opposite", "all-but-one"]

CONDITION_CELLS = {"base": (0, 0), "rot1": (4, 0), "rot2": (7, 0), "shear1": (0, 4), "shear2": (0, 7)}
# D1 is the smaller of the two deformations that people are tested on. The paper puts it at two levels of the grid.
D1_LEVELS = {"fourth cell": 3, "fifth cell": 4}
CELLS_BY_NAME = CONDITION_CELLS | {name: cell for cell, name in CELL_NAMES.items()}
# Training images turn by up to this much. Tests turn clockwise, so "opposite" teaches the other side.
MAX_TRAINING_ROTATION_DEG = {"none": 0, "opposite": -45, "all-but-one": 360}
UPRIGHT_CATEGORY = "3"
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
    training_rotations: TrainingRotations = "none"

    def __post_init__(self) -> None:
        if not MIN_SIZE_PX <= self.size_px <= MAX_SIZE_PX:
            raise RefusedError(f"Polygons are {MIN_SIZE_PX} to {MAX_SIZE_PX} px in size, not {self.size_px}.")
        if self.distance not in get_args(Distance):
            raise RefusedError(f"The distance must be 'cosine' or 'euclidean', not {self.distance!r}.")
        if self.training_rotations not in MAX_TRAINING_ROTATION_DEG:
            raise RefusedError(f"Training rotations are one of {', '.join(MAX_TRAINING_ROTATION_DEG)}.")
        if self.training_rotations != "none" and not self.jitter:
            raise RefusedError("Training rotations are random, so they need jitter.")

    @property
    def name(self) -> str:
        return "polygons"

    @property
    def variant(self) -> str:
        if self.training_rotations != "none":
            return f"{self.distance}-{self.training_rotations}"
        return self.distance if self.jitter else f"{self.distance}-fixed"

    @property
    def categories(self) -> tuple[str, ...]:
        return tuple(ARCS_DEG)

    @property
    def conditions(self) -> tuple[str, ...]:
        return tuple(CONDITION_CELLS)

    @property
    def grid(self) -> Grid:
        return Grid(
            distance=self.distance,
            deformation=lambda category, row, column: solve_cell(category, row, column, self.distance),
            outline=outline,
            box_px=(APEX_PX[0] - 75, APEX_PX[1] - 140, 190),
            thumbnails=Polygons(size_px=128, jitter=False, distance=self.distance),
            example_category="2",
            left_upright=(UPRIGHT_CATEGORY,) if self.training_rotations == "all-but-one" else (),
            condition_cells=CONDITION_CELLS,
            levels={0: "Basis", **{level: f"D1, {name}" for name, level in D1_LEVELS.items()}, LAST_LEVEL: "D2"},
            levels_note="The paper's Methods put D1 in the grid's fifth cell and its figures in the fourth, so the "
            "network is shown at both.",
            people_note="People were tested at the fifth, on all of their categories.",
        )

    def count(self, split: Split, category: str, condition: str) -> int | None:
        """Without jitter a shape is a single image, so nothing is held out: its test image is its training image."""
        if self.jitter:
            return None
        return 1 if split in ("training", "test") else 0

    def draw(self, split: Split, category: str, condition: str, index: int) -> Pixels:
        if condition not in CELLS_BY_NAME:
            raise RefusedError(f"Polygons have no condition {condition!r}. Choose from {', '.join(CONDITION_CELLS)}.")
        vertices = _shape(category, CELLS_BY_NAME[condition], self.distance)
        size, across, down, turn = uniforms(self.seed, split, category, condition, index)
        if split in ("training", "validation") and condition == "base" and (limit := self._max_turn_deg(category)):
            vertices = outline(category, Deformation(rotation_deg=turn * limit))
        if self.jitter:
            vertices = place(vertices, size, across, down)
        return fill(vertices * (self.size_px / CANVAS_PX), self.size_px)

    def _max_turn_deg(self, category: str) -> int:
        left_out = self.training_rotations == "all-but-one" and category == UPRIGHT_CATEGORY
        return 0 if left_out else MAX_TRAINING_ROTATION_DEG[self.training_rotations]


def place(vertices: Vertices, size: float, across: float, down: float) -> Vertices:
    """Scale and move a shape by three numbers in [0, 1].

    It is placed by its bounding box's centre. Placing it by the apex would let position give a rotation away.
    """
    centre = CANVAS_PX / 2 + MAX_SHIFT_PX * np.array([2 * across - 1, 2 * down - 1])
    placed: Vertices = centred(vertices) * (MIN_SCALE + (MAX_SCALE - MIN_SCALE) * size) + centre
    return placed


@cache
def _shape(category: str, cell: Cell, distance: Distance) -> Vertices:
    if category not in ARCS_DEG:
        raise RefusedError(f"Polygons have no category {category!r}. Choose from {', '.join(ARCS_DEG)}.")
    return outline(category, solve_cell(category, *cell, distance))


POLYGONS = GeneratedSet(
    "polygons",
    Polygons,
    options=(
        Option("distance", Distance, "The distance by which shear and rotation are matched. By default, cosine."),
        Option(
            "training_rotations",
            TrainingRotations,
            "Turn training images by up to 45° away from the tested side, or all but category 3 by any angle.",
        ),
    ),
)
