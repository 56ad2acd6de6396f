"""LeNet's two convolutions and poolings, worked out only where a line drawing has ink.

With no padding and no activation, a blank canvas gives one constant in each map, and pooling commutes with adding it.
So the ink alone goes through the layers, without biases, and the constant is added at the end.
"""

from math import ceil
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

KERNEL = 5
# Beyond this share of inked windows, the dense layers are quicker.
MAX_INKED_SHARE = 0.4
# Windows go in whole chunks: these stay in the cache, and oneDNN builds a new kernel for every new shape.
CHUNK = 1024


def convolve_ink(first: nn.Conv2d, second: nn.Conv2d, grey: Tensor) -> Tensor | None:
    """Return `pool(second(pool(first(grey))))`, or None where this way would gain nothing."""
    height, width = grey.shape[2:]
    if grey.device.type != "cpu" or height % 2 or width % 2 or grey.requires_grad:
        return None
    background = float(grey[0, 0, 0, 0])
    ink = (grey[:, 0] - background).numpy()
    inked = _inked_windows(ink != 0)
    places = np.flatnonzero(inked)
    if not 0 < len(places) <= MAX_INKED_SHARE * inked.size:
        return None
    to_fill_chunk = ceil(len(places) / CHUNK) * CHUNK - len(places)
    places = np.concatenate([places, np.flatnonzero(~inked)[:to_fill_chunk]])

    # Each pooled output sees one window, a pixel wider than the kernel, which has four places in it.
    windows = np.lib.stride_tricks.sliding_window_view(ink, (KERNEL + 1, KERNEL + 1), (1, 2))[:, ::2, ::2]
    chosen = torch.from_numpy(windows[np.unravel_index(places, inked.shape)]).flatten(1)
    kernels = torch.cat([functional.pad(first.weight, (x, 1 - x, y, 1 - y)) for y in (0, 1) for x in (0, 1)])
    responses = functional.linear(chosen, kernels.flatten(1)).view(1, len(places), 4, -1).permute(0, 3, 1, 2)
    cells = functional.max_pool2d(responses, (1, 4)).permute(0, 2, 3, 1).flatten(0, 2)

    maps = _ConvolveCells.apply(cells, second.weight.to(cells.dtype), places, inked.shape)
    assert first.bias is not None and second.bias is not None
    blank = background * first.weight.sum((1, 2, 3)) + first.bias
    blank = (second.weight.sum((2, 3)) * blank).sum(1) + second.bias
    return functional.max_pool2d(maps, 2, ceil_mode=True) + blank.to(maps.dtype).view(-1, 1, 1)


def _inked_windows(inked: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Return which 6 x 6 windows, two pixels apart, hold ink: pairs of lines, then threes of those, each way."""
    inked = inked[:, ::2] | inked[:, 1::2]
    inked = inked[:, :-2] | inked[:, 1:-1] | inked[:, 2:]
    inked = inked[:, :, ::2] | inked[:, :, 1::2]
    return inked[:, :, :-2] | inked[:, :, 1:-1] | inked[:, :, 2:]


class _ConvolveCells(torch.autograd.Function):
    """A convolution of maps that are zero but for some cells. Both gradients need only what lies around those."""

    @staticmethod
    def forward(
        context: Any, cells: Tensor, weight: Tensor, places: NDArray[np.intp], shape: tuple[int, ...]
    ) -> Tensor:
        context.save_for_backward(cells, weight)
        context.places = np.unravel_index(places, shape)
        maps = cells.new_zeros(*shape, cells.shape[1])
        maps.flatten(0, 2).index_copy_(0, torch.from_numpy(places), cells)
        return functional.conv2d(maps.permute(0, 3, 1, 2), weight)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None, None]:
        cells, weight = context.saved_tensors
        margin = KERNEL - 1
        padded = functional.pad(gradient.permute(0, 2, 3, 1), (0, 0, margin, margin, margin, margin)).contiguous()
        image_count, height, width, channels = padded.shape
        # Row i holds the channels of KERNEL neighbouring outputs, from output i on.
        strips = padded.flatten().unfold(0, KERNEL * channels, channels)
        top_strips = np.ravel_multi_index(context.places, (image_count, height, width))
        wanted = torch.from_numpy(top_strips[:, None] + width * np.arange(KERNEL))
        flipped = weight.flip(2, 3).permute(1, 2, 3, 0).flatten(1).contiguous()
        of_cells, of_flipped = torch.empty_like(cells), torch.zeros(flipped.shape)
        for start in range(0, len(cells), CHUNK):
            chunk = slice(start, start + CHUNK)
            around = strips.index_select(0, wanted[chunk].flatten()).view(-1, flipped.shape[1])
            of_cells[chunk] = around @ flipped.T
            of_flipped += cells[chunk].T @ around
        of_weight = of_flipped.view(-1, KERNEL, KERNEL, channels).permute(3, 0, 1, 2).flip(2, 3)
        return of_cells, of_weight.to(weight.dtype), None, None
