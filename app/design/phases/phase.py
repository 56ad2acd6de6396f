"""A phase is a part of a study: blocks of items, with or without feedback, and a rule for stopping."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import Literal

from app.design.items import Item, Pace
from app.design.protocol import Protocol
from app.design.words import Saying


class Phase(ABC):
    """The rules alone. They keep a tally of each block's answers, and decide by that."""

    name: Literal["training", "test"]
    """As its trials record it. Training has feedback."""
    split: Literal["training", "test"]
    """Which of the stimulus set's images it shows."""
    block_title: str
    """What the dashboard calls one of its blocks."""
    most_trials: int

    must_be_passed = False
    """Whether the study ends for someone who gets to its end without passing."""
    streak_to_end_block: int | None = None
    """The right answers in a row that end a block early. The browser counts them too, so that it need not ask."""
    keeps_images_in_view = False
    """Whether a block's earlier images stay on the screen, sorted by their right answers."""
    has_new_rule_each_block = False
    """Whether what was learned in one block is of no use in the next."""
    typical_response_ms = 1000
    """Only for estimating how long the study takes."""

    def __init__(self, protocol: Protocol) -> None:
        self.pace = Pace(protocol.fixation_ms, protocol.exposure_ms)

    @property
    def has_feedback(self) -> bool:
        return self.name == "training"

    @property
    @abstractmethod
    def images_per_cell(self) -> int:
        """The most images that it needs of each category in each of its conditions."""

    def choices(self, categories: tuple[str, ...]) -> tuple[str, ...]:
        return categories

    @abstractmethod
    def blocks(self, items: Sequence[Item], seed: int | str) -> list[list[Item]]:
        """Put the items in one observer's order, in as many blocks as could be needed."""

    def tally(self, before: int, is_correct: bool) -> int:
        """Count one more answer of a block. Each block starts from 0."""
        return before + 1 if is_correct else before

    def is_passed(self, tally: int) -> bool:
        """Say whether a block that ends with this tally also ends the phase."""
        return False

    # What participants read.

    @abstractmethod
    def heading(self, block: int, blocks: int) -> Saying: ...

    @abstractmethod
    def goal(self, block: int) -> Saying:
        """Give the line that is read before starting a block."""

    def reminders(self) -> list[Saying]:
        """Give the lines that are read before a block, even on coming back to it."""
        return []

    def result(self, tally: int) -> list[Saying]:
        """Give the lines that are read after a block."""
        return []

    def prompt(self) -> Saying:
        """Give the line above the buttons. The browser fills in {streak}."""
        return Saying("choose")

    def placeholders(self) -> dict[str, int]:
        """Give its values for the consent text and the instructions."""
        return {}

    # What experimenters read. `images` is the number that the phase has.

    @abstractmethod
    def outline(self, images: int) -> str:
        """Say in a sentence what people will do."""

    @abstractmethod
    def facts(self, images: int) -> dict[str, str]:
        """Give its lines of the study's overview."""

    @abstractmethod
    def methods(self) -> Iterable[str]:
        """Give its sentences of the Methods."""
