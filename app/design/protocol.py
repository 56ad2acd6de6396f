"""The sections of a study file that say what a trial and a block are."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from app.design.items import NONE_OF_THESE
from app.design.options import SectionWithChoice
from app.design.section import Name, Section, distinct
from app.design.tasks.catalogue import TASKS
from ml.registry import Option


class Training(Section):
    block_trials: int = Field(40, ge=2, le=500)
    """Trials in a block, shared equally among the categories."""
    max_blocks: int = Field(5, ge=1, le=50)
    """Blocks allowed for meeting the criterion."""
    criterion: float = Field(0.85, ge=0, le=1)
    """The share correct, within one block, that ends training."""


class Test(Section):
    images_per_cell: int = Field(5, ge=1, le=500)
    """Test images of each category in each condition."""
    block_trials: int = Field(20, ge=1, le=500)
    """Trials between two breaks."""
    reject: Annotated[tuple[Name, ...], AfterValidator(distinct)] = Field((), max_length=50)
    """Conditions whose right answer is "none of these". Naming any adds that response to the test."""

    def expected(self, category: str, condition: str) -> str:
        return NONE_OF_THESE if condition in self.reject else category


class Streak(Section):
    correct: int = Field(7, ge=2, le=50)
    """Right answers in a row that end a problem as solved."""
    max_images: int = Field(35, ge=2, le=100)
    """Images after which it ends as failed."""

    @model_validator(mode="after")
    def can_be_met(self) -> Self:
        if self.correct > self.max_images:
            raise ValueError("correct is more than max_images")
        return self


class Protocol(SectionWithChoice):
    chosen_by = "task"

    task: str = Field(TASKS.built_in[0].name, max_length=40)
    """What observers are asked to do."""
    fixation_ms: int = Field(750, ge=0, le=10_000)
    """How long the cross is shown before each image."""
    exposure_ms: int = Field(500, ge=10, le=60_000)
    """How long each image is shown, to the nearest frame."""
    image_height: float = Field(0.5, ge=0.05, le=0.8)
    """The image's height as a share of the screen's."""
    background: Literal["white", "grey", "black"] = "white"
    """The colour of the screen around the image."""
    fullscreen: bool = True
    """Whether blocks ask for fullscreen. If it is refused, the study goes on."""
    correct_feedback_ms: int = Field(1000, ge=0, le=10_000)
    """How long feedback on a right answer is shown in training."""
    incorrect_feedback_ms: int = Field(1500, ge=0, le=10_000)
    """How long feedback on a wrong answer is shown in training."""
    labels: dict[Name, Name] = {}
    """What each category's button says. By default, the category's name."""
    counterbalance: bool = False
    """Whether the order of the buttons rotates from one participant to the next."""
    training: Training = Training()
    """Blocks with feedback, until the criterion is met."""
    test: Test = Test()
    """Blocks without feedback, the same images for everyone."""
    streak: Streak | None = None
    """In place of training and test: each condition in turn, untimed, with feedback and earlier images in view."""

    @classmethod
    def options_by_entry(cls) -> dict[str, tuple[Option, ...]]:
        return {name: task.options for name, task in TASKS.items()}
