"""The pairs of images whose similarity is measured in a network's layers."""

from collections.abc import Sequence

from ml.errors import RefusedError
from ml.stimuli.interface import StimulusSet
from ml.stimuli.pixels import Pixels


class Pairs:
    """Test images, each placed independently of the others. Unless a category is one image, none is used twice."""

    def __init__(
        self, stimuli: StimulusSet, categories: Sequence[str], category: str, conditions: Sequence[str], wanted: int
    ) -> None:
        self.stimuli, self.category, self.conditions = stimuli, category, conditions
        self.basis = stimuli.conditions[0]
        if category not in categories:
            raise RefusedError(f"The network did not learn {category!r}. Choose from {', '.join(categories)}.")
        for condition in (self.basis, *conditions):
            if stimuli.count("test", category, condition) == 0:
                raise RefusedError(f"Category {category!r} has no test images in the condition {condition!r}.")
        self.others = [each for each in categories if each != category and stimuli.count("test", each, self.basis) != 0]
        if not self.others:
            raise RefusedError(f"The lower bound needs test images of another category in {self.basis!r}.")
        self.vary = stimuli.count("test", category, self.basis) != 1
        self.count = self._most_pairs(wanted) if self.vary else len(self.others)

    def _most_pairs(self, wanted: int) -> int:
        """Count the pairs that share no image. Others would not be independent, and would narrow the interval."""

        def available(category: str, condition: str) -> int:
            return self.stimuli.count("test", category, condition) or 2 * wanted

        return min(
            wanted,
            available(self.category, self.basis) // 2,
            len(self.others) * min(available(other, self.basis) for other in self.others),
            *(available(self.category, condition) for condition in self.conditions),
        )

    def images(self, number: int) -> list[Pixels]:
        """Draw a basis image, then its partners: one of its category, one of another, and one in each condition."""
        lap, other = divmod(number, len(self.others))
        return [
            self._draw(self.category, self.basis, number),
            self._draw(self.category, self.basis, number + self.count),
            self._draw(self.others[other], self.basis, lap),
            *(self._draw(self.category, condition, number) for condition in self.conditions),
        ]

    def _draw(self, category: str, condition: str, index: int) -> Pixels:
        count = self.stimuli.count("test", category, condition)
        return self.stimuli.draw("test", category, condition, index % count if count else index)
