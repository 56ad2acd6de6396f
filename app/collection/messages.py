"""What a participant's browser may send, with a limit on every field, and the short replies that it gets."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, StringConstraints

SECRET_HEADER = "X-Participant"
MAX_TRIALS_PER_REQUEST = 500
MAX_EVENTS_PER_REQUEST = 100
MAX_POSITION = 100_000
YEAR_MS = 365 * 86_400_000

# The points at which an experimenter's preview can begin.
Phase = Literal["consent", "questions", "instructions", "training", "test", "debrief", "criterion"]

Milliseconds = Annotated[float, Field(ge=0, le=YEAR_MS)]
Pixels = Annotated[int, Field(ge=0, le=100_000)]
Key = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9_-]{1,40}$")]
Line = Annotated[str, StringConstraints(max_length=500, pattern=r"^[^\x00-\x1f]*$")]
Query = Annotated[str, StringConstraints(max_length=8000)]


class Message(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class Screen(Message):
    screen_width_px: Pixels
    screen_height_px: Pixels
    window_width_px: Pixels
    window_height_px: Pixels
    pixel_ratio: float = Field(gt=0, le=100)
    touch_only: bool
    webdriver: bool


class Enrolment(Message):
    # The query of the link that they came by.
    query: Query = ""
    # What their page told them. The study may have changed since.
    consent_version: Key
    preview: bool = False
    screen: Screen
    simulation_pass: Line | None = None


class Refusal(Message):
    outcome: Literal["declined", "unsuitable"]
    query: Query = ""


class Wording(Message):
    """Which study's words a page holds, and their version when it was loaded."""

    study: Line
    version: Key


class Opening(Message):
    tab: Key
    query: Query = ""
    wording: Wording | None = None


class Answers(Message):
    answers: dict[Key, Line] = Field(max_length=20)


class Trial(Message):
    position: int = Field(ge=1, le=MAX_POSITION)
    # Its place on the screen, from 0. The browser is never told which category a button stands for.
    button: int = Field(ge=0, lt=100)
    rt_ms: Milliseconds
    onset_ms: Milliseconds
    offset_ms: Milliseconds
    frames: int = Field(ge=1, le=1_000_000)
    frame_ms: Milliseconds
    longest_frame_gap_ms: Milliseconds
    visible: bool
    fullscreen: bool
    drawn_px: Pixels
    # A trial that waited in a browser's outbox through an upgrade has none, and must still be stored.
    drawn_screen_px: Pixels | None = None
    input: Literal["mouse", "touch", "pen", "keyboard", "script", "simulated"]
    shown_twice: bool


EventKind = Literal[
    "hidden",
    "away",
    "visible",
    "blur",
    "focus",
    "fullscreen_left",
    "fullscreen_refused",
    "paused",
    "offline",
    "online",
    "refused",
]


class Event(Message):
    key: Key
    kind: EventKind
    answered: int = Field(ge=0, le=MAX_POSITION)
    # An age, since the browser's clock may be wrong by any amount.
    ago_ms: Milliseconds


class Delivery(Message):
    tab: Key
    trials: list[Trial] = Field([], max_length=MAX_TRIALS_PER_REQUEST)
    events: list[Event] = Field([], max_length=MAX_EVENTS_PER_REQUEST)


class Done(Message):
    pass


class Opened(Message):
    erased: bool = False
    # The page's words have been edited since it was loaded.
    outdated: bool = False


class Credit(Message):
    granted: bool
