"""The sections of a study file that are about people."""

from pydantic import Field

from app.studies.section import Name, Section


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


class Protocol(Section):
    fixation_ms: int = Field(750, ge=0, le=10_000)
    exposure_ms: int = Field(500, ge=10, le=60_000)
    image_height: float = Field(0.5, ge=0.05, le=0.8)
    """The image's height as a share of the screen's."""
    correct_feedback_ms: int = Field(1000, ge=0, le=10_000)
    incorrect_feedback_ms: int = Field(1500, ge=0, le=10_000)
    labels: dict[Name, Name] = {}
    """What each category's button says. By default, the category's name."""
    training: Training = Training()
    test: Test = Test()


class Text(Section):
    consent: str = ""
    instructions: str = ""
    debrief: str = ""


class PeopleSections(Section):
    protocol: Protocol = Protocol()
    text: Text = Text()
