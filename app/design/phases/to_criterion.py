"""Training in blocks, until enough answers in one block are right."""

from collections.abc import Iterator, Sequence
from itertools import count, islice
from math import ceil

from app.design.items import Item
from app.design.phases.phase import Phase
from app.design.protocol import Protocol
from app.design.section import exact
from app.design.shuffling import shuffled
from app.design.words import Saying
from app.phrases import counted, percent


class ToCriterion(Phase):
    name = split = "training"
    block_title = "Training block"
    must_be_passed = True

    def __init__(self, protocol: Protocol, categories: int) -> None:
        super().__init__(protocol)
        self.protocol, self.categories = protocol, categories
        self.block_trials, self.max_blocks = protocol.training.block_trials, protocol.training.max_blocks
        self.most_trials = self.max_blocks * self.block_trials

    @property
    def images_per_cell(self) -> int:
        return self.most_trials // self.categories

    @property
    def needed(self) -> int:
        return ceil(exact(self.protocol.training.criterion) * self.block_trials)

    def blocks(self, items: Sequence[Item], seed: int | str) -> list[list[Item]]:
        """Balance each block over the categories. An item comes back only when all of its category have been shown."""
        pools: dict[str, list[Item]] = {}
        for item in items:
            pools.setdefault(item.stimulus.category, []).append(item)
        blocks: list[list[Item]] = [[] for _ in range(self.max_blocks)]
        for category, pool in pools.items():
            endless = (item for lap in count() for item in shuffled(pool, f"{seed}:pool:{category}:{lap}"))
            for block in blocks:
                block += islice(endless, self.block_trials // len(pools))
        return [shuffled(block, f"{seed}:training:{number}") for number, block in enumerate(blocks)]

    def is_passed(self, tally: int) -> bool:
        return tally >= self.needed

    def heading(self, block: int, blocks: int) -> Saying:
        return Saying("training_block", {"block": block, "blocks": blocks})

    def goal(self, block: int) -> Saying:
        return Saying("goal", {"needed": self.needed, "total": self.block_trials})

    def result(self, tally: int) -> list[Saying]:
        total = self.block_trials
        return [Saying("score", {"correct": tally, "total": total, "percent": 100 * tally // total})]

    def placeholders(self) -> dict[str, int]:
        return {"block_trials": self.block_trials, "needed": self.needed, "max_blocks": self.max_blocks}

    def outline(self, images: int) -> str:
        return (
            f"People learn {self.categories} categories in blocks of {self.block_trials} trials, until they get "
            f"{self.needed} right in one block ({self.max_blocks} at most)."
        )

    def facts(self, images: int) -> dict[str, str]:
        until = f"until {percent(self.protocol.training.criterion)} in one; at most {self.max_blocks}"
        return {"Training": f"Blocks of {self.block_trials} with feedback, {until}"}

    def methods(self) -> Iterator[str]:
        yield (
            f"Training had feedback ({self.protocol.correct_feedback_ms:,} ms after a right answer, "
            f"{self.protocol.incorrect_feedback_ms:,} ms after a wrong one), in blocks of {self.block_trials} trials, "
            f"until {self.needed} were right in one block or {counted(self.max_blocks, 'block')} had passed."
        )
