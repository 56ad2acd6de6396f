"""Which file names hint that two images are versions of one picture, as `07_blur.png` and `07.png` do.

A hint is not proof: unrelated photographs are numbered 1, 2, 3 too. `matching.py` asks the pixels.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from itertools import product
from pathlib import PurePosixPath
from typing import NamedTuple

from app.studies.images.versions.evidence import Pairs

# A name's words and numbers, such as ("cat", "7", "blur").
Words = tuple[str, ...]
# By each image's number in its set.
Names = Mapping[int, Words]

MAX_WORDS = 16
# A word in this share of a folder's names says nothing of any picture. Not all, since folders have stray files.
SHARED_WORD_SHARE = 0.9


class Reading(NamedTuple):
    """One way of telling which part of a name stands for the picture."""

    is_whole: bool
    """Whether an image must hold all of its original's name, as 07_blur holds 07. If not, it is enough to hold a part
    that no other picture has, as bear1_9fc2 and bear1_03ab hold bear1."""
    drops_shared_words: bool
    """Whether words at either end of nearly every name in a folder are ignored, as "blur" is among 07_blur."""
    from_the_end: bool


READINGS = [Reading(*each) for each in product((True, False), (True, False), (False, True))]


def words_of(file: str) -> Words:
    found = re.findall(r"\d+|[^\W\d_]+", PurePosixPath(file).stem.casefold())
    return tuple(word.lstrip("0") or "0" for word in found[:MAX_WORDS])


class OriginalNames:
    """The names of one category's originals, ready for looking up others among them."""

    def __init__(self, names: Names, own_versions: Pairs) -> None:
        """`own_versions` are the originals that are versions of another, as 07_flip may be of 07."""
        self._owners = {each: _owners(_as_read(names, each), own_versions, each) for each in READINGS}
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
        """Pair equal names that hold a word which no other has, such as tabby. That is no coincidence."""
        short = _without_shared_words(images)
        return {image: self._telling[words] for image, words in short.items() if words in self._telling}


def _owners(originals: Names, own_versions: Pairs, reading: Reading) -> dict[Words, int]:
    """Find the original that each start of a name stands for."""
    whole_names = {words: original for original, words in originals.items()}
    if reading.is_whole:
        return whole_names
    versions: dict[int, list[int]] = defaultdict(list)
    holders: dict[Words, list[int]] = defaultdict(list)
    for original, words in originals.items():
        versions[own_versions.get(original, original)].append(original)
        for start in _starts(words):
            holders[start].append(original)
    # All the versions of one picture must have it, and no other image. The name of a breed or a texture fails that.
    owners = {start: own[0] for start, own in holders.items() if own == versions[own_versions.get(own[0], own[0])]}
    # "bear" is bear.png, even if there is a bear_2.png.
    return owners | whole_names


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
    """Yield each start of a name, the longest first."""
    return (words[:length] for length in range(len(words), 0, -1))


def _without_shared_words(names: Names) -> Names:
    """Drop the words that begin or end nearly every name. A lone name is left whole, and each keeps a word."""
    for end, rest in ((0, slice(1, None)), (-1, slice(None, -1))):
        while ends := Counter(words[end] for words in names.values() if len(words) > 1):
            shared, count = ends.most_common(1)[0]
            if count < max(2, SHARED_WORD_SHARE * len(names)):
                break
            names = {
                image: words[rest] if len(words) > 1 and words[end] == shared else words
                for image, words in names.items()
            }
    return names
