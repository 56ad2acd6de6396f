"""Writing tables as CSV that is safe to open in a spreadsheet."""

from collections.abc import Iterable, Iterator

import polars as pl

# What a spreadsheet would run. A signed number, or a sign alone, is harmless and stays as it is.
_FORMULA = r"^[=+@\t\r-]"
_HARMLESS = r"^[+-][\d.]*$"


def as_csv(frames: Iterable[pl.DataFrame]) -> Iterator[bytes]:
    """Write frames as one CSV. Text that would run as a formula gets an apostrophe, which `analyse` takes off."""
    for number, frame in enumerate(frames):
        text = pl.col(pl.String)
        runs = text.str.contains(_FORMULA) & ~text.str.contains(_HARMLESS)
        guarded = frame.with_columns(pl.when(runs).then("'" + text).otherwise(text).name.keep())
        yield guarded.write_csv(include_header=number == 0).encode()
