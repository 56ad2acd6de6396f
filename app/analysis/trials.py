"""The table of trials that every measure starts from, and which of its rows count."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

import polars as pl

HUMANS = "humans"
SIMULATED = "simulated"
NO_CONDITION = "all"
"""The condition of trials from a design that has none."""

SCHEMA: dict[str, type[pl.DataType]] = {
    "observer": pl.String,
    "group": pl.String,  # "humans", "simulated", "previews", or the label that a network's seeds share
    "kind": pl.String,  # "human" or "network"
    "source": pl.String,  # "collected", "trained", "simulated", "preview" or "imported"
    "position": pl.Int64,
    "phase": pl.String,  # "training" or "test"
    "block": pl.Int64,
    "stimulus_set": pl.String,
    "test_set": pl.String,  # "shared", "extended" or null
    "stimulus": pl.String,
    "category": pl.String,
    "condition": pl.String,
    "choices": pl.String,  # the responses that were open, separated by |; null if the source does not say
    "expected": pl.String,
    "response": pl.String,  # null is no answer, which is wrong
    "correct": pl.Boolean,
    "excluded": pl.Boolean,
    "exclusion": pl.String,  # why, where `excluded` is true; null if the source does not say
    "seed": pl.Int64,
    "problem": pl.String,  # the one condition that a network learned, where each has a network of its own
}
# These settle who counts and as whom, and `counted` drops them.
_SETTLED = ("excluded", "exclusion", "seed", "problem")

OUTCOME_EXCLUSIONS = ("unfinished", "criterion")
"""Reasons that say how far someone got. Leaving these observers out of training too would keep only the learners."""
PARTLY_STORED = ("storing", "removing")
VOID_EXCLUSIONS = ("impossible", *PARTLY_STORED)
"""Reasons for which trials are a script's, or only a part of an observer's. They never count."""


@dataclass(frozen=True)
class Group:
    """Observers whose results are averaged: people, simulated participants, or one network's seeds."""

    name: str
    is_network: bool
    members: tuple[str, ...]
    takes_protocol: bool = False
    """Whether its trials come in blocks, as a participant's do."""

    @property
    def unit(self) -> str:
        """What an interval for this group's mean is taken over."""
        if not self.is_network:
            return "participants"
        return "learners" if self.takes_protocol else "seeds"


def counted(
    trials: pl.DataFrame, *, with_excluded: bool = False, training_is_measurement: bool = False
) -> pl.DataFrame:
    """Keep the trials that analysis may use. This is the one rule for who counts, and applying it twice is harmless.

    Previews never count, and simulated participants are never among the people. Someone who is excluded only for how
    far they got keeps their training trials, unless training is the measurement itself because there is no test.
    """
    if "excluded" in trials.columns:
        reason = pl.col("exclusion").cast(pl.String) if "exclusion" in trials.columns else pl.lit(None, pl.String)
        if with_excluded:
            counts_anyway = ~reason.is_in(VOID_EXCLUSIONS).fill_null(False)
        elif training_is_measurement:
            counts_anyway = pl.lit(False)
        else:
            counts_anyway = reason.is_in(OUTCOME_EXCLUSIONS).fill_null(False) & (pl.col("phase") == "training")
        trials = trials.filter(~pl.col("excluded").fill_null(False) | counts_anyway)
    if "problem" in trials.columns:
        # Where each problem has a run of its own, the runs of one seed are one observer.
        is_part = (pl.col("source") == "trained") & pl.col("problem").is_not_null() & pl.col("seed").is_not_null()
        whole = pl.format("{} seed {}", "group", "seed")
        trials = trials.with_columns(observer=pl.when(is_part).then(whole).otherwise("observer"))
    poses_as_person = (pl.col("source") == "simulated") & (pl.col("group") == HUMANS)
    return (
        trials.select(pl.col(name).cast(kind) for name, kind in SCHEMA.items() if name not in _SETTLED)
        .filter(pl.col("source") != "preview")
        .with_columns(
            group=pl.when(poses_as_person).then(pl.lit(SIMULATED)).otherwise("group"),
            condition=pl.col("condition").fill_null(NO_CONDITION),
        )
    )


def by_stimulus_set(trials: pl.DataFrame) -> dict[str | None, pl.DataFrame]:
    """Split trials by their set. Those that name none belong to the only one, if there is only one."""
    named = trials["stimulus_set"].drop_nulls().unique()
    if len(named) == 1:
        return {named[0]: trials}
    parts = trials.partition_by("stimulus_set", as_dict=True)
    return {key[0]: parts[key] for key in sorted(parts, key=str)}


def tested(trials: pl.DataFrame, *, extended: bool = False) -> pl.DataFrame:
    """Keep the test trials on the shared images. With `extended`, networks' further test images join them."""
    trials = trials.filter(pl.col("phase") == "test")
    return trials if extended else trials.filter(pl.col("test_set").ne_missing("extended"))


def without_right_answer(trials: pl.DataFrame) -> pl.Series:
    """Mark the trials whose right answer, such as "none of these", was not among a network's choices."""
    if (trials["expected"] == trials["category"]).all():
        return pl.repeat(False, len(trials), eager=True)

    def is_open(column: str) -> pl.Expr:
        return ("|" + pl.col("choices") + "|").str.contains("|" + pl.col(column) + "|", literal=True)

    # Another tool's `choices` may be keys or buttons, and then holds no category either.
    is_closed = (pl.col("kind") == "network") & is_open("category") & ~is_open("expected")
    return trials.select(is_closed.fill_null(False)).to_series()


def groups_of(trials: pl.DataFrame) -> list[Group]:
    """List the groups: people first, then simulated participants, then networks by name."""
    is_network, in_blocks = (pl.col("kind") == "network").any(), pl.col("block").is_not_null().any()
    rows = trials.group_by("group").agg(is_network, pl.col("observer").unique(), in_blocks).iter_rows()
    groups = [Group(name, network, tuple(in_order(members)), blocks) for name, network, members, blocks in rows]
    return sorted(groups, key=lambda group: (group.name != HUMANS, group.is_network, _natural(group.name)))


def in_order(labels: Iterable[str]) -> list[str]:
    """Sort the distinct labels as a person would, so that no result depends on the order of rows."""
    return sorted(set(labels), key=_natural)


def _natural(label: str) -> tuple[list[str | float], str]:
    pieces = re.split(r"(\d+(?:\.\d+)?)", label.casefold())
    return [float(piece) if index % 2 else piece for index, piece in enumerate(pieces)], label
