"""LeNet and GoogLeNet as Caffe defines them, without their last layers. torchvision's GoogLeNet is another network."""

from collections.abc import Sequence
from math import ceil
from typing import Any, ClassVar, cast

import torch
from torch import Tensor, nn
from torch.nn import functional

from ml.models.interface import Backbone
from ml.models.sparse_convolution import convolve_ink

AUXILIARY_WEIGHT = 0.3
AUXILIARY_UNITS = 1024
# Channels of the 1 x 1 branch; the reduction and the 3 x 3; the reduction and the 5 x 5; the pool's projection.
INCEPTIONS = {
    "3a": (64, 96, 128, 16, 32, 32),
    "3b": (128, 128, 192, 32, 96, 64),
    "4a": (192, 96, 208, 16, 48, 64),
    "4b": (160, 112, 224, 24, 64, 64),
    "4c": (128, 128, 256, 24, 64, 64),
    "4d": (112, 144, 288, 32, 64, 64),
    "4e": (256, 160, 320, 32, 128, 128),
    "5a": (256, 160, 320, 32, 128, 128),
    "5b": (384, 192, 384, 48, 128, 128),
}


def initialise(layer: nn.Module, bias: float) -> None:
    """Draw weights by Caffe's "xavier", which unlike PyTorch's goes by the fan-in alone."""
    for each in layer.modules():
        if isinstance(each, nn.Conv2d | nn.Linear) and each.bias is not None:
            limit = (3 / each.weight[0].numel()) ** 0.5
            nn.init.uniform_(each.weight, -limit, limit)
            nn.init.constant_(each.bias, bias)


class CaffeNet(nn.Module):
    # Of pixels from 0 to 255, as shares of 255.
    mean: ClassVar[tuple[float, ...]]
    sd: ClassVar[tuple[float, ...]]
    decays_biases: ClassVar[bool]
    # Side branches that also classify each training batch, and their answers to the latest one.
    auxiliaries: nn.ModuleDict
    auxiliary_logits: Sequence[Tensor] = ()


class CaffeBackbone(Backbone):
    """Caffe starts a last layer in its own way, teaches biases at twice the rate, and trains auxiliary classifiers."""

    model: CaffeNet

    def attach(self, head: nn.Linear) -> None:
        initialise(head, 0)
        for auxiliary in self.model.auxiliaries.values():
            initialise(classifier := nn.Linear(AUXILIARY_UNITS, head.out_features), 0)
            auxiliary.add_module("classifier", classifier)

    def parameter_groups(self, parameters: list[Tensor], learning_rate: float) -> list[dict[str, Any]]:
        biases = {"params": [each for each in parameters if each.ndim == 1], "lr": 2 * learning_rate}
        weights = {"params": [each for each in parameters if each.ndim > 1]}
        return [weights, biases if self.model.decays_biases else biases | {"weight_decay": 0}]

    def auxiliary_loss(self, labels: Tensor) -> Tensor | float:
        losses = (functional.cross_entropy(logits.float(), labels) for logits in self.model.auxiliary_logits)
        return AUXILIARY_WEIGHT * sum(losses)


class LeNet(CaffeNet):
    """It sees grey, and has no activation after its convolutions. The dense layer grows with the image."""

    mean, sd, decays_biases = (0.0,), (256 / 255,), True

    def __init__(self, size_px: int) -> None:
        super().__init__()
        # Each 5 x 5 convolution takes 4 from the side, and each pooling halves it, rounding up.
        first_side = ceil((size_px - 4) / 2)
        second_side = ceil((first_side - 4) / 2)
        self.conv1, self.conv2 = nn.Conv2d(1, 20, 5), nn.Conv2d(20, 50, 5)
        self.pool = nn.MaxPool2d(2, ceil_mode=True)
        self.dense = nn.Sequential(nn.Linear(50 * second_side**2, 500), nn.ReLU())
        self.auxiliaries = nn.ModuleDict()
        initialise(self, 0)

    def forward(self, planes: Tensor) -> Tensor:
        grey = planes if planes.shape[1] == 1 else planes.mean(1, keepdim=True)
        # Whoever has hooked a layer must see it run.
        watched = any(layer._forward_hooks for layer in (self.conv1, self.conv2, self.pool))
        if watched or (maps := convolve_ink(self.conv1, self.conv2, grey)) is None:
            maps = self.pool(self.conv2(self.pool(self.conv1(grey))))
        # In the order in which channels-last maps lie in memory.
        return cast(Tensor, self.dense(maps.permute(0, 2, 3, 1).flatten(1)))


def _convolution(inputs: int, outputs: int, kernel: int, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2), nn.ReLU(inplace=True))


class LocalResponseNorm(nn.Module):
    """It normalises over five neighbouring channels. torch's own uses a 3-D pooling, which is many times slower."""

    def forward(self, maps: Tensor) -> Tensor:
        last = maps.permute(0, 2, 3, 1).float()
        squares, channels = functional.pad(last.square(), (2, 2)), last.shape[3]
        total = sum((squares[..., start : start + channels] for start in range(1, 5)), squares[..., :channels])
        # Dividing by the power 0.75 is done with square roots: 0.75 = 1/2 + 1/4.
        root = (1 + 1e-4 / 5 * total).rsqrt()
        return (last * root * root.sqrt()).to(maps.dtype).permute(0, 3, 1, 2)


class Inception(nn.Module):
    def __init__(self, inputs: int, widths: tuple[int, ...]) -> None:
        super().__init__()
        one, before_three, three, before_five, five, pooled = widths
        self.outputs = one + three + five + pooled
        self.branches = nn.ModuleList(
            [
                _convolution(inputs, one, 1),
                nn.Sequential(_convolution(inputs, before_three, 1), _convolution(before_three, three, 3)),
                nn.Sequential(_convolution(inputs, before_five, 1), _convolution(before_five, five, 5)),
                nn.Sequential(nn.MaxPool2d(3, 1, 1), _convolution(inputs, pooled, 1)),
            ]
        )

    def forward(self, maps: Tensor) -> Tensor:
        return torch.cat([branch(maps) for branch in self.branches], 1)


class GoogLeNet(CaffeNet):
    """At sizes other than Caffe's 224 px, the last pooling and those of the auxiliary heads shrink to fit."""

    # Caffe's means are 104, 117 and 123 in its order, blue to red.
    mean, sd, decays_biases = (123 / 255, 117 / 255, 104 / 255), (1 / 255,) * 3, False

    def __init__(self, size_px: int) -> None:
        super().__init__()
        self.pool = nn.MaxPool2d(3, 2, ceil_mode=True)
        self.stem = nn.Sequential(
            *(_convolution(3, 64, 7, 2), self.pool, LocalResponseNorm()),
            *(_convolution(64, 64, 1), _convolution(64, 192, 3), LocalResponseNorm()),
        )
        self.inceptions, self.auxiliaries = nn.ModuleDict(), nn.ModuleDict()
        self.dropout = nn.Dropout(0.4)
        # The first convolution and three poolings each halve the side before an auxiliary head pools it, in steps of 3.
        side = ceil(size_px / 2) // 2**3
        window = min(5, side)
        pooled_side = ceil((side - window) / 3) + 1
        channels = 192
        for name, widths in INCEPTIONS.items():
            self.inceptions[name] = block = Inception(channels, widths)
            channels = block.outputs
            if name in ("4a", "4d"):
                self.auxiliaries[name] = nn.Sequential(
                    *(nn.AvgPool2d(window, 3, ceil_mode=True), _convolution(channels, 128, 1), nn.Flatten()),
                    *(nn.Linear(128 * pooled_side**2, AUXILIARY_UNITS), nn.ReLU(), nn.Dropout(0.7)),
                )
        initialise(self, 0.2)

    def forward(self, planes: Tensor) -> Tensor:
        self.auxiliary_logits = logits = []
        maps = self.stem(planes)
        for name, block in self.inceptions.items():
            if name in ("3a", "4a", "5a"):
                maps = self.pool(maps)
            maps = block(maps)
            if self.training and name in self.auxiliaries:
                logits.append(self.auxiliaries[name](maps))
        return cast(Tensor, self.dropout(maps.mean((2, 3))))


NETWORKS: dict[str, type[LeNet | GoogLeNet]] = {"caffe_lenet": LeNet, "caffe_googlenet": GoogLeNet}
