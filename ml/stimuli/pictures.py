"""A finite stimulus set: the user's own images, already square and of one size."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from pathlib import PurePosixPath
from typing import NamedTuple

from ml.stimuli.interface import Split
from ml.stimuli.pixels import Pixels, from_png

CACHE_BYTES = 256_000_000
# One training image in ten decides when a network's training stops, up to this many in a category.
VALIDATION_ONE_IN = 10
MAX_VALIDATION_IMAGES = 100


class Picture(NamedTuple):
    file: str
    category: str
    condition: str
    split: str | None
    """Either "training" or "test". None where the user has left it to `split_pictures`."""
    hash: str
    width_px: int = 1
    height_px: int = 1
    """Of the file, before it was made square."""


def shuffled(pictures: Iterable[Picture], seed: int) -> list[Picture]:
    """By the seed and the pixels alone, so that renaming or reordering files changes nothing."""
    return sorted(pictures, key=lambda picture: hashlib.sha256(f"{seed}/{picture.hash}".encode()).digest())


def split_pictures(pictures: Sequence[Picture], training_condition: str, test_share: float, seed: int) -> list[Picture]:
    """Hold out a share of each category in the training condition. The other conditions are only tested.

    An image in another condition with the name of a training image of its category is taken for a version of it, as
    `blurred/cat/07.png` is of `base/cat/07.png`, and is left out.
    """
    learnable: dict[str, list[Picture]] = defaultdict(list)
    for picture in shuffled(pictures, seed):
        if picture.condition == training_condition:
            learnable[picture.category].append(picture)
    training: list[Picture] = []
    test: list[Picture] = []
    for own in learnable.values():
        held_out = min(len(own) - 1, max(1, round(len(own) * test_share)))
        training += own[: len(own) - held_out]
        test += own[len(own) - held_out :]

    def marks(picture: Picture) -> set[tuple[str, str]]:
        return {(picture.category, PurePosixPath(picture.file).stem.casefold()), (picture.category, picture.hash)}

    learned = set().union(*map(marks, training))
    test += [each for each in pictures if each.condition != training_condition and learned.isdisjoint(marks(each))]
    return [each._replace(split="training") for each in training] + [each._replace(split="test") for each in test]


class Pictures:
    """People see the first `shared_per_cell` test images of each category in each condition; the rest are `extended`.

    Without that number no image is known to be unseen, so `extended` is empty.
    """

    name = "images"

    def __init__(
        self,
        pictures: Sequence[Picture],
        read_png: Callable[[str], bytes],
        *,
        variant: str,
        size_px: int,
        categories: tuple[str, ...],
        conditions: tuple[str, ...],
        seed: int,
        shared_per_cell: int | None = None,
    ) -> None:
        self.pictures = shuffled(pictures, seed)
        self.variant, self.size_px, self.categories, self.conditions = variant, size_px, categories, conditions
        self._pixels = lru_cache(CACHE_BYTES // (3 * size_px**2))(lambda image_hash: from_png(read_png(image_hash)))

        given: dict[tuple[str | None, str, str], list[str]] = defaultdict(list)
        for picture in self.pictures:
            given[picture.split, picture.category, picture.condition].append(picture.hash)
        # One image can be in two conditions, as when the mildest distortion changes nothing.
        shared = {each for key, hashes in given.items() if key[0] == "test" for each in hashes[:shared_per_cell]}
        self._cells: dict[tuple[Split, str, str], list[str]] = {}
        for (split, category, condition), hashes in given.items():
            if split == "training":
                kept = len(hashes) - min(len(hashes) // VALIDATION_ONE_IN, MAX_VALIDATION_IMAGES)
                self._cells["training", category, condition] = hashes[:kept]
                self._cells["validation", category, condition] = hashes[kept:]
            else:
                self._cells["test", category, condition] = hashes[:shared_per_cell]
                self._cells["extended", category, condition] = [each for each in hashes if each not in shared]

    def count(self, split: Split, category: str, condition: str) -> int:
        return len(self._cells.get((split, category, condition), ()))

    def draw(self, split: Split, category: str, condition: str, index: int) -> Pixels:
        # A copy, so that a caller cannot change the cached image.
        return self._pixels(self._cells[split, category, condition][index]).copy()
