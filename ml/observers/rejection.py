"""A network's "none of these": it rejects an image when it is less sure than it is of nearly all basis images."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

# The share of held-out images of the training condition that the threshold lets through.
ACCEPTED_SHARE = 0.95
# In all, shared equally among the categories.
THRESHOLD_IMAGES = 200


def choose(probabilities: NDArray[np.float32], columns: Sequence[int]) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
    """For each image, the best of these columns, as a place among them, and its share of their probability."""
    open_to_it = probabilities[:, columns].astype(np.float64) + np.finfo(np.float64).tiny
    return open_to_it.argmax(1), open_to_it.max(1) / open_to_it.sum(1)


def rejection_threshold(held_out_confidences: NDArray[np.float64]) -> float:
    """The highest confidence that at least `ACCEPTED_SHARE` of these reach. Anything below it is rejected."""
    rejected = int(len(held_out_confidences) * round(1 - ACCEPTED_SHARE, 9))
    return float(np.sort(held_out_confidences)[rejected])
