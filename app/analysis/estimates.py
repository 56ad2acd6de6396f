"""Trials in, estimates out: the one entry point of the command line, the dashboard and the API."""

import polars as pl

from app.analysis.estimate import Estimate
from app.analysis.measure import Dataset
from app.analysis.measures import MEASURES, all_metrics
from app.analysis.plan import Plan
from app.analysis.trials import by_stimulus_set, counted
from ml.errors import RefusedError

MAX_CONDITIONS = 500


def estimates(
    trials: pl.DataFrame,
    plan: Plan | None = None,
    *,
    extended: bool = False,
    with_excluded: bool = False,
    list_pairs: bool = True,
) -> list[Estimate]:
    """Give every measure that the trials allow, for each stimulus set on its own.

    With `extended`, networks' further test images join the shared ones, except in measures that need images that
    everyone saw. `list_pairs` adds estimates for single runs and pairs of observers, and changes no other number.
    """
    plan, metrics = plan or Plan(), all_metrics()
    trials = counted(trials, with_excluded=with_excluded, training_is_measurement=plan.training_is_measurement)
    found = []
    for stimulus_set, part in by_stimulus_set(trials).items():
        data = Dataset(part, plan, extended=extended, list_pairs=list_pairs)
        if (conditions := len(data.conditions)) > MAX_CONDITIONS:
            raise RefusedError(f"The trials have {conditions:,} conditions, and the limit is {MAX_CONDITIONS}.")
        for measure in MEASURES.values():
            for estimate in measure.function(data):
                if estimate.metric not in metrics:
                    raise RefusedError(f"The measure {measure.name!r} must list {estimate.metric!r} in its metrics.")
                estimate.stimulus_set = stimulus_set
                found.append(estimate)
    return found
