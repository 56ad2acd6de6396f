"""Finding a table's header among its first rows, and a column by its name."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

SEARCH_ROWS = 50

# One known name in a row can be a value, as "response" often is. Two are a header.
_TELLING_MATCHES = 2
_LETTER = re.compile(r"[^\W\d_]")
_NUMBER = re.compile(r"\s*(?:[+-]?\d*[.,]?\d+(?:[eE][+-]?\d+)?|NaN)\s*")
_REPEAT = re.compile(r" \[column \d+\]$")


class Header(NamedTuple):
    """The row that is most like a header. Headers compare by how sure that is."""

    has_known_names: bool
    fits_the_rows: bool
    score: int
    row_index: int


@lru_cache(maxsize=20_000)
def name_key(name: str) -> str:
    """Reduce a column's name to what is left without letter case, spaces, hyphens and underscores."""
    return re.sub(r"[\s_-]+", "", name).casefold()


def find_header(top: Sequence[Sequence[str]], known_keys: frozenset[str]) -> Header:
    """Find the header: the first row that is about as wide as the others, and has more words than they do."""
    best = Header(False, False, -1, 0)
    usual_width = usual_width_of(top)
    for index, cells in enumerate(top):
        words = [cell for cell in cells if len(cell) < 200 and _LETTER.search(cell) and not _NUMBER.fullmatch(cell)]
        matches = len(known_keys.intersection(map(name_key, words)))
        is_known = matches >= min(_TELLING_MATCHES, len(known_keys) or 1)
        fits = usual_width > 1 and usual_width - 1 <= len(cells) <= 2 * usual_width
        # A title in a row of its own has few cells that are filled.
        filled = sum(bool(cell.strip()) for cell in cells)
        found = Header(is_known, fits, len(words) + min(filled, 2), index)
        if is_known and fits and 2 * len(words) > usual_width:
            return found
        if found[:3] > best[:3]:
            best = found
    return best


def usual_width_of(top: Sequence[Sequence[str]]) -> int:
    return Counter(map(len, top)).most_common(1)[0][0] if top else 0


def is_headless(top: Sequence[Sequence[str]], header: Header) -> bool:
    """Say whether a table starts with data, as MATLAB's do: one column has a number in every full row."""
    cells = top[header.row_index]
    full_rows = [row for row in top if len(row) == len(cells)]
    return not header.has_known_names and any(
        all(_NUMBER.fullmatch(row[place]) for row in full_rows) for place in range(len(cells))
    )


def column_names(header: Sequence[str], reserved: Iterable[str]) -> list[str]:
    """Give every column a name of its own."""
    names: dict[str, None] = {}
    taken = set(reserved)
    for number, cell in enumerate(header, start=1):
        name = cell.strip() or f"column {number}"
        while name in names or name in taken:
            name = f"{name} [column {number}]"
        names[name] = None
    return list(names)


def columns_like(name: str, columns: Iterable[str]) -> list[str]:
    """List the columns of that name, however they are spelled."""
    return [column for column in columns if name_key(name) in (name_key(column), _key_as_written(column))]


@lru_cache(maxsize=20_000)
def _key_as_written(column: str) -> str:
    return name_key(_REPEAT.sub("", column))
