"""Each experiment's run: finding it, queueing what is missing, and the time that is left."""

from collections.abc import Sequence
from typing import NamedTuple

import sqlalchemy as sa

from app.design.network_plan import plan_from
from app.errors import ConflictError
from app.papers.shape.attempts import TimeLeft, images_seen, seconds_per_image
from app.papers.svrt.experiments import Experiment, Scale, experiments
from app.runs.describe import progress_line
from app.runs.queue import Run, queue_runs, study_runs
from app.settings import Settings
from app.store.connection import Database
from app.store.tables.runs import ACTIVE
from app.studies.changes import save_study
from app.studies.study import Study, latest_studies


class Attempt(NamedTuple):
    experiment: Experiment
    study: Study | None
    run: Run | None

    @property
    def status(self) -> str:
        return str(self.run.status) if self.run else "not run"

    @property
    def line(self) -> str:
        return progress_line(self.run) if self.run else ""


def find_attempts(connection: sa.Connection, scale: Scale) -> list[Attempt]:
    """Only a study with the experiment's stimuli, and a run with its recipe, count: names alone prove nothing."""
    wanted = experiments(scale)
    names = {each.study_name for each in wanted}
    studies = {study.name: study for study in latest_studies(connection) if study.name in names}
    runs = {}
    for name, own in studies.items():
        for run in sorted(study_runs(connection, own.id), key=lambda each: each.status in (*ACTIVE, "done")):
            runs[name, plan_from(run.plan)] = run
    return [
        Attempt(each, study, runs.get((study.name, each.plan)))
        if (study := studies.get(each.study_name)) and each.describes(study)
        else Attempt(each, None, None)
        for each in wanted
    ]


def queue_replication(settings: Settings, database: Database, scale: Scale, *, by: str) -> int:
    """All that is neither done nor under way. Returns the number of runs queued."""
    with database.read() as connection:
        studies = {study.name: study for study in latest_studies(connection)}
        attempts = find_attempts(connection, scale)
    for experiment, study, _ in attempts:
        if study is None and experiment.study_name in studies:
            raise ConflictError(
                f"The study {experiment.study_name!r} has other stimuli than the replication needs. "
                "Change them back, or replicate in another data folder."
            )
    queued = 0
    for attempt in attempts:
        experiment, name = attempt.experiment, attempt.experiment.study_name
        if attempt.status not in (*ACTIVE, "done"):
            studies[name] = studies.get(name) or save_study(database, experiment.definition(), by=by)
            queued += len(queue_runs(settings, database, studies[name], experiment.plan, by=by))
    return queued


def time_left(attempts: Sequence[Attempt], workers: int) -> TimeLeft | None:
    """At each network's pace so far, taking its cost to grow with the image's area. None if all is over."""
    paces: dict[str, float] = {}
    for network, size_px in dict.fromkeys((each.experiment.plan.network, each.experiment.size_px) for each in attempts):
        alike = [run for e, _, run in attempts if run and (e.plan.network, e.size_px) == (network, size_px)]
        if pace := seconds_per_image(alike):
            paces.setdefault(network, pace / size_px**2)
    active = [(experiment, run) for experiment, _, run in attempts if run and run.status in ACTIVE]
    jobs_s = [
        ((e.plan.steps or 0) * e.plan.batch_size - images_seen(run)) * paces.get(e.plan.network, 0) * e.size_px**2
        for e, run in active
    ]
    is_whole = all(experiment.plan.network in paces for experiment, _ in active)
    return TimeLeft(max(sum(jobs_s) / max(workers, 1), *jobs_s), is_whole) if active else None
