"""The 23 problems. Each proposes one scene for a label, and is asked again if the scene is illegal.

What is drawn again after a failure, the whole scene or one position, follows Fleuret's generator, because it shapes
the distribution of the images.
"""

import cmath
from collections.abc import Callable, Sequence
from itertools import permutations

from ml.stimuli.svrt.canvas import Canvas, IllegalSceneError, require
from ml.stimuli.svrt.shapes import Contour, Shape, circumcentre, clear, in_line, inside, outside, touching, within

Scene = list[Shape]


def same_or_different(c: Canvas, label: int) -> Scene:
    return c.scatter(c.contours("big", "aa" if label else "ab"))


def near_the_border(c: Canvas, label: int) -> Scene:
    large = c.drop(c.contour("huge plump"))
    if label:
        return [large, c.add("small", lambda small: inside(small, large) and not clear(small, large, 1))]
    return [large, c.add("small", lambda small: inside(small, large, c.width // 8))]


def touching_groups(c: Canvas, label: int) -> Scene:
    def far(shape: Shape, *group: Shape) -> bool:
        return all(outside(shape, other, c.width // 8) for other in group)

    c.tries = 100
    first = c.drop(c.contour("medium"))
    second = c.place("medium", lambda new: touching(new, [first], 3))
    if label:
        third = c.place("medium", lambda new: far(new, first, second))
        fourth = c.place("medium", lambda new: touching(new, [third], 3) and far(new, first, second))
    else:
        third = c.place("medium", lambda new: touching(new, [first, second], 3))
        fourth = c.place("medium", lambda new: far(new, first, second, third))
    return [first, second, third, fourth]


def inside_or_outside(c: Canvas, label: int) -> Scene:
    large = c.drop(c.contour("huge plump"))
    return [large, c.add("small", lambda small: (inside if label else outside)(small, large))]


def two_pairs(c: Canvas, label: int) -> Scene:
    return c.one_by_one(c.contours("medium", "aabb" if label else "abcd"))


def equal_distances(c: Canvas, label: int) -> Scene:
    if label or c.variant == "repaired":
        half = c.uniform(0, c.width)
        arms = [(c.point(0, c.width - c.unit), half * c.direction()) for _ in range(2)]
        p, q, r, s = c.spread([middle + side * arm for middle, arm in arms for side in (1, -1)])
    else:
        p, q, r, s = c.spread([c.point(0, c.width - c.unit) for _ in range(4)])
        require(abs(abs(p - q) - abs(r - s)) >= c.unit)
    contours = c.contours("small", "aabb")
    if c.variant != "repaired":
        return c.arrange(contours, [p, q, r, s])
    # Both labels have the same four places, and differ only in which shapes are on them.
    require(abs(abs(p - r) - abs(q - s)) >= c.unit)
    return [c.arrange(contours, [p, r, q, s]), c.arrange(contours, [p, q, r, s])][label]


def pairs_or_triples(c: Canvas, label: int) -> Scene:
    return c.one_by_one(c.contours("medium", "aaabbb" if label else "aabbcc"))


def copy_inside(c: Canvas, label: int) -> Scene:
    # Nested scenes fail more often. Tossing afresh each time makes them rare in label 0, which is the original's leak.
    nested = label or (c.coin if c.variant == "repaired" else c.random() < 0.5)
    outer, inner = c.contours("huge plump", "ab" if nested and not label else "aa")
    large = c.drop(outer)
    return [large, c.add(inner.times(0.5), lambda small: (inside if nested else outside)(small, large))]


def large_in_line(c: Canvas, label: int) -> Scene:
    large = c.contour("medium")
    small = large.times(0.5)
    contours = [large, small, small] if label else [small, large, small]
    return c.arrange(contours, c.line(c.anywhere(), c.anywhere(), 0.25, 0.75))


def on_a_square(c: Canvas, label: int) -> Scene:
    centres = c.spread(c.square() if label else [c.anywhere() for _ in range(4)])
    return c.arrange(c.contours("small", "aaaa"), centres)


def in_contact(c: Canvas, label: int) -> Scene:
    c.tries = 100
    large = c.drop(c.contour("huge"))
    if label:
        return [large, c.place("medium full", lambda new: touching(new, [large], 4))]
    return [large, c.place("medium full", lambda new: outside(new, large) and not within(new, large, c.width // 12))]


def close_pair(c: Canvas, label: int) -> Scene:
    middle = complex(c.uniform(0.25, 0.75), c.uniform(0.25, 0.75)) * c.width
    arm = c.direction() * c.uniform(0.1, 0.6) * c.width
    half_base = cmath.rect(1, c.uniform(0.05, 0.25) * cmath.pi)
    apex, left, right = middle - arm, middle + arm * half_base, middle + arm / half_base
    contours = [c.contour("medium plump"), *c.contours("small plump", "ab")]
    return c.arrange(contours, [apex, left, right] if label else [left, apex, right])


def same_offsets(c: Canvas, label: int) -> Scene:
    def beside(new: Shape, own: Shape, *others: Shape) -> bool:
        return within(new, own, c.width // 4) and all(clear(new, old) for old in (own, *others))

    c.tries = 100
    large, small = c.contour("big plump"), c.contour("small plump")
    first = c.drop(large)
    companion = c.place(small, lambda new: beside(new, first))

    def matching(second: Shape) -> Shape:
        return Shape(small, second.centre + companion.centre - first.centre)

    def has_room(new: Shape) -> bool:
        spot = matching(new)
        return c.fits(spot) and all(clear(one, old) for one in (new, spot) for old in (first, companion))

    second = c.place(large, has_room)
    last = spot = matching(second)
    if not label:
        last = c.place(
            small, lambda new: abs(new.centre - spot.centre) >= c.width // 4 and beside(new, second, first, companion)
        )
    return [first, companion, second, last]


def aligned(c: Canvas, label: int) -> Scene:
    if label:
        centres = c.line(c.inset(), c.inset())
    else:
        centres = [c.inset() for _ in range(3)]
        require(not any(in_line(p, q, r, c.width // 20) for p, q, r in permutations(centres)))
    return c.arrange(c.contours("small", "aaa"), centres)


def same_on_a_square(c: Canvas, label: int) -> Scene:
    centres = c.spread(c.square())
    return c.arrange(c.contours("small", "aaaa" if label else "abcd"), centres)


def _in_rows(c: Canvas, looks: Sequence[Sequence[Contour]], partner_x: Callable[[float], float]) -> list[Scene]:
    """Place three shapes, each with a partner on its row, where every one of `looks` would be legal."""
    for _ in range(1000):
        originals = [c.inset() for _ in range(3)]
        centres = originals + [complex(partner_x(each.real), each.imag) for each in originals]
        try:
            return [c.arrange(contours, centres) for contours in looks]
        except IllegalSceneError:
            continue
    raise IllegalSceneError


def mirrored_partners(c: Canvas, label: int) -> Scene:
    contour = c.contour("small")
    looks = [[contour] * 6, [contour] * 3 + [contour.mirrored()] * 3]
    if c.variant != "repaired":
        return _in_rows(c, [looks[label]], lambda x: c.width - x)[0]
    # The axis moves, and keeps off the midline, where each pixel would have a fixed partner.
    axis = c.width / 2 + c.uniform(1 / 16, 1 / 4) * c.width * (1 if c.coin else -1)
    return _in_rows(c, looks, lambda x: 2 * axis - x)[label]


def odd_one_equidistant(c: Canvas, label: int) -> Scene:
    def somewhere() -> complex:
        return c.point(c.unit // 2, c.unit // 2 + c.width - c.unit)

    p, q, r = somewhere(), somewhere(), somewhere()
    if (middle := circumcentre(p, q, r)) is None:
        raise IllegalSceneError
    contours = c.contours("small", "aaab")
    if c.variant != "repaired":
        odd = middle if label else somewhere()
        require(label or abs(odd - middle) >= c.unit)
        return c.arrange(contours, c.spread([p, q, r, odd]))
    # Both labels have the same four places. In label 0 the odd shape has changed places with another.
    c.spread([p, q, r, middle])
    other_middle = circumcentre(p, q, middle)
    require(other_middle is None or abs(r - other_middle) >= c.unit)
    return [c.arrange(contours, [p, q, middle, r]), c.arrange(contours, [p, q, r, middle])][label]


def symmetric_places(c: Canvas, label: int) -> Scene:
    return _in_rows(c, [c.contours("small", "aaaaaa")], lambda x: c.width - x if label else c.inset().real)[0]


def _two_scales(c: Canvas, label: int, turn: Callable[[], complex]) -> Scene:
    lesser, greater = sorted([c.uniform(1, 4), c.uniform(1, 4)])
    first = c.contour("medium", greater / 2)
    second = first if label else c.contour("medium", greater / 2)
    return c.scatter([first.times(turn()), second.times(turn() * lesser / greater)])


def scaled_copy(c: Canvas, label: int) -> Scene:
    return _two_scales(c, label, lambda: 1)


def reflected_copy(c: Canvas, label: int) -> Scene:
    here, there = c.anywhere(), c.anywhere()
    require(here != there)
    first, second = c.contours("modest", "ab")
    return c.arrange([first, first.mirrored(there - here) if label else second], [here, there])


def scaled_and_turned_copy(c: Canvas, label: int) -> Scene:
    return _two_scales(c, label, c.direction)


def same_in_line(c: Canvas, label: int) -> Scene:
    return c.arrange(c.contours("small", "aaa" if label else "abc"), c.line(c.inset(), c.inset()))


def one_in_one_out(c: Canvas, label: int) -> Scene:
    large = c.drop(c.contour("huge plump"))
    where, other = (inside, outside) if label else (inside, inside) if c.random() < 0.5 else (outside, outside)
    first = c.add("small", lambda small: where(small, large))
    return [large, first, c.add("small", lambda small: other(small, large) and outside(small, first))]


PROBLEMS: dict[int, Callable[[Canvas, int], Scene]] = {
    1: same_or_different,
    2: near_the_border,
    3: touching_groups,
    4: inside_or_outside,
    5: two_pairs,
    6: equal_distances,
    7: pairs_or_triples,
    8: copy_inside,
    9: large_in_line,
    10: on_a_square,
    11: in_contact,
    12: close_pair,
    13: same_offsets,
    14: aligned,
    15: same_on_a_square,
    16: mirrored_partners,
    17: odd_one_equidistant,
    18: symmetric_places,
    19: scaled_copy,
    20: reflected_copy,
    21: scaled_and_turned_copy,
    22: same_in_line,
    23: one_in_one_out,
}
