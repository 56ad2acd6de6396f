"""Hummel and Stankiewicz's five-stroke objects, as Malhotra et al. drew them: in a 100 px box, y downwards."""

from itertools import combinations
from typing import Literal, NamedTuple

import numpy as np

from ml.stimuli.raster import Vertices

Side = Literal["left", "right"]

BOX_PX = 100
STROKE_WIDTH_PX = 2
COD_SHIFT_PX = 7.5
LOWER_BAR_X = {"left": (15, 55), "right": (40, 80)}
UPPER_BAR_X = {"left": (15, 65), "right": (40, 90)}


class LineObject(NamedTuple):
    lower_bar: Side
    upper_bar: Side
    tick_above: bool
    tick_end: Side
    foot_y: float = 80
    upper_bar_y: float = 35

    def rel(self) -> "LineObject":
        """One stroke moves, and one relation changes."""
        return self._replace(tick_above=not self.tick_above)

    def cod(self) -> "LineObject":
        """Two strokes move together, and every relation is kept."""
        return self._replace(upper_bar_y=self.upper_bar_y + COD_SHIFT_PX)


# 7 and 8 are only in the teaching sets.
OBJECTS = {
    "1": LineObject("left", "right", True, "right"),
    "2": LineObject("right", "right", True, "right"),
    "3": LineObject("right", "left", False, "right"),
    "4": LineObject("right", "left", True, "left"),
    "5": LineObject("left", "left", True, "left"),
    "6": LineObject("left", "right", False, "left"),
    "7": LineObject("left", "left", True, "right"),
    "8": LineObject("left", "right", True, "right", foot_y=20),
}


class Box(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float


def strokes(shape: LineObject) -> dict[str, Box]:
    """Give each stroke's centre line."""
    lower, upper, y = LOWER_BAR_X[shape.lower_bar], UPPER_BAR_X[shape.upper_bar], shape.upper_bar_y
    tick_x, tick_top = upper[shape.tick_end == "right"], y - (10 if shape.tick_above else 2.5)
    return {
        "stem": Box(50, 20, 50, 80),
        "foot": Box(42.5, shape.foot_y, 57.5, shape.foot_y),
        "lower bar": Box(lower[0], 70, lower[1], 70),
        "upper bar": Box(upper[0], y, upper[1], y),
        "tick": Box(tick_x, tick_top, tick_x, tick_top + 15),
    }


def outline(shape: LineObject) -> Vertices:
    """Trace one path round all of the ink.

    It goes round each stroke, and backwards round each overlap, which would otherwise count twice. Every loop is
    reached from the same point and left by the same way, so the links between them enclose nothing.
    """
    boxes = [_widened(line) for line in strokes(shape).values()]
    overlaps = (Box(*map(max, a[:2], b[:2]), *map(min, a[2:], b[2:])) for a, b in combinations(boxes, 2))
    loops = [_loop(box) for box in boxes]
    loops += [_loop(box)[::-1] for box in overlaps if box.left < box.right and box.top < box.bottom]
    return np.array([point for loop in loops for point in (*loop, loops[0][0])], np.float64)


def _widened(line: Box) -> Box:
    across, down = (STROKE_WIDTH_PX / 2, 0.0) if line.left == line.right else (0.0, STROKE_WIDTH_PX / 2)
    return Box(line.left - across, line.top - down, line.right + across, line.bottom + down)


def _loop(box: Box) -> list[tuple[float, float]]:
    left, top, right, bottom = box
    return [(left, top), (right, top), (right, bottom), (left, bottom), (left, top)]
