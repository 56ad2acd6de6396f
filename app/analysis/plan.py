"""What a study decides about its analysis beforehand."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import ClassVar, NamedTuple


@dataclass(frozen=True)
class Contrast:
    """A planned comparison: mean accuracy in the `first` conditions minus that in the `second`."""

    name: str
    first: tuple[str, ...]
    second: tuple[str, ...]

    def weights(self) -> dict[str | None, float]:
        return {
            name: self.first.count(name) / len(self.first) - self.second.count(name) / len(self.second)
            for name in self.first + self.second
        }


@dataclass(frozen=True)
class Criterion:
    """Training ends with the first block that reaches this accuracy, and a test follows."""

    accuracy: float
    block_size: int | None = None
    """Shorter blocks are unfinished. If not given, the longest block in the trials."""
    max_blocks: int | None = None
    """An observer who is short of both this and the criterion has not finished training."""
    training_is_measurement: ClassVar[bool] = False

    @property
    def max_images(self) -> int | None:
        return self.block_size * self.max_blocks if self.block_size and self.max_blocks else None


@dataclass(frozen=True)
class StreakCriterion:
    """A problem ends with this many right answers in a row, or after `max_images`, and no test follows."""

    correct: int
    max_images: int
    training_is_measurement: ClassVar[bool] = True


class Plan(NamedTuple):
    """Results are cached under their plan, so every part of it is hashable."""

    baseline: str | None = None
    contrasts: tuple[Contrast, ...] = ()
    criterion: Criterion | StreakCriterion | None = None
    options: frozendict[str, Hashable] = frozendict()
    """The values of measures' options by name. One that the study does not set is absent."""

    @property
    def training_is_measurement(self) -> bool:
        """Whether training itself is what the study measures, because there is no test."""
        return self.criterion is not None and self.criterion.training_is_measurement
