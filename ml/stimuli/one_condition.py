"""One condition of a set, as a set of its own."""

from ml.stimuli.interface import Split, StimulusSet
from ml.stimuli.pixels import Pixels


class OneCondition:
    """Being the first condition, it is the one that is trained on."""

    def __init__(self, source: StimulusSet, condition: str) -> None:
        self.name, self.variant, self.size_px = source.name, source.variant, source.size_px
        self.categories, self.conditions = source.categories, (condition,)
        self._source = source

    def count(self, split: Split, category: str, condition: str) -> int | None:
        return self._source.count(split, category, condition)

    def draw(self, split: Split, category: str, condition: str, index: int) -> Pixels:
        return self._source.draw(split, category, condition, index)
