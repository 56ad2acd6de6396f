"""The blank-background shortcut: a plain convolution stack, computed only where it can differ from a blank canvas.

Wherever a unit sees nothing but background, it has the value that it has for a blank canvas. That value is the same
all over the canvas too, except near the borders, where padding reaches in. So a batch's feature maps hold few
different vectors, and we keep each once:

- `values` is a table with one row of channels per different vector. Row 0 is zeros, and stands for padding.
- `Sharing.rows` says which row each position of each map has. Positions that see ink have a row of their own.

A layer gathers the patch of rows under each output row's kernel, and multiplies it by the weights or takes its
maximum. These are the dense network's own sums, with the repeats left out: nothing is approximated. Going backwards,
a shared row's gradient is the sum over everything that used it.

This holds for layers that treat all positions and images alike, which rules out batch normalisation and dropout.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial, reduce
from math import ceil
from typing import Any, NamedTuple, cast

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.grad import conv2d_weight
from torchvision.models import VGG, AlexNet

from ml.models.devices import Device
from ml.models.interface import Backbone, Normalise, Watchers, watching
from ml.stimuli.pixels import Pixels

# Gathering has its own cost, so it pays only when it leaves out a good part of the arithmetic.
MAX_WORK_SHARE = 0.7
# Patches are gathered and multiplied in pieces that stay in the processor's cache.
PIECE_ROWS = 1024
# oneDNN compiles a kernel for each new shape, so tables are padded to come in few lengths.
ROW_MULTIPLE = 64

Rows = NDArray[np.int32]
Mask = NDArray[np.bool_]


class Window(NamedTuple):
    """A kernel along one axis."""

    size: int
    stride: int
    padding: int


@dataclass(frozen=True)
class Sharing:
    """Which positions share a row, at one depth. Map 0 is the blank canvas, and the different images follow it."""

    rows: Rows
    # For each output row, the input rows under its kernel.
    patches: Rows


@dataclass(frozen=True)
class Plan:
    """Row numbers for one batch. They depend on where the ink is, not on the weights."""

    # Rows 1 and up of the first table: the background, then each pixel of ink.
    colours: Pixels
    # After each layer.
    sharings: list[Sharing]
    # Which map each image has. Copies of an image, common in small sets, share one.
    maps: list[int]


class ShortcutBackbone(Backbone):
    """A model that runs `features`, `avgpool` and `classifier` in turn. The first takes the shortcut where it pays."""

    MODELS = (VGG, AlexNet)
    model: VGG | AlexNet

    def run(self, batch: Tensor, normalise: Normalise, device: Device, watchers: Watchers) -> Tensor:
        if (plan := self._plan(batch)) is None:
            return super().run(batch, normalise, device, watchers)
        stack = self.model.features
        # The stack's modules are never called, so no hook would see their outputs.
        outputs = run(stack, plan, lambda rows: normalise(rows).to(device.precision))
        for layer, dense_output in zip(stack, outputs, strict=True):
            if layer in watchers:
                watchers[layer](dense_output())
        maps = dense_output()
        if stack in watchers:
            watchers[stack](maps)
        with watching(watchers):
            return cast(Tensor, self.model.classifier(self.model.avgpool(maps).flatten(1)))

    def takes_shortcut(self, batch: Tensor) -> bool:
        return self._plan(batch) is not None

    def _plan(self, batch: Tensor) -> Plan | None:
        """Decide by the pixels alone, never by timing, so that runs repeat. A GPU would only wait for the plan."""
        return make_plan(self.model.features, batch.numpy()) if batch.is_cpu and suits(self.model.features) else None


def suits(stack: nn.Module) -> bool:
    """Return whether the shortcut computes the same function as `stack`. A subclass could do anything, so none does."""
    return type(stack) is nn.Sequential and type(next(stack.children(), None)) is nn.Conv2d and all(map(_plain, stack))


def _plain(layer: nn.Module) -> bool:
    if type(layer) is nn.Conv2d:
        padded_with_zeros = layer.padding_mode == "zeros" and not isinstance(layer.padding, str)
        return padded_with_zeros and layer.groups == 1 and layer.dilation == (1, 1)
    if type(layer) is nn.MaxPool2d:
        return (layer.padding, layer.dilation, layer.ceil_mode, layer.return_indices) == (0, 1, False, False)
    return type(layer) is nn.ReLU


def make_plan(stack: nn.Sequential, images: Pixels, max_work_share: float = MAX_WORK_SHARE) -> Plan | None:
    """Number the rows for a batch, or return None if more than `max_work_share` of the dense arithmetic would be left.

    Images are batch x height x width x channels. The background is guessed from the corners: a wrong guess loses speed,
    never exactness.
    """
    # Photographs leave here, before anything is copied.
    if all(np.mean(image[::8, ::8] != image[0, 0]) > max_work_share for image in images):
        return None
    numbers: dict[bytes, int] = {}
    maps = [numbers.setdefault(image.tobytes(), len(numbers) + 1) for image in images]
    images = images[np.unique(maps, return_index=True)[1]]
    corners, counts = np.unique(
        images[:, [0, -1]][:, :, [0, -1]].reshape(-1, images.shape[3]), axis=0, return_counts=True
    )
    background = corners[counts.argmax()]
    sees_ink = np.zeros((len(images) + 1, *images.shape[1:3]), bool)
    for channel, level in enumerate(background):
        sees_ink[1:] |= images[..., channel] != level

    # Following the ink is cheap and numbering rows is not, so the decision comes between them.
    masks, work, dense_work = [sees_ink], 0, 0
    for layer in stack:
        masks.append(masks[-1] if isinstance(layer, nn.ReLU) else _spread(masks[-1], *_windows(layer)))
        if isinstance(layer, nn.Conv2d):
            work += int(np.count_nonzero(masks[-1])) * layer.weight.numel()
            dense_work += len(maps) * masks[-1][0].size * layer.weight.numel()
    if work > max_work_share * dense_work:
        return None

    ink = images.reshape(-1, images.shape[3])[np.flatnonzero(sees_ink[1:])]
    rows = np.ones(sees_ink.shape, np.int32)
    rows[sees_ink] = np.arange(2, len(ink) + 2)
    sharings = [Sharing(rows, np.empty((0, 0), np.int32))]
    for layer, mask in zip(stack, masks[1:], strict=True):
        before = sharings[-1]
        sharings.append(before if isinstance(layer, nn.ReLU) else _share(before.rows, mask, *_windows(layer)))
    return Plan(np.vstack([background, ink]), sharings[1:], maps)


def _windows(layer: Any) -> tuple[Window, Window]:
    settings = [np.broadcast_to(each, 2).tolist() for each in (layer.kernel_size, layer.stride, layer.padding)]
    down, across = (Window(*axis) for axis in zip(*settings, strict=True))
    return down, across


def _padded(maps: NDArray[Any], down: Window, across: Window) -> NDArray[Any]:
    return np.pad(maps, ((0, 0), (down.padding, down.padding), (across.padding, across.padding)))


def _spread(sees_ink: Mask, down: Window, across: Window) -> Mask:
    """Return which outputs have ink anywhere under their kernel."""
    windows = sliding_window_view(_padded(sees_ink, down, across), down.size, 1)[:, :: down.stride]
    lines = reduce(np.logical_or, np.moveaxis(windows, -1, 0))
    windows = sliding_window_view(lines, across.size, 2)[:, :, :: across.stride]
    return np.ascontiguousarray(reduce(np.logical_or, np.moveaxis(windows, -1, 0)))


def _share(rows_before: Rows, sees_ink: Mask, down: Window, across: Window) -> Sharing:
    """Return the sharing after one convolution or pooling layer."""
    source = _padded(rows_before, down, across)
    # On the blank canvas, a line of outputs repeats the line before it unless their inputs differ.
    new_y, new_x = _starts_of_runs(source[0], down), _starts_of_runs(source[0].T, across)
    computed = sees_ink.copy()
    computed[0] = np.outer(new_y, new_x)
    positions = np.flatnonzero(computed)
    rows = np.empty(computed.shape, np.int32)
    # Every map starts as the blank canvas, whose rows are numbered from 1, line by line.
    run_y, run_x = new_y.cumsum() - 1, new_x.cumsum() - 1
    rows[:] = 1 + run_y[:, None] * np.count_nonzero(new_x) + run_x
    rows.ravel()[positions] = np.arange(1, len(positions) + 1)

    image, y, x = np.unravel_index(positions, computed.shape)
    under_kernel = sliding_window_view(source, (down.size, across.size), (1, 2))
    patches = under_kernel[image, y * down.stride, x * across.stride].reshape(len(positions), -1)
    row_count = 1 + len(patches)
    spare_rows = ceil(row_count / ROW_MULTIPLE) * ROW_MULTIPLE - row_count
    return Sharing(rows, np.pad(patches, ((1, spare_rows), (0, 0))))


def _starts_of_runs(lines: Rows, window: Window) -> Mask:
    windows = sliding_window_view(lines, window.size, 0)[:: window.stride]
    return np.append(True, (windows[1:] != windows[:-1]).any(axis=(1, 2)))


def run(stack: nn.Sequential, plan: Plan, normalise: Normalise) -> Iterator[Callable[[], Tensor]]:
    """Yield a function for each layer that gives its dense output. Call it before going on: a ReLU may work in place.

    `normalise` turns rows of bytes into rows of input channels, in the precision that the layers are to use.
    """
    values = functional.pad(normalise(torch.from_numpy(plan.colours)), (0, 0, 1, 0))
    for layer, sharing in zip(stack, plan.sharings, strict=True):
        patches = torch.from_numpy(sharing.patches)
        if isinstance(layer, nn.Conv2d):
            weight = layer.weight.permute(0, 2, 3, 1).flatten(1).to(values.dtype)
            bias = weight.new_zeros(len(weight)) if layer.bias is None else layer.bias.to(values.dtype)
            values = _Convolve.apply(values, patches, weight, bias)
        elif isinstance(layer, nn.MaxPool2d):
            values = _pool(values, patches)
        else:
            values = functional.relu(values, bool(layer.inplace))
        yield partial(_expand, values, sharing, plan.maps)


def _expand(values: Tensor, sharing: Sharing, maps: list[int]) -> Tensor:
    dense: Tensor = _Gather.apply(values, torch.from_numpy(sharing.rows[maps]))
    return dense.permute(0, 3, 1, 2)


def _pool(values: Tensor, patches: Tensor) -> Tensor:
    gathered: Tensor = _Gather.apply(values, patches)
    # Unlike `amax`, torch's pooling settles ties as it does in the dense network.
    return functional.max_pool2d(gathered[None].permute(0, 3, 1, 2), (1, patches.shape[1]))[0, :, :, 0].T


def _take(values: Tensor, rows: Tensor) -> Tensor:
    return values.index_select(0, rows.flatten()).view(*rows.shape, -1)


def _sum_by_row(gradients: Tensor, rows: Tensor, row_count: int) -> Tensor:
    """Add up each row's gradients over its uses. `index_add_` is slower, and would keep a long sum in 16 bits."""
    uses = torch.bincount(rows.flatten(), minlength=row_count)
    order = rows.flatten().argsort(stable=True)
    return functional.embedding_bag(order, gradients.reshape(rows.numel(), -1), uses.cumsum(0) - uses, mode="sum")


class _Gather(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, values: Tensor, rows: Tensor) -> Tensor:
        context.rows, context.row_count = rows, len(values)
        return _take(values, rows)

    @staticmethod
    def backward(context: Any, gradients: Tensor) -> tuple[Tensor, None]:
        return _sum_by_row(gradients, context.rows, context.row_count), None


class _Convolve(torch.autograd.Function):
    """Patches take nine times the memory of the table, so they are gathered again for the gradient, not kept.

    In float32, torch gives matrix products to MKL, which can be less than half as fast as the oneDNN convolutions
    that the dense network gets. So there each product is posed as a 1 x 1 convolution.
    """

    @staticmethod
    def forward(context: Any, values: Tensor, patches: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        context.save_for_backward(values, patches, weight)
        output = values.new_empty(len(patches), len(weight))
        for start in range(0, len(patches), PIECE_ROWS):
            piece = slice(start, start + PIECE_ROWS)
            gathered = _take(values, patches[piece]).flatten(1)
            if values.dtype == torch.float32:
                output[piece] = _as_rows(functional.conv2d(_as_maps(gathered), _as_maps(weight, len(weight)), bias))
            else:
                torch.addmm(bias, gathered, weight.T, out=output[piece])
        output[0] = 0
        return output

    @staticmethod
    def backward(context: Any, gradients: Tensor) -> tuple[Tensor | None, None, Tensor, Tensor]:
        values, patches, weight = context.saved_tensors
        gathered = _take(values, patches).flatten(1)
        if values.dtype == torch.float32:
            inputs, kernel, outputs = _as_maps(gathered), _as_maps(weight, len(weight)), _as_maps(gradients)
            of_weight = _as_rows(conv2d_weight(inputs, kernel.shape, outputs))  # type: ignore[no-untyped-call]
            of_patches = _as_rows(functional.conv2d(outputs, _as_maps(weight.T.contiguous(), weight.shape[1])))
        else:
            of_weight = gradients.T @ gathered
            of_patches = torch.mm(gradients, weight, out=gathered)
        of_values = _sum_by_row(of_patches, patches, len(values)) if context.needs_input_grad[0] else None
        # Row 0 is constant. Its patch is all zeros, so only the bias needs to leave it out.
        return of_values, None, of_weight, gradients[1:].sum(0)


def _as_maps(rows: Tensor, count: int = 16) -> Tensor:
    """View rows as channels-last maps. On one thread, torch gives oneDNN no 1 x 1 convolution of under 16 maps."""
    return rows.reshape(count, 1, -1, rows.shape[1]).permute(0, 3, 1, 2)


def _as_rows(maps: Tensor) -> Tensor:
    return maps.permute(0, 2, 3, 1).flatten(0, 2)
