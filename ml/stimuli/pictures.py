"""A finite stimulus set: the user's own images, already square and of one size.

Several images can be versions of one picture, such as a photograph and its blurred copy. No split ever parts them.
"""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from pathlib import PurePosixPath
from typing import NamedTuple

from ml.stimuli.interface import Split
from ml.stimuli.pixels import Pixels, from_png

CACHE_BYTES = 256_000_000
# One training picture in ten decides when a network's training stops, up to this many in a category.
VALIDATION_ONE_IN = 10
MAX_VALIDATION_PICTURES = 100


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
    version_of: str | None = None
    """The name of the picture that it shows. None in a set that version 0.1.0 stored."""


def shuffled(pictures: Iterable[Picture], seed: int) -> list[Picture]:
    """Shuffle by the seed and the pixels alone, so that renaming or reordering files changes nothing."""
    return sorted(pictures, key=lambda picture: hashlib.sha256(f"{seed}/{picture.hash}".encode()).digest())


def split_pictures(pictures: Sequence[Picture], training_condition: str, test_share: float, seed: int) -> list[Picture]:
    """Hold out a share of each category's pictures in the training condition. The other conditions are only tested.

    Their versions of a training picture could be neither learned nor fairly tested, and are left out.
    """
    learnable = [each for each in shuffled(pictures, seed) if each.condition == training_condition]
    training, test = _hold_out(learnable, lambda count: min(count - 1, max(1, round(count * test_share))))
    test += [each for each in pictures if each.condition != training_condition]
    marked = [each._replace(split="training") for each in training] + [each._replace(split="test") for each in test]
    if any(each.version_of is None for each in pictures):
        return _without_namesakes(marked, training_condition)
    return without_leaks(marked)


def without_leaks(pictures: Sequence[Picture]) -> list[Picture]:
    """Leave out test images that are versions of a training image."""
    learned = {_identity(each) for each in pictures if each.split == "training"}
    return [each for each in pictures if each.split == "training" or _identity(each) not in learned]


def _without_namesakes(pictures: Sequence[Picture], training_condition: str) -> list[Picture]:
    """Version 0.1.0 told versions by their file names. Its sets keep that rule, so that their studies stay the same."""

    def marks(picture: Picture) -> set[tuple[str, str]]:
        return {(picture.category, PurePosixPath(picture.file).stem.casefold()), (picture.category, picture.hash)}

    learned = set().union(*(marks(each) for each in pictures if each.split == "training"))
    return [each for each in pictures if each.condition == training_condition or learned.isdisjoint(marks(each))]


def _identity(picture: Picture) -> str:
    return picture.version_of or picture.hash


def _hold_out(pictures: Sequence[Picture], how_many: Callable[[int], int]) -> tuple[list[Picture], list[Picture]]:
    """Give the images that are kept, and those of each category's last pictures. `how_many` is told their number."""
    by_category: dict[str, dict[str, None]] = defaultdict(dict)
    for picture in pictures:
        by_category[picture.category][_identity(picture)] = None
    is_held_out: dict[str, bool] = {}
    for _, own in sorted(by_category.items()):
        # A picture in several categories, such as one face with two expressions, may have its side already.
        wanted = how_many(len(own)) - sum(is_held_out.get(each, False) for each in own)
        undecided = [each for each in own if each not in is_held_out]
        for place, each in enumerate(reversed(undecided)):
            is_held_out[each] = place < wanted
    kept = [each for each in pictures if not is_held_out[_identity(each)]]
    return kept, [each for each in pictures if is_held_out[_identity(each)]]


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

        self._cells: dict[tuple[Split, str, str], list[str]] = defaultdict(list)
        training, validation = _hold_out(
            [each for each in self.pictures if each.split == "training"],
            lambda count: min(count // VALIDATION_ONE_IN, MAX_VALIDATION_PICTURES),
        )
        for picture in training:
            self._cells["training", picture.category, picture.condition].append(picture.hash)
        for picture in validation:
            self._cells["validation", picture.category, picture.condition].append(picture.hash)

        tested: dict[tuple[str, str], list[str]] = defaultdict(list)
        for picture in self.pictures:
            if picture.split != "training":
                tested[picture.category, picture.condition].append(picture.hash)
        # One image can be in two conditions, as when the mildest distortion changes nothing.
        shared = {each for hashes in tested.values() for each in hashes[:shared_per_cell]}
        for (category, condition), hashes in tested.items():
            self._cells["test", category, condition] = hashes[:shared_per_cell]
            self._cells["extended", category, condition] = [each for each in hashes if each not in shared]

    def has_same_lists(self, other: "Pictures") -> bool:
        """Say whether every observer would get the same images in the same order from both."""
        return self._cells == other._cells

    def count(self, split: Split, category: str, condition: str) -> int:
        return len(self._cells.get((split, category, condition), ()))

    def draw(self, split: Split, category: str, condition: str, index: int) -> Pixels:
        # A copy, so that a caller cannot change the cached image.
        return self._pixels(self._cells[split, category, condition][index]).copy()
