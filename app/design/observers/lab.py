"""What an observer is given for one run. The worker provides it, so that no observer knows the database or jobs."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.design.arm import Arm, compile_arm
from app.design.items import Item, Stimulus
from app.design.observers.observations import Person, Trial
from app.design.procedure import Procedure
from ml.stimuli.interface import Split, StimulusSet
from ml.stimuli.pixels import Pixels
lazy from app.design.network_plan import NetworkPlan

# The most images that are held in memory at once.
CHUNK_IMAGES = 256

# What ran, as JSON. Each observer has keys of its own, and "outcome" is shown as the run's last line.
type Record = dict[str, Any]
# It is told how many are done so far, and raises if the run has been cancelled.
type OnDone = Callable[[int], None]
# It gives a row of probabilities for each image, with a column for each category that was learned.
type Classifier = Callable[[Sequence[Pixels], OnDone], NDArray[np.float32]]


def counting_from(done_before: int, on_done: OnDone) -> OnDone:
    """Turn a network's count within one chunk of images into progress through all of them."""
    return lambda done: on_done(done_before + done)


class Questions(NamedTuple):
    """Items with their images, which are made only when they are reached."""

    total: int
    each: Iterator[tuple[Item, Pixels]]


class Lab(ABC):
    def __init__(self, plan: NetworkPlan, procedure: Procedure, stimuli: list[Stimulus]) -> None:
        self.plan, self.procedure, self.stimuli = plan, procedure, stimuli
        self.conditions = (plan.condition,) if plan.condition else procedure.conditions
        self.record: Record = {}

    @cached_property
    def arm(self) -> Arm:
        """The phases and items that people get, with the choices in the study's own order."""
        return compile_arm(self.procedure, self.stimuli)

    @cached_property
    def test_items(self) -> list[Item]:
        """The items of the stored test images, in this run's conditions."""
        tested = [each for each in self.stimuli if each.phase == "test" and each.condition in self.conditions]
        return self.procedure.task.items(tested, self.procedure.test_choices)

    @property
    @abstractmethod
    def source(self) -> StimulusSet:
        """The set that the images come from. Among separate problems, it has only this run's."""

    @abstractmethod
    def pixels(self, stimulus: Stimulus) -> Pixels:
        """Give a stored image, as people see it."""

    @abstractmethod
    def further_questions(self, split: Split, conditions: tuple[str, ...], per_cell: int) -> Questions:
        """Make test items of images that people do not see, so many of each category in each condition."""

    @abstractmethod
    def unmatched_people(self) -> list[Person]:
        """List the participants who have come to the end, and whom no run with this label has matched yet."""

    @abstractmethod
    def trials_of(self, person: Person) -> list[Trial]:
        """Give a participant's trials in their order, with the choices in the study's own order."""

    @abstractmethod
    def progress(self, total: int) -> OnDone:
        """Start a progress bar on the run's page."""

    @abstractmethod
    def train(self, categories: Sequence[str]) -> Classifier:
        """Train the plan's network on the source, and keep its weights. An interrupted run goes on where it was."""

    @abstractmethod
    def features(self) -> dict[str, NDArray[np.float32]]:
        """Give the frozen backbone's features for every stored image, by its hash."""
