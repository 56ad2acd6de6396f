"""Image by image: what each group answered, and where people and a network part."""

import polars as pl

from app.analysis.trials import without_right_answer

IMAGE = ("stimulus", "condition", "category")


def stimulus_answers(trials: pl.DataFrame) -> pl.DataFrame:
    """Count each group's responses to each image that people can be shown, with the greatest `count` first."""
    return (
        trials.with_columns(is_forced=without_right_answer(trials))
        .filter(pl.col("stimulus").is_not_null(), pl.col("test_set").ne_missing("extended"))
        .group_by(*IMAGE, "phase", "group", "response", "correct", "is_forced")
        .len("count")
        .sort("count", "response", descending=[True, False])
    )


def disagreement(answers: pl.DataFrame, people: str, network: str) -> pl.DataFrame:
    """Keep those of `side_by_side` on which the two accuracies differ, the greatest gap in size first."""
    return side_by_side(answers, people, network).filter(pl.col("gap") != 0).sort(-pl.col("gap").abs(), *IMAGE)


def side_by_side(answers: pl.DataFrame, people: str, network: str) -> pl.DataFrame:
    """List the test images that both groups could get right, with the `gap`: the network's accuracy minus people's.

    Each side has its `accuracy`, its number of answers `n` and its commonest `response`; the network's columns end in
    `_network`.
    """
    total = pl.col("count").sum()

    def side(group: str) -> pl.DataFrame:
        return (
            answers.filter(group=group, phase="test", is_forced=False)
            .group_by(IMAGE)
            .agg(pl.col("response").first(), accuracy=(pl.col("count") * pl.col("correct")).sum() / total, n=total)
        )

    return (
        side(people)
        .join(side(network), on=IMAGE, suffix="_network")
        .with_columns(gap=pl.col("accuracy_network") - pl.col("accuracy"))
    )
