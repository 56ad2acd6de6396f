"""Response times in milliseconds. A cell that is no time costs its trial the time, and nothing else."""

import re
from collections.abc import Sequence

import polars as pl

from app.analysis.labels import NO_VALUE, first_place
from app.trial_files.tally import Tally, listed
from app.trial_files.tools import TimeUnit, Tool, matching

# Nobody's usual answer takes under 30 ms, or over 30 s.
_LONGEST_USUAL_S = 30
_MOST_EQUAL_TIMES = 20


def unit_of(columns: Sequence[str], tool: Tool) -> TimeUnit | None:
    """The unit that the columns' names or their tool tell."""
    if all(re.search(r"(?i)(?<![a-z])ms\W*$|^rtms$", name) for name in columns):
        return "ms"
    if all(re.search(r"(?i)(?<![a-z])(s|secs?|seconds)\W*$", name) for name in columns):
        return "s"
    own = matching([pattern.replace("{item}", ".+") for pattern in tool.rt], columns)
    return tool.rt_unit if len(own) == len(columns) else None


def with_rt_ms(rows: pl.DataFrame, unit: TimeUnit | None, names: Sequence[str], tally: Tally) -> pl.DataFrame:
    text = pl.col("rt")
    number = text.str.replace(",", ".").cast(pl.Float64, strict=False)
    # 1,234 is 1234 ms or 1.234 s, which is the same time, or else 1.234 ms, which is none.
    has_thousands = text.str.contains(r"^[1-9]\d{0,2},\d{3}(\.\d+)?$")
    rows = rows.with_columns(_time=pl.when(~has_thousands, number.is_finite(), number >= 0).then(number))
    if unit is None and isinstance(median := rows["_time"].median(), float):
        unit = "s" if median < _LONGEST_USUAL_S else "ms"
        tally.note(f"Response times are taken to be in {unit}, since their median is {median:g}.")
    rows = rows.with_columns(_time=pl.col("_time") * (1000 if unit == "s" else 1))
    # With three decimals everywhere, 812,345 is 812.345 ms. A single digit before the comma is not in doubt.
    has_decimal_commas = rows.select((text.str.contains(",") & ~has_thousands).any()).item()
    grouped_ms = text.str.replace(",", "").cast(pl.Float64, strict=False)
    if has_decimal_commas and unit != "s":
        grouped_ms = pl.when(number >= _LONGEST_USUAL_S).then(number)
    rows = rows.with_columns(_time=pl.when(has_thousands).then(grouped_ms).otherwise("_time"))
    is_bad = pl.col("_time").is_null() & ~text.str.to_lowercase().is_in(NO_VALUE) & pl.col("response").is_not_null()
    if place := first_place(rows, is_bad, names):
        examples = listed(rows.filter(is_bad)["rt"].unique(maintain_order=True).head(3))
        tally.note(f"{place}: the response time is not a plain number ({examples}). The trial counts without it.")
    timed = rows.drop_nulls("_time").group_by("observer").agg(pl.len(), distinct=pl.col("_time").n_unique())
    if timed.select(((pl.col("len") > _MOST_EQUAL_TIMES) & (pl.col("distinct") == 1)).all()).item() and len(timed):
        tally.note("Each observer has one response time for all trials, so that column is probably another screen's.")
    # For a time-out, tools write 0 or the time limit.
    return rows.with_columns(rt_ms=pl.when(pl.col("response").is_not_null()).then("_time"))
