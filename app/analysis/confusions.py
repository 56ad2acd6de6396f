"""Which answers are given to each category: confusion matrices."""

from collections.abc import Iterator, Sequence

import polars as pl

from app.analysis.estimate import Estimate


def confusion_estimates(trials: pl.DataFrame, conditions: Sequence[str]) -> Iterator[Estimate]:
    """Give each group's cells that are not zero, with a null response for no answer."""
    cells = trials.group_by("group", "condition", "category", "response").len()
    pooled = cells.group_by("group", "category", "response").agg(pl.col("len").sum())
    shares = (
        pl.concat([cells.filter(pl.col("condition").is_in(conditions)), pooled], how="diagonal")
        .with_columns(n=pl.col("len").sum().over("group", "condition", "category"))
        .sort("group", "condition", "category", "response")
    )
    for group, condition, category, response, count, n in shares.iter_rows():
        yield Estimate("confusion", group, None, condition, count / n, n=n, category=category, response=response)
