"""What it is to have found that two images are versions of one picture. An image is known by its place in its set."""

from enum import StrEnum
from typing import NamedTuple

# The images of one condition on one side of the user's split, by category.
Folder = dict[str, list[int]]
# Each image with the original that it may be a version of.
Pairs = dict[int, int]


class Evidence(StrEnum):
    """Strongest first. The values are shown to the user, and stored."""

    MANIFEST = "the picture column"
    SAME_PIXELS = "identical pixels"
    ITER_NUM = "name and IterNum"
    NAME_AND_PIXELS = "name and pixels"
    PIXELS = "pixels"
    NAME_ALONE = "name alone"
    RESEMBLANCE = "a weak resemblance"


UNSURE = (Evidence.NAME_ALONE, Evidence.RESEMBLANCE)


class Link(NamedTuple):
    image: int
    original: int
    evidence: Evidence
