"""One observer's way through an arm: the order of its items, and where each answer leads."""

from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple

from app.design.arm import Arm, Part
from app.design.items import Item
from app.design.phases.phase import Phase


class Progress(NamedTuple):
    """How far an observer has come. A participant's row has these columns."""

    answered: int = 0
    """In the whole study."""
    phase_index: int = 0
    block: int = 1
    """Within the phase, from 1."""
    answered_in_block: int = 0
    correct: int = 0
    """The phase's tally for the latest block that has any answer."""
    passed_after: int | None = None
    """The number of blocks that it took to meet the criterion, once it has been met."""
    outcome: Literal["finished", "criterion"] | None = None
    """How the study ended: at its last item, or by a missed criterion."""


class Place(NamedTuple):
    """Where the next trial is."""

    part: Part
    block: int
    items: list[Item]
    """All of the block's."""
    done: int
    """How many of those have been answered."""

    @property
    def phase(self) -> Phase:
        return self.part.phase

    @property
    def item(self) -> Item:
        return self.items[self.done]


# An observer who is not in a browser. It gives one of the choices of the item at a place.
type Observer = Callable[[Place], str]


class Course:
    def __init__(self, arm: Arm, seed: int | str) -> None:
        self.arm = arm
        # By phase, then block.
        self.blocks = [part.phase.blocks(part.items, seed) for part in arm]

    def place(self, progress: Progress) -> Place:
        items = self.blocks[progress.phase_index][progress.block - 1]
        return Place(self.arm[progress.phase_index], progress.block, items, progress.answered_in_block)

    def advance(self, progress: Progress, is_correct: bool) -> Progress:
        """Give the progress after one more answer."""
        place = self.place(progress)
        tally = place.phase.tally(progress.correct if place.done else 0, is_correct)
        progress = progress._replace(answered=progress.answered + 1, answered_in_block=place.done + 1, correct=tally)
        block_has_ended = place.done + 1 == len(place.items) or tally == place.phase.streak_to_end_block
        return self._after_block(progress._replace(answered_in_block=0)) if block_has_ended else progress

    def _after_block(self, progress: Progress) -> Progress:
        phase = self.arm[progress.phase_index].phase
        if phase.is_passed(progress.correct):
            return self._after_phase(progress._replace(passed_after=progress.block))
        if progress.block < len(self.blocks[progress.phase_index]):
            return progress._replace(block=progress.block + 1)
        if phase.must_be_passed:
            return progress._replace(outcome="criterion")
        return self._after_phase(progress)

    def _after_phase(self, progress: Progress) -> Progress:
        if progress.phase_index + 1 == len(self.arm):
            return progress._replace(outcome="finished")
        return progress._replace(phase_index=progress.phase_index + 1, block=1)

    def take_block(self, observer: Observer, progress: Progress) -> Iterator[tuple[Place, str, Progress]]:
        """Have an observer answer the rest of a block. Yields each place, its response and the progress after it."""
        while True:
            place = self.place(progress)
            response = observer(place)
            progress = self.advance(progress, response == place.item.expected)
            yield place, response, progress
            if progress.answered_in_block == 0:
                return

    def share_done(self, progress: Progress) -> float:
        """Give the share done of the most trials that are still possible, or of the blocks if those can end early."""
        blocks = self.blocks[progress.phase_index]
        if self.arm[progress.phase_index].phase.streak_to_end_block:
            return (progress.block - 1) / len(blocks)
        of_later_phases = [block for phase in self.blocks[progress.phase_index + 1 :] for block in phase]
        left = sum(len(block) for block in blocks[progress.block - 1 :] + of_later_phases) - progress.answered_in_block
        return progress.answered / (progress.answered + left)
