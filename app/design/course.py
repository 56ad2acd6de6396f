"""The rules of the protocol, for people and for networks that take it as people do. No web, no database."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import count, cycle, islice
from math import ceil
from typing import NamedTuple

from app.design.items import Stimulus
from app.design.people import Protocol


def shuffled[Item](items: Sequence[Item], seed: str) -> list[Item]:
    """Sorted by a hash, which no library upgrade can change and no part of the order gives away."""
    order = sorted(range(len(items)), key=lambda index: hashlib.sha256(f"{seed}:{index}".encode()).digest())
    return [items[index] for index in order]


def plan_training(protocol: Protocol, stimuli: Sequence[Stimulus], seed: int | str) -> list[list[Stimulus]]:
    """Every block that could be needed. An image comes back only when all of its category have been shown."""
    pools: dict[str, list[Stimulus]] = {}
    for stimulus in stimuli:
        if stimulus.phase == "training":
            pools.setdefault(stimulus.category, []).append(stimulus)
    per_category = protocol.training.block_trials // len(pools)
    blocks: list[list[Stimulus]] = [[] for _ in range(protocol.training.max_blocks)]
    for category, pool in pools.items():
        stream = (each for lap in count() for each in shuffled(pool, f"{seed}:pool:{category}:{lap}"))
        for block in blocks:
            block += islice(stream, per_category)
    return [shuffled(block, f"{seed}:training:{number}") for number, block in enumerate(blocks)]


def plan_test(protocol: Protocol, stimuli: Sequence[Stimulus], seed: int | str) -> list[list[Stimulus]]:
    """Each test image once. The last block may be shorter."""
    order = shuffled([stimulus for stimulus in stimuli if stimulus.phase == "test"], f"{seed}:test")
    size = protocol.test.block_trials
    return [order[start : start + size] for start in range(0, len(order), size)]


def plan_problems(max_images: int, stimuli: Sequence[Stimulus], seed: int | str) -> list[list[Stimulus]]:
    """For a streak protocol: the conditions in random order, and every image that each could need.

    Each trial's category is a fresh toss, so that counting the earlier ones tells nothing about the next.
    """
    pools: dict[str, dict[str, list[Stimulus]]] = {}
    for stimulus in stimuli:
        pools.setdefault(stimulus.condition, {}).setdefault(stimulus.category, []).append(stimulus)
    problems = []
    for condition in shuffled(list(pools), f"{seed}:problems"):
        streams = [cycle(shuffled(pool, f"{seed}:{condition}:{name}")) for name, pool in pools[condition].items()]
        problems.append([next(shuffled(streams, f"{seed}:{condition}/{trial}")[0]) for trial in range(max_images)])
    return problems


def exact(share: float) -> Fraction:
    """The decimal that the study file gave. In floats, 0.55 * 100 is more than 55."""
    return Fraction(str(share))


def correct_needed(protocol: Protocol) -> int:
    if protocol.streak:
        return protocol.streak.correct
    return ceil(exact(protocol.training.criterion) * protocol.training.block_trials)


def meets_criterion(protocol: Protocol, correct: int) -> bool:
    """Whether a whole training block with this many correct answers ends training."""
    return correct >= correct_needed(protocol)


def button_order(categories: Sequence[str], cell: int) -> tuple[str, ...]:
    """Row `cell` of a Latin square: over all cells, each category is at each place once."""
    return (*categories[cell:], *categories[:cell])


class Progress(NamedTuple):
    answered: int = 0
    # In the latest training block that has any answer. Under a streak protocol, since the last mistake in it.
    correct: int = 0
    # The number of training blocks taken, once the criterion has been met.
    passed_after: int | None = None
    # "finished" or "criterion", once there are no more trials.
    outcome: str | None = None
    # Under a streak protocol, where each problem is a training block of its own length: those that have ended, and
    # the answers in the present one.
    problems_ended: int = 0
    problem_answered: int = 0


def locate(protocol: Protocol, progress: Progress) -> tuple[str, int, int]:
    """The next trial's phase and block, and how many of that block are done."""
    if protocol.streak:
        return "training", progress.problems_ended + 1, progress.problem_answered
    if progress.passed_after is None:
        block, done = divmod(progress.answered, protocol.training.block_trials)
        return "training", block + 1, done
    tested = progress.answered - progress.passed_after * protocol.training.block_trials
    block, done = divmod(tested, protocol.test.block_trials)
    return "test", block + 1, done


class Place(NamedTuple):
    """Where the next trial is."""

    phase: str
    block: int
    stimuli: Sequence[Stimulus]
    done: int


@dataclass(frozen=True)
class Course:
    """One participant's way through the protocol."""

    protocol: Protocol
    training: Sequence[Sequence[Stimulus]]
    test: Sequence[Sequence[Stimulus]]

    def place(self, progress: Progress) -> Place:
        phase, block, done = locate(self.protocol, progress)
        return Place(phase, block, (self.training if phase == "training" else self.test)[block - 1], done)

    def advance(self, progress: Progress, correct: bool) -> Progress:
        phase, block, stimuli, done = self.place(progress)
        ends_block = done + 1 == len(stimuli)
        progress = progress._replace(answered=progress.answered + 1)
        if self.protocol.streak:
            streak = (progress.correct if done else 0) + 1 if correct else 0
            if not (ends_block or meets_criterion(self.protocol, streak)):
                return progress._replace(correct=streak, problem_answered=done + 1)
            outcome = "finished" if block == len(self.training) else None
            return progress._replace(correct=streak, problems_ended=block, problem_answered=0, outcome=outcome)
        if phase == "test":
            return progress._replace(outcome="finished") if ends_block and block == len(self.test) else progress
        progress = progress._replace(correct=(progress.correct if done else 0) + correct)
        if ends_block and meets_criterion(self.protocol, progress.correct):
            return progress._replace(passed_after=block)
        return progress._replace(outcome="criterion") if ends_block and block == len(self.training) else progress


def plan_course(protocol: Protocol, stimuli: Sequence[Stimulus], seed: int | str) -> Course:
    if protocol.streak:
        return Course(protocol, plan_problems(protocol.streak.max_images, stimuli, seed), ())
    return Course(protocol, plan_training(protocol, stimuli, seed), plan_test(protocol, stimuli, seed))
