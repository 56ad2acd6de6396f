"""Contours, their copies, and how two placed shapes can stand to each other.

Most proposed scenes are illegal. So a contour is worked out only when something needs its pixels, and each relation
first tries to answer from centres and boxes.
"""

from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

from ml.stimuli.svrt import kernels


class Stroke(NamedTuple):
    """Pixels and their inclusive box, relative to the centre."""

    ink: kernels.Ink
    left: int
    top: int
    right: int
    bottom: int


class Contour:
    """A random closed outline in a ring about its centre, or a scaled, turned or mirrored copy of one."""

    def __init__(self, seed: int, outer: float, inner: float) -> None:
        self._ring = seed, float(outer), float(inner)
        self._factor, self._mirrored = 1 + 0j, False
        # No pixel is further than this from the centre.
        self.reach = outer + 1.5

    def times(self, factor: complex) -> "Contour":
        """Make a copy, scaled by the factor's size and turned through its angle."""
        copy = Contour(*self._ring)
        copy.points, copy._factor, copy._mirrored = self.points, self._factor * factor, self._mirrored
        copy.reach = self._ring[1] * abs(copy._factor) + 1.5
        return copy

    def mirrored(self, normal: complex = 1) -> "Contour":
        """Make a copy reflected in the line at right angles to `normal`: by default, left to right."""
        copy = self.times(1)
        copy._factor, copy._mirrored = -((normal / abs(normal)) ** 2) * self._factor.conjugate(), not self._mirrored
        return copy

    @cached_property
    def points(self) -> kernels.Points:
        return kernels.contour(*self._ring)

    @cached_property
    def stroke(self) -> Stroke:
        return Stroke(*kernels.trace(self.points, self._factor, self._mirrored))

    @cached_property
    def body(self) -> kernels.Mask:
        return kernels.fill(*self.stroke)


class Shape:
    """A contour with its centre on a whole pixel, so that copies of it are identical pixel for pixel."""

    __slots__ = ("contour", "x", "y")

    def __init__(self, contour: Contour, centre: complex) -> None:
        self.contour, self.x, self.y = contour, int(centre.real // 1), int(centre.imag // 1)

    @property
    def centre(self) -> complex:
        return complex(self.x, self.y)


def _farther(first: Shape, second: Shape, slack: int, limit: int) -> bool:
    across, down = second.x - first.x, second.y - first.y
    ours, theirs = first.contour.stroke, second.contour.stroke
    between_x = max(theirs.left + across - ours.right, ours.left - theirs.right - across, slack)
    between_y = max(theirs.top + down - ours.bottom, ours.top - theirs.bottom - down, slack)
    if between_x + between_y - 2 * slack > limit:
        return True
    return kernels.farther(ours.ink, theirs.ink, across, down, slack, limit)


def clear(first: Shape, second: Shape, margin_px: int = 0) -> bool:
    """Say whether at least one blank pixel lies between the outlines, and a city-block margin beyond that."""
    return _farther(first, second, 1, margin_px)


def within(first: Shape, second: Shape, distance_px: int) -> bool:
    """Say whether the outlines come this close, in city-block distance."""
    return not _farther(first, second, 0, distance_px)


def _covers_centre(large: Shape, small: Shape) -> bool:
    _, left, top, right, bottom = large.contour.stroke
    x, y = small.x - large.x, small.y - large.y
    return left < x < right and top < y < bottom and bool(large.contour.body[y - top, x - left])


def inside(small: Shape, large: Shape, margin_px: int = 0) -> bool:
    return _covers_centre(large, small) and clear(large, small, margin_px) and shared_pixels(large, small) > 0


def outside(first: Shape, second: Shape, margin_px: int = 0) -> bool:
    return not _covers_centre(second, first) and clear(second, first, margin_px) and not shared_pixels(second, first)


def shared_pixels(first: Shape, second: Shape) -> int:
    """Count the pixels that two filled shapes share, outlines included."""
    across, down = second.x - first.x, second.y - first.y
    if across * across + down * down > (first.contour.reach + second.contour.reach) ** 2:
        return 0
    ours, theirs = first.contour.stroke, second.contour.stroke
    if max(theirs.left + across - ours.right, ours.left - theirs.right - across) > 0:
        return 0
    if max(theirs.top + down - ours.bottom, ours.top - theirs.bottom - down) > 0:
        return 0
    corner = theirs.left + across - ours.left, theirs.top + down - ours.top
    return kernels.shared(first.contour.body, second.contour.body, *corner)


def touching(shape: Shape, group: Iterable[Shape], most_pixels: int) -> bool:
    count = 0
    for other in group:
        if _covers_centre(other, shape):
            return False
        count += shared_pixels(other, shape)
    return 1 <= count <= most_pixels


def in_line(first: complex, middle: complex, last: complex, tolerance_px: float) -> bool:
    """Say whether `middle` lies between the other two, this close to the line that joins them."""
    if first == last:
        return False
    along = (middle - first) / (last - first)
    return 0 <= along.real <= 1 and abs(along.imag * (last - first)) <= tolerance_px


def circumcentre(first: complex, second: complex, third: complex) -> complex | None:
    """Find the point that is equally far from all three, or None if they lie on one line."""
    one, other = second - first, third - first
    area = (one.conjugate() * other).imag
    return first + (other * abs(one) ** 2 - one * abs(other) ** 2) / (2j * area) if area else None
