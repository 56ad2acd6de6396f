"""Which of a tool's columns holds what: as the user said, or else as the tool or our own plain table names them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from app.files.headers import columns_like, name_key
from app.files.labels import FLAGS, distinct, loosely
from app.files.table import text_columns
from app.imports.trial_files.mapping import ROLES, Mapping, Role, UndecidedError
from app.imports.trial_files.practice import is_practice_name
from app.imports.trial_files.tally import listed
from app.imports.trial_files.tools import Tool, matching

_OUR_OBSERVER = ("participant", "observer")
_OTHER_OBSERVER = (
    *("subject", "participant[_ ]?id", "sub(?:j|ject)?[_ ]?(?:id|nr|num|number)", "subj?"),
    *("prolific[_ ]?pid", "worker_?id", "sona_?id"),
)
_RT = ("rt[_ ]?ms", "rt", "rt[_ ]?s", "re(?:action|sponse)[_ ]?time")


@dataclass(frozen=True)
class Roles:
    columns: dict[Role, list[str]]
    """Names, which a file may spell otherwise or lack. A role that is not read has none."""
    asked: list[str]
    """The columns that are filled whenever the question was put."""
    has_other_responses: bool
    """Whether the files have columns of responses beside those that are read."""


def find_roles(tool: Tool, tables: Sequence[pl.DataFrame], mapping: Mapping) -> Roles:
    """Choose among the columns of all the tool's files together, since an aborted file has only the first few."""
    columns = list({name_key(name): name for table in reversed(tables) for name in text_columns(table)}.values())
    given = {role: list(names) for role, names in mapping.columns.items()}
    responses = given["response"] if "response" in given else _response_columns(tool, tables, columns)
    items = [_item(tool, found) for name in responses for found in columns_like(name, columns)] or [None]

    def beside_response(patterns: Sequence[str]) -> list[str]:
        return list(dict.fromkeys(name for item in items for name in matching(patterns, columns, item)[:1]))

    def called(name: str) -> list[str]:
        return [name] if columns_like(name, columns) else []

    def first_of_each_table(names: list[str]) -> list[str]:
        firsts = {next((name for name in names if _is_filled(name, table)), None) for table in tables}
        return [name for name in names if name in firsts] or names[:1]

    right_answers = beside_response(tool.right_answer)
    found: dict[Role, list[str]] = {
        "observer": first_of_each_table(id_columns(tool, columns)),
        "category": called("category") or given.get("expected") or right_answers or ["category"],
        "response": responses,
        "stimulus": called("stimulus"),
        "correct": beside_response(tool.correct),
        "rt": beside_response([*tool.rt, *_RT])
        if tool.logs_every_screen
        else first_of_each_table(matching(_RT, columns)),
    }
    if not mapping.names_answers:
        found |= {"condition": called("condition"), "expected": called("expected")}
        found["stimulus_set"] = called("stimulus_set")
    chosen = {role: given.get(role, found.get(role, [])) for role in ROLES}
    if not (chosen["response"] or chosen["correct"]):
        chosen["response"] = ["response"]
    asked = [name for item in items for name in matching(tool.asked, columns, item)]
    return Roles(chosen, asked, len(matching(tool.response, columns)) > len(responses))


def id_columns(tool: Tool, columns: Sequence[str]) -> list[str]:
    """List the columns whose names say that they tell who answered, the likeliest first."""
    # A table that has our own name for it is not OpenSesame's for having a subject_nr as well.
    ours = (*_OUR_OBSERVER, "subject") if columns_like("category", columns) else _OUR_OBSERVER
    return matching([*ours, *tool.observer, *_OTHER_OBSERVER], columns)


def _is_filled(name: str, table: pl.DataFrame) -> bool:
    return any(table[column].is_not_null().any() for column in in_table(name, table))


def _item(tool: Tool, column: str) -> str | None:
    found = (re.fullmatch(pattern, column, re.IGNORECASE) for pattern in tool.response)
    return next((match.groupdict().get("item") for match in found if match), None)


def _response_columns(tool: Tool, tables: Sequence[pl.DataFrame], columns: list[str]) -> list[str]:
    candidates = matching(tool.response, columns)
    general = [name for name in candidates if _item(tool, name) is None]
    components = [name for name in candidates if name not in general and not is_practice_name(name)]

    def is_scored(name: str) -> bool:
        scores = matching(tool.correct[:1], columns, _item(tool, name))
        values = (text for table in tables for score in scores if score in table for text in distinct(table, score))
        return any(FLAGS.get(loosely(text)) for text in values)

    # Instructions and pauses take keys too, but nobody scores them.
    likely = [name for name in components if is_scored(name)]
    if not likely and (plain := general or columns_like("response", columns)):
        return plain
    likely = likely or components
    if len(likely) > 1:
        raise UndecidedError(
            f"Several columns hold responses: {listed(likely, 10)}. Say which has the answers.",
            "response",
            "--column response=COLUMN",
        )
    return likely


def in_table(name: str, table: pl.DataFrame, *, is_given: bool = True) -> list[str]:
    """Find a column however this file spells it. Of two, a name that the user gave picks the one spelled just so."""
    found = columns_like(name, text_columns(table))
    is_repeated = any(each.startswith(f"{name} [column ") for each in found)
    return [name] if is_given and name in found and not is_repeated else found
