"""The canvas that a problem draws on: its lengths, its random choices and its ways of placing shapes."""

import cmath
import random
from collections.abc import Callable, Sequence
from functools import cache
from itertools import combinations
from typing import Literal

from ml.stimuli.svrt.names import Variant
from ml.stimuli.svrt.shapes import Contour, Shape, clear

# The sizes of contour. At 128 px their outer radii are 10, 10, 16, 21, 21, 21, 26, 32, 48 and 48 px.
Size = Literal[
    "small", "small plump", "modest", "medium", "medium plump", "medium full", "big", "big plump", "huge", "huge plump"
]

# Contact comes about once in 40 tries, so a few tries of one contour favour the same shapes as a new one at each try.
TRIES_PER_CONTOUR = 8


class IllegalSceneError(Exception):
    """The scene must start afresh."""


@cache
def rings(width: int) -> dict[Size, tuple[float, float]]:
    """Give each size's outer and inner radius. A small inner radius allows slivers; a large one gives blobs."""
    return {
        "small": (width // 12, width // 128),
        "small plump": (width // 12, width // 24),
        "modest": (width // 8, width // 64),
        "medium": (width // 6, width // 64),
        "medium plump": (width // 6, width // 12),
        "medium full": (width // 6, width // 18),
        "big": (1.25 * (width // 6), 1.25 * (width // 64)),
        "big plump": (width // 4, width // 8),
        "huge": (3 * width // 8, width // 8),
        "huge plump": (3 * width // 8, width // 6),
    }


def require(condition: object) -> None:
    if not condition:
        raise IllegalSceneError


class Canvas:
    """Points are complex numbers, x + iy. Only `random()` is drawn on, the one stream that Python never changes."""

    def __init__(self, key: str, width: int, variant: Variant) -> None:
        self.random = random.Random(key).random
        self.width, self.variant, self._rings = width, variant, rings(width)
        # The width of a small shape's ring: 21 px at 128.
        self.unit = width // 6
        # For a choice that must not be drawn again when a scene starts afresh.
        self.coin = self.random() < 0.5
        self.tries = 0

    def uniform(self, low: float, high: float) -> float:
        return low + (high - low) * self.random()

    def direction(self) -> complex:
        return cmath.rect(1, cmath.tau * self.random())

    def anywhere(self) -> complex:
        return complex(int(self.width * self.random()), int(self.width * self.random()))

    def point(self, low: int, high: int) -> complex:
        """Pick a whole pixel from `low` up to, but not including, `high` on both axes."""
        return complex(low + int((high - low) * self.random()), low + int((high - low) * self.random()))

    def inset(self) -> complex:
        """Pick a centre at which a small shape has room."""
        return self.point(self.unit // 2, self.width - self.unit // 2)

    def contour(self, size: Size, scale: float = 1) -> Contour:
        outer, inner = self._rings[size]
        return Contour(int(self.random() * 2**53), outer * scale, inner * scale)

    def contours(self, size: Size, pattern: str) -> list[Contour]:
        """Make a contour for each letter, equal letters being copies. The control makes all of them copies."""
        made = {letter: self.contour(size) for letter in dict.fromkeys(pattern)}
        return [made[pattern[0] if self.variant == "identical" else letter] for letter in pattern]

    def square(self) -> list[complex]:
        centre, arm = self.anywhere(), self.direction() * self.uniform(0, self.width / 2)
        return [centre + arm, centre + arm * 1j, centre - arm, centre - arm * 1j]

    def line(self, first: complex, last: complex, low: float = 0, high: float = 1) -> list[complex]:
        return [first, first + (last - first) * self.uniform(low, high), last]

    def spread(self, centres: Sequence[complex]) -> Sequence[complex]:
        """Require every two centres to differ by a unit in x or in y."""
        for first, second in combinations(centres, 2):
            require(max(abs(first.real // 1 - second.real // 1), abs(first.imag // 1 - second.imag // 1)) >= self.unit)
        return centres

    def fits(self, shape: Shape) -> bool:
        """Say whether a shape leaves the outermost rows and columns blank."""
        x, y, last = shape.x, shape.y, self.width - 2
        room = min(x - 1, y - 1, last - x, last - y)
        if room < 0 or room >= shape.contour.reach:
            return room >= 0
        _, left, top, right, bottom = shape.contour.stroke
        return x + left >= 1 and y + top >= 1 and x + right <= last and y + bottom <= last

    def arrange(self, contours: Sequence[Contour], centres: Sequence[complex]) -> list[Shape]:
        """Place all shapes at once, and require each to fit, clear of the others."""
        for centre in centres:
            require(0 < centre.real < self.width and 0 < centre.imag < self.width)
        shapes = list(map(Shape, contours, centres))
        require(all(map(self.fits, shapes)) and all(clear(*pair) for pair in combinations(shapes, 2)))
        return shapes

    def scatter(self, contours: Sequence[Contour]) -> list[Shape]:
        return self.arrange(contours, [self.anywhere() for _ in contours])

    def drop(self, contour: Contour) -> Shape:
        """Place a contour at random, with equal chances wherever it fits."""
        _, left, top, right, bottom = contour.stroke
        x, y = self.uniform(1 - left, self.width - 1 - right), self.uniform(1 - top, self.width - 1 - bottom)
        return Shape(contour, complex(x, y))

    def one_by_one(self, contours: Sequence[Contour]) -> list[Shape]:
        """Place shapes in turn. Only the newest moves until it is clear."""
        shapes: list[Shape] = []
        self.tries = 1000
        for contour in contours:
            shapes.append(self.place(contour, lambda new: all(clear(new, old) for old in shapes)))
        return shapes

    def place(self, what: Contour | Size, suits: Callable[[Shape], bool]) -> Shape:
        """Drop a shape until it suits, spending one of `self.tries` each time. Given a size, draw new contours too."""
        while True:
            contour = self.contour(what) if isinstance(what, str) else what
            for _ in range(TRIES_PER_CONTOUR):
                self.tries -= 1
                require(self.tries >= 0)
                if suits(shape := self.drop(contour)):
                    return shape

    def add(self, what: Contour | Size, suits: Callable[[Shape], bool], tries: int = 10) -> Shape:
        """Try a shape anywhere on the canvas until it suits and fits. Given a size, draw a new contour each time."""
        for _ in range(tries):
            shape = Shape(self.contour(what) if isinstance(what, str) else what, self.anywhere())
            if suits(shape) and self.fits(shape):
                return shape
        raise IllegalSceneError
