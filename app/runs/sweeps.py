"""One recipe at several sizes of training set, and the images that it needs to reach an accuracy."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from math import ceil

from app.analysis.accuracy import Counts, summarise
from app.analysis.intervals import Interval
from app.analysis.trials import Group
from app.design.network_plan import NetworkPlan
from app.runs.rows import Run
from app.runs.scores import run_scores
from app.store.connection import Database
from app.studies.study import Study

# What may differ between the runs of one sweep.
_INCIDENTAL = {"label", "seed", "seeds", "condition", "images_per_category"}
_INCIDENTAL |= {"extended_images_per_cell", "validation_images_per_category"}


def sized(plan: NetworkPlan, images_per_category: int) -> NetworkPlan:
    sweep = plan.label or plan.default_label
    label = f"{sweep}, {images_per_category:,} per category"
    return replace(plan, images_per_category=images_per_category, label=label, sweep=sweep)


def swept(plan: NetworkPlan, sizes: Sequence[int], categories: int) -> list[NetworkPlan]:
    """Make a plan for each size. All may take as many steps as the largest, so a small set is not a short training."""
    steps = plan.steps or ceil(max(sizes) * categories * plan.max_epochs / plan.batch_size)
    return [sized(replace(plan, steps=steps), size) for size in sorted(set(sizes))]


@dataclass(frozen=True)
class Sweep:
    label: str
    network: str
    recipe: str
    condition: str
    # By the number of training images in all, smallest first.
    accuracy: dict[int, Interval]

    def needed(self, target: float) -> int | None:
        """Give the smallest size tried from which on accuracy stays at the target."""
        short = max((size for size, found in self.accuracy.items() if found.value < target), default=0)
        return next((size for size in self.accuracy if size > short), None)

    def line(self, target: float) -> str:
        needed, smaller = self.needed(target), list(self.accuracy)
        if needed is None:
            return f"{target:.0%} was not reached with {smaller[-1]:,} images"
        fewer = [size for size in smaller if size < needed]
        return f"{target:.0%} takes {f'more than {fewer[-1]:,} and ' if fewer else ''}at most {needed:,} images"


def find_sweeps(database: Database, study: Study, runs: Iterable[Run]) -> list[Sweep]:
    """Gather the finished runs of each sweep. A trained network that is in none is a sweep of one size."""
    scores: dict[tuple[str, str, str, str], dict[int, dict[int, Interval]]] = defaultdict(lambda: defaultdict(dict))
    for run in runs:
        if run.status != "done" or not run.network_plan.observer.is_trained:
            continue
        condition = run.plan.get("condition") or study.definition.analysis.baseline or study.conditions[0]
        if score := run_accuracy(database, run.key, run.id, run.label, condition):
            recipe = repr([item for item in run.network_plan.as_fields().items() if item[0] not in _INCIDENTAL])
            sizes = scores[run.sweep or run.label, run.plan["network"], recipe, condition]
            sizes[run.record["training_images"]][run.seed] = score
    return [
        Sweep(*key, {size: _over_seeds([*sizes[size].values()]) for size in sorted(sizes)})
        for key, sizes in scores.items()
    ]


# A finished run's answers never change. The key tells apart runs of one id in different databases.
@lru_cache(maxsize=4096)
def run_accuracy(database: Database, key: str, run_id: int, label: str, condition: str) -> Interval | None:
    """Score the run on all its test images, shared and extended."""
    return run_scores(database, run_id).extended.accuracy(label, condition)


def _over_seeds(scores: list[Interval]) -> Interval:
    if len(scores) == 1:
        return scores[0]
    counts: Counts = {(str(seed), None): (round(each.value * each.n), each.n) for seed, each in enumerate(scores)}
    mean = summarise(counts, Group("seeds", True, tuple(seed for seed, _ in counts)), {None: 1})
    assert mean
    return mean
