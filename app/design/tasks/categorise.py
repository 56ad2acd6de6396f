"""One image, and a button for each category."""

from collections.abc import Sequence

from app.design.items import Item, Pace, Screen, Stimulus
from app.design.tasks.task import TaskKind


class Categorise:
    def items(self, stimuli: Sequence[Stimulus], choices: tuple[str, ...]) -> list[Item]:
        return [Item(stimulus, choices, stimulus.expected) for stimulus in stimuli]

    def screens(self, item: Item, pace: Pace) -> list[Screen]:
        if pace.exposure_ms is None:
            return [Screen(None, image=True)]
        return [Screen(pace.fixation_ms, cross=True), Screen(pace.exposure_ms, image=True), Screen(None)]

    def describe(self, pace: Pace) -> str:
        if pace.exposure_ms is None:
            return "one image until the response"
        return f"a fixation cross for {pace.fixation_ms:,} ms, then an image for {pace.exposure_ms:,} ms"


CATEGORISE = TaskKind("categorise", Categorise)
