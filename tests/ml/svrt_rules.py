"""Each problem's rule, decided from pixels alone by slow and obvious means. It shares no code with the generator."""

from functools import cached_property
from itertools import combinations, permutations

import numpy as np
from scipy import ndimage
from scipy.spatial import cKDTree
from scipy.spatial.distance import cdist

EIGHT_NEIGHBOURS = np.ones((3, 3))


class Part:
    """One connected piece of ink."""

    def __init__(self, mask):
        self.mask, self.points = mask, np.argwhere(mask)[:, ::-1]
        self.corner = self.points.min(axis=0)
        self.form = frozenset(map(tuple, self.points - self.corner))
        self.size = np.ptp(self.points, axis=0).max() + 1

    @cached_property
    def filled(self):
        return ndimage.binary_fill_holes(self.mask)

    def holds(self, other):
        return self.filled[other.mask].all()


def parts_of(pixels):
    """Largest first."""
    labels, count = ndimage.label(pixels == 0, EIGHT_NEIGHBOURS)
    return sorted((Part(labels == number + 1) for number in range(count)), key=lambda part: -part.size)


def gap(first, second):
    return cdist(first.points, second.points).min()


def apart(first, second):
    """For copies, the distance between their centres."""
    return np.linalg.norm(first.corner - second.corner)


def copies(parts):
    """Groups of identical parts, smallest first."""
    groups = {}
    for part in parts:
        groups.setdefault(part.form, []).append(part)
    return sorted(groups.values(), key=len)


def counts(parts):
    return [len(group) for group in copies(parts)]


def is_square(points):
    distances = sorted(np.linalg.norm(first - second) for first, second in combinations(points, 2))
    return np.ptp([*distances[:4], *np.divide(distances[4:], 2**0.5)]) < 2.5


def off_line(first, middle, last):
    """How far `middle` is from the segment between the others."""
    side = last - first
    return np.linalg.norm(first + side * np.clip((middle - first) @ side / (side @ side), 0, 1) - middle)


def is_line(points, tolerance=1.5):
    return any(off_line(*order) <= tolerance for order in permutations(points))


def symmetric_places(parts, width):
    """Every part has a partner on its row, and all the pairs have the same midpoint, near the canvas's."""
    places = {tuple(part.corner) for part in parts}
    total = 2 * np.mean([x for x, _ in places])
    return places == {(round(total) - x, y) for x, y in places} and abs(total - width) < width / 6


def own_mirror_image(pixels):
    ink = np.flatnonzero((pixels == 0).any(axis=0))
    box = pixels[:, ink[0] : ink[-1] + 1]
    return (box == box[:, ::-1]).all()


def mismatch(large, small, angles_deg=(0,), flip=False):
    """The least mean distance between the outlines, in the smaller's pixels, once `large` is fitted on to `small`."""

    def centred(part):
        body = np.argwhere(part.filled)[:, ::-1] @ [1, 1j]
        return part.points @ [1, 1j] - body.mean(), len(body) - len(part.points) / 2

    (ours, our_area), (theirs, their_area) = centred(large), centred(small)
    ours = (-ours.conj() if flip else ours) * (their_area / our_area) ** 0.5
    target, best = cKDTree(np.c_[theirs.real, theirs.imag]), np.inf
    for angle in np.radians(angles_deg):
        turned = ours * np.exp(1j * angle)
        best = min(best, target.query(np.c_[turned.real, turned.imag])[0].mean())
    return best


def reflection_mismatch(first, second, centres):
    across = (centres[1] - centres[0]) @ [1, 1j]
    return mismatch(first, second, [2 * np.degrees(np.angle(across))], flip=True)


def follows_rule(problem, label, pixels, outlines, centres):
    """Whether an image has what its label promises.

    `outlines` are its shapes drawn one at a time, needed only where they touch. `centres` are in the same order.
    """
    width, parts = len(pixels), parts_of(pixels)
    large, *rest = parts
    corners = [part.corner for part in parts]
    match problem:
        case 1:
            return counts(parts) == ([2] if label else [1, 1])
        case 2:
            distance = gap(*parts)
            return large.holds(rest[0]) and (distance < 2.5 if label else distance > width / 8 / 2**0.5)
        case 3:
            sizes = sorted(sum(part.mask[each.mask].all() for each in outlines) for part in parts)
            overlap = sum((a.filled & b.filled).sum() for a, b in combinations(outlines, 2))
            far = gap(*parts) > width / 8 / 2**0.5
            return sizes == ([2, 2] if label else [1, 3]) and 2 <= overlap <= 6 and far
        case 4:
            return len(parts) == 2 and large.holds(rest[0]) == label
        case 5:
            return counts(parts) == ([2, 2] if label else [1, 1, 1, 1])
        case 6:
            difference = abs(np.subtract(*(apart(*pair) for pair in copies(parts))))
            return counts(parts) == [2, 2] and (difference < 3 if label else difference > width // 6 - 3)
        case 7:
            return counts(parts) == ([3, 3] if label else [2, 2, 2])
        case 8:
            same, nested = mismatch(*parts) < 0.65, large.holds(rest[0])
            return same and nested if label else same != nested
        case 9:
            between = (
                off_line(
                    centres[outlines_of(rest[0], outlines)],
                    centres[outlines_of(large, outlines)],
                    centres[outlines_of(rest[1], outlines)],
                )
                <= 1.5
            )
            return counts(parts) == [1, 2] and is_line(centres) and between != label
        case 10:
            return counts(parts) == [4] and is_square(corners) == label
        case 11:
            shared = (outlines[0].filled & outlines[1].filled).sum()
            return len(parts) == 1 and 1 <= shared <= 4 if label else not shared and gap(*parts) > width / 12 / 2**0.5
        case 12:
            close = min(combinations(range(3), 2), key=lambda pair: np.linalg.norm(np.subtract(*centres[[*pair]])))
            return counts(parts) == [1, 1, 1] and (outlines_of(large, outlines) not in close) == label
        case 13:
            big, little = (group[0].corner - group[1].corner for group in copies(parts))
            return counts(parts) == [2, 2] and ((big == little).all() or (big == -little).all()) == label
        case 14:
            return counts(parts) == [3] and is_line(corners) == label
        case 15:
            return is_square(centres) and counts(parts) == ([4] if label else [1, 1, 1, 1])
        case 16:
            return counts(parts) == ([3, 3] if label else [6]) and own_mirror_image(pixels) == label
        case 17:
            (odd,), _ = copies(parts)
            distances = np.linalg.norm(centres - centres[outlines_of(odd, outlines)], axis=1)
            return counts(parts) == [1, 3] and (np.ptp(distances[distances > 0]) < 3) == label
        case 18:
            return counts(parts) == [6] and symmetric_places(parts, width) == label
        case 19:
            return (mismatch(*parts) < 0.65) == label
        case 20:
            return (reflection_mismatch(*outlines, centres) < 0.65) == label
        case 21:
            return (mismatch(*parts, range(0, 360, 4)) < 0.65) == label
        case 22:
            return is_line(centres) and counts(parts) == ([3] if label else [1, 1, 1])
        case 23:
            return len(parts) == 3 and (large.holds(rest[0]) != large.holds(rest[1])) == label


def outlines_of(part, outlines):
    """Which of the shapes this part is."""
    return next(index for index, each in enumerate(outlines) if (each.mask == part.mask).all())
