"""A study compiled to items, for one group of observers."""

from collections.abc import Sequence
from typing import NamedTuple

from app.design.items import Item, Screen, Stimulus
from app.design.phases.phase import Phase
from app.design.procedure import Procedure


class Part(NamedTuple):
    """A phase with its items."""

    phase: Phase
    items: list[Item]
    screens: dict[Item, list[Screen]]
    least_trial_ms: int
    """How long the quickest of its trials takes before it can be answered."""


# One part for each phase, in their order.
type Arm = tuple[Part, ...]


def button_order(categories: Sequence[str], cell: int) -> tuple[str, ...]:
    """Give row `cell` of a Latin square: over all cells, each category is at each place once."""
    return (*categories[cell:], *categories[:cell])


def compile_arm(procedure: Procedure, stimuli: Sequence[Stimulus], cell: int = 0) -> Arm:
    """Make the items of one counterbalancing cell. The cells differ in the order of their choices."""
    task, categories, parts = procedure.task, button_order(procedure.categories, cell), []
    for phase in procedure.phases:
        items = task.items([each for each in stimuli if each.phase == phase.split], phase.choices(categories))
        screens = {item: task.screens(item, phase.pace) for item in items}
        least_trial_ms = min(sum(screen.duration_ms or 0 for screen in own) for own in screens.values())
        parts.append(Part(phase, items, screens, least_trial_ms))
    return tuple(parts)
