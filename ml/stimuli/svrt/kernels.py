"""The vocabulary's inner loops, compiled. Nothing here knows about any problem."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

# A closed contour about its centre, as complex numbers x + iy with y downwards, and which of them are corners. The
# first and last are the same corner.
Points = tuple[NDArray[np.complex128], NDArray[np.int64]]
# Two rows, x and y, of pixels relative to a centre.
Ink = NDArray[np.int16]
Mask = NDArray[np.uint8]

FINEST_SEGMENT_PX = 0.25
ROUGHNESS = 0.2
# The first splits are made breadth first, so that most doomed contours are found out at once.
COARSE_LEVELS = 3
# A contour has about 30 points for each pixel of its radius. One that would outgrow this is drawn again.
MAX_POINTS_PER_PX = 64


@njit(cache=True, inline="always")
def _in_square(state: np.uint64) -> tuple[np.uint64, complex]:
    """Draw a uniform point in [-1, 1] squared with SplitMix64, whose stream, unlike a library's, never changes."""
    state += np.uint64(0x9E3779B97F4A7C15)
    bits = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    bits ^= bits >> np.uint64(31)
    return state, complex(np.int32(bits >> np.uint64(32)) * 2.0**-31, np.int32(bits) * 2.0**-31)


@njit(cache=True, inline="always")
def _norm(point: complex) -> float:
    return point.real * point.real + point.imag * point.imag


@njit(cache=True, inline="always")
def _in_ring(state: np.uint64, inner: float) -> tuple[np.uint64, complex]:
    while True:
        state, point = _in_square(state)
        if inner * inner < _norm(point) <= 1:
            return state, point


@njit(cache=True, inline="always")
def _midpoint(state: np.uint64, start: complex, end: complex, outer: float) -> tuple[np.uint64, complex]:
    while True:
        state, shift = _in_ring(state, 0.0)
        # Multiplying by the segment turns the disc as well as scaling it, which changes nothing and saves a root.
        point = (start + end) * 0.5 + shift * (end - start) * ROUGHNESS
        if _norm(point) <= outer * outer:
            return state, point


@njit(cache=True)
def contour(seed: int, outer: float, inner: float) -> Points:
    """Join four corners in a ring by sides roughened by midpoint displacement, and turn the whole at random."""
    state = np.uint64(seed)
    points = np.empty(int(MAX_POINTS_PER_PX * outer), np.complex128)
    corners = np.zeros(5, np.int64)
    side = 2**COARSE_LEVELS
    # The points still to be reached, nearest last.
    ahead = np.empty(4 * side + 64, np.complex128)
    while True:
        state, turn = _in_ring(state, 0.1)
        turn /= np.sqrt(_norm(turn))
        for quadrant in range(4):
            state, corner = _in_ring(state, inner / outer)
            ahead[quadrant * side] = complex(abs(corner.real), abs(corner.imag)) * outer * turn
            turn *= 1j
        ahead[4 * side] = ahead[0]

        legal, half = True, side // 2
        while legal and half:
            for place in range(half, 4 * side, 2 * half):
                state, ahead[place] = _midpoint(state, ahead[place - half], ahead[place + half], outer)
                legal &= _norm(ahead[place]) >= inner * inner
            half //= 2

        points[0] = here = ahead[0]
        count, top, corner_number = 1, 4 * side - 1, 3
        while legal and top >= 0:
            step = ahead[top] - here
            if max(abs(step.real), abs(step.imag)) > FINEST_SEGMENT_PX:
                state, ahead[top + 1] = _midpoint(state, here, ahead[top], outer)
                top += 1
                legal = _norm(ahead[top]) >= inner * inner and top + 1 < len(ahead)
            else:
                points[count] = here = ahead[top]
                if top == corner_number * side:
                    corners[corner_number], corner_number = count, corner_number - 1
                count, top = count + 1, top - 1
                legal = count < len(points)
        if legal:
            return points[:count], corners


@njit(cache=True)
def trace(outline: Points, factor: complex, mirrored: bool) -> tuple[Ink, int, int, int, int]:
    """Give a contour's one-pixel stroke and its box, once it is mirrored top to bottom and multiplied by `factor`.

    Each side is halved until each piece's ends are neighbours. So corners stay sharp, and a diagonal step is one move.
    """
    points, corners = outline
    total = corners[0]
    path = np.empty((2, total), np.int16)
    ends = np.empty(64, np.int64)
    ends[:5] = corners
    count, top, start, x, y = 0, 4, 0, 0, 0
    while top >= 0:
        point = points[ends[top]]
        point = (point.conjugate() if mirrored else point) * factor
        next_x, next_y = int(np.floor(point.real)), int(np.floor(point.imag))
        if ends[top] > start + 1 and max(abs(next_x - x), abs(next_y - y)) > 1:
            ends[top + 1] = (start + ends[top]) // 2
            top += 1
        else:
            x, y, start, top = next_x, next_y, ends[top], top - 1
            if start < total:
                path[0, count], path[1, count] = x, y
                count += 1
    ink = path[:, :count].copy()
    return ink, int(ink[0].min()), int(ink[1].min()), int(ink[0].max()), int(ink[1].max())


@njit(cache=True)
def fill(ink: Ink, left: int, top: int, right: int, bottom: int) -> Mask:
    """Make a mask of the box, with 1 for the stroke and all that it encloses."""
    # Two rings of padding: the outer one stops the flood and the inner one leads it round the shape.
    width, height = right - left + 5, bottom - top + 5
    unseen, stroke, flooded = 1, 2, 0
    cells = np.zeros((height, width), np.uint8)
    cells[1:-1, 1:-1] = unseen
    for index in range(ink.shape[1]):
        cells[ink[1, index] - top + 2, ink[0, index] - left + 2] = stroke
    flat = cells.reshape(-1)
    waiting = np.empty(flat.size, np.int32)
    waiting[0], count = width + 1, 1
    while count:
        count -= 1
        cell = waiting[count]
        for neighbour in (cell - 1, cell + 1, cell - width, cell + width):
            if flat[neighbour] == unseen:
                flat[neighbour], waiting[count] = flooded, neighbour
                count += 1
    return np.minimum(cells[2:-2, 2:-2], np.uint8(1))


@njit(cache=True)
def shared(first: Mask, second: Mask, across: int, down: int) -> int:
    """Count the pixels common to two masks, when the second's corner is at (across, down) in the first."""
    count = 0
    left, right = max(0, across), min(first.shape[1], across + second.shape[1])
    for row in range(max(0, down), min(first.shape[0], down + second.shape[0])):
        ours, theirs = first[row, left:right], second[row - down, left - across : right - across]
        for column in range(right - left):
            count += ours[column] & theirs[column]
    return count


@njit(cache=True)
def farther(first: Ink, second: Ink, across: int, down: int, slack: int, limit: int) -> bool:
    """Say whether all city-block distances between two strokes exceed `limit`, after `slack` comes off each axis."""
    xs, ys = first[0], first[1]
    zero, spare = np.int16(0), np.int16(slack)
    for index in range(second.shape[1]):
        x, y = np.int16(second[0, index] + across), np.int16(second[1, index] + down)
        least = np.int16(2**14)
        for other in range(len(xs)):
            along_x = max(np.int16(abs(np.int16(xs[other] - x)) - spare), zero)
            along_y = max(np.int16(abs(np.int16(ys[other] - y)) - spare), zero)
            least = min(least, np.int16(along_x + along_y))
        if least <= limit:
            return False
    return True
