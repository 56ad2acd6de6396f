"""The rows of a JSON file: one list of objects, or one to a line as JATOS joins its results, or an object to a line."""

import json
import re
from collections.abc import Iterator
from itertools import groupby
from typing import Any

from app.files.table import MAX_COLUMNS, Part, too_many_rows
from app.files.table_rows import most_cells_in
from ml.errors import RefusedError

_START = re.compile(r'\s*(?:\[\s*[{\]]|\{\s*["}])')
_GAP = re.compile(r"[\s,]*")
# Where an object that wraps a result keeps its rows. OSWeb uses the first, and jsPsych's own object the second.
_WRAPPED = ("data", "trials")
# Numbers stay as they were written.
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str, strict=False)

# The number of its part, and its cells by name.
Record = tuple[int, dict[str, Any]]


def is_json(text: str) -> bool:
    return bool(_START.match(text))


def json_parts(text: str, filename: str) -> Iterator[Part]:
    """Read the rows of a JSON file. A row's "line" is its number in the file."""
    return parts_of_records(list(_records(text, filename)), filename, most_cells_in(len(text)))


def parts_of_records(records: list[Record], filename: str, most_cells: int) -> Iterator[Part]:
    header = tuple({name: None for _, record in records for name in record})
    if len(header) > MAX_COLUMNS:
        raise RefusedError(f"{filename} has more than the limit of {MAX_COLUMNS:,} columns.")
    if len(records) * len(header) > most_cells:
        raise too_many_rows(filename, most_cells, len(header))
    if not header:
        return
    for part, numbered in groupby(enumerate(records, start=1), key=lambda each: each[1][0]):
        rows = ((number, [_cell(record.get(name, "")) for name in header]) for number, (_, record) in numbered)
        yield tuple(map(_cell, header)), part, rows


def _records(text: str, filename: str) -> Iterator[Record]:
    part, end = 0, 0
    while (gap := _GAP.match(text, end)) and gap.end() < len(text):
        try:
            value, end = _DECODER.raw_decode(text, gap.end())
        except json.JSONDecodeError as error:
            raise RefusedError(
                f"{filename}, line {error.lineno}: the JSON is broken or cut short ({error.msg})."
            ) from None
        except RecursionError:
            raise RefusedError(f"{filename} is JSON that is nested too deeply.") from None
        shared: dict[str, Any] = {}
        if isinstance(value, dict):
            wrapped = next((name for name in _WRAPPED if _is_rows(value.get(name))), None)
            if wrapped is None or "trial_type" in value:
                yield part, value
                continue
            # OSWeb has JATOS's ids in a `context` beside the rows.
            beside = value | (value["context"] if isinstance(value.get("context"), dict) else {})
            shared = {name: each for name, each in beside.items() if isinstance(each, str)}
            value = value[wrapped]
        if not isinstance(value, list) or not all(isinstance(row, dict) for row in value):
            line = text.count("\n", 0, gap.end()) + 1
            raise RefusedError(f"{filename}, line {line}: this JSON is not a list of objects, one for each row.")
        # JATOS starts each result on a new line. Lists on one line were appended by the same participant.
        part += "\n" in gap[0]
        yield from ((part, shared | row) for row in value)


def _is_rows(value: object) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict)


def _cell(value: object) -> str:
    """Write a value as jsPsych's own CSV has it."""
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    # JavaScript can cut an emoji in half, and the half is not text.
    return text if text.isascii() else text.encode(errors="replace").decode()
