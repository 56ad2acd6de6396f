"""The grid of shears and rotations that a stimulus set may have, over which a network's landscape is measured."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from ml.stimuli.interface import StimulusSet
from ml.stimuli.raster import Vertices

# (row, column): a row adds rotation and a column adds shear. The cells of a rising diagonal change the image equally.
Cell = tuple[int, int]
LAST_LEVEL = 7
CELLS = tuple((row, column) for column in range(LAST_LEVEL + 1) for row in range(LAST_LEVEL + 1 - column))
# A set that has a grid draws each cell as a condition of this name.
CELL_NAMES = {(row, column): f"r{row}c{column}" for row, column in CELLS}


class Deformation(NamedTuple):
    shear: float = 0.0
    rotation_deg: float = 0.0


@dataclass(frozen=True)
class Grid:
    """What a set that has a grid tells about it, as its attribute `grid`."""

    distance: str
    """The name of the distance between images by which shear and rotation are matched."""
    deformation: Callable[[str, int, int], Deformation]
    """Takes a category, a row and a column."""
    outline: Callable[[str, Deformation], Vertices]
    box_px: tuple[float, float, float]
    """The left, top and side of a square that holds every outline."""
    thumbnails: StimulusSet
    """The same shapes, small and not placed at random."""
    example_category: str
    left_upright: tuple[str, ...]
    """Where training rotates some categories and not others, the others. They alone then test generalisation."""
    condition_cells: Mapping[str, Cell]
    levels: Mapping[int, str]
    """The names of the levels at which networks are drawn beside people."""
    levels_note: str
    people_note: str
    """These two are added to that figure's caption, the second if it has any people."""


def grid_of(source: StimulusSet | None) -> Grid | None:
    return getattr(source, "grid", None)
