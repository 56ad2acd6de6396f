"""One run in a worker's hands: asking its observer for the answers, and storing those exactly once."""

import shutil
from functools import partial

from app.design.observers.observations import Observation
from app.runs.job import Job
from app.runs.lab import CHECKPOINT, WEIGHTS, StretchEndedError, WorkerLab
from app.runs.rows import Run
from app.runs.storing import discard_unfinished, store_observations
from app.store.schema import now
from app.store.tables.runs import runs
from ml.errors import RefusedError


class RunJob(Job[Run]):
    table, row_type = runs, Run
    # It is kept from one stretch to the next, with the network that is being trained.
    _lab: WorkerLab | None = None

    def work(self, row: Run) -> None:
        if self._lab is None:
            self.report({"stage": "Loading the network"})
            # A worker that was killed while saving leaves half a file.
            self._clear_folder(keep=CHECKPOINT)
            self._lab = WorkerLab(self, row)
        lab = self._lab
        try:
            observations = lab.plan.observer.answer(lab)
        except StretchEndedError:
            return
        _check_responses(observations)
        lab.save_weights()
        record = lab.record or {"outcome": "Finished"}
        check_held = partial(self.write, worker_id=self.worker_id)
        end_run = partial(self.write, status="done", finished_at=now(), record=record, checks=lab.checks)
        store_observations(self.database, lab.study, row, observations, check_held=check_held, end_run=end_run)

    def let_go(self) -> None:
        self._lab = None

    def tidy(self) -> None:
        """Leave only a finished run's weights on disk, and nothing of an unfinished one in the database."""
        self.let_go()
        with self.database.read() as connection:
            run = connection.execute(runs.select().where(runs.c.key == self.key)).first()
        if run and run.status == "done":
            self._clear_folder(keep=WEIGHTS)
        else:
            shutil.rmtree(self.settings.runs_dir / self.key, ignore_errors=True)
        if run and run.status in ("failed", "cancelled"):
            discard_unfinished(self.database, run.id)

    def _clear_folder(self, keep: str) -> None:
        for path in (self.settings.runs_dir / self.key).glob("*"):
            if path.name != keep:
                path.unlink(missing_ok=True)


def _check_responses(observations: list[Observation]) -> None:
    for trial in (trial for each in observations for trial in each.trials):
        if trial.response not in trial.item.choices:
            choices = ", ".join(trial.item.choices)
            raise RefusedError(f"The observer answered {trial.response!r} to an item whose choices are {choices}.")
