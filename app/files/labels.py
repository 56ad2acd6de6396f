"""Turning a table's text into values, and refusing what could be misread."""

import re
import unicodedata
from collections.abc import Sequence

import polars as pl

from app.files.table import FILE, LINE
from ml.errors import RefusedError

NO_VALUE = ("na", "n/a", "#n/a", "nan", "null", "none", "undefined", "[]", "-")
"""Words for a value that is not there, as `loosely` spells them."""
FLAGS = dict.fromkeys(["1", "true", "t", "yes", "y", "correct", "wahr", "vrai", "verdadero", "waar"], True)
FLAGS |= dict.fromkeys(["0", "false", "f", "no", "n", "incorrect", "wrong", "falsch", "faux", "falso", "onwaar"], False)

_WHOLE_NUMBER = re.compile(r"(-?\d+)[.,]0+")


def refuse_where(table: pl.DataFrame, is_bad: pl.Expr, files: Sequence[str], problem: str) -> None:
    if place := first_place(table, is_bad, files):
        raise RefusedError(f"{place}: {problem}.")


def first_place(table: pl.DataFrame, is_bad: pl.Expr, files: Sequence[str]) -> str | None:
    """Name the file and line of the first bad row, and count the others. `files` are the names by `FILE` number."""
    bad = table.lazy().filter(is_bad).select(LINE, FILE).collect()
    if bad.is_empty():
        return None
    others = f" (and {len(bad) - 1:,} more)" if len(bad) > 1 else ""
    return f"{files[bad[FILE][0]]}, line {bad[LINE][0]}{others}"


def loosely(text: str) -> str:
    """Spell a label without what a typist or a spreadsheet changes: case, width, a full stop, the zeros of 1.0."""
    plain = " ".join(unicodedata.normalize("NFKC", text).casefold().split())
    plain = plain.removesuffix(".") or plain
    return whole[1] if (whole := _WHOLE_NUMBER.fullmatch(plain)) else plain


def distinct(table: pl.DataFrame, column: str) -> list[str]:
    """List a column's different values in order. Working on these few is far quicker than row by row."""
    values: list[str] = table[column].drop_nulls().unique().sort().to_list()
    return values


def recoded(column: str, meanings: dict[str, str | None] | dict[str, str]) -> pl.Expr:
    changes = {text: meaning for text, meaning in meanings.items() if text != meaning}
    return pl.col(column).replace(changes) if changes else pl.col(column)


def non_flags(table: pl.DataFrame, column: str) -> list[str]:
    return [text for text in distinct(table, column) if loosely(text) not in (*FLAGS, *NO_VALUE)]


def as_flag(table: pl.DataFrame, column: str) -> pl.Expr:
    """Read a column as true or false, with null for anything else."""
    known = {text: FLAGS[key] for text in distinct(table, column) if (key := loosely(text)) in FLAGS}
    if not known:
        return pl.lit(None, pl.Boolean)
    return pl.col(column).replace_strict(known, default=None, return_dtype=pl.Boolean)


def flag(table: pl.DataFrame, column: str, files: Sequence[str]) -> pl.Expr:
    if unknown := non_flags(table, column):
        refuse_where(table, pl.col(column).is_in(unknown), files, f"`{column}` is neither true nor false")
    return as_flag(table, column)


def as_whole_number(column: str) -> pl.Expr:
    return pl.col(column).str.replace(r"[.,]0+$", "").cast(pl.Int32, strict=False)


def whole_number(table: pl.DataFrame, column: str, files: Sequence[str]) -> pl.Expr:
    is_bad = as_whole_number(column).is_null() & ~pl.col(column).str.to_lowercase().is_in(NO_VALUE)
    refuse_where(table, is_bad, files, f"`{column}` is not a whole number")
    return as_whole_number(column)


def one_spelling_of_codes(table: pl.DataFrame, columns: Sequence[str]) -> pl.DataFrame:
    """Spell 1.0 as 1 where both occur. pandas and PsychoPy write 1.0 in a column that has a gap."""
    labels = {label for column in columns for label in distinct(table, column)}
    codes = {label: whole[1] for label in labels if (whole := _WHOLE_NUMBER.fullmatch(label))}
    if labels.isdisjoint(codes.values()):
        return table
    return table.with_columns(recoded(column, codes) for column in columns)


def check_spelling(table: pl.DataFrame, column: str, files: Sequence[str]) -> None:
    """Refuse labels such as `Base` and `base`, which may be one or two. Single letters may differ in case."""
    seen: dict[str, str] = {}
    for text in distinct(table, column):
        first = seen.setdefault(loosely(text), text)
        if first != text and not (len(text) == len(first) == 1 and text.isalpha()):
            problem = f"the {column} is {first} here and {text} elsewhere. Spell it one way"
            refuse_where(table, pl.col(column) == first, files, problem)
