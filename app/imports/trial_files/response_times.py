"""Response times in milliseconds. A cell that is no time costs its trial the time, and nothing else."""

import re
from collections.abc import Sequence

import polars as pl

from app.files.labels import NO_VALUE, distinct, first_place
from app.files.table import FILE
from app.imports.trial_files.tally import Tally, listed
from app.imports.trial_files.tools import TimeUnit, Tool, matching

RT_UNIT = "_rt_unit"
"""The unit of a row's `rt`, or null if nothing tells it."""

# Nobody's usual answer takes under 30 ms, or over 30 s.
_LONGEST_USUAL_S = 30
_MOST_EQUAL_TIMES = 20


def unit_of(columns: Sequence[str], tool: Tool) -> TimeUnit | None:
    """Give the unit that the columns' names or their tool tell, if they tell one."""
    if all(re.search(r"(?i)(?<![a-z])ms\W*$|^rtms$", name) for name in columns):
        return "ms"
    if all(re.search(r"(?i)(?<![a-z])(s|secs?|seconds)\W*$", name) for name in columns):
        return "s"
    own = matching([pattern.replace("{item}", ".+") for pattern in tool.rt], columns)
    return tool.rt_unit if len(own) == len(columns) else None


def with_rt_ms(rows: pl.DataFrame, names: Sequence[str], tally: Tally) -> pl.DataFrame:
    text = pl.col("rt")
    number = text.str.replace(",", ".").cast(pl.Float64, strict=False)
    # 1,234 is 1234 ms or 1.234 s, which is the same time, or else 1.234 ms, which is none.
    has_thousands = text.str.contains(r"^[1-9]\d{0,2},\d{3}(\.\d+)?$")
    rows = rows.with_columns(_time=pl.when(~has_thousands, number.is_finite(), number >= 0).then(number))
    rows = _with_units_by_size(rows, tally)
    rows = rows.with_columns(_time=pl.col("_time") * pl.when(pl.col(RT_UNIT) == "s").then(1000).otherwise(1))
    # With three decimals everywhere, 812,345 is 812.345 ms. A single digit before the comma is not in doubt.
    has_decimal_commas = rows.select((text.str.contains(",") & ~has_thousands).any()).item()
    grouped_ms = text.str.replace(",", "").cast(pl.Float64, strict=False)
    if has_decimal_commas:
        grouped_ms = pl.when(pl.col(RT_UNIT) == "s").then(grouped_ms).when(number >= _LONGEST_USUAL_S).then(number)
    rows = rows.with_columns(_time=pl.when(has_thousands).then(grouped_ms).otherwise("_time"))
    is_bad = pl.col("_time").is_null() & ~text.str.to_lowercase().is_in(NO_VALUE) & pl.col("response").is_not_null()
    if place := first_place(rows, is_bad, names):
        examples = listed(rows.filter(is_bad)["rt"].unique(maintain_order=True).head(3))
        tally.note(f"Trials count without a response time that is not a plain number ({examples}).", place)
    if tally.columns.get("rt"):
        _note_equal_times(rows, tally)
    # For a time-out, tools write 0 or the time limit.
    return rows.with_columns(rt_ms=pl.when(pl.col("response").is_not_null()).then("_time"))


def _note_equal_times(rows: pl.DataFrame, tally: Tally) -> None:
    timed = rows.drop_nulls("_time").group_by("observer").agg(pl.len(), distinct=pl.col("_time").n_unique())
    if timed.select(((pl.col("len") > _MOST_EQUAL_TIMES) & (pl.col("distinct") == 1)).all()).item() and len(timed):
        tally.note("Each observer has one response time for all trials, so that column is probably another screen's.")


def _with_units_by_size(rows: pl.DataFrame, tally: Tally) -> pl.DataFrame:
    """Guess missing units from the size of the times, for each file and observer, since labs differ."""
    if not rows[RT_UNIT].has_nulls():
        return rows
    median = pl.col("_time").median().over(FILE, "observer")
    by_size = pl.when(median < _LONGEST_USUAL_S).then(pl.lit("s")).when(median.is_not_null()).then(pl.lit("ms"))
    rows = rows.with_columns(_by_size=pl.when(pl.col(RT_UNIT).is_null()).then(by_size))
    if units := distinct(rows, "_by_size"):
        unit = units[0] if len(units) == 1 else "ms for some observers and s for others"
        tally.note(f"Going by their size, response times are in {unit}.")
    return rows.with_columns(pl.coalesce(RT_UNIT, "_by_size")).drop("_by_size")
