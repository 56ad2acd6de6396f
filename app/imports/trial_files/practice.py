"""Telling practice from the test. No tool marks it, but experimenters mark it in few ways."""

import re
from collections.abc import Collection, Iterator

import polars as pl

from app.files.labels import FLAGS, distinct, loosely
from app.files.table import FILE, PART, text_columns
from app.imports.trial_files.tools import Tool, matching

_PRACTICE = re.compile(
    r"(?<!pre )(?<!before )(?<!post )(?<!after )(?<!no )"
    r"\b(?:pra[ck](?:t\w*)?|train(?:ing)?|warm ?up|demo|tutorial|übung)\b"
)
_FLAG_NAME = re.compile(r"(?:is )?(?:practi[cs]e|training)(?: trial| block)?")
_PHASE_NAME = re.compile(
    r"(?:spreadsheet )?(?:(?:test|trial|exp|experiment|block|task) )?"
    r"(?:phase|task|part|block|stage|type|section|mode|tag|display|sender|procedure|running)"
    r"(?: (?:name|type|block|trial|sub trial|\d))?"
)
_PLAIN_WORDS = [
    spell(word) for word in ("prac", "pract", "practice", "practise") for spell in (str, str.title, str.upper)
]
_MAX_LABEL_CHARACTERS = 60
_MAX_DEPTH = 20


def _words(name: str) -> str:
    """Split `PracticeBlock2` and `prac_resp.keys` into words."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z\d])", " ", name[:_MAX_LABEL_CHARACTERS])
    return " ".join(re.findall(r"[^\W_]+", spaced.casefold()))


def is_practice_name(name: str) -> bool:
    return len(name) <= _MAX_LABEL_CHARACTERS and bool(_PRACTICE.search(_words(name)))


def phase_columns(table: pl.DataFrame) -> list[str]:
    """List the columns whose names suggest that they say which part of the experiment a row is from."""
    return [name for name in text_columns(table) if _PHASE_NAME.fullmatch(_words(name))]


def running_loops(tool: Tool, table: pl.DataFrame) -> dict[str, str]:
    """Give each loop's name, by the column that is filled while it runs."""
    found = (re.fullmatch(tool.loops, name, re.IGNORECASE) for name in text_columns(table) if tool.loops)
    return {match[0]: match["loop"] for match in found if match}


def practice_marks(tool: Tool, table: pl.DataFrame, ignored: Collection[str]) -> Iterator[tuple[str, pl.Expr]]:
    """Yield each sign of practice in words, with the rows that have it."""
    for name in phase_columns(table):
        if name not in ignored and (values := list(filter(is_practice_name, distinct(table, name)))):
            yield f"{name} says so", pl.col(name).is_in(values)
    for name in text_columns(table):
        if name not in ignored and _FLAG_NAME.fullmatch(_words(name)):
            keys = {text: loosely(text) for text in distinct(table, name)}
            # In E-Prime, a list called Practice has a column that counts its rows.
            if not any(key.isdecimal() and key not in FLAGS for key in keys.values()):
                values = [text for text, key in keys.items() if FLAGS.get(key) or is_practice_name(text)]
                yield f"{name} says so", pl.col(name).is_in(values)
    for name, loop in running_loops(tool, table).items():
        if name not in ignored and is_practice_name(loop):
            yield f"in the loop {loop}", pl.col(name).is_not_null()
    for name in text_columns(table):
        if (
            name not in ignored
            and (found := re.fullmatch(tool.counters or "", name, re.IGNORECASE))
            and is_practice_name(found["item"])
        ):
            yield f"{name} is rising", _is_rising(pl.col(name).cast(pl.Float64, strict=False))
    if tool.nesting and len(nesting := matching(tool.nesting, text_columns(table))) == len(tool.nesting):
        yield "inside a loop that is called so", pl.lit(_is_inside_practice(table, *nesting))


def practice_hint(table: pl.DataFrame, ignored: Collection[str]) -> pl.Expr:
    """Say which column has the very word, whatever the column is called. It may be a condition or a stimulus."""
    says_so = table.select(pl.selectors.string().is_in(_PLAIN_WORDS).any()).row(0, named=True)
    names = [name for name, has_word in says_so.items() if has_word and name not in ignored]
    hints = (pl.when(pl.col(name).is_in(_PLAIN_WORDS)).then(pl.lit(f"{name} says so")) for name in names)
    return pl.coalesce(pl.lit(None, pl.String), *hints)


def _is_rising(count: pl.Expr) -> pl.Expr:
    """Mark the rows in a run of rises. A single rise is the screen that ends the practice, seen from the next row."""
    rises = (count > count.shift().fill_null(-1)).fill_null(False)
    return (rises & (rises.shift(1) | rises.shift(-1)).fill_null(False)).over(FILE, PART)


def _is_inside_practice(table: pl.DataFrame, place: str, name: str) -> pl.Series:
    names = list(filter(is_practice_name, distinct(table, name)))
    practice = set(table.filter(pl.col(name).is_in(names)).select(FILE, PART, place).rows())
    if not practice:
        return pl.repeat(False, len(table), eager=True)

    def is_inside(file: int, part: int, own: str | None) -> bool:
        steps = (own or "").split("_", _MAX_DEPTH)
        return any((file, part, "_".join(steps[:depth])) in practice for depth in range(1, len(steps)))

    return pl.Series([is_inside(*row) for row in table.select(FILE, PART, place).iter_rows()])
