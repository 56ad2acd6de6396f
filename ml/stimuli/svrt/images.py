"""One SVRT problem as a stimulus set."""

from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from ml.errors import RefusedError
from ml.registry import Option
from ml.stimuli.interface import GeneratedSet, Split
from ml.stimuli.pixels import Pixels
from ml.stimuli.svrt.names import BATTERY, RULES, VARIED, Variant, set_name, variants_of

if TYPE_CHECKING:
    from ml.stimuli.svrt.problems import Scene

SIZE_PX, MIN_SIZE_PX, MAX_SIZE_PX = 128, 64, 224
# The hardest scene takes about 100 proposals, so the chance of reaching this is nil.
MAX_PROPOSALS = 100_000
# Training comes back to each image once an epoch. Its ink takes under 2 kB to remember.
REMEMBERED_PER_CATEGORY = 50_000


@dataclass(frozen=True)
class Svrt:
    """Black one-pixel outlines on white. Each size is drawn afresh: none is a resized copy of another."""

    categories = ("0", "1")
    conditions = ("base",)

    problem: int
    seed: int = 0
    size_px: int = SIZE_PX
    jitter: bool = True
    variant: Variant = "original"
    _remembered: dict[tuple[Split, str, int], NDArray[np.uint16]] = field(
        default_factory=dict, init=False, repr=False, compare=False
    )

    def __post_init__(self) -> None:
        if self.problem not in RULES:
            raise RefusedError(f"SVRT has problems 1 to {len(RULES)}, not {self.problem}.")
        if not MIN_SIZE_PX <= self.size_px <= MAX_SIZE_PX:
            raise RefusedError(f"SVRT images are {MIN_SIZE_PX} to {MAX_SIZE_PX} px in size, not {self.size_px}.")
        if not self.jitter:
            raise RefusedError("SVRT cannot do without jitter: its rules are about shapes in random places.")
        if self.variant not in (known := variants_of(self.problem)):
            raise RefusedError(f"{self.name} has no variant {self.variant!r}. Choose from {', '.join(known)}.")

    @property
    def name(self) -> str:
        return set_name(self.problem)

    def count(self, split: Split, category: str, condition: str) -> None:
        return None

    def scene(self, split: Split, category: str, index: int) -> "Scene":
        # Here, so that numba loads only in a process that draws SVRT.
        from ml.stimuli.svrt.canvas import Canvas, IllegalSceneError
        from ml.stimuli.svrt.problems import PROBLEMS

        if category not in self.categories:
            raise RefusedError(f"{self.name} has no category {category!r}. Choose from 0, 1.")
        key = f"{self.seed}/{self.problem}/{self.variant}/{split}/{category}/{index}"
        canvas, propose, label = Canvas(key, self.size_px, self.variant), PROBLEMS[self.problem], int(category)
        for _ in range(MAX_PROPOSALS):
            try:
                return propose(canvas, label)
            except IllegalSceneError:
                continue
        raise RefusedError(f"No legal scene of {self.name} was found at {self.size_px} px. Try another size.")

    def draw(self, split: Split, category: str, condition: str, index: int) -> Pixels:
        if condition not in self.conditions:
            raise RefusedError(f"{self.name} has no condition {condition!r}. It has only 'base'.")
        ink = self._remembered.get((split, category, index))
        if ink is None:
            strokes = [
                shape.contour.stroke.ink + np.array([[shape.x], [shape.y]], np.int16)
                for shape in self.scene(split, category, index)
            ]
            columns, rows = np.concatenate(strokes, axis=1).astype(np.uint16)
            ink = rows * np.uint16(self.size_px) + columns
            if split in ("training", "validation") and index < REMEMBERED_PER_CATEGORY:
                self._remembered[split, category, index] = ink
        pixels = np.full(self.size_px**2, 255, np.uint8)
        pixels[ink] = 0
        return pixels.reshape(self.size_px, self.size_px)


class SvrtProblems:
    """All the problems that have a variant, each as a condition named after its own set."""

    name = BATTERY
    categories = Svrt.categories

    def __init__(self, seed: int = 0, size_px: int = SIZE_PX, jitter: bool = True, variant: Variant = "original"):
        self.size_px, self.variant = size_px, variant
        problems = [Svrt(problem, seed, size_px, jitter, variant) for problem in VARIED.get(variant, RULES)]
        self._problems = {problem.name: problem for problem in problems}
        self.conditions = tuple(self._problems)

    def count(self, split: Split, category: str, condition: str) -> None:
        return None

    def draw(self, split: Split, category: str, condition: str, index: int) -> Pixels:
        if condition not in self._problems:
            raise RefusedError(f"{self.name} has no condition {condition!r}. Choose from {', '.join(self.conditions)}.")
        return self._problems[condition].draw(split, category, "base", index)


_VARIANT = Option(
    "variant",
    Variant,
    "The control with identical shapes (6, 8, 17), or the problems with leaks removed (6, 8, 16, 17).",
)
SVRT_SETS = [
    GeneratedSet(BATTERY, SvrtProblems, (_VARIANT,), is_battery=True),
    *(GeneratedSet(set_name(each), partial(Svrt, each), (_VARIANT,), family="svrt-1 to svrt-23") for each in RULES),
]
