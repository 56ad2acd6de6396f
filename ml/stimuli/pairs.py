"""The pairs of images whose similarity is measured in a network's layers."""

from collections.abc import Sequence

from ml.errors import RefusedError
from ml.stimuli.interface import StimulusSet
from ml.stimuli.pixels import Pixels


class Pairs:
    """Test images, each placed independently of the others. A finite set gives as many pairs as it has basis images."""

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
        available = stimuli.count("test", category, self.basis)
        self.vary = available != 1
        self.count = min(wanted, available or wanted) if self.vary else len(self.others)
        # How far on a basis image's partner is: past all the basis images where there are enough, and never itself.
        self._step = min(self.count, (available or 2 * self.count) // 2)

    def images(self, number: int) -> list[Pixels]:
        """A basis image, then its partners: one of its category, one of another, and one in each condition."""
        lap, other = divmod(number, len(self.others))
        return [
            self._draw(self.category, self.basis, number),
            self._draw(self.category, self.basis, number + self._step),
            self._draw(self.others[other], self.basis, lap),
            *(self._draw(self.category, condition, number) for condition in self.conditions),
        ]

    def _draw(self, category: str, condition: str, index: int) -> Pixels:
        count = self.stimuli.count("test", category, condition)
        return self.stimuli.draw("test", category, condition, index % count if count else index)
