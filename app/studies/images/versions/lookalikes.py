"""Finding versions of a picture by their pixels alone, whatever the files are called.

With no name to propose a pair, every original is a candidate, so a match has to stand well out from the next best.
"""

from collections.abc import Iterator
from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.studies.images.versions.evidence import Evidence, Folder, Link, Pairs
from app.studies.images.versions.likeness import GRID_CELLS, LAYOUT, OUTLINE, Look, Rows, unit_rows
from app.studies.images.versions.nearest import Nearest, nearest

# A match stands out if its similarity leads the next best by this much, or leaves this share of its difference.
LEAD, DIFFERENCE_SHARE = 0.2, 0.25
MIN_MATCHES = 6
# About what the best of a few unrelated images reaches. It stands in where there is no next best.
UNRELATED_SIMILARITY = 0.2
# One match in a folder of other pictures has to be this alike, or a little less if the two are namesakes as well.
LONE_SIMILARITY, LONE_NAMESAKE_SIMILARITY = 0.98, 0.7
# Drawn shapes resemble each other by chance, as photographs do not. Such near misses rule out a lone match.
NEAR_MISS_SIMILARITY, MAX_NEAR_MISS_SHARE = 0.8, 0.05
SAMPLE_IMAGES = 20

_GRIDS = {"layout": LAYOUT, "outline": OUTLINE}


class View(NamedTuple):
    """A way of laying an image over an original."""

    aspect: str = "layout"
    quarter_turns: int = 0
    is_mirrored: bool = False

    def of(self, looks: Look, images: list[int]) -> Rows:
        grids = np.rot90(
            looks[images, _GRIDS[self.aspect]].reshape(-1, GRID_CELLS, GRID_CELLS), self.quarter_turns, (1, 2)
        )
        return unit_rows((grids[..., ::-1] if self.is_mirrored else grids).reshape(len(images), -1))


_VIEWS = [View(*each) for each in product(_GRIDS, range(4), (False, True))]


class Lookalikes:
    """A folder of originals, ready for searching. `looks` are those of every image in the set."""

    def __init__(self, looks: Look, originals: Folder) -> None:
        self._looks, self._originals = looks, originals
        self._rows = cache(lambda aspect, category: View(aspect).of(looks, originals[category]))
        self.neighbours = cache(lambda aspect, category: nearest(self._rows(aspect, category)))

    def in_folder(self, images: Folder, namesakes: Pairs, *, is_distorted: bool) -> list[Link]:
        """Link images to the originals that they look like. The originals must have every category of theirs."""
        view = max(_VIEWS, key=lambda view: self._mean_lead(images, view))
        clear: dict[Link, float] = {}
        for category, own in images.items():
            found = nearest(view.of(self._looks, own), self._rows(view.aspect, category))
            for at in np.flatnonzero(_stands_out(found)):
                original = self._originals[category][found.candidate[at]]
                evidence = Evidence.NAME_AND_PIXELS if namesakes.get(own[at]) == original else Evidence.PIXELS
                clear[Link(own[at], original, evidence)] = found.similarity[at]

        # How often one original stands out for another shows how often that happens by chance.
        neighbours = [self.neighbours(view.aspect, category) for category in images]
        chance = np.concatenate([_stands_out(each) for each in neighbours]).mean()
        possible = sum(min(len(own), len(self._originals[category])) for category, own in images.items())
        if len({link.original for link in clear}) >= max(MIN_MATCHES, possible * (1 + chance) / 2):
            # Most of the folder are versions, so the rest probably are too.
            matched = {link.image for link in clear}
            return [*clear, *(link for link in self._mutual(images, view) if link.image not in matched)]
        if _has_near_misses(neighbours):
            return []
        # Within one condition, a match that no name bears out has to be a near copy.
        unnamed_similarity = LONE_SIMILARITY if is_distorted else np.inf
        needed = {Evidence.PIXELS: unnamed_similarity, Evidence.NAME_AND_PIXELS: LONE_NAMESAKE_SIMILARITY}
        return [link for link, similarity in clear.items() if similarity >= needed[link.evidence]]

    def _mutual(self, images: Folder, view: View) -> Iterator[Link]:
        """Link the pairs of which each is the other's nearest."""
        for category, own in images.items():
            own_rows, their_rows = view.of(self._looks, own), self._rows(view.aspect, category)
            found, found_back = nearest(own_rows, their_rows), nearest(their_rows, own_rows)
            for at, candidate in enumerate(found.candidate):
                if found_back.candidate[candidate] == at:
                    yield Link(own[at], self._originals[category][candidate], Evidence.RESEMBLANCE)

    def _mean_lead(self, images: Folder, view: View) -> float:
        """Measure how far a few images' best matches lead the next best in a view. The plain one wins a close call."""
        leads = []
        for category, own in images.items():
            similarities = view.of(self._looks, own[:SAMPLE_IMAGES]) @ self._rows(view.aspect, category).T
            # The added column is the next best where there is only one original.
            best_two = np.partition(np.pad(similarities, ((0, 0), (1, 0))), -2, axis=1)[:, -2:]
            leads.append(best_two[:, 1] - best_two[:, 0])
        return float(np.concatenate(leads).mean()) + (LEAD / 2 if view == View() else 0)


def _stands_out(found: Nearest) -> NDArray[np.bool_]:
    runner_up = np.maximum(found.runner_up, UNRELATED_SIMILARITY)
    has_lead = found.similarity - runner_up >= LEAD
    is_far_closer = 1 - found.similarity < DIFFERENCE_SHARE * (1 - runner_up)
    stands_out: NDArray[np.bool_] = has_lead | is_far_closer
    return stands_out


def _has_near_misses(found: list[Nearest]) -> bool:
    # The best may be a copy, which is no miss.
    every = np.concatenate(
        [np.where(each.similarity < LONE_SIMILARITY, each.similarity, each.runner_up) for each in found]
    )
    return bool(np.mean(every >= NEAR_MISS_SIMILARITY) > MAX_NEAR_MISS_SHARE)
