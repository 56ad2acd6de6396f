"""The attempt at each of a paper's experiments: finding it, and queueing what is missing."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

from app.design.built_in_studies import builtin
from app.design.definition import Definition, from_fields
from app.design.network_plan import NetworkPlan
from app.errors import ConflictError
from app.runs.describe import progress_line
from app.runs.evaluations import (
    NAMES,
    EvaluationPlan,
    UnfinishedRunError,
    evaluation_plan,
    queue_evaluation,
    run_evaluations,
)
from app.runs.queue import queue_runs, study_runs
from app.runs.rows import Evaluation, Run
from app.settings import Settings
from app.store.connection import Database
from app.store.tables.runs import DONE_OR_UNDER_WAY
from app.studies.changes import save_study
from app.studies.study import Study, latest_studies
from ml.errors import RefusedError


@dataclass(frozen=True)
class Experiment:
    """One network's run in one study, and the evaluations that follow it."""

    key: Hashable
    """What its paper looks it up by."""
    title: str
    definition: Definition
    accepts: Callable[[Study], bool]
    """Says whether a study that has the definition's name still has its stimuli."""
    plan: NetworkPlan
    likely_images: int
    """How many images training will take, for the time left."""
    image_cost: float = 1
    """How long one of them takes, compared with those of the network's other experiments."""
    evaluations: Sequence[EvaluationPlan] = ()
    queue_rank: tuple[int, ...] = ()
    """Lower ones are queued first."""


@dataclass(frozen=True)
class Attempt:
    experiment: Experiment
    study: Study | None = None
    run: Run | None = None
    # By kind: those of the experiment's that have been queued.
    evaluations: Mapping[str, Evaluation] = field(default_factory=dict)

    @property
    def status(self) -> str:
        """Give the run's status, taking in its evaluations, or "not run"."""
        if self.run is None or self.run.status != "done":
            return self.run.status if self.run else "not run"
        statuses = {each.status for each in self.evaluations.values()}
        if unfinished := [status for status in ("running", "queued", "failed") if status in statuses]:
            return unfinished[0]
        return "done" if len(self.evaluations) == len(self.experiment.evaluations) else "not evaluated"

    @property
    def line(self) -> str:
        if self.run is None:
            return ""
        for kind, evaluation in self.evaluations.items():
            if self.run.status == "done" and evaluation.status != "done":
                return f"{NAMES[kind].capitalize()}: {progress_line(evaluation)}"
        return progress_line(self.run)


def adapted(builtin_name: str, stimuli: Mapping[str, object], **replaced: Any) -> Definition:
    """Give a built-in study with some stimulus settings changed, other fields replaced, and no networks of its own."""
    fields = builtin(builtin_name).model_dump(mode="json", exclude_none=True)
    return from_fields(fields | {"stimuli": {**fields["stimuli"], **stimuli}, "networks": []} | replaced)


def with_weights(experiments: Sequence[Experiment], files: Mapping[str, str]) -> list[Experiment]:
    """Start each network that has a file from that, in place of a download."""
    if other := [file for file in files.values() if not file.lower().endswith(".safetensors")]:
        raise RefusedError(f"Pretrained weights must be a .safetensors file, not {other[0]!r}.")
    return [
        replace(each, plan=replace(each.plan, weights=files.get(each.plan.network, each.plan.weights)))
        for each in experiments
    ]


def _as_downloaded(plan: NetworkPlan) -> NetworkPlan:
    return replace(plan, weights="pretrained") if plan.weights_file else plan


def find_attempts(database: Database, experiments: Sequence[Experiment]) -> list[Attempt]:
    """Only a study with the experiment's stimuli, and a run with its recipe, count: names alone prove nothing."""
    with database.read() as connection:
        studies = {study.name: study for study in latest_studies(connection)}

        @cache
        def runs_by_plan(study_id: int) -> dict[NetworkPlan, Run]:
            """Give the latest run of each plan, preferring one that has not failed or been cancelled."""
            runs = sorted(study_runs(connection, study_id), key=lambda run: run.status in DONE_OR_UNDER_WAY)
            return {_as_downloaded(run.network_plan): run for run in runs}

        def attempt(experiment: Experiment) -> Attempt:
            study = studies.get(experiment.definition.name)
            if study is None or not experiment.accepts(study):
                return Attempt(experiment)
            run = runs_by_plan(study.id).get(_as_downloaded(experiment.plan))
            asked = run_evaluations(connection, run.id) if run and experiment.evaluations else []
            wanted = {each.plan["kind"]: each for each in asked if evaluation_plan(each.plan) in experiment.evaluations}
            return Attempt(experiment, study, run, wanted)

        return [attempt(each) for each in experiments]


def queue_missing(
    settings: Settings, database: Database, experiments: Sequence[Experiment], *, by: str, from_shell: bool = False
) -> int:
    """Queue all that is neither done nor under way, and return the number of jobs."""
    studies = _studies(database, experiments, by)
    in_order, queued = sorted(experiments, key=lambda each: each.queue_rank), 0
    for attempt in find_attempts(database, in_order):
        if attempt.run is None or attempt.run.status not in DONE_OR_UNDER_WAY:
            study, plan = studies[attempt.experiment.definition.name], attempt.experiment.plan
            queued += len(queue_runs(settings, database, study, plan, by=by, from_shell=from_shell))
    for attempt in find_attempts(database, in_order):
        for evaluation in attempt.experiment.evaluations:
            # A run with no weights to start from can fail within seconds, and then there is nothing to evaluate.
            with suppress(UnfinishedRunError):
                if attempt.study and attempt.run:
                    queued += queue_evaluation(database, attempt.study, attempt.run, evaluation, by=by) is not None
    return queued


def _studies(database: Database, experiments: Sequence[Experiment], by: str) -> dict[str, Study]:
    """Add the studies that are missing, unless another has taken the name of one, and give all by name."""
    with database.read() as connection:
        studies = {study.name: study for study in latest_studies(connection)}
    for experiment in experiments:
        if (study := studies.get(experiment.definition.name)) and not experiment.accepts(study):
            raise ConflictError(
                f"The study {study.name!r} has other stimuli than the replication needs. "
                "Change them back, or replicate in another data folder."
            )
    for definition in (each.definition for each in experiments):
        if definition.name not in studies:
            studies[definition.name] = save_study(database, definition, by=by)
    return studies
