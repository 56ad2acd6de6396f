"""One training step's forward and backward passes as a CUDA graph.

Python takes longer to launch a small network's kernels than a GPU takes to run them. A graph launches them all at once.
"""

from collections.abc import Callable

import torch
from torch import Tensor
from torchvision.models import VGG, AlexNet, ResNet

from ml.caffe import CaffeNet
from ml.networks import Network

# From a batch and its labels, it sets the weights' gradients and gives the batch's scores.
Backpropagate = Callable[[Tensor, Tensor], Tensor]


def can_be_recorded(network: Network) -> bool:
    """A graph repeats whatever Python chose while it was recorded, so only networks that choose nothing have one."""
    is_fixed = isinstance(network.model, CaffeNet | ResNet | VGG | AlexNet) and not network.recipe.factory
    # float16 needs loss scaling, which does choose.
    return is_fixed and network.device.kind == "cuda" and network.device.precision != torch.float16


class RecordedStep:
    """Recording leaves the network as it was, so it can be done at any step of a run."""

    def __init__(self, network: Network, backpropagate: Backpropagate, batch: Tensor, labels: Tensor) -> None:
        self.batch_shape = batch.shape
        self._batch, self._labels, self._graph = batch.clone(), labels.clone(), torch.cuda.CUDAGraph()
        buffers = [(buffer, buffer.clone()) for buffer in network.buffers()]
        # Libraries set themselves up in a first pass, which cannot be recorded. Nor can the default stream.
        stream = torch.cuda.Stream()  # type: ignore[no-untyped-call]
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):
            backpropagate(self._batch, self._labels)
        torch.cuda.current_stream().wait_stream(stream)
        network.zero_grad()
        with torch.cuda.graph(self._graph, stream=stream):
            self._scores = backpropagate(self._batch, self._labels)
        self._gradients = [(weight, weight.grad) for weight in network.parameters()]
        network.zero_grad()
        for buffer, before in buffers:
            buffer.copy_(before)

    def __call__(self, batch: Tensor, labels: Tensor) -> Tensor:
        self._batch.copy_(batch)
        self._labels.copy_(labels)
        self._graph.replay()
        for weight, gradient in self._gradients:
            weight.grad = gradient
        return self._scores.clone()
