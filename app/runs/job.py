"""One run in a worker's hands: claiming it, working on it in stretches, and ending it exactly once."""

import shutil
from dataclasses import asdict
from functools import partial
from typing import Any

import sqlalchemy as sa

from app.design.network_plan import NetworkPlan, plan_from
from app.runs import answers, learners
from app.runs.forecast import Forecast
from app.runs.observations import Observation, trained_observations
from app.runs.queue import Run
from app.runs.storing import discard_unfinished, store_observations
from app.runs.task import TakenAwayError, Task
from app.settings import Settings
from app.store.connection import Database
from app.store.schema import now
from app.store.tables.runs import runs
from app.studies.stimuli import open_stimuli
from app.studies.study import Study, study_by_id
from ml.stimuli.chosen_conditions import ChosenConditions
from ml.training import Progress, Training

CHECKPOINT = "checkpoint.safetensors"
WEIGHTS = "weights.safetensors"


class Job(Task):
    table = runs

    def __init__(self, settings: Settings, database: Database, worker_id: str, key: str) -> None:
        super().__init__(settings, database, worker_id, key)
        self.folder = settings.runs_dir / key
        self._training: Training | None = None

    def _let_go(self) -> None:
        self._training = None

    def _tidy(self) -> None:
        """Only a finished run's weights are left on disk."""
        self._let_go()
        with self.database.read() as connection:
            run = connection.execute(sa.select(runs.c.id, runs.c.status).where(runs.c.key == self.key)).first()
        self._clear(keep=WEIGHTS if run and run.status == "done" else None)
        if run and run.status in ("failed", "cancelled"):
            discard_unfinished(self.database, run.id)

    def _clear(self, keep: str | None) -> None:
        if keep is None:
            shutil.rmtree(self.folder, ignore_errors=True)
        for path in self.folder.glob("*"):
            if path.name != keep:
                path.unlink(missing_ok=True)

    def _work(self, run: Run) -> None:
        with self.database.read() as connection:
            study = study_by_id(connection, run.study_id)
        plan = plan_from(run.plan)
        if plan.task == "train":
            self._train(run, study, plan)
        else:
            self._report(stage="Loading the network")
            self._finish(run, study, *learners.learn(self.database, study, run.label, plan, self._on_images))

    def _train(self, run: Run, study: Study, plan: NetworkPlan) -> None:
        training = self._training = self._training or self._load(run, study, plan)
        forecast = Forecast(training.step, plan.stop_at_convergence)

        def on_progress(progress: Progress) -> None:
            self._report(
                {"checks": [asdict(check) for check in progress.checks]}, **forecast.after(progress, self._progress)
            )

        if not training.train(self.settings.checkpoint_interval_s, on_progress, self._should_stop):
            self._report()
            training.save_checkpoint(self.folder / CHECKPOINT)
            self._report({"deaths": 0})
            return
        found, threshold = answers.answer_tests(
            self.database, study, training.curriculum.stimuli, plan, training.network, self._on_images
        )
        self._report(stage="Saving the weights")
        training.network.save(self.folder / WEIGHTS)
        record = training.record() | {"rejection_threshold": threshold}
        self._finish(run, study, trained_observations(study, run, found, threshold), record)

    def _load(self, run: Run, study: Study, plan: NetworkPlan) -> Training:
        self._report(stage="Loading the network")
        # A worker that was killed while saving leaves half a file.
        self._clear(keep=CHECKPOINT)
        source = open_stimuli(self.database, study.definition.stimuli, study.definition.procedure.shared_per_cell)
        if plan.condition:
            source = ChosenConditions(source, [plan.condition])
        if (self.folder / CHECKPOINT).exists():
            training = Training.restore(self.folder / CHECKPOINT, source)
        else:
            training = Training.start(
                plan.recipe, source, source.categories if plan.all_categories else study.categories, run.seed
            )
        batches = [batch for batch in run.progress.get("batches", []) if batch[0] <= training.step]
        self._report({"record": training.record()}, stage="Training", batches=batches, started_from_step=training.step)
        return training

    def _on_images(self, done: int, total: int, seconds_left: float | None) -> None:
        self._progress |= {
            "stage": "Testing",
            "share": done / total,
            "seconds_left": seconds_left,
            "seconds_at_most": None,
        }
        self._should_stop()

    def _finish(self, run: Run, study: Study, observations: list[Observation], record: dict[str, Any]) -> None:
        ended = {"status": "done", "finished_at": now(), "record": record}
        if self._training:
            ended["checks"] = [asdict(check) for check in self._training.checks]
        check_held, end_run = partial(self._update, {"worker_id": self.worker_id}), partial(self._update, ended)
        store_observations(self.database, study, run, observations, check_held=check_held, end_run=end_run)

    def _update(self, columns: dict[str, Any], connection: sa.Connection) -> None:
        if not connection.execute(self._mine.values(columns)).rowcount:
            raise TakenAwayError
