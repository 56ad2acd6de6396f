"""Whether the pixels bear out the pairs that names propose.

Under a strong distortion one pair says little, but many pairs say a lot. So each pair is ranked among the other
originals of its category, and the mean rank is set against chance.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.studies.images.versions.evidence import Evidence, Folder, Link, Pairs
from app.studies.images.versions.likeness import ASPECTS, Look, Rows, unit_rows

MAX_RIVALS = 30
CHANCE_RANK = 0.5
# Pairs are versions from this mean rank and this z. Photographs that were numbered in the order of their breed or
# their session are a little more alike than chance too, so z alone would not do.
VERSIONS_RANK, VERSIONS_Z = 0.7, 4.0
# For pairs within one folder, whose names have only a word or two in common.
SIBLINGS_RANK = 0.9
WEAK_RANK, WEAK_Z = 0.58, 3.3
# Too few pairs cannot show that they differ, and nor can a few more with this mean rank.
MIN_PAIRS, DOUBTFUL_RANK = 6, 0.75


class Agreement(NamedTuple):
    """Of the aspect in which the pairs are most alike."""

    pairs: Pairs
    ranks: dict[int, float]
    """For each image, the share of rival originals that are less like it than its own is."""
    mean_rank: float = CHANCE_RANK
    z: float = 0
    """The mean rank's distance from chance, in standard errors."""

    def shows_versions(self, least_rank: float = VERSIONS_RANK) -> bool:
        return self.mean_rank >= least_rank and self.z >= VERSIONS_Z

    def hints_at_versions(self) -> bool:
        return self.mean_rank >= WEAK_RANK and self.z >= WEAK_Z

    def shows_different_pictures(self) -> bool:
        return len(self.ranks) >= MIN_PAIRS and self.mean_rank < DOUBTFUL_RANK and not self.hints_at_versions()

    def links(self) -> Iterator[Link]:
        for image, original in self.pairs.items():
            is_alike = self.ranks.get(image, 0) >= VERSIONS_RANK
            yield Link(image, original, Evidence.NAME_AND_PIXELS if is_alike else Evidence.NAME_ALONE)


class Centred:
    """A folder's looks less their mean, which leaves what is particular to an image and not to its distortion."""

    def __init__(self, looks: Look, folder: Folder) -> None:
        self.folder, self._looks = folder, looks
        self._mean: Rows = looks[[image for own in folder.values() for image in own]].mean(axis=0, dtype=np.float32)

    def rows(self, images: list[int], aspect: slice) -> Rows:
        return unit_rows(self._looks[images, aspect] - self._mean[aspect])


def agreement_of(pairs: Pairs, images: Centred, originals: Centred) -> Agreement:
    ranked: list[int] = []
    ranks, variances = [], []
    for category, own in images.folder.items():
        paired, rivals = [each for each in own if each in pairs], originals.folder[category][: MAX_RIVALS + 1]
        if not paired or len(rivals) < 2:
            continue
        partners = [pairs[each] for each in paired]
        is_rival = np.not_equal.outer(partners, rivals)
        by_aspect = [
            _ranks(images.rows(paired, each), originals.rows(partners, each), originals.rows(rivals, each), is_rival)
            for each in ASPECTS
        ]
        ranks.append(np.column_stack(by_aspect))
        # By chance, an image's own original is as likely to take any one place among its rivals as another.
        rival_counts = is_rival.sum(axis=1)
        variances.append((rival_counts + 2) / (12 * rival_counts))
        ranked += paired
    if not ranked:
        return Agreement(pairs, {})
    best = max(np.concatenate(ranks).T, key=lambda column: float(column.mean()))
    # Pairs that share an original are not independent, and count once.
    standard_error = np.sqrt(np.concatenate(variances).mean() / len({pairs[each] for each in ranked}))
    mean_rank = float(best.mean())
    return Agreement(pairs, dict(zip(ranked, best, strict=True)), mean_rank, (mean_rank - CHANCE_RANK) / standard_error)


def _ranks(images: Rows, partners: Rows, rivals: Rows, is_rival: NDArray[np.bool_]) -> Rows:
    lead = (images * partners).sum(axis=1, keepdims=True) - images @ rivals.T
    # A tie counts half.
    wins = np.where(np.abs(lead) < 1e-5, 0.5, lead > 0)
    shares: Rows = wins.mean(axis=1, where=is_rival, dtype=np.float32)
    return shares
