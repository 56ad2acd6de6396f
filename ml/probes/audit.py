"""Does anything trivial about a set's images give their categories away?"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ml.errors import RefusedError
from ml.probes.cues import Measures, measure, measure_upload
from ml.stimuli.interface import Split, StimulusSet
from ml.stimuli.pictures import Pictures
from ml.stimuli.pixels import pixel_hash

IMAGES = 2000
# Above this size fewer images are taken by default, so that an audit still takes seconds.
FULL_AUDIT_PX = 320
MIN_PER_CATEGORY = 4
# The chance that any interval of one audit misses its true value, however many cues there are.
ERROR_RATE = 0.01
# A cue is ruled out only if it cannot be this much better than chance. Weaker shortcuts take thousands of images.
MAX_MISSED_LEAD = 0.2
RIDGE = 3.0

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Finding:
    cue: str
    accuracy: float
    low: float
    high: float
    flagged: bool
    chance: float
    n: int
    """Held-out images."""
    stimulus_set: str
    variant: str
    condition: str
    ruled_out: bool
    """Whether there were images enough to say that it is no shortcut. A cue can be neither this nor flagged."""


def audit(
    source: StimulusSet,
    condition: str | None = None,
    categories: tuple[str, ...] = (),
    *,
    images: int | None = None,
    shuffle_labels: bool = False,
    seed: int = 0,
    on_images: Callable[[int, int], None] = lambda done, total: None,
) -> list[Finding]:
    """For each cue, a classifier is fitted on half of the images and scored on the other half.

    Categories have equal numbers, so that chance is one over their number. By default the condition is the one that
    observers are trained on.
    """
    condition, categories = condition or source.conditions[0], categories or source.categories
    if condition not in source.conditions:
        raise RefusedError(f"There is no condition {condition!r}. Choose from {', '.join(source.conditions)}.")
    images = images or max(IMAGES // 8, round(IMAGES * min(1, FULL_AUDIT_PX / source.size_px) ** 2))
    measured = _measure_equally(source, condition, categories, images // len(categories), on_images)
    generator = np.random.default_rng(seed % 2**32)
    if shuffle_labels:
        measured = [measured[index] for index in generator.permutation(len(measured))]
    labels = np.arange(len(measured)) % len(categories)
    per_category = len(measured) // len(categories)
    fitted = per_category // 2 * len(categories)
    held_out, chance, findings = len(measured) - fitted, 1 / len(categories), []
    for cue in measured[0]:
        features = np.stack([each[cue] for each in measured])
        guesses = _classify(features[:fitted], labels[:fitted], features[fitted:])
        hits = int((guesses == labels[fitted:]).sum())
        low, high = _exact_interval(hits, held_out, ERROR_RATE / len(measured[0]))
        where = source.name, source.variant, condition
        flagged = low > chance
        ruled_out = not flagged and high < _shortcut_accuracy(chance)
        findings.append(Finding(cue, hits / held_out, low, high, flagged, chance, held_out, *where, ruled_out))
    return findings


def _shortcut_accuracy(chance: float) -> float:
    """Return the accuracy that must be excluded. A cue that gives away just one of many categories doubles chance."""
    return min(chance + MAX_MISSED_LEAD, 2 * chance)


def _measure_equally(
    source: StimulusSet, condition: str, categories: tuple[str, ...], most: int, on_images: Callable[[int, int], None]
) -> list[Measures]:
    """Measure one image of each category, then the next of each, and so on."""
    splits: tuple[Split, ...] = ("training", "validation", "test", "extended")
    places = []
    for category in categories:
        counts = {split: source.count(split, category, condition) for split in splits}
        places.append([(split, i) for split, n in counts.items() for i in range(most if n is None else min(n, most))])
    most = min(most, *map(len, places))
    sizes = (
        {each.hash: (each.width_px, each.height_px) for each in source.pictures} if isinstance(source, Pictures) else {}
    )
    # A copy among the held-out images would be recognised, not predicted.
    distinct: list[dict[str, Measures]] = [{} for _ in categories]
    for number in range(most):
        on_images(number * len(categories), most * len(categories))
        for category, own, found in zip(categories, places, distinct, strict=True):
            pixels = source.draw(own[number][0], category, condition, own[number][1])
            key = pixel_hash(pixels)
            found[key] = measure_upload(pixels, *sizes[key]) if sizes else measure(pixels)
    if (fewest := min(map(len, distinct))) < MIN_PER_CATEGORY:
        raise RefusedError(
            f"An audit needs {MIN_PER_CATEGORY} different images of each category, and in {condition} one has {fewest}."
        )
    return [each for row in zip(*(found.values() for found in distinct), strict=False) for each in row]


def _classify(known: Floats, labels: NDArray[np.int_], unknown: Floats) -> NDArray[np.intp]:
    """Guess labels by kernel ridge regression on ranks, which finds differences in spread or level, in any units."""
    ordered = np.sort(known, axis=0).T

    def ranks(rows: Floats) -> Floats:
        pairs = zip(ordered, rows.T, strict=True)
        summed = [np.searchsorted(a, b, "left") + np.searchsorted(a, b, "right") for a, b in pairs]
        return np.stack(summed, axis=1, dtype=np.float64)

    first, second = ranks(known), ranks(unknown)
    variance = max(float(first.var(axis=0).sum()), 1e-9)

    def likeness(rows: Floats) -> Floats:
        squares = np.square(rows).sum(1)[:, None] + np.square(first).sum(1) - 2 * rows @ first.T
        alike: Floats = np.exp(-squares / variance)
        return alike

    targets = np.eye(labels.max() + 1)[labels]
    weights = np.linalg.solve(likeness(first) + RIDGE * np.eye(len(known)), targets - targets.mean())
    # Rounded, so that a cue that never varies gives one answer and not rounding noise.
    guesses: NDArray[np.intp] = np.argmax((likeness(second) @ weights).round(9), axis=1)
    return guesses


def _exact_interval(hits: int, n: int, error_rate: float) -> tuple[float, float]:
    """Clopper and Pearson's, which keeps its promise on a handful of images too."""
    # scipy.stats.binomtest gives the same limits, but takes 0.4 s longer to import.
    from scipy.special import betaincinv

    low = betaincinv(hits, n - hits + 1, error_rate / 2) if hits else 0.0
    high = betaincinv(hits + 1, n - hits, 1 - error_rate / 2) if hits < n else 1.0
    return float(low), float(high)
