"""The tidy record in which every result is reported."""

from dataclasses import dataclass
from math import isfinite
from typing import SupportsFloat


@dataclass(slots=True)
class Estimate:
    """One number. A field is null where it does not apply, and `value` is null where the number is undefined."""

    metric: str
    observer: str
    """An observer's name, or a group's: `humans`, `simulated` or a network's label."""
    other: str | None = None
    condition: str | None = None
    """Null for all conditions together."""
    value: float | None = None
    low: float | None = None
    high: float | None = None
    n: int | None = None
    """How many of the things in `over` there were; without an interval, how many observers or trials."""
    over: str | None = None
    """What the 95% interval from `low` to `high` is taken over: participants, seeds, learners or images."""
    stimulus_set: str | None = None
    contrast: str | None = None
    category: str | None = None
    response: str | None = None
    block: int | None = None
    minimum: float | None = None
    """The lowest error consistency that the two accuracies allow."""
    maximum: float | None = None
    """The highest error consistency that the two accuracies allow."""
    observed: float | None = None
    """The share of images that both got right or both got wrong."""
    expected: float | None = None
    """That share for independent observers of the same accuracies."""
    note: str | None = None
    """Why a value is missing, or what was left out of it."""

    def record(self) -> dict[str, str | float | None]:
        # dataclasses.asdict copies deeply, and takes ten times as long.
        return {name: getattr(self, name) for name in self.__slots__}


def defined(value: SupportsFloat) -> float | None:
    """Make a number fit for an `Estimate`: a plain float, or None if it is not finite."""
    number = float(value)
    return number if isfinite(number) else None
