"""Evaluations in a worker's hands. Each takes minutes at most, so one that is interrupted starts again."""

import time
from functools import partial

from app.runs.evaluations import LandscapePlan, evaluation_plan, run_stimuli
from app.runs.job import Job
from app.runs.lab import WEIGHTS
from app.runs.queue import find_run
from app.runs.rows import Evaluation
from app.store.schema import now
from app.store.tables.runs import evaluations
from app.studies.study import study_by_id
from ml.errors import RefusedError
from ml.models.networks import Network
from ml.probes.landscape import landscape
from ml.probes.similarity import layer_similarity


class EvaluationJob(Job[Evaluation]):
    table, row_type = evaluations, Evaluation

    def work(self, row: Evaluation) -> None:
        self.shown = {}
        self.report({"stage": "Loading the network"})
        with self.database.read() as connection:
            run = find_run(connection, row.run_id)
            study = study_by_id(connection, run.study_id)
        path = self.settings.runs_dir / run.key / WEIGHTS
        if run.status != "done":
            raise RefusedError("The network did not finish training.")
        if not path.exists():
            raise RefusedError("This worker does not have the run's weights. All workers need the same `runs` folder.")
        network, plan = Network.load(path), evaluation_plan(row.plan)
        source = run_stimuli(self.database, study, run)
        on_done = partial(self.show_testing, time.monotonic())
        if isinstance(plan, LandscapePlan):
            result = landscape(network, source, study.categories, plan.exemplars, on_done)
        else:
            result = layer_similarity(network, source, plan.category, plan.conditions, plan.pairs, on_done)
        with self.database.write() as connection:
            self.write(connection, status="done", result=result, finished_at=now())
