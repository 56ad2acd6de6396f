"""One run in a worker's hands: claiming it, working on it in stretches, and ending it exactly once."""

import logging
import shutil
import time
from contextlib import suppress
from dataclasses import asdict
from typing import Any

import sqlalchemy as sa

from app.database.connection import Database
from app.database.schema import now
from app.runs import answers, learners
from app.runs.forecast import Forecast
from app.runs.observations import Observation, store_observations, trained_observations
from app.runs.plan import NetworkPlan, plan_from
from app.runs.queue import Run
from app.runs.tables import ACTIVE, runs
from app.settings import Settings
from app.studies.stimuli import open_stimuli
from app.studies.study import Study, study_by_id
from ml.errors import RefusedError
from ml.training import Progress, Training

log = logging.getLogger("eyetoeye")

CHECKPOINT = "checkpoint.safetensors"
WEIGHTS = "weights.safetensors"
MAX_DEATHS = 3
REPORT_EVERY_S = 1.0
RETRY_AFTER_S = 2.0


class TakenAwayError(Exception):
    """The run was cancelled, deleted or given to another worker."""


class Job:
    def __init__(self, settings: Settings, database: Database, worker_id: str, key: str) -> None:
        self.settings, self.database, self.worker_id, self.key = settings, database, worker_id, key
        self.folder = settings.runs_dir / key
        self._mine = runs.update().where(runs.c.key == key, runs.c.worker_id == worker_id, runs.c.status == "running")
        self._training: Training | None = None
        self._progress: dict[str, Any] = {}
        self._reported_s = 0.0

    def advance(self) -> bool:
        """Do one stretch, and say whether to be called again. Repeating a stretch changes nothing."""
        try:
            run = self._claim()
            if run is None:
                return False
            try:
                self._work(run)
            except (TakenAwayError, sa.exc.OperationalError):
                raise
            except Exception as error:
                self._fail(error)
        except TakenAwayError:
            self._training = None
        except sa.exc.OperationalError as error:
            log.warning("The database failed during a run, which will try again: %s", error)
            time.sleep(RETRY_AFTER_S)
        return True

    def _claim(self) -> Run | None:
        """None once the run has ended, and then only a finished run's weights are left on disk."""
        with self.database.write() as connection:
            run = connection.execute(runs.select().where(runs.c.key == self.key).with_for_update()).first()
            if run and run.status in ACTIVE:
                claim = runs.update().where(runs.c.id == run.id).returning(runs)
                died = run.worker_id not in (None, self.worker_id)
                values = {"deaths": run.deaths + died, "started_at": run.started_at or now()}
                return connection.execute(claim.values(status="running", worker_id=self.worker_id, **values)).one()
        self._clear(keep=WEIGHTS if run and run.status == "done" else None)
        return None

    def _clear(self, keep: str | None) -> None:
        if keep is None:
            shutil.rmtree(self.folder, ignore_errors=True)
        for path in self.folder.glob("*"):
            if path.name != keep:
                path.unlink(missing_ok=True)

    def _work(self, run: Run) -> None:
        if run.deaths >= MAX_DEATHS:
            raise RefusedError(
                f"The worker was killed {MAX_DEATHS} times during this run, most likely because the machine ran out "
                "of memory. Use a smaller batch size, a smaller network or the read-out mode."
            )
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
        source = open_stimuli(self.database, study.definition.stimuli, study.definition.protocol.test.images_per_cell)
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

    def _should_stop(self) -> bool:
        """Never true: a run that has been taken away is left by the exception that `_report` raises."""
        if time.monotonic() - self._reported_s >= REPORT_EVERY_S:
            self._report()
        return False

    def _report(self, columns: dict[str, Any] | None = None, **progress: Any) -> None:
        self._progress |= progress
        self._reported_s = time.monotonic()
        # Training need not stop because the database is restarting.
        with suppress(sa.exc.OperationalError), self.database.write() as connection:
            if not connection.execute(self._mine.values(progress=self._progress, **columns or {})).rowcount:
                raise TakenAwayError

    def _finish(self, run: Run, study: Study, observations: list[Observation], record: dict[str, Any]) -> None:
        """The trials and the status go in one transaction, so no repeat can store them twice."""
        ended = {"status": "done", "finished_at": now(), "record": record}
        if self._training:
            ended["checks"] = [asdict(check) for check in self._training.checks]
        with self.database.write() as connection:
            if not connection.execute(self._mine.values(ended)).rowcount:
                raise TakenAwayError
            store_observations(connection, study, run, observations)

    def _fail(self, error: Exception) -> None:
        expected = isinstance(error, RefusedError)
        if not expected:
            log.error("A run failed", exc_info=error)
        self._training = None
        self._report()
        # First, because on a full disk the database cannot be written until there is room.
        self._clear(keep=None)
        reason = str(error) if expected else f"{type(error).__name__}: {error}"
        with self.database.write() as connection:
            connection.execute(self._mine.values(status="failed", error=reason, finished_at=now()))
