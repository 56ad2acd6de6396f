"""Each image's nearest neighbour, without comparing every image with every other."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from app.studies.images.versions.likeness import Indices, Rows

# Each round compares an image with this many others at most, so the time is linear in the number of images.
SEARCH_GROUP_IMAGES = 1500
SEARCH_ROUNDS = 6


class Nearest(NamedTuple):
    """For each image: the candidate that is most like it, their similarity, and that of the next best."""

    candidate: Indices
    similarity: Rows
    runner_up: Rows


def nearest(images: Rows, candidates: Rows | None = None) -> Nearest:
    """Search the candidates, or with none the images themselves. It is exact up to `SEARCH_GROUP_IMAGES` of them."""
    others = images if candidates is None else candidates
    found = Nearest(np.zeros(len(images), np.intp), *np.full((2, len(images)), -1, np.float32))
    chance = np.random.default_rng(0)
    for _ in range(1 if len(others) <= SEARCH_GROUP_IMAGES else SEARCH_ROUNDS):
        for own, group in _groups(images, others, np.arange(len(images)), np.arange(len(others)), chance):
            for start in range(0, len(own), SEARCH_GROUP_IMAGES):
                rows = own[start : start + SEARCH_GROUP_IMAGES]
                similarities = images[rows] @ others[group].T
                if candidates is None:
                    similarities[rows[:, None] == group] = -1
                for _place in ("best", "next best"):
                    cells = np.arange(len(rows)), similarities.argmax(axis=1)
                    _keep_best(found, rows, group[cells[1]], similarities[cells])
                    similarities[cells] = -1
    return found


def _keep_best(found: Nearest, rows: Indices, candidate: Indices, similarity: Rows) -> None:
    # An earlier round may have met the same candidate.
    is_new = (candidate != found.candidate[rows]) | (found.similarity[rows] == -1)
    rows, candidate, similarity = rows[is_new], candidate[is_new], similarity[is_new]
    so_far = found.similarity[rows]
    found.runner_up[rows] = np.maximum(found.runner_up[rows], np.minimum(so_far, similarity))
    found.candidate[rows] = np.where(similarity > so_far, candidate, found.candidate[rows])
    found.similarity[rows] = np.maximum(so_far, similarity)


def _groups(
    images: Rows, others: Rows, own: Indices, group: Indices, chance: np.random.Generator
) -> Iterator[tuple[Indices, Indices]]:
    """Halve the candidates along random directions, and send each image to its side: a random projection tree."""
    if len(group) <= SEARCH_GROUP_IMAGES:
        yield own, group
        return
    direction = chance.standard_normal(others.shape[1], np.float32)
    heights = others[group] @ direction
    lower, upper = np.array_split(group[np.argsort(heights, kind="stable")], 2)
    is_lower = images[own] @ direction <= np.median(heights)
    yield from _groups(images, others, own[is_lower], lower, chance)
    yield from _groups(images, others, own[~is_lower], upper, chance)
