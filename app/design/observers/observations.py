"""A network's answers, and the two rules by which it can meet "none of these"."""

from collections.abc import Callable, Iterable, Sequence
from typing import Literal, NamedTuple

from app.design.items import NONE_OF_THESE, Item
from ml.errors import RefusedError

type ResponseRule = Literal["forced choice", "threshold"]
# Added to a label for the answers that a network gives without "none of these".
FORCED_CHOICE = ", forced choice"


class Trial(NamedTuple):
    item: Item
    response: str
    phase: str = "test"
    block: int | None = None
    confidence: float | None = None
    is_extended: bool = False
    """Whether the image is one that people do not see."""


class Person(NamedTuple):
    id: int
    name: str
    has_forced_choice: bool
    """Whether an earlier run with this label has stored a forced-choice learner for them."""


class Observation(NamedTuple):
    """One observer to be stored."""

    trials: list[Trial]
    response_rule: ResponseRule | None = None
    """How it met "none of these", in a study that offers that."""
    person: Person | None = None
    """The participant whose trials it was given. It shares their exclusion, and goes if they withdraw."""
    exclusion: str | None = None


def check_choices(items: Iterable[Item], categories: Sequence[str]) -> None:
    """Refuse items that a network with one output for each category would answer with something else than a choice."""
    for choices in {item.choices for item in items}:
        if {*choices, NONE_OF_THESE} != {*categories, NONE_OF_THESE}:
            raise RefusedError(
                f"This network has one output for each category ({', '.join(categories)}), so it cannot answer an "
                f"item whose choices are {', '.join(choices)}."
            )


def offers_none_of_these(items: Iterable[Item], categories: Sequence[str]) -> bool:
    # A study that does not offer it is free to have a category of that name.
    return NONE_OF_THESE not in categories and any(NONE_OF_THESE in item.choices for item in items)


def forced_choice(trials: Iterable[Trial]) -> Observation:
    """Make the observer that gives its best category every time, as if it had no "none of these"."""

    def narrowed(item: Item) -> Item:
        return item._replace(choices=tuple(choice for choice in item.choices if choice != NONE_OF_THESE))

    return Observation([trial._replace(item=narrowed(trial.item)) for trial in trials], "forced choice")


def with_threshold(trials: Iterable[Trial], is_unsure: Callable[[Trial], bool]) -> Observation:
    """Make the observer that says "none of these" when it is unsure, in the items that offer that."""
    rejecting = [
        trial._replace(response=NONE_OF_THESE) if NONE_OF_THESE in trial.item.choices and is_unsure(trial) else trial
        for trial in trials
    ]
    return Observation(rejecting, "threshold")


def describe_threshold(label: str, rule: str | None) -> str:
    """Say when a network answered "none of these", for the Methods. Without a rule it had only its forced choice."""
    if rule is None:
        return f'Unlike people, it could not answer "{NONE_OF_THESE}", so it has no accuracy where that was right.'
    return (
        f'In the test it answered "{NONE_OF_THESE}" when {rule}; "{label}{FORCED_CHOICE}" is the same network without '
        "that response."
    )
