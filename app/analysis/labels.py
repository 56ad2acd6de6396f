"""Turning a trial file's text into values, and refusing what could be misread."""

import polars as pl

from app.analysis.table import LINE
from ml.errors import RefusedError

_NO_ANSWER = ["na", "n/a", "#n/a", "nan", "null", "none", "undefined", "[]", "-"]
_FLAGS = dict.fromkeys(["1", "true", "t", "yes", "y", "correct"], True)
_FLAGS |= dict.fromkeys(["0", "false", "f", "no", "n", "incorrect", "wrong"], False)


def refuse_where(table: pl.DataFrame, is_bad: pl.Expr, filename: str, problem: str) -> None:
    lines = table.select(pl.col(LINE).filter(is_bad))[LINE]
    if len(lines):
        others = f" (and {len(lines) - 1:,} more)" if len(lines) > 1 else ""
        raise RefusedError(f"{filename}, line {lines[0]}{others}: {problem}.")


def _loosely(text: pl.Expr) -> pl.Expr:
    """Without what a typist or a spreadsheet changes: letter case, and the zeros of 1.0."""
    return text.str.to_lowercase().str.replace(r"^(-?\d+)[.,]0+$", "${1}")


def _recoded(table: pl.DataFrame, column: str) -> dict[str, str]:
    """Each distinct value with its loose spelling. A column has few, so this is far quicker than row by row."""
    return dict(
        table.select(pl.col(column).drop_nulls().unique()).with_columns(key=_loosely(pl.col(column))).iter_rows()
    )


def flag(table: pl.DataFrame, column: str, filename: str) -> pl.Expr:
    spellings = _recoded(table, column)
    unknown = [text for text, key in spellings.items() if key not in _FLAGS and key not in _NO_ANSWER]
    refuse_where(table, pl.col(column).is_in(unknown), filename, f"`{column}` is neither true nor false")
    known = {text: _FLAGS[key] for text, key in spellings.items() if key in _FLAGS}
    return (
        pl.col(column).replace_strict(known, default=None, return_dtype=pl.Boolean)
        if known
        else pl.lit(None, pl.Boolean)
    )


def whole_number(table: pl.DataFrame, column: str, filename: str) -> pl.Expr:
    text = _loosely(pl.col(column))
    number = text.cast(pl.Int32, strict=False)
    refuse_where(table, number.is_null() & ~text.is_in(_NO_ANSWER), filename, f"`{column}` is not a whole number")
    return number


def decimal(table: pl.DataFrame, column: str, filename: str) -> pl.Expr:
    """A number with a decimal point or comma. 1,234 could be either of two, and is refused."""
    text = pl.col(column)
    number = text.str.replace(",", ".").cast(pl.Float64, strict=False)
    is_unclear = number.is_null() | text.str.contains(r"^[1-9]\d{0,2},\d{3}$")
    is_bad = is_unclear & ~text.str.to_lowercase().is_in(_NO_ANSWER)
    refuse_where(table, is_bad, filename, f"`{column}` is not a plain number, such as 1234.5")
    return number.fill_nan(None)


def check_spelling(table: pl.DataFrame, column: str, filename: str) -> None:
    """`Base` and `base` may be one condition or two, and either guess could be wrong. Single letters may differ."""
    seen: dict[str, str] = {}
    for text, key in sorted(_recoded(table, column).items()):
        if seen.setdefault(key, text) != text and not (len(text) == 1 and text.isalpha()):
            problem = f"the {column} is {seen[key]} here and {text} elsewhere. Spell it one way"
            refuse_where(table, pl.col(column) == seen[key], filename, problem)


def resolve_responses(table: pl.DataFrame, filename: str, notes: list[str]) -> pl.DataFrame:
    """Spell responses as the categories are spelled. `NA` is no answer unless it is a category."""
    labels = _recoded(table, "category") | _recoded(table, "expected")
    by_key = {key: text for text, key in sorted(labels.items())}
    unlike = {text: key for text, key in _recoded(table, "response").items() if text not in labels}
    respelled = {text: by_key.get(key) for text, key in unlike.items() if key in by_key or key in _NO_ANSWER}
    if respelled:
        table = table.with_columns(pl.col("response").replace(respelled))
    if strange := sorted(unlike.keys() - respelled.keys()):
        count = table["response"].is_in(strange).sum()
        listed, categories = ", ".join(strange[:8]), ", ".join(sorted(labels)[:8])
        if count == table["response"].count():
            raise RefusedError(
                f"{filename}: no response ({listed}) is a category ({categories}). Say which category each stands for."
            )
        if (
            "0" in strange
            and all(label.isdigit() for label in labels)
            and max(labels, key=int) not in table["response"]
        ):
            raise RefusedError(
                f"{filename}: responses seem to count from 0 and categories ({categories}) from 1. "
                "Say which category each response stands for."
            )
        notes.append(f"{filename}: {count:,} responses name no category ({listed}), and count as wrong.")
    return table
