"""A small set of images, drawn on demand, that shows how to lay out one's own."""

import math
import random
from collections.abc import Iterator

import numpy as np
from PIL import Image, ImageDraw

from ml.stimuli.pixels import to_png

TITLE = "Shapes without their surfaces"
SIZE_PX = 224
SUPERSAMPLING = 3
# The radius of each corner in turn.
SHAPES = {"triangle": [1.0] * 3, "square": [0.9] * 4, "star": [1.0, 0.45] * 5}
FOLDERS = {"train": 75, "test/base": 8, "test/outline": 8, "test/dots": 8}


def example_files() -> Iterator[tuple[str, bytes]]:
    """Draw filled shapes to learn, and filled, outlined and dotted ones to be tested on."""
    for folder, count in FOLDERS.items():
        for shape in SHAPES:
            for number in range(1, count + 1):
                path = f"{folder}/{shape}/{number:02}.png"
                yield path, _draw(SHAPES[shape], folder.rpartition("/")[2], random.Random(path))


def _draw(radii: list[float], style: str, chance: random.Random) -> bytes:
    side = SIZE_PX * SUPERSAMPLING
    x, y, reach = (side * chance.uniform(*span) for span in ((0.42, 0.58), (0.42, 0.58), (0.24, 0.38)))
    turn = chance.uniform(0, math.tau)
    angles = (turn + math.tau * index / len(radii) for index in range(len(radii)))
    corners = [(x + reach * r * math.cos(a), y + reach * r * math.sin(a)) for r, a in zip(radii, angles, strict=True)]
    colour = f"hsl({chance.randrange(360)}, 60%, 42%)"
    image = Image.new("RGB", (side, side), "white")
    pen = ImageDraw.Draw(image)
    if style == "outline":
        pen.line(corners + corners[:2], colour, width=side // 60, joint="curve")
    elif style == "dots":
        for start, end in zip(corners, corners[1:] + corners[:1], strict=True):
            for dot in np.linspace(start, end, round(20 * math.dist(start, end) / side), endpoint=False):
                pen.circle(tuple(dot), side / 90, colour)
    else:
        pen.polygon(corners, colour)
    return to_png(np.asarray(image.reduce(SUPERSAMPLING)))
