"""What a study file's `[protocol]` means: a task, and the phases in which observers do it."""

from dataclasses import dataclass

from app.design.phases.every_item_once import EveryItemOnce
from app.design.phases.phase import Phase
from app.design.phases.to_criterion import ToCriterion
from app.design.phases.to_streak import ToStreak
from app.design.protocol import Protocol
from app.design.tasks.catalogue import TASKS
from app.design.tasks.task import Task
from ml.errors import RefusedError


@dataclass(frozen=True)
class Procedure:
    protocol: Protocol
    categories: tuple[str, ...]
    conditions: tuple[str, ...]

    @property
    def phases(self) -> tuple[Phase, ...]:
        categories, conditions = len(self.categories), len(self.conditions)
        if self.protocol.streak:
            return (ToStreak(self.protocol.streak, problems=conditions),)
        return ToCriterion(self.protocol, categories), EveryItemOnce(self.protocol, cells=categories * conditions)

    @property
    def task(self) -> Task:
        self.check_task()
        return TASKS[self.protocol.task].open(**self.protocol.options)

    def check_task(self) -> None:
        if self.protocol.task not in TASKS:
            known = ", ".join(TASKS)
            raise RefusedError(f"protocol.task: There is no task called {self.protocol.task!r}. Choose from {known}")

    @property
    def has_test(self) -> bool:
        """Without a test, how quickly people learn is what is measured."""
        return self.phases[-1].name == "test"

    @property
    def exposure_ms(self) -> int | None:
        """How long images are meant to be shown, or None if that is up to the participant."""
        return self.phases[-1].pace.exposure_ms

    @property
    def test_choices(self) -> tuple[str, ...]:
        """The answers that are open for a test image."""
        return self.phases[-1].choices(self.categories)

    @property
    def shared_per_cell(self) -> int:
        """The test images of each category in each condition that people can meet."""
        return self.phases[-1].images_per_cell
