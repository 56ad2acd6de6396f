"""Which file names hint that two images are versions of one picture, as `07_blur.png` and `07.png` do.

A hint is not proof: unrelated photographs are numbered 1, 2, 3 too. `matching.py` asks the pixels.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from enum import Enum, auto
from itertools import product
from pathlib import PurePosixPath
from typing import NamedTuple

from app.uploads.evidence import Pairs

# A name's words and numbers, such as ("cat", "7", "blur").
Words = tuple[str, ...]
# By each image's number in its set.
Names = Mapping[int, Words]

MAX_WORDS = 16


class Reach(Enum):
    """How much of an original's name another image's must hold."""

    WHOLE = auto()
    """All of it, as 07_blur holds 07."""
    OWN_PART = auto()
    """A part that no other original has, as bear1_9fc2 and bear1_03ab hold bear1."""
    COMMON_PART = auto()
    """A part that several have, as 07_flip and 07_crop hold 07. So would the name of a breed."""


class Reading(NamedTuple):
    """One way of telling which part of a name stands for the picture."""

    reach: Reach
    drops_shared_words: bool
    """Whether words at either end of every name in a folder are ignored, as "blur" is in a folder of 07_blur."""
    from_the_end: bool


READINGS = [Reading(*each) for each in product(Reach, (True, False), (False, True))]


def words_of(file: str) -> Words:
    found = re.findall(r"\d+|[^\W\d_]+", PurePosixPath(file).stem.casefold())
    return tuple(word.lstrip("0") or "0" for word in found[:MAX_WORDS])


class OriginalNames:
    """The names of one category's originals, ready for looking up others among them."""

    def __init__(self, names: Names) -> None:
        self._owners = {reading: _owners(_as_read(names, reading), reading.reach) for reading in READINGS}
        short = _without_shared_words(names)
        uses = Counter(word for words in short.values() for word in set(words))
        rare_words = {word for word, count in uses.items() if count == 1 and word.isalpha() and len(word) > 2}
        self._telling = {words: at for at, words in short.items() if len(short) > 1 and rare_words.intersection(words)}

    def namesakes(self, images: Names, reading: Reading) -> Pairs:
        """Pair each image with the original whose name has the longest start, or end, in common with its own."""
        owners, pairs = self._owners[reading], {}
        for image, words in _as_read(images, reading).items():
            if shared := next((start for start in _starts(words) if start in owners), None):
                pairs[image] = owners[shared]
        return pairs

    def telling_namesakes(self, images: Names) -> Pairs:
        """Pairs whose names are the same and hold a word that no other has, such as tabby. That is no coincidence."""
        short = _without_shared_words(images)
        return {image: self._telling[words] for image, words in short.items() if words in self._telling}


def _owners(originals: Names, reach: Reach) -> dict[Words, int]:
    """The original that each start of a name stands for."""
    whole_names = {words: original for original, words in originals.items()}
    if reach == Reach.WHOLE:
        return whole_names
    holders: dict[Words, list[int]] = defaultdict(list)
    for original, words in originals.items():
        for start in _starts(words):
            holders[start].append(original)
    most_holders = 1 if reach == Reach.OWN_PART else max(1, len(originals) // 2)
    # "bear" is bear.png, even if there is a bear_2.png.
    return {start: own[0] for start, own in holders.items() if len(own) <= most_holders} | whole_names


def siblings(images: Names, shared_part: slice) -> Pairs:
    """Within one folder, pair each image with the first whose name has the same part, as 07_flip has with 07."""
    firsts: dict[Words, int] = {}
    by_name = sorted(_without_shared_words(images).items(), key=lambda item: item[1])
    pairs = {image: firsts.setdefault(words[shared_part] or words, image) for image, words in by_name}
    return {image: first for image, first in pairs.items() if image != first}


def _as_read(names: Names, reading: Reading) -> Names:
    names = _without_shared_words(names) if reading.drops_shared_words else names
    return {image: words[::-1] for image, words in names.items()} if reading.from_the_end else names


def _starts(words: Words) -> Iterator[Words]:
    """Longest first."""
    return (words[:length] for length in range(len(words), 0, -1))


def _without_shared_words(names: Names) -> Names:
    """A lone name is left whole, and every name keeps a word."""
    for end, rest in ((0, slice(1, None)), (-1, slice(None, -1))):
        while len(names) > 1 and all(len(words) > 1 for words in names.values()):
            if len({words[end] for words in names.values()}) > 1:
                break
            names = {image: words[rest] for image, words in names.items()}
    return names
