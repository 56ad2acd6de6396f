"""Trials in, estimates out: the one entry point of the command line, the dashboard and the API."""

from collections.abc import Sequence

import polars as pl

from app.analysis.accuracy import accuracy_estimates
from app.analysis.confusions import confusion_estimates
from app.analysis.consistency import consistency_estimates
from app.analysis.estimate import Contrast, Estimate
from app.analysis.learning import Criterion, learning_estimates
from app.analysis.trials import NO_CONDITION, counted, in_order, tested
from ml.errors import RefusedError

MAX_CONDITIONS = 500


def estimates(
    trials: pl.DataFrame,
    baseline: str | None = None,
    contrasts: Sequence[Contrast] = (),
    criterion: Criterion | None = None,
    *,
    extended: bool = False,
    with_excluded: bool = False,
    list_pairs: bool = True,
    seed: int = 0,
) -> list[Estimate]:
    """Every measure that the trials allow, for each stimulus set on its own.

    The result depends on `seed` and never on the order of rows. With `extended`, networks are scored on their own
    larger test sets, except for error consistency, which needs the shared images. `list_pairs` adds the error
    consistency of each pair of single observers, and changes no other number.
    """
    trials = counted(trials, with_excluded=with_excluded)
    sets = trials["stimulus_set"].drop_nulls().unique()
    if len(sets) == 1:
        # Imported trials need not name the study's only set.
        trials = trials.with_columns(stimulus_set=pl.lit(sets[0]))
    found: list[Estimate] = []
    for (name,), part in sorted(
        trials.partition_by("stimulus_set", as_dict=True).items(), key=lambda item: str(item[0])
    ):
        test = tested(part, extended=extended)
        conditions = in_order(test["condition"].unique())
        if len(conditions) > MAX_CONDITIONS:
            raise RefusedError(f"The trials have {len(conditions):,} conditions, and the limit is {MAX_CONDITIONS}.")
        conditions = [] if conditions == [NO_CONDITION] else sorted(conditions, key=lambda label: label != baseline)
        own = [
            *accuracy_estimates(test, conditions, baseline, contrasts),
            *consistency_estimates(tested(part), seed, list_pairs=list_pairs),
            *confusion_estimates(test, conditions, seed),
            *learning_estimates(part, criterion),
        ]
        for estimate in own:
            estimate.stimulus_set = name
        found += own
    return found
