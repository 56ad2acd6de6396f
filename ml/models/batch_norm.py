"""Bringing a network's batch-normalisation statistics up to date with its weights.

Such a layer trains on each batch's own mean and variance, but answers with moving averages of them. The averages lag
behind the weights: MNASNet's move by 0.03% a step, so after a short training they describe a network that is long gone.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from torch import nn
from torch.nn.modules.batchnorm import _BatchNorm as BatchNorm

from ml.models.networks import Network

# Enough to put a channel's mean within about a sixteenth of its spread between images.
BATCH_NORM_IMAGES = 256


def adapting_layers(network: Network) -> list[BatchNorm]:
    """Return the layers whose statistics training moves. A model can freeze one by keeping it out of training mode."""
    if network.recipe.mode == "read-out":
        return []
    was_training = network.training
    modules: list[nn.Module] = list(network.train().modules())
    layers = [each for each in modules if isinstance(each, BatchNorm) and each.training and each.track_running_stats]
    network.train(was_training)
    return layers


@contextmanager
def estimating_statistics(network: Network, layers: Sequence[BatchNorm]) -> Iterator[None]:
    """Replace these layers' statistics with their plain averages over the batches that are run inside the block.

    torch's own `update_bn` would reset frozen layers too, and leave dropout on, which inflates the variances.
    """
    momenta = [layer.momentum for layer in layers]
    with network.evaluating():
        for layer in layers:
            layer.reset_running_stats()
            # Without a momentum, torch gives every batch the same weight.
            layer.momentum, layer.training = None, True
        try:
            yield
        finally:
            for layer, momentum in zip(layers, momenta, strict=True):
                layer.momentum, layer.training = momentum, False
