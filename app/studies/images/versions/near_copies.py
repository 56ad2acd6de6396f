"""Finding an image that was saved again, scaled or mirrored, among others that may all be very much alike.

Faces in one oval, or gratings in one envelope, differ little. So a copy has to be far closer than the next best.
"""

from collections.abc import Iterator

import numpy as np

from app.studies.images.versions.evidence import Evidence, Link
from app.studies.images.versions.likeness import TONES, Look
from app.studies.images.versions.lookalikes import View
from app.studies.images.versions.nearest import Nearest, nearest

MIN_SIMILARITY = 0.98
# Of the next best's difference.
MAX_DIFFERENCE_SHARE = 0.1
# On a scale from 0 to 1. Discs of two colours have the same layout.
MAX_TONE_DIFFERENCE = 0.05
# Photographs are about as far from their neighbours as from their mean. The steps of a continuum are much closer.
CONTINUUM_SHARE = 0.2


def near_copies(looks: Look, images: list[int], originals: list[int], neighbours: Nearest) -> Iterator[Link]:
    """Link copies to originals of one category, which may be the same list. `neighbours` are among the originals."""
    their_rows = View().of(looks, originals)
    spread = 1 - np.square(their_rows.mean(axis=0)).sum()
    # On a continuum of tilts or sizes, two different stimuli can be as close as any copies. The best may be a copy.
    if np.median(1 - neighbours.runner_up) < CONTINUUM_SHARE * spread:
        return
    plain = neighbours if images is originals else nearest(View().of(looks, images), their_rows)
    for found in (plain, nearest(View(is_mirrored=True).of(looks, images), their_rows)):
        is_far_closer = 1 - found.similarity < MAX_DIFFERENCE_SHARE * (1 - found.runner_up)
        for at in np.flatnonzero((found.similarity >= MIN_SIMILARITY) & is_far_closer):
            image, original = images[at], originals[found.candidate[at]]
            if image != original and np.abs(looks[image, TONES] - looks[original, TONES]).max() < MAX_TONE_DIFFERENCE:
                yield Link(image, original, Evidence.PIXELS)
