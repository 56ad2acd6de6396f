"""Some conditions of a set, as a set of their own."""

from collections.abc import Sequence

from ml.stimuli.interface import Split, StimulusSet
from ml.stimuli.pixels import Pixels


class ChosenConditions:
    """As in any set, the first is the one that is trained on."""

    def __init__(self, source: StimulusSet, conditions: Sequence[str]) -> None:
        self.name, self.variant, self.size_px = source.name, source.variant, source.size_px
        self.categories, self.conditions = source.categories, tuple(conditions)
        self._source = source

    def count(self, split: Split, category: str, condition: str) -> int | None:
        return self._source.count(split, category, condition)

    def draw(self, split: Split, category: str, condition: str, index: int) -> Pixels:
        return self._source.draw(split, category, condition, index)
