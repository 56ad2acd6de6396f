"""The options that say how to read other tools' trial files."""

import sys
from collections import defaultdict
from pathlib import Path
from typing import Annotated, Any, Literal

import typer
lazy import polars as pl

from ml.errors import RefusedError
lazy from app.imports.trial_files.mapping import ROLES, Mapping, UndecidedError, from_toml, key_meanings, to_toml
lazy from app.imports.trial_files.reading import read_trials
lazy from app.imports.trial_files.sources import open_files, read_path
lazy from app.imports.trial_files.tally import Tally

_ROLES = "observer, category, response, condition, stimulus, expected, correct, rt, stimulus_set, key_group"


def _option(*names: str, metavar: str | None = None, help: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=help, rich_help_panel="Other tools' files")


_Texts = list[str] | None
Column = Annotated[_Texts, _option(metavar="ROLE=COLUMN", help=f"Which column holds what: {_ROLES}.")]
Pattern = Annotated[_Texts, _option(metavar="ROLE=REGEX", help="Keep only the part of a value in the first brackets.")]
Only = Annotated[
    _Texts, _option(metavar="COLUMN[=VALUE]", help="Keep the rows with this value, without it (!=), or with any.")
]
Response = Annotated[_Texts, _option(metavar="KEY=CATEGORY", help="What a key or button stands for.")]
ResponseFor = Annotated[
    _Texts, _option(metavar="WHO:KEY=CATEGORY", help="The same for one observer, or one value of key_group.")
]
NoAnswer = Annotated[Literal["wrong", "skip"] | None, _option(help="What becomes of trials with no answer.")]
KeepPractice = Annotated[bool, _option("--keep-practice", help="Count rows that are marked as practice.")]
RtUnit = Annotated[Literal["ms", "s"] | None, _option(help="The unit of response times.")]
Namesakes = Annotated[Literal["join", "separate"] | None, _option(help="Whether one id in two files is one person.")]
Sets = Annotated[Literal["join", "separate"] | None, _option(help="Whether the files are of one stimulus set.")]
Kind = Annotated[Literal["human", "network"] | None, _option(help="Who answered, where the files do not say.")]
SavedMapping = Annotated[Path | None, _option(metavar="FILE", help="A saved mapping, which other options add to.")]
SaveMapping = Annotated[Path | None, _option(metavar="FILE", help="Save these options as a mapping.")]


def mapping_from(
    saved: Path | None,
    *,
    column: list[str],
    pattern: list[str],
    only: list[str],
    response: list[str],
    response_for: list[str],
    settings: dict[str, object],
) -> Mapping:
    base = from_toml(read_path(saved), str(saved)) if saved else Mapping()
    columns: dict[str, list[str]] = defaultdict(list)
    for role, name in _by_role("--column", column):
        columns[role] += [name] if name else []
    general, by_group = key_meanings(response, response_for)
    fields = {
        "columns": base.columns | columns,
        "patterns": base.patterns | dict(_by_role("--pattern", pattern)),
        "only": [*base.only, *only],
        "responses": base.responses | general,
        "responses_for": base.responses_for | by_group,
    }
    return Mapping.model_validate(base.model_dump() | fields | {key: value for key, value in settings.items() if value})


def _by_role(option: str, texts: list[str]) -> list[tuple[Any, str]]:
    pairs = []
    for text in texts:
        role, sign, value = text.partition("=")
        role = {"participant": "observer", "rt_ms": "rt"}.get(role, role)
        if not sign:
            raise RefusedError(f"{option} {text}: give two values joined by =.")
        if role not in ROLES:
            raise RefusedError(f"{option} {role}: the roles are {', '.join(ROLES)}.")
        pairs.append((role, value))
    return pairs


def read_and_report(files: list[Path], mapping: Mapping) -> pl.DataFrame:
    """Read the trials. Print the tally to standard error, so that standard output has the results alone."""
    tally = Tally()
    try:
        trials = read_trials(open_files(files), mapping, tally)
    except UndecidedError as error:
        raise RefusedError(f"{error}\nOptions: {error.options}") from None
    print(tally.as_text(), file=sys.stderr)
    return trials


def save(mapping: Mapping, path: Path) -> None:
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(to_toml(mapping))
    except OSError as error:
        raise RefusedError(f"{path} cannot be written: {error.strerror}.") from None
