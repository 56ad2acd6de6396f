"""How long a replication still has to run."""

from collections.abc import Sequence
from math import ceil
from typing import NamedTuple

from app.papers.attempts import Attempt
from app.phrases import duration
from app.runs.evaluations import EvaluationPlan, LandscapePlan
from app.runs.rows import Run
from app.store.schema import now
from app.store.tables.runs import ACTIVE
from app.studies.stimuli import open_generated
from ml.stimuli.grid import CELLS


class TimeLeft(NamedTuple):
    seconds: float
    # False while some network has not trained long enough to be timed, and its runs are left out.
    is_whole: bool

    @property
    def line(self) -> str:
        if not self.seconds:
            return "The time left is known once training has started"
        rounded = duration(60 * ceil(self.seconds / 60)).removesuffix(" 0 s")
        return f"About {rounded} left" + ("" if self.is_whole else ", and then the runs that have not been timed yet")


def time_left(attempts: Sequence[Attempt], workers: int) -> TimeLeft | None:
    """Estimate it from the images that are still to come, at each network's pace so far. Give None if all is over."""
    active = [each for each in attempts if each.status in ACTIVE]
    if not active:
        return None
    paces_s = [_seconds_per_image(each, attempts) for each in active]
    jobs_s = [_seconds_left(each, pace_s or 0) for each, pace_s in zip(active, paces_s, strict=True)]
    return TimeLeft(max(sum(jobs_s) / max(workers, 1), *jobs_s), None not in paces_s)


def _seconds_per_image(attempt: Attempt, attempts: Sequence[Attempt]) -> float | None:
    """Give the pace to expect of this attempt, from all the runs of its network that can be timed."""
    seconds = cost = 0.0
    for other in attempts:
        run, is_alike = other.run, other.experiment.plan.network == attempt.experiment.plan.network
        if is_alike and run and run.status in ("running", "done") and run.started_at and _images_seen(run):
            seconds += ((run.finished_at or now()) - run.started_at).total_seconds()
            cost += _images_seen(run) * other.experiment.image_cost
    return seconds / cost * attempt.experiment.image_cost if cost else None


def _seconds_left(attempt: Attempt, pace_s: float) -> float:
    run, experiment = attempt.run, attempt.experiment
    assert run
    training_s: float | None = run.progress.get("seconds_left") if run.status == "running" else None
    if training_s is None:
        training_s = 0 if run.status == "done" else max(experiment.likely_images - _images_seen(run), 0) * pace_s
    unanswered: float = sum(
        _images_asked(plan, attempt) * (1 - (found.progress.get("share") or 0))
        for plan in experiment.evaluations
        if (found := attempt.evaluations.get(plan.kind)) and found.status in ACTIVE
    )
    # Answering takes about a third of the arithmetic of learning.
    return training_s + unanswered * pace_s / 3


def _images_asked(plan: EvaluationPlan, attempt: Attempt) -> int:
    if isinstance(plan, LandscapePlan):
        categories = open_generated(attempt.experiment.definition.stimuli).categories
        return plan.exemplars * len(CELLS) * len(categories)
    # A basis image, the two bounds, and one image in each condition.
    return plan.pairs * (3 + len(plan.conditions))


def _images_seen(run: Run) -> int:
    return int(max(run.progress.get("step", 0), run.record.get("steps", 0)) * run.plan["batch_size"])
