"""The problems and their variants, in words. This needs no compiler."""

from typing import Literal, NamedTuple

# "identical" is the control of Stabinger et al.: the same layouts and labels with one contour in each image.
# "repaired" removes the known leaks, as far as the rule allows.
Variant = Literal["original", "identical", "repaired"]
VARIED: dict[Variant, tuple[int, ...]] = {"identical": (6, 8, 17), "repaired": (6, 8, 16, 17)}
# The set that holds all the problems.
BATTERY = "svrt"


class Rule(NamedTuple):
    compares_shapes: bool
    """As Stabinger et al. group them. They left out 3, 11 and 13."""
    category_0: str
    category_1: str


RULES = {
    1: Rule(True, "two different shapes", "two identical shapes"),
    2: Rule(False, "the small shape is far from the border", "it is near the border"),
    3: Rule(False, "three shapes touch and one is alone", "two touching pairs"),
    4: Rule(False, "the small shape is outside", "it is inside"),
    5: Rule(True, "four different shapes", "two identical pairs"),
    6: Rule(True, "the two identical pairs are unequally far apart", "they are equally far apart"),
    7: Rule(True, "three identical pairs", "two identical triples"),
    8: Rule(True, "a small copy outside, or another shape inside", "a small copy inside"),
    9: Rule(False, "the large shape is in the middle of the line", "it is at an end"),
    10: Rule(False, "four shapes anywhere", "four shapes on a square"),
    11: Rule(False, "two shapes apart", "two shapes touching"),
    12: Rule(False, "a small shape is close to the large one", "the small shapes are close to each other"),
    13: Rule(True, "two large-and-small pairs are laid out differently", "they are laid out alike"),
    14: Rule(False, "three shapes out of line", "three shapes in line"),
    15: Rule(True, "four different shapes on a square", "four identical shapes on a square"),
    16: Rule(True, "shapes in symmetric places are identical", "they are mirror images"),
    17: Rule(True, "the odd shape is unequally far from the others", "it is equally far from all three"),
    18: Rule(False, "places are not symmetric", "places are symmetric"),
    19: Rule(True, "two different shapes", "one shape at two sizes"),
    20: Rule(True, "two different shapes", "a shape and its mirror image"),
    21: Rule(True, "two different shapes", "one shape at two sizes and angles"),
    22: Rule(True, "three different shapes in line", "three identical shapes in line"),
    23: Rule(False, "the small shapes are both inside or both outside", "one is inside and one outside"),
}


def set_name(problem: int) -> str:
    return f"svrt-{problem}"


PROBLEM_OF_SET = {set_name(problem): problem for problem in RULES}


def variants_of(problem: int) -> tuple[Variant, ...]:
    return ("original", *(variant for variant, problems in VARIED.items() if problem in problems))
