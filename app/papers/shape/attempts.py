"""Each network's attempt at each regime: finding it, queueing what is missing, and the time that is left."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from math import ceil
from typing import NamedTuple

import sqlalchemy as sa

from app.design.network_plan import plan_from
from app.errors import ConflictError
from app.papers.shape.regimes import NETWORKS, REGIMES, Regime, Scale, run_label
from app.phrases import duration
from app.runs.describe import progress_line
from app.runs.evaluations import (
    NAMES,
    Evaluation,
    EvaluationPlan,
    LandscapePlan,
    UnfinishedRunError,
    evaluation_plan,
    queue_evaluation,
    run_evaluations,
)
from app.runs.queue import Run, queue_runs, study_runs
from app.settings import Settings
from app.store.connection import Database
from app.store.schema import now
from app.store.tables.runs import ACTIVE
from app.studies.changes import save_study
from app.studies.study import Study, latest_studies
from ml.errors import RefusedError
from ml.stimuli.pentagons import ARCS_DEG, CELLS


@dataclass(frozen=True)
class Attempt:
    regime: Regime
    network: str
    scale: Scale
    study: Study | None
    run: Run | None
    # By kind: those of the regime's that have been queued.
    evaluations: Mapping[str, Evaluation]

    @property
    def status(self) -> str:
        """A run's status, taking in its evaluations, or "not run"."""
        if self.run is None or self.run.status != "done":
            return self.run.status if self.run else "not run"
        statuses = {each.status for each in self.evaluations.values()}
        if unfinished := [status for status in ("running", "queued", "failed") if status in statuses]:
            return unfinished[0]
        return "done" if len(self.evaluations) == len(self.regime.evaluations(self.scale)) else "not evaluated"

    @property
    def line(self) -> str:
        if self.run is None:
            return ""
        unfinished = [each for each in self.evaluations.values() if each.status != "done"]
        if self.run.status == "done" and unfinished:
            return f"{NAMES[unfinished[0].plan['kind']].capitalize()}: {progress_line(unfinished[0])}"
        return progress_line(self.run)


def find_attempts(connection: sa.Connection, scale: Scale) -> list[Attempt]:
    """Only a study with the regime's stimuli, and a run with its recipe, count: names alone prove nothing."""
    studies = {study.name: study for study in latest_studies(connection)}
    found = []
    for regime in REGIMES.values():
        study = studies.get(regime.study_name)
        study = study if study and regime.describes(study) else None
        runs = study_runs(connection, study.id) if study else []
        for network in NETWORKS:
            own = [run for run in runs if _follows_recipe(run, regime, network, scale)]
            run = max(own, key=lambda each: (each.status in (*ACTIVE, "done"), each.id), default=None)
            asked, wanted = run_evaluations(connection, run.id) if run else [], regime.evaluations(scale)
            evaluations = {each.plan["kind"]: each for each in asked if evaluation_plan(each.plan) in wanted}
            found.append(Attempt(regime, network, scale, study, run, evaluations))
    return found


def _follows_recipe(run: Run, regime: Regime, network: str, scale: Scale) -> bool:
    if run.label != run_label(network, scale):
        return False
    plan = plan_from(run.plan)
    return plan == replace(regime.plan(network, scale), weights=plan.weights_file or "pretrained")


def queue_replication(
    settings: Settings,
    database: Database,
    scale: Scale,
    networks: Sequence[str],
    weight_files: Mapping[str, str],
    *,
    by: str,
    from_shell: bool = False,
) -> int:
    """All that is neither done nor under way, the longest first. Returns the number of jobs queued."""
    if unknown := [name for name in (*networks, *weight_files) if name not in NETWORKS]:
        raise RefusedError(f"The paper's networks are {' and '.join(NETWORKS)}, not {unknown[0]!r}.")
    if other := [file for file in weight_files.values() if not file.lower().endswith(".safetensors")]:
        raise RefusedError(f"Pretrained weights must be a .safetensors file, not {other[0]!r}.")
    studies = _studies(database, by)

    def attempts() -> list[Attempt]:
        with database.read() as connection:
            wanted = [each for each in find_attempts(connection, scale) if each.network in networks]
        return sorted(wanted, key=lambda each: (networks.index(each.network), -each.regime.likely_images(scale)))

    queued = 0
    for attempt in attempts():
        study = studies[attempt.regime.key]
        if attempt.run is None or attempt.run.status not in (*ACTIVE, "done"):
            plan = attempt.regime.plan(attempt.network, scale, weight_files.get(attempt.network, "pretrained"))
            queued += len(queue_runs(settings, database, study, plan, by=by, from_shell=from_shell))
    for attempt in attempts():
        study = studies[attempt.regime.key]
        for evaluation in attempt.regime.evaluations(scale):
            if attempt.run and attempt.run.status in (*ACTIVE, "done"):
                # A run with no weights to start from can fail within seconds, and then there is nothing to evaluate.
                with suppress(UnfinishedRunError):
                    queued += queue_evaluation(database, study, attempt.run, evaluation, by=by) is not None
    return queued


def _studies(database: Database, by: str) -> dict[str, Study]:
    with database.read() as connection:
        existing = {study.name: study for study in latest_studies(connection)}
    for regime in REGIMES.values():
        if regime.study_name in existing and not regime.describes(existing[regime.study_name]):
            raise ConflictError(
                f"The study {regime.study_name!r} has other stimuli than the paper's regime of that name. "
                "Change them back, or replicate in another data folder."
            )
    return {
        key: existing.get(regime.study_name) or save_study(database, regime.definition, by=by)
        for key, regime in REGIMES.items()
    }


class TimeLeft(NamedTuple):
    seconds: float
    # False while some network has not trained long enough to be timed, and its runs are left out.
    is_whole: bool


def time_left(attempts: Sequence[Attempt], workers: int) -> TimeLeft | None:
    """From the images that training is likely to need, at each network's pace so far. None if all is over."""
    active = [each for each in attempts if each.status in ACTIVE]
    if not active:
        return None
    jobs_s, is_whole = [], True
    for attempt in active:
        run = attempt.run
        assert run
        pace = seconds_per_image([each.run for each in attempts if each.network == attempt.network and each.run])
        is_whole &= pace is not None
        training_s = run.progress.get("seconds_left") if run.status == "running" else None
        if training_s is None:
            images = attempt.regime.likely_images(attempt.scale) - images_seen(run)
            training_s = max(images, 0) * (pace or 0) * (run.status != "done")
        waiting = sum(
            _images_asked(plan) * (1 - found.progress.get("share", 0))
            for plan in attempt.regime.evaluations(attempt.scale)
            if (found := attempt.evaluations.get(plan.kind)) and found.status in ACTIVE
        )
        # Answering takes about a third of the arithmetic of learning.
        jobs_s.append(training_s + waiting * (pace or 0) / 3)
    return TimeLeft(max(sum(jobs_s) / max(workers, 1), *jobs_s), is_whole)


def _images_asked(plan: EvaluationPlan) -> int:
    if isinstance(plan, LandscapePlan):
        return plan.exemplars * len(CELLS) * len(ARCS_DEG)
    return plan.pairs * (3 + len(plan.conditions))


def images_seen(run: Run) -> int:
    return int(max(run.progress.get("step", 0), run.record.get("steps", 0)) * run.plan["batch_size"])


def seconds_per_image(runs: Sequence[Run]) -> float | None:
    timed = [run for run in runs if run.status in ("running", "done") and images_seen(run)]
    seconds = sum(((run.finished_at or now()) - run.started_at).total_seconds() for run in timed)
    return seconds / sum(map(images_seen, timed)) if timed else None


def time_left_line(left: TimeLeft) -> str:
    if not left.seconds:
        return "The time left is known once training has started"
    rounded = duration(60 * ceil(left.seconds / 60)).removesuffix(" 0 s")
    return f"About {rounded} left" + ("" if left.is_whole else ", and then the runs that have not been timed yet")
