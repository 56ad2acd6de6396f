"""Which answers are given to each category: confusion matrices."""

from collections.abc import Iterator

import polars as pl

from app.analysis.estimate import Estimate
from app.analysis.measure import SHARE, Dataset, Measure, Metric


def confusion_estimates(data: Dataset) -> Iterator[Estimate]:
    """Give each group's cells that are not zero, with a null response for no answer."""
    cells = data.test.group_by("group", "condition", "category", "response").len()
    pooled = cells.group_by("group", "category", "response").agg(pl.col("len").sum())
    shares = (
        pl.concat([cells.filter(pl.col("condition").is_in(data.conditions)), pooled], how="diagonal")
        .with_columns(n=pl.col("len").sum().over("group", "condition", "category"))
        .sort("group", "condition", "category", "response")
    )
    for group, condition, category, response, count, n in shares.iter_rows():
        yield Estimate("confusion", group, None, condition, count / n, n=n, category=category, response=response)


METRICS = (Metric("confusion", "Confusion", SHARE, "The share of a category's test trials that got this response."),)
MEASURE = Measure("confusions", METRICS, confusion_estimates, printed=(), has_own_section=True)
