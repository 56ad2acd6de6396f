"""Filled polygons, anti-aliased by the exact area that they cover in each pixel."""

import numpy as np
from numpy.typing import NDArray

from ml.stimuli.pixels import Pixels

# One row of (x, y) per vertex, in order round the outline. y runs downwards, and pixel (0, 0) spans 0 to 1.
Vertices = NDArray[np.float64]


def centred(vertices: Vertices) -> Vertices:
    """Move vertices so that the centre of their bounding box is at the origin."""
    moved: Vertices = vertices - (vertices.min(axis=0) + vertices.max(axis=0)) / 2
    return moved


def fill(vertices: Vertices, size_px: int) -> Pixels:
    """Draw a black polygon on a white square. It must not cross itself or leave the canvas."""
    corner = np.floor(vertices.min(axis=0))
    ink = _coverage(vertices - corner)
    left, top = int(corner[0]), int(corner[1])
    height, width = ink.shape
    if min(left, top) < 0 or max(left + width, top + height) > size_px:
        raise ValueError("The polygon does not fit on the canvas.")
    pixels = np.full((size_px, size_px), 255, np.uint8)
    pixels[top : top + height, left : left + width] = 255.5 - 255 * ink
    return pixels


def _coverage(vertices: Vertices) -> NDArray[np.float64]:
    """Work out the covered share of each pixel in the bounding box.

    The outline is cut wherever it crosses a pixel's border. Each piece covers, over its own height, the part of its
    pixel that lies to its right and all of the pixels beyond. Pieces that run up and down have opposite signs, so a
    running sum along each row leaves the inside alone.
    """
    width, height = (int(extent) for extent in np.ceil(vertices.max(axis=0)))
    outline = np.concatenate([vertices, vertices[:1]])
    corners = np.arange(len(outline), dtype=np.float64)
    with np.errstate(divide="ignore", invalid="ignore"):
        along = (np.arange(max(width, height)) - vertices[:, :, None]) / (outline[1:] - vertices)[:, :, None]
    crossings = (along + corners[:-1, None, None])[(along > 0) & (along < 1)]
    cuts = np.sort(np.concatenate([corners, crossings]))
    x, y = np.interp(cuts, corners, outline[:, 0]), np.interp(cuts, corners, outline[:, 1])

    middle_x, rise = (x[1:] + x[:-1]) / 2, y[1:] - y[:-1]
    column = middle_x.astype(np.intp)
    stride = width + 2
    cell = ((y[1:] + y[:-1]) / 2).astype(np.intp) * stride + column
    beyond = rise * (middle_x - column)
    steps = np.bincount(
        np.concatenate([cell, cell + 1]), np.concatenate([rise - beyond, beyond]), (height + 1) * stride
    )
    signed: NDArray[np.float64] = steps.reshape(height + 1, stride)[:height, :width].cumsum(axis=1)
    return np.abs(signed)
