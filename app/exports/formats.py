"""Trials as CSV, Parquet and xlsx, a chunk at a time, so that memory does not grow with the study."""

from collections.abc import Iterable, Iterator
from typing import Any

import polars as pl
import sqlalchemy as sa

from app.database.connection import Database
from app.database.trials import frame_chunks

# What a spreadsheet would run. A signed number, or a sign alone, is harmless and stays as it is.
_FORMULA = r"^[=+@\t\r-]"
_HARMLESS = r"^[+-][\d.]*$"


def csv_chunks(database: Database, query: sa.Select[Any]) -> Iterator[bytes]:
    """The rows of a `select_trials` query as UTF-8 CSV."""
    with database.read() as connection:
        yield from as_csv(frame_chunks(connection, query))


def as_csv(frames: Iterable[pl.DataFrame]) -> Iterator[bytes]:
    """Text that a spreadsheet would run as a formula gets an apostrophe in front, which `analyse` takes off again."""
    for number, frame in enumerate(frames):
        text = pl.col(pl.String)
        runs = text.str.contains(_FORMULA) & ~text.str.contains(_HARMLESS)
        guarded = frame.with_columns(pl.when(runs).then("'" + text).otherwise(text).name.keep())
        yield guarded.write_csv(include_header=number == 0).encode()
