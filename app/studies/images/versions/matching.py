"""Finding the versions of a folder's images: names propose pairs, pixels judge them, and pixels find the rest.

Only images of one category are compared. docs/images.md has the measured rates.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from app.studies.images.versions.agreement import SIBLINGS_RANK, Agreement, Centred, agreement_of
from app.studies.images.versions.evidence import Evidence, Folder, Link, Pairs
from app.studies.images.versions.file_names import READINGS, Names, OriginalNames, Words, siblings
from app.studies.images.versions.likeness import Look
from app.studies.images.versions.lookalikes import Lookalikes
from app.studies.images.versions.near_copies import near_copies

# What versions in one folder may have in common: the first word of their names, the first two or all but the last;
# or else the last word, or all but the first.
_SIBLING_PARTS = (slice(None, 1), slice(None, 2), slice(None, -1), slice(-1, None), slice(1, None))
# Fewer groups than this in a category, with more images than this in each, are kinds of image and not pictures.
HANDFUL = 6


class Comparison(NamedTuple):
    links: list[Link]
    doubtful: Pairs
    """Namesakes whose pixels show neither that they are versions nor that they are not."""
    unrelated: Pairs
    """Namesakes that are no more alike than any other two images."""


class Originals:
    """A folder that others are compared with. `words` and `looks` are those of every image in the set."""

    def __init__(self, folder: Folder, words: Sequence[Words], looks: Look) -> None:
        self._folder, self._words, self._looks = folder, words, looks
        self._centred, self._lookalikes = Centred(looks, folder), Lookalikes(looks, folder)
        self._siblings = self._find_siblings()
        self._names = {
            category: OriginalNames(self._names_of(own), self._siblings.pairs) for category, own in folder.items()
        }

    def own_versions(self) -> list[Link]:
        """Link the versions within this folder, such as 07_flip beside 07, or a copy that was saved again."""
        return [*self._siblings.links(), *self._near_copies_in(self._folder)]

    def versions_in(self, images: Folder, *, is_distorted: bool) -> Comparison:
        """Link a folder's images to these. In another condition a telling name is enough, whatever the pixels."""
        if not (images := {category: own for category, own in images.items() if category in self._folder}):
            return Comparison([], {}, {})
        names = {category: self._names_of(own) for category, own in images.items()}
        centred = Centred(self._looks, images)
        namesakes, follow_names = self._best_namesakes(centred, names, is_distorted=is_distorted)
        lookalikes = self._lookalikes.in_folder(images, namesakes.pairs, is_distorted=is_distorted)
        alike = [*self._near_copies_in(images), *lookalikes]
        plain_matches = {link.image: link for link in alike if link.evidence != Evidence.RESEMBLANCE}

        # A few true versions can vouch for a whole folder, so the other namesakes are judged again without them.
        rest = {image: original for image, original in namesakes.pairs.items() if image not in plain_matches}
        are_different = agreement_of(rest, centred, self._centred).shows_different_pictures()

        links = {link.image: link for link in namesakes.links()} if follow_names and not are_different else {}
        if is_distorted:
            for category, own_names in names.items():
                for image, original in self._names[category].telling_namesakes(own_names).items():
                    links.setdefault(image, Link(image, original, Evidence.NAME_ALONE))
        links |= plain_matches
        if not follow_names:
            for link in alike:
                links.setdefault(link.image, link)
        unlinked = {image: original for image, original in rest.items() if image not in links}
        if are_different:
            return Comparison(list(links.values()), doubtful={}, unrelated=unlinked)
        # In one condition, train/7.png and test/7.png raise no doubt for their names alone.
        is_in_doubt = is_distorted or namesakes.shows_versions()
        return Comparison(list(links.values()), doubtful=unlinked if is_in_doubt else {}, unrelated={})

    def _near_copies_in(self, images: Folder) -> Iterator[Link]:
        for category, own in images.items():
            neighbours = self._lookalikes.neighbours("layout", category)
            yield from near_copies(self._looks, own, self._folder[category], neighbours)

    def _find_siblings(self) -> Agreement:
        """Group the folder by each part of its names in turn, until the pixels bear the groups out."""
        for part in _SIBLING_PARTS:
            pairs: Pairs = {}
            for own in self._folder.values():
                pairs |= siblings(self._names_of(own), part)
            # All the blur_07 and blur_08 of a folder look alike, but they are not one picture.
            groups = len(set(pairs.values()))
            if groups < HANDFUL * len(self._folder) and len(pairs) >= HANDFUL * groups:
                continue
            firsts = {category: [each for each in own if each not in pairs] for category, own in self._folder.items()}
            agreement = agreement_of(pairs, self._centred, Centred(self._looks, firsts))
            if agreement.shows_versions(SIBLINGS_RANK):
                return agreement
        return Agreement({}, {})

    def _best_namesakes(
        self, images: Centred, names: dict[str, Names], *, is_distorted: bool
    ) -> tuple[Agreement, bool]:
        """Try each way of reading the names. Give the most convincing pairs, and whether they are versions."""
        tried: list[Pairs] = []
        shown: list[Agreement] = []
        possible: list[Agreement] = []
        for reading in READINGS:
            pairs: Pairs = {}
            for category, own_names in names.items():
                pairs |= self._names[category].namesakes(own_names, reading)
            if not pairs or pairs in tried:
                continue
            tried.append(pairs)
            agreement = agreement_of(pairs, images, self._centred)
            # In one condition, s10_1 and s10_8 may be two photographs of one sitter, which the user has split.
            if agreement.shows_versions() and (reading.is_whole or is_distorted):
                shown.append(agreement)
            # Random names share a first letter or digit by chance, so a part alone raises no doubt.
            elif reading.is_whole or agreement.hints_at_versions():
                possible.append(agreement)
        best = max(shown or possible, key=lambda each: (each.z, len(each.pairs)), default=Agreement({}, {}))
        return best, bool(shown)

    def _names_of(self, images: list[int]) -> Names:
        return {image: self._words[image] for image in images}
