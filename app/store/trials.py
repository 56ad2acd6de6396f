"""Trials as everyone outside the database sees them: one flat row each, with its observer."""

from collections.abc import Hashable, Iterator, Sequence
from typing import Any, NamedTuple

import polars as pl
import sqlalchemy as sa

from app.store.tables.studies import studies
from app.store.tables.trials import observers, trials

CHUNK_ROWS = 20_000


class Field(NamedTuple):
    column: sa.ColumnElement[Any]
    type: type[str | int | float | bool]
    meaning: str


def _own(name: str, meaning: str) -> tuple[str, Field]:
    return name, Field(trials.c[name], trials.c[name].type.python_type, meaning)


# An imported person's exclusion by hand ends in the researcher's own words, which may identify them.
_REASON = sa.case((observers.c.exclusion.startswith("by hand"), "by hand"), else_=observers.c.exclusion)
_REASON_MEANING = (
    "Why the observer is excluded: by hand, impossible, returned, automation, too fast, exposure, hidden tab, "
    "criterion, unfinished, or excluded in the imported file. For criterion and unfinished, training trials still "
    "count in learning curves."
)
_PROBLEM_MEANING = (
    "The one condition that a network was trained on, where conditions are separate problems. Analysis takes the "
    "networks of one group and seed as one observer."
)
_RULE_MEANING = (
    "Where people can answer none of these: threshold for a network that says so when it is unsure, and forced choice "
    "for one that never does."
)

# The data dictionary. The REST API's schema, the exports' columns and the codebook are all made from it.
FIELDS: dict[str, Field] = dict(
    [
        _own("id", "The trial's number in this database. It only ever grows."),
        ("study", Field(studies.c.name, str, "The study's name.")),
        ("study_version", Field(studies.c.version, int, "The version of the study's stimuli and protocol.")),
        ("observer", Field(observers.c.name, str, "The observer's name within the study. Never a recruiter's id.")),
        ("group", Field(observers.c.group, str, "humans, simulated, previews, or the label of a network's seeds.")),
        ("kind", Field(observers.c.kind, str, "human or network.")),
        ("source", Field(observers.c.source, str, "collected, trained, simulated, preview or imported.")),
        ("excluded", Field(observers.c.exclusion.is_not(None), bool, "Whether analysis leaves this observer out.")),
        _own("position", "The trial's place in the observer's order, from 1."),
        _own("phase", "training (with feedback) or test (without)."),
        _own("block", "The block within the phase, from 1."),
        _own("stimulus_set", "The set that the image came from."),
        _own("variant", "The variant of that set."),
        _own("test_set", "shared (the images that every observer answers) or extended (for networks alone)."),
        _own("stimulus", "SHA-256 of the image's pixels, or the id that an imported file gave."),
        _own("category", "The image's category."),
        _own("condition", "The image's condition."),
        _own("choices", "The responses that were open, in button order, separated by |."),
        _own("expected", "The response that counts as correct."),
        _own("response", "The response given. Empty if there was none."),
        _own("correct", "Whether the response was the expected one."),
        _own("confidence", "A network's probability for its response, among the choices."),
        _own("rt_ms", "Milliseconds from the buttons' appearance to the response."),
        _own("onset_ms", "The timestamp of the first frame with the image, in milliseconds since the page loaded."),
        _own("offset_ms", "The timestamp of the first frame without it, on the same clock."),
        _own("exposure_ms", "Offset less onset. A browser's estimate, not a photodiode's."),
        _own("frames", "The number of animation frames that had the image."),
        _own("frame_ms", "The display's frame interval, as measured, in milliseconds."),
        _own("longest_frame_gap_ms", "The longest wait between two frames of the exposure, in milliseconds."),
        _own("visible", "Whether the page was visible throughout the exposure."),
        _own("fullscreen", "Whether the page was in fullscreen."),
        _own("drawn_px", "The image's height on the screen, in CSS pixels."),
        _own("input", "What the response was given with."),
        _own("shown_twice", "Whether a reload or a pause made the image appear more than once."),
        _own("drawn_screen_px", "The image's height in the screen's own pixels, whatever the page's zoom."),
        ("exclusion", Field(_REASON, str, _REASON_MEANING)),
        ("seed", Field(observers.c.seed, int, "A network's seed. Empty for people and for matched learners.")),
        ("problem", Field(observers.c.problem, str, _PROBLEM_MEANING)),
        ("response_rule", Field(observers.c.response_rule, str, _RULE_MEANING)),
    ]
)

ANALYSIS_FIELDS = (
    *("observer", "group", "kind", "source", "excluded", "position", "phase", "block", "stimulus_set", "test_set"),
    *("stimulus", "category", "condition", "choices", "expected", "response", "correct", "exclusion"),
    *("seed", "problem"),
)


def select_trials(*where: sa.ColumnElement[bool], fields: Sequence[str] = tuple(FIELDS)) -> sa.Select[Any]:
    """Make a query for trials, in the order in which they were stored."""
    return (
        sa.select(*(FIELDS[name].column.label(name) for name in fields))
        .select_from(trials.join(observers).join(studies, studies.c.id == trials.c.study_id))
        .where(*where)
        .order_by(trials.c.id)
    )


def frame_chunks(connection: sa.Connection, query: sa.Select[Any]) -> Iterator[pl.DataFrame]:
    """Yield the rows of `select_trials` in constant memory. There is always a first chunk, for the header's sake."""
    schema = {name: FIELDS[name].type for name in query.selected_columns.keys()}  # noqa: SIM118 (not a dict)
    with connection.execution_options(stream_results=True).execute(query) as result:
        while True:
            rows = result.fetchmany(CHUNK_ROWS)
            yield pl.DataFrame(list(zip(*rows, strict=True)) or None, schema=schema, orient="col")
            if len(rows) < CHUNK_ROWS:
                return


def load_trials(
    connection: sa.Connection,
    study_id: int,
    fields: Sequence[str] = ANALYSIS_FIELDS,
    *,
    where: Sequence[sa.ColumnElement[bool]] = (),
) -> pl.DataFrame:
    query = select_trials(trials.c.study_id == study_id, *where, fields=fields)
    return pl.concat(frame_chunks(connection, query), rechunk=True)


def trials_stamp(connection: sa.Connection, study_id: int) -> Hashable:
    """Give a value that changes whenever `load_trials` would. Trials are only appended, or go with their observer."""
    count = sa.select(sa.func.count()).where(trials.c.study_id == study_id)
    people = sa.select(observers.c.id, observers.c.exclusion).where(observers.c.study_id == study_id)
    return connection.scalar(count), frozenset(map(tuple, connection.execute(people)))
