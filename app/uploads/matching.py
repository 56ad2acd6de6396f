"""Finding the versions of a folder's images: names propose pairs, pixels judge them, and pixels find the rest.

Only images of one category are compared. docs/images.md has the measured rates.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from app.uploads.agreement import LOOSE_VERSIONS_RANK, VERSIONS_RANK, Agreement, Centred, agreement_of
from app.uploads.evidence import Evidence, Folder, Link, Pairs
from app.uploads.file_names import READINGS, Names, OriginalNames, Reach, Words, siblings
from app.uploads.likeness import Look
from app.uploads.lookalikes import Lookalikes

# What versions in one folder may have in common: the first word of their names, the first two, or all but the last.
_SIBLING_PARTS = (slice(None, 1), slice(None, 2), slice(None, -1))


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
        self._names = {category: OriginalNames(self._names_of(own)) for category, own in folder.items()}
        self._centred, self._lookalikes = Centred(looks, folder), Lookalikes(looks, folder)

    def own_versions(self) -> Iterator[Link]:
        """Those that lie side by side in this folder, such as a copy that was saved again, or 07_flip beside 07."""
        for part in _SIBLING_PARTS:
            pairs: Pairs = {}
            for own in self._folder.values():
                pairs |= siblings(self._names_of(own), part)
            firsts = {category: [each for each in own if each not in pairs] for category, own in self._folder.items()}
            agreement = agreement_of(pairs, self._centred, Centred(self._looks, firsts))
            if agreement.shows_versions(LOOSE_VERSIONS_RANK):
                yield from agreement.links()
                break
        yield from self._lookalikes.among_themselves()

    def versions_in(self, images: Folder, *, trust_names: bool) -> Comparison:
        """With `trust_names`, a telling name is enough, even where the pixels show nothing."""
        if not (images := {category: own for category, own in images.items() if category in self._folder}):
            return Comparison([], {}, {})
        names = {category: self._names_of(own) for category, own in images.items()}
        best, are_versions = self._best_namesakes(images, names)
        links = {link.image: link for link in best.links()} if are_versions else {}
        if trust_names:
            for category, own_names in names.items():
                for image, original in self._names[category].telling_namesakes(own_names).items():
                    links.setdefault(image, Link(image, original, Evidence.NAME_ALONE))
        for link in self._lookalikes.in_folder(images):
            if link.evidence == Evidence.PIXELS:
                is_namesake = best.pairs.get(link.image) == link.original
                links[link.image] = link._replace(evidence=Evidence.NAME_AND_PIXELS) if is_namesake else link
            elif not are_versions:
                links.setdefault(link.image, link)
        rest = {image: original for image, original in best.pairs.items() if image not in links}
        if best.shows_different_pictures():
            return Comparison(list(links.values()), doubtful={}, unrelated=rest)
        return Comparison(list(links.values()), doubtful=rest, unrelated={})

    def _best_namesakes(self, images: Folder, names: dict[str, Names]) -> tuple[Agreement, bool]:
        """Try each way of reading the names. Give the most convincing pairs, and whether they are versions."""
        centred = Centred(self._looks, images)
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
            agreement = agreement_of(pairs, centred, self._centred)
            if agreement.shows_versions(LOOSE_VERSIONS_RANK if reading.reach == Reach.COMMON_PART else VERSIONS_RANK):
                shown.append(agreement)
            # Random names share a first letter or digit by chance, so a part alone raises no doubt.
            elif reading.reach == Reach.WHOLE or (reading.reach == Reach.OWN_PART and agreement.hints_at_versions()):
                possible.append(agreement)
        best = max(shown or possible, key=lambda each: (each.z, len(each.pairs)), default=Agreement({}, {}))
        return best, bool(shown)

    def _names_of(self, images: list[int]) -> Names:
        return {image: self._words[image] for image in images}
