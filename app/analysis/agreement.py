"""Image by image: what each group answered, and where people and a network part."""

import polars as pl

from app.analysis.trials import counted, tested

IMAGE = ("stimulus", "condition", "category")


def stimulus_answers(trials: pl.DataFrame, *, with_excluded: bool = False) -> pl.DataFrame:
    """For each shared test image, group and response: its `count`, and whether it is `correct`."""
    return (
        tested(counted(trials, with_excluded=with_excluded))
        .filter(pl.col("stimulus").is_not_null())
        .group_by(*IMAGE, "group", "kind", "response", "correct")
        .len("count")
        .sort(*IMAGE, "group", "count", "response", descending=[False] * 4 + [True, False])
    )


def disagreement(answers: pl.DataFrame, people: str, network: str) -> pl.DataFrame:
    """Images that both groups answered, the greatest `gap` (the network's accuracy minus people's) in size first.

    Each side has its `accuracy`, its number of answers `n` and its commonest `response`; the network's columns end in
    `_network`.
    """
    total = pl.col("count").sum()

    def side(group: str) -> pl.DataFrame:
        return (
            answers.filter(pl.col("group") == group)
            .group_by(IMAGE)
            .agg(pl.col("response").first(), accuracy=(pl.col("count") * pl.col("correct")).sum() / total, n=total)
        )

    return (
        side(people)
        .join(side(network), on=IMAGE, suffix="_network")
        .with_columns(gap=pl.col("accuracy_network") - pl.col("accuracy"))
        .sort(-pl.col("gap").abs(), *IMAGE)
    )
