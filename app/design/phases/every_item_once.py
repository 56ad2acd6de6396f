"""A test: every item once, in random order and without feedback."""

from collections.abc import Iterator, Sequence
from itertools import batched

from app.design.items import NONE_OF_THESE, Item
from app.design.phases.phase import Phase
from app.design.protocol import Protocol
from app.design.shuffling import shuffled
from app.design.words import Saying
from app.phrases import counted, listed


class EveryItemOnce(Phase):
    name = split = "test"
    block_title = "Test block"

    def __init__(self, protocol: Protocol, cells: int) -> None:
        super().__init__(protocol)
        self.test = protocol.test
        self.most_trials = self.test.images_per_cell * cells

    @property
    def images_per_cell(self) -> int:
        return self.test.images_per_cell

    def choices(self, categories: tuple[str, ...]) -> tuple[str, ...]:
        return (*categories, NONE_OF_THESE) if self.test.reject else categories

    def blocks(self, items: Sequence[Item], seed: int | str) -> list[list[Item]]:
        """The last block may be shorter."""
        order = shuffled(items, f"{seed}:test")
        return [list(block) for block in batched(order, self.test.block_trials, strict=False)]

    def heading(self, block: int, blocks: int) -> Saying:
        return Saying("test_block", {"block": block, "blocks": blocks})

    def goal(self, block: int) -> Saying:
        return Saying("test_begins" if block == 1 else "rest")

    def reminders(self) -> list[Saying]:
        return [Saying("may_reject")] if self.test.reject else []

    def outline(self, images: int) -> str:
        return f"They are then tested on {images:,} images."

    def facts(self, images: int) -> dict[str, str]:
        return {"Test": f"{counted(images, 'image')}, the same for every person and network"}

    def methods(self) -> Iterator[str]:
        yield (
            "Those who met this criterion were tested without feedback, in random order, in blocks of "
            f"{self.test.block_trials}."
        )
        if self.test.reject:
            yield f'In the test, "{NONE_OF_THESE}" could also be chosen, and was right in {listed(self.test.reject)}.'
