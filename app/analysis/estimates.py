"""Trials in, estimates out: the one entry point of the command line, the dashboard and the API."""

from collections.abc import Sequence
from typing import NamedTuple

import polars as pl

from app.analysis.accuracy import accuracy_estimates
from app.analysis.confusions import confusion_estimates
from app.analysis.consistency import consistency_estimates
from app.analysis.estimate import Contrast, Estimate
from app.analysis.learning import Criterion, learning_estimates
from app.analysis.streaks import StreakCriterion, streak_estimates
from app.analysis.trials import NO_CONDITION, by_stimulus_set, counted, in_order, tested, without_right_answer
from ml.errors import RefusedError

MAX_CONDITIONS = 500


class Plan(NamedTuple):
    """What a study decides beforehand, in the order in which `estimates` takes it."""

    baseline: str | None
    contrasts: tuple[Contrast, ...]
    criterion: Criterion | StreakCriterion | None


def estimates(
    trials: pl.DataFrame,
    baseline: str | None = None,
    contrasts: Sequence[Contrast] = (),
    criterion: Criterion | StreakCriterion | None = None,
    *,
    extended: bool = False,
    with_excluded: bool = False,
    list_pairs: bool = True,
) -> list[Estimate]:
    """Every measure that the trials allow, for each stimulus set on its own.

    With `extended`, networks' further test images join the shared ones, except for error consistency, which needs
    images that everyone saw. `list_pairs` adds the error consistency of single runs and of pairs of observers, and
    changes no other number.
    """
    found: list[Estimate] = []
    trials = counted(trials, with_excluded=with_excluded, by_streak=isinstance(criterion, StreakCriterion))
    for name, part in by_stimulus_set(trials).items():
        test, shared = tested(part, extended=extended), tested(part)
        conditions = in_order(test["condition"].unique())
        if len(conditions) > MAX_CONDITIONS:
            raise RefusedError(f"The trials have {len(conditions):,} conditions, and the limit is {MAX_CONDITIONS}.")
        conditions = [] if conditions == [NO_CONDITION] else sorted(conditions, key=lambda label: label != baseline)
        own = [
            *accuracy_estimates(test, conditions, baseline, contrasts),
            *consistency_estimates(shared.filter(~without_right_answer(shared)), list_pairs=list_pairs),
            *confusion_estimates(test, conditions),
        ]
        if isinstance(criterion, StreakCriterion):
            own += streak_estimates(part, criterion)
        else:
            own += learning_estimates(part, criterion)
        for estimate in own:
            estimate.stimulus_set = name
        found += own
    return found
