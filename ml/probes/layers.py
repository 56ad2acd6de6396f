"""Finding a network's convolutional and dense layers, each after its activation function."""

from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from torch import Tensor, nn

from ml.models.networks import HEAD, Network
from ml.stimuli.pixels import Pixels

ACTIVATIONS = ("relu", "gelu", "silu", "swish", "mish", "elu", "tanh", "sigmoid")


class Layer(NamedTuple):
    label: str
    module: str
    # An activation that is used again later, as in a ResNet block. Its own output would be that of the later use.
    then: nn.Module | None = None


class _Call(NamedTuple):
    name: str
    module: nn.Module
    given: Any
    output: Any


def find_layers(network: Network) -> list[Layer]:
    """In the order in which they run: conv1, conv2, ..., fc1, ..., and last the output layer, before its softmax."""
    calls = _trace(network)
    last_use = {call.name: place for place, call in enumerate(calls)}
    layers, numbers = [], Counter[str]()
    for place, call in enumerate(calls):
        if not isinstance(call.module, nn.Conv2d | nn.Linear) or last_use[call.name] != place:
            continue
        end, then = call, None
        for later, following in enumerate(calls[place + 1 :], place + 1):
            kind = type(following.module).__name__.lower()
            activates = any(word in kind for word in ACTIVATIONS)
            passes_on = "norm" in kind or isinstance(following.module, nn.Identity | nn.Dropout)
            if following.given is not end.output or not (activates or passes_on):
                break
            if last_use[following.name] != later:
                then = following.module if activates else None
                break
            end = following
            if activates:
                break
        prefix = "conv" if isinstance(call.module, nn.Conv2d) else "fc"
        numbers[prefix] += 1
        layers.append(Layer(f"{prefix}{numbers[prefix]}", end.name, then))
    return [*layers, Layer("output", HEAD)]


def layer_outputs(network: Network, layers: Sequence[Layer], images: Sequence[Pixels]) -> list[Tensor]:
    """For each layer, one flattened row per image."""
    outputs = network.activations(images, [layer.module for layer in layers])
    activated = (layer.then(outputs[layer.module]) if layer.then else outputs[layer.module] for layer in layers)
    # Swin and its like fold windows into the batch, image by image.
    return [_in_memory_order(output).reshape(len(images), -1) for output in activated]


def _in_memory_order(output: Tensor) -> Tensor:
    """A similarity does not depend on the order of the units, and this one spares a copy."""
    return output.permute(0, 2, 3, 1) if output.ndim == 4 and output.stride(1) == 1 else output


def _trace(network: Network) -> list[_Call]:
    calls: list[_Call] = []

    def note(name: str, module: nn.Module, given: tuple[Any, ...], output: Any) -> None:
        calls.append(_Call(name, module, given[0] if given else None, output))

    with network.evaluating(), ExitStack() as hooks:
        for name, module in network.model.named_modules():
            if next(module.children(), None) is None:
                hooks.enter_context(module.register_forward_hook(partial(note, name)))
        blank = network.prepare([np.zeros((network.size_px, network.size_px), np.uint8)])
        network.model(network.normalise(blank).permute(0, 3, 1, 2))
    return calls
