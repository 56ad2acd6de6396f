"""What a task provides: it makes items from stimuli, and screens from an item."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

from app.design.items import Item, Pace, Screen, Stimulus
from ml.registry import Option


class Task(Protocol):
    def items(self, stimuli: Sequence[Stimulus], choices: tuple[str, ...]) -> list[Item]:
        """Make the items of a phase, which offers these choices."""

    def screens(self, item: Item, pace: Pace) -> list[Screen]: ...

    def describe(self, pace: Pace) -> str:
        """Complete the sentence "Each trial showed ...", as far as the image."""


@dataclass(frozen=True)
class TaskKind:
    """A task as the registry lists it."""

    name: str
    open: Callable[..., Task]
    """Takes by keyword whichever of the options were given."""
    options: tuple[Option, ...] = ()
