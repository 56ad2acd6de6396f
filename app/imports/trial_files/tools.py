"""How each experiment tool writes its trials. This is data for the one reader; a new tool is one more entry.

The facts are from each tool's source, or for Gorilla and E-Prime from their manuals, and were checked on public files.
Names of columns are regular expressions, which match whole names in any letter case.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

TimeUnit = Literal["ms", "s"]


@dataclass(frozen=True, eq=False)
class Tool:
    name: str
    signature: tuple[str, ...] = ()
    """Columns that mark its files."""
    signs_needed: int = 2
    logs_every_screen: bool = True
    """False where each row is a trial, so that a gap in one is a mistake."""

    response: tuple[str, ...] = ("response",)
    """Where answers are, the likeliest first. A group called `item` is the name of the component that took them."""
    correct: tuple[str, ...] = ("correct",)
    """Here and below, `{item}` stands for the component whose answers are read."""
    rt: tuple[str, ...] = ()
    rt_unit: TimeUnit | None = None
    right_answer: tuple[str, ...] = ()
    """It stands in for the category where no column is called that."""
    observer: tuple[str, ...] = ()
    key_codes: str | None = None
    """A response column in which keys are numbers, such as 70 for F."""

    missing: tuple[str, ...] = ()
    """Its words for a value that is not there."""
    time_out: str | None = None
    """The response that it writes when none came."""
    asked: tuple[str, ...] = ()
    """Columns that are filled whenever the question was put, answered or not."""

    answer_rows: Mapping[str, str] = field(default_factory=dict)
    """Only rows with such a value in such a column can be trials."""
    other_rows: Mapping[str, str] = field(default_factory=dict)
    """Rows with such a value in such a column never are."""
    timed_out_rows: Mapping[str, str] = field(default_factory=dict)
    """These have no answer, whatever their response and score say."""
    screen: tuple[str, ...] = ()
    """Columns whose values tell one kind of screen from another, as a fixation cross from a trial."""
    loops: str | None = None
    """Columns that are filled only while their loop runs."""
    counters: str | None = None
    """Columns that count how often an item has run. They keep their last value when it is over."""
    nesting: tuple[str, str] | None = None
    """The column with a component's place in the tree, such as 2_0_1, and the column with its name."""
    same_trial: tuple[str, ...] = ()
    """Neighbouring rows that agree in all of these are about one trial."""


_GORILLA_PERSON = "participant private id"
# E-Prime adds the level to a name that is used at several, as in Procedure[Trial].
_LEVEL = r"(?:\[\w+\])?"

JSPSYCH = Tool(
    "jsPsych",
    signature=("trial_type", "trial_index", "time_elapsed", "internal_node_id", "plugin_version"),
    response=("response", "key_press", "button_pressed"),
    rt=("rt",),
    rt_unit="ms",
    right_answer=("correct_?(?:response|key|answer)",),
    key_codes="key_press",
    missing=("null", "undefined"),
    other_rows={
        "trial_type": "instructions|preload|fullscreen|call-function|external-html|browser-check|resize"
        "|virtual-chinrest|initialize-.*|mirror-camera|webgazer-.*"
    },
    screen=("trial_type",),
)

PSYCHOPY = Tool(
    "PsychoPy",
    signature=(r".+\.keys", r".+\.thisTrialN", "psychopyVersion", r".+\.clicked_name"),
    signs_needed=1,
    response=(r"(?P<item>.+)\.(?:keys|clicked_name|response)",),
    correct=(r"{item}\.corr",),
    rt=(r"{item}\.rt", r"{item}\.time"),
    rt_unit="s",
    right_answer=("corr(?:ect)?_?(?:ans|answer|key|resp|response)",),
    missing=("None", "undefined"),
    # On Pavlovia a time-out is an empty cell, just as where the component did not run.
    time_out="None",
    asked=(r"{item}\.corr", r"{item}\.started"),
    loops=r"(?P<loop>.+)\.thisTrialN",
)

OPENSESAME = Tool(
    "OpenSesame",
    signature=("subject_nr", "opensesame_version"),
    signs_needed=1,
    # Plain `response` is that of whichever item took one last, which may be a confidence rating or a pause.
    response=(r"response_(?!time)(?P<item>.+)", "response"),
    correct=("correct_{item}", "correct"),
    rt=("response_time_{item}", "response_time"),
    rt_unit="ms",
    right_answer=("correct_response",),
    observer=("jatosStudyResultId", "subject_nr"),
    missing=("NA", "None", "undefined"),
    time_out="None",
    counters="count_(?P<item>.+)",
)

EPRIME = Tool(
    "E-Prime",
    signature=(rf".+\.RESP{_LEVEL}", rf".+\.ACC{_LEVEL}", "ExperimentName", r"Display\.RefreshRate"),
    signs_needed=1,
    response=(rf"(?P<item>.+)\.RESP{_LEVEL}",),
    # A column called Correct usually holds the right answer.
    correct=(rf"{{item}}\.ACC{_LEVEL}",),
    rt=(rf"{{item}}\.RT{_LEVEL}",),
    rt_unit="ms",
    right_answer=(rf"{{item}}\.CRESP{_LEVEL}",),
    missing=("NULL", "."),
    asked=(rf"{{item}}\.(?:ACC|RT|OnsetTime){_LEVEL}",),
    screen=(f"Procedure{_LEVEL}",),
)

LABJS = Tool(
    "lab.js",
    signature=("sender", "sender_type", "sender_id", "ended_on"),
    rt=("duration",),
    rt_unit="ms",
    right_answer=("correctResponse",),
    observer=("observation", "openLabId"),
    other_rows={"sender_type": r"flow\..*|.*\.Frame", "ended_on": "skipped|aborted|completion"},
    screen=("sender",),
    nesting=("sender_id", "sender"),
)

GORILLA = Tool(
    "Gorilla",
    signature=("Event Index", _GORILLA_PERSON, "Tree Node Key", "Zone Type"),
    rt=("Reaction Time",),
    rt_unit="ms",
    right_answer=("(?:Spreadsheet: )?answer",),
    observer=(_GORILLA_PERSON,),
    # The first is Task Builder 1's, and the second Task Builder 2's.
    answer_rows={"Zone Type": "response_.*|timelimit_.*", "Response Type": "response|timedOut"},
    timed_out_rows={"Response Type": "timedOut"},
    screen=("display", "Screen(?: Name| Number)?"),
    same_trial=(_GORILLA_PERSON, "display", "Trial Number", "Screen(?: Name| Number)?"),
)

# Its row names make a first column with no name.
R = Tool("R", signature=("column 1",), signs_needed=1, logs_every_screen=False, missing=("NA",))

PLAIN = Tool("a plain table", logs_every_screen=False)
EXPORT = Tool("eyetoeye", logs_every_screen=False)
MODEL_VS_HUMAN = Tool("model-vs-human", logs_every_screen=False, rt=("rt",), rt_unit="s")

# The first that fits is taken, so those that need only one sign come late.
TOOLS = (GORILLA, LABJS, JSPSYCH, OPENSESAME, EPRIME, PSYCHOPY, R)


def tool_of(columns: Sequence[str], trial_types: Sequence[str] = ()) -> Tool:
    for tool in TOOLS:
        if sum(bool(matching([sign], columns)) for sign in tool.signature) >= tool.signs_needed:
            return tool
    # A file that was cut down to a few columns still names jsPsych's plugins.
    return JSPSYCH if any(name.endswith(("-response", "instructions")) for name in trial_types) else PLAIN


def matching(patterns: Sequence[str], columns: Sequence[str], item: str | None = None) -> list[str]:
    """List the columns that fit, those of the first pattern first."""
    found: dict[str, None] = {}
    for pattern in patterns:
        if item is not None or "{item}" not in pattern:
            fits = re.compile(pattern.replace("{item}", re.escape(item or "")), re.IGNORECASE).fullmatch
            found |= dict.fromkeys(filter(fits, columns))
    return list(found)
