"""Evaluations in a worker's hands. Each takes minutes at most, so one that is interrupted starts again."""

import time
from typing import Any

import sqlalchemy as sa

from app.runs.evaluations import LandscapePlan, evaluation_plan, run_stimuli
from app.runs.job import WEIGHTS
from app.runs.task import Task
from app.store.schema import now
from app.store.tables.runs import evaluations, runs
from app.studies.study import study_by_id
from ml.errors import RefusedError
from ml.models.networks import Network
from ml.probes.landscape import landscape
from ml.probes.similarity import layer_similarity


class EvaluationJob(Task):
    table = evaluations

    def _work(self, row: sa.Row[Any]) -> None:
        self._progress = {}
        self._report(stage="Loading the network")
        with self.database.read() as connection:
            run = connection.execute(runs.select().where(runs.c.id == row.run_id)).one()
            study = study_by_id(connection, run.study_id)
        path = self.settings.runs_dir / run.key / WEIGHTS
        if run.status != "done":
            raise RefusedError("The network did not finish training.")
        if not path.exists():
            raise RefusedError("This worker does not have the run's weights. All workers need the same `runs` folder.")
        network, plan = Network.load(path), evaluation_plan(row.plan)
        source = run_stimuli(self.database, study, run)
        started_s = time.monotonic()

        def on_done(done: int, total: int) -> None:
            seconds_left = (time.monotonic() - started_s) * (total / done - 1)
            self._progress |= {"stage": "Testing", "share": done / total, "seconds_left": seconds_left}
            self._should_stop()

        if isinstance(plan, LandscapePlan):
            result = landscape(network, source, study.categories, plan.exemplars, on_done)
        else:
            result = layer_similarity(network, source, plan.category, plan.conditions, plan.pairs, on_done)
        with self.database.write() as connection:
            connection.execute(self._mine.values(status="done", result=result, finished_at=now()))

    def _let_go(self) -> None:
        """Nothing is held between evaluations."""

    def _tidy(self) -> None:
        """An evaluation writes no files."""
