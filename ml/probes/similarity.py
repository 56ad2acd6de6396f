"""How alike a network's layers find pairs of images: the cosine of their outputs, averaged over pairs."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from ml.models.networks import Network
from ml.probes.layers import Layer, find_layers, layer_outputs
from ml.stimuli.interface import StimulusSet
from ml.stimuli.pairs import Pairs
from ml.stimuli.pixels import Pixels

# VGG-16's layers give 54 MB an image.
BATCH_IMAGES = 5


def layer_similarity(
    network: Network,
    stimuli: StimulusSet,
    category: str,
    conditions: Sequence[str],
    pair_count: int,
    on_pairs: Callable[[int, int], None] = lambda done, total: None,
) -> dict[str, Any]:
    """Measure, as JSON, how alike each layer finds a category's basis images and their partners.

    `mean` is layers x kinds of pair: the upper bound, the lower bound, then each condition.
    The kinds share their basis images, so `covariance` (layers x kinds x kinds, over pairs) is what an interval for a
    difference between them needs. It is null for a single image or pair. Only running sums are kept.
    """
    pairs = Pairs(stimuli, network.categories, category, conditions, pair_count)
    layers = find_layers(network)
    # The other categories take turns, so the differences between them are no part of the lower bound's error.
    turns = len(pairs.others) if pairs.count >= 2 * len(pairs.others) else 1
    kinds = 2 + len(conditions)
    means, counts = np.zeros((turns, len(layers), kinds)), np.zeros(turns)
    squares = np.zeros((len(layers), kinds, kinds))
    with network.evaluating():
        for number in range(pairs.count):
            found, turn = _cosines(network, layers, pairs.images(number)), number % turns
            # Welford's update: plain sums of squares would cancel, as similarities are often all close to 1.
            counts[turn] += 1
            before = found - means[turn]
            means[turn] += before / counts[turn]
            squares += before[:, :, None] * (found - means[turn])[:, None, :]
            on_pairs(number + 1, pairs.count)
    degrees_of_freedom = pairs.count - turns if pairs.vary else 0
    return {
        "layers": [layer.label for layer in layers],
        "pairs": pairs.count,
        "mean": np.average(means, axis=0, weights=counts).tolist(),
        "covariance": (squares / degrees_of_freedom).tolist() if degrees_of_freedom else None,
        "degrees_of_freedom": degrees_of_freedom,
    }


def _cosines(network: Network, layers: Sequence[Layer], images: Sequence[Pixels]) -> NDArray[np.float64]:
    """Return the cosines of the first image with each of the others: layers x others. A silent layer scores 0."""
    basis: list[torch.Tensor] = []
    batches = []
    for start in range(0, len(images), BATCH_IMAGES):
        outputs = layer_outputs(network, layers, images[start : start + BATCH_IMAGES])
        basis = basis or [rows[0].clone() for rows in outputs]
        batches.append(torch.stack([_cosine(rows, first) for rows, first in zip(outputs, basis, strict=True)]))
    return torch.cat(batches, 1)[:, 1:].cpu().numpy().astype(np.float64)


def _cosine(rows: torch.Tensor, first: torch.Tensor) -> torch.Tensor:
    # `sum` adds in a cascade. `dot` and `norm` do not, and drift in the third decimal over millions of units.
    dots = torch.stack([(row * first).sum() for row in rows])
    lengths = torch.stack([row.square().sum() for row in (first, *rows)]).sqrt()
    return (dots / (lengths[0] * lengths[1:])).nan_to_num(0.0)
