"""Each condition in turn as a problem of its own, untimed, until several answers in a row are right."""

from collections.abc import Iterator, Sequence
from itertools import cycle

from app.design.items import Item, Pace
from app.design.phases.phase import Phase
from app.design.protocol import Streak
from app.design.shuffling import shuffled
from app.design.words import Saying
from app.phrases import counted


class ToStreak(Phase):
    name = "training"
    # People learn from the test images, so that networks can answer those without having seen them.
    split = "test"
    block_title = "Problem"
    keeps_images_in_view = True
    has_new_rule_each_block = True
    typical_response_ms = 4000

    def __init__(self, streak: Streak, problems: int) -> None:
        self.needed, self.max_images, self.problems = streak.correct, streak.max_images, problems
        self.pace = Pace(fixation_ms=0, exposure_ms=None)
        self.streak_to_end_block = self.needed
        self.most_trials = self.max_images * problems

    @property
    def images_per_cell(self) -> int:
        return self.max_images

    def blocks(self, items: Sequence[Item], seed: int | str) -> list[list[Item]]:
        """Make one block of each condition, in random order.

        Each trial's category is a fresh toss, so that counting the earlier ones tells nothing about the next.
        """
        pools: dict[str, dict[str, list[Item]]] = {}
        for item in items:
            pools.setdefault(item.stimulus.condition, {}).setdefault(item.stimulus.category, []).append(item)
        blocks = []
        for condition in shuffled(list(pools), f"{seed}:problems"):
            categories = [
                cycle(shuffled(pool, f"{seed}:{condition}:{name}")) for name, pool in pools[condition].items()
            ]
            tossed = (shuffled(categories, f"{seed}:{condition}/{trial}")[0] for trial in range(self.max_images))
            blocks.append([next(category) for category in tossed])
        return blocks

    def tally(self, before: int, is_correct: bool) -> int:
        return before + 1 if is_correct else 0

    def heading(self, block: int, blocks: int) -> Saying:
        return Saying("problem", {"block": block, "blocks": blocks})

    def goal(self, block: int) -> Saying:
        return Saying("problem_goal", {"needed": self.needed})

    def result(self, tally: int) -> list[Saying]:
        return [Saying("solved" if tally >= self.needed else "unsolved")]

    def prompt(self) -> Saying:
        return Saying("choose_now", {"needed": self.needed})

    def placeholders(self) -> dict[str, int]:
        return {"block_trials": self.max_images, "needed": self.needed, "max_blocks": self.problems}

    def outline(self, images: int) -> str:
        return (
            f"People take each condition in turn ({self.problems} in all), until they get {self.needed} right in a row "
            f"or have seen {self.max_images} images."
        )

    def facts(self, images: int) -> dict[str, str]:
        return {
            "After it": "Feedback; earlier images stay in view",
            "Each condition": f"Until {self.needed} are right in a row, or {self.max_images} images have been seen",
            "Images": f"A pool of {counted(images, 'image')}, which networks are tested on",
        }

    def methods(self) -> Iterator[str]:
        yield f"Each participant took {counted(self.problems, 'problem')} in an order of their own."
        yield (
            "Each trial showed one image of a randomly chosen category until the response, and then the right answer. "
            "The problem's earlier images stayed on screen, sorted by category."
        )
        yield (
            f"A problem ended as solved after {self.needed} right answers in a row, or as failed after "
            f"{self.max_images} images."
        )
