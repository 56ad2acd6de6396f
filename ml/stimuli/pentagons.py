"""The pentagons of Malhotra, Dujmovic, Hummel and Bowers, and the grid that equates their shears and rotations."""

import math
from collections.abc import Callable
from functools import cache
from typing import Literal

import numpy as np

from ml.stimuli.grid import CELLS, LAST_LEVEL, Deformation
from ml.stimuli.pixels import Pixels
from ml.stimuli.raster import Vertices, fill

Distance = Literal["cosine", "euclidean"]

CANVAS_PX = 224
APEX_PX = (CANVAS_PX / 3, CANVAS_PX * 2 / 3)
RADIUS_PX = 71
CENTRE_HEIGHT_PX = 25
ARCS_DEG = {str(number): 80 + 10 * number for number in range(1, 8)}
MAX_SHEAR = 0.007


def outline(category: str, deformation: Deformation) -> Vertices:
    """The vertices on the 224 px canvas, apex first: sheared to the right, then turned clockwise about the apex."""
    angles = np.radians(np.linspace(-0.5, 0.5, 4) * ARCS_DEG[category])
    height = np.append(0, CENTRE_HEIGHT_PX + RADIUS_PX * np.cos(angles))
    right = np.append(0, RADIUS_PX * np.sin(angles)) + deformation.shear * height**2
    turn = math.radians(deformation.rotation_deg)
    cos, sin = math.cos(turn), math.sin(turn)
    return np.column_stack([APEX_PX[0] + right * cos + height * sin, APEX_PX[1] - height * cos + right * sin])


def image_distance(first: Pixels, second: Pixels, distance: Distance) -> float:
    """With white as 1 and ink as 0. The sums are of integers, so every machine solves the same grid."""
    a, b = first.ravel().astype(np.int64), second.ravel().astype(np.int64)
    aa, ab, bb = int(a @ a), int(a @ b), int(b @ b)
    return 1 - ab / math.sqrt(aa * bb) if distance == "cosine" else math.sqrt(aa - 2 * ab + bb) / 255


@cache
def solve_cell(category: str, row: int, column: int, distance: Distance) -> Deformation:
    """The column's shear, and the rotation that takes the distance from the basis on to level `row + column`."""
    if (row, column) not in CELLS:
        raise ValueError(f"The grid has no cell in row {row}, column {column}.")
    if row == 0 and column in (0, LAST_LEVEL):
        return Deformation(MAX_SHEAR if column else 0.0)
    basis = fill(outline(category, Deformation()), CANVAS_PX)

    def distance_at(shear: float, rotation_deg: float) -> float:
        return image_distance(basis, fill(outline(category, Deformation(shear, rotation_deg)), CANVAS_PX), distance)

    level = distance_at(MAX_SHEAR, 0) * (row + column) / LAST_LEVEL
    if row == 0:
        return Deformation(_first_crossing(lambda shear: distance_at(shear, 0), level, 0, MAX_SHEAR / 4))
    # With shear, distance is not monotonic in rotation, so the search goes on from the row above.
    above = solve_cell(category, row - 1, column, distance)
    rotation_deg = _first_crossing(lambda turn: distance_at(above.shear, turn), level, above.rotation_deg, 2)
    return Deformation(above.shear, rotation_deg)


def _first_crossing(function: Callable[[float], float], level: float, start: float, step: float) -> float:
    """Walk up from `start` until `function` reaches `level`, then bisect that step."""
    while function(start + step) < level:
        start += step
    for _ in range(10):
        step /= 2
        if function(start + step) < level:
            start += step
    return start + step / 2
