"""What every observer answers, and what people are shown meanwhile."""

from dataclasses import dataclass
from typing import NamedTuple, TypedDict

# As trials record it, whatever its button says.
NONE_OF_THESE = "none of these"


class Stimulus(NamedTuple):
    """One stored image of a study."""

    phase: str
    """Either "training" or "test". No network learns from a test image."""
    category: str
    condition: str
    expected: str
    """The right name for it: its category, or "none of these"."""
    hash: str


class Answer(TypedDict):
    """The columns of a trial that are the same whoever gives this response to this item."""

    test_set: str | None
    stimulus: str
    category: str
    condition: str
    choices: str
    expected: str
    response: str
    correct: bool


class Item(NamedTuple):
    """One question about a stimulus."""

    stimulus: Stimulus
    choices: tuple[str, ...]
    """In their order on the screen."""
    expected: str

    def answered(self, response: str) -> Answer:
        return {
            "test_set": "shared" if self.stimulus.phase == "test" else None,
            "stimulus": self.stimulus.hash,
            "category": self.stimulus.category,
            "condition": self.stimulus.condition,
            "choices": "|".join(self.choices),
            "expected": self.expected,
            "response": response,
            "correct": response == self.expected,
        }


class Pace(NamedTuple):
    """How long a phase wants things to be shown."""

    fixation_ms: int
    exposure_ms: int | None
    """None leaves the image up until the answer."""


@dataclass(frozen=True)
class Screen:
    """What is in view for one stretch of a trial. Of an item's screens, one has the image and the last is untimed."""

    duration_ms: int | None
    """None shows the choices as well, and lasts until the answer."""
    cross: bool = False
    image: bool = False
