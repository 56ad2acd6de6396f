"""Finding a network's convolutional and dense layers, each after its activation function.

A model does not say which activation belongs to which layer. So one blank image is run through it, and each layer's
output is followed from module to module.
"""

from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from typing import NamedTuple

import numpy as np
from torch import Tensor, nn

from ml.models.networks import HEAD, Network
from ml.stimuli.pixels import Pixels

# Activations have no common base class, and timm has many of its own, so they are known by their classes' names.
ACTIVATIONS = ("relu", "gelu", "silu", "swish", "mish", "elu", "tanh", "sigmoid")


class Layer(NamedTuple):
    label: str
    # The name of the module whose output is read.
    module: str
    # Applied to that output, where the activation cannot be read itself because it runs again later, as in a ResNet.
    activation: nn.Module | None = None


class _Call(NamedTuple):
    """One run of one module."""

    name: str
    module: nn.Module
    given: object
    output: object


def find_layers(network: Network) -> list[Layer]:
    """List the layers as they run: conv1, conv2, ..., fc1, ..., and last the output layer, before its softmax."""
    calls = _trace(network)
    layers, counts = [], Counter[str]()
    for place, call in enumerate(calls):
        later = calls[place + 1 :]
        if isinstance(call.module, nn.Conv2d | nn.Linear) and not _runs_again(call, later):
            kind = "conv" if isinstance(call.module, nn.Conv2d) else "fc"
            counts[kind] += 1
            layers.append(_follow_to_activation(f"{kind}{counts[kind]}", call, later))
    return [*layers, Layer("output", HEAD)]


def _follow_to_activation(label: str, start: _Call, later: Sequence[_Call]) -> Layer:
    """Follow a layer's output through any normalisation or dropout, and stop at its activation if it has one."""
    reached = start
    for place, call in enumerate(later):
        if call.given is not reached.output:
            break
        can_be_read = not _runs_again(call, later[place + 1 :])
        class_name = type(call.module).__name__.lower()
        if any(word in class_name for word in ACTIVATIONS):
            return Layer(label, call.name) if can_be_read else Layer(label, reached.name, call.module)
        belongs_to_layer = "norm" in class_name or isinstance(call.module, nn.Identity | nn.Dropout)
        if not (belongs_to_layer and can_be_read):
            break
        reached = call
    return Layer(label, reached.name)


def _runs_again(call: _Call, later: Sequence[_Call]) -> bool:
    """Return whether a later call hides this one's output: `Network.activations` keeps only a module's last."""
    return any(each.module is call.module for each in later)


def layer_outputs(network: Network, layers: Sequence[Layer], images: Sequence[Pixels]) -> list[Tensor]:
    """Return each layer's output, as one flattened row per image."""
    outputs = network.activations(images, [layer.module for layer in layers])
    rows = []
    for layer in layers:
        output = layer.activation(outputs[layer.module]) if layer.activation else outputs[layer.module]
        # A similarity does not depend on the order of the units, and the order in memory spares a copy.
        if output.ndim == 4 and output.stride(1) == 1:
            output = output.permute(0, 2, 3, 1)
        # The first axis need not be the images: Swin and its like fold each image's windows into it.
        rows.append(output.reshape(len(images), -1))
    return rows


def _trace(network: Network) -> list[_Call]:
    """Run a blank image through the model, and list the calls of its innermost modules in order."""
    calls: list[_Call] = []

    def note(name: str, module: nn.Module, given: tuple[object, ...], output: object) -> None:
        calls.append(_Call(name, module, given[0] if given else None, output))

    with network.evaluating(), ExitStack() as hooks:
        for name, module in network.model.named_modules():
            if not list(module.children()):
                hooks.enter_context(module.register_forward_hook(partial(note, name)))
        blank = network.prepare([np.zeros((network.size_px, network.size_px), np.uint8)])
        # The model is called directly, since a backbone may reach its output without calling every module.
        network.model(network.normalise(blank).permute(0, 3, 1, 2))
    return calls
