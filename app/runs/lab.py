"""What a worker gives to an observer: a study's stored images and people, and networks that need torch."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from functools import cached_property, partial
from itertools import batched

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray

from app.design.items import Item, Stimulus
from app.design.observers.lab import CHUNK_IMAGES, Classifier, Lab, OnDone, Questions, counting_from
from app.design.observers.observations import Person, Trial
from app.runs.forecast import Forecast
from app.runs.job import Job
from app.runs.rows import Run
from app.runs.storing import group_name
from app.store.observers import IS_WHOLE
from app.store.tables.participants import participants
from app.store.tables.trials import observers, trials
from app.studies.stimuli import addresses, open_stimuli, stored_pngs, stored_stimuli
from app.studies.study import study_by_id
from ml.observers.features import FrozenFeatures
from ml.stimuli.chosen_conditions import ChosenConditions
from ml.stimuli.interface import Split, StimulusSet
from ml.stimuli.pixels import Pixels, from_png, pixel_hash
from ml.training import Progress, Training

CHECKPOINT = "checkpoint.safetensors"
WEIGHTS = "weights.safetensors"


class StretchEndedError(Exception):
    """Training has saved a checkpoint, and goes on when the observer is asked again."""


class WorkerLab(Lab):
    def __init__(self, job: Job[Run], run: Run) -> None:
        self._job, self._run, self._database = job, run, job.database
        self._folder = job.settings.runs_dir / run.key
        self._training: Training | None = None
        with self._database.read() as connection:
            self.study, stimuli = study_by_id(connection, run.study_id), stored_stimuli(connection, run.study_id)
        super().__init__(run.network_plan, self.study.procedure, stimuli)

    @cached_property
    def source(self) -> StimulusSet:
        whole = open_stimuli(self._database, self.study.definition.stimuli, self.procedure.shared_per_cell)
        return ChosenConditions(whole, [self.plan.condition]) if self.plan.condition else whole

    @cached_property
    def _pngs(self) -> dict[str, bytes]:
        with self._database.read() as connection:
            return stored_pngs(connection, self.study.id)

    def pixels(self, stimulus: Stimulus) -> Pixels:
        return from_png(self._pngs[stimulus.hash])

    def further_questions(self, split: Split, conditions: tuple[str, ...], per_cell: int) -> Questions:
        wanted = addresses(self.source, split, self.study.categories, conditions, per_cell)
        task, choices, test = self.procedure.task, self.procedure.test_choices, self.procedure.protocol.test

        def drawn() -> Iterator[tuple[Item, Pixels]]:
            for _, category, condition, index in wanted:
                pixels = self.source.draw(split, category, condition, index)
                stimulus = Stimulus("test", category, condition, test.expected(category, condition), pixel_hash(pixels))
                yield from ((item, pixels) for item in task.items([stimulus], choices))

        return Questions(len(wanted), drawn())

    def unmatched_people(self) -> list[Person]:
        ended = sa.select(participants.c.id).where(participants.c.outcome.in_(("finished", "criterion")))
        everyone = sa.select(observers.c.id, observers.c.name).where(observers.c.study_id == self.study.id)
        people = everyone.where(observers.c.source == "collected", observers.c.id.in_(ended)).order_by(observers.c.id)
        matched = sa.select(observers.c.matched_to_id).where(observers.c.study_id == self.study.id)
        own = matched.where(observers.c.group == self._run.label)
        forced = matched.where(observers.c.group == group_name(self._run, "forced choice"), IS_WHOLE)
        with self._database.read() as connection:
            with_own, with_forced = set(connection.scalars(own)), set(connection.scalars(forced))
            unmatched = [row for row in connection.execute(people) if row.id not in with_own]
        return [Person(row.id, row.name, row.id in with_forced) for row in unmatched]

    def trials_of(self, person: Person) -> list[Trial]:
        query = trials.select().where(trials.c.observer_id == person.id).order_by(trials.c.position)
        places = {category: place for place, category in enumerate(self.study.categories)}
        found = []
        with self._database.read() as connection:
            for row in connection.execute(query):
                stimulus = Stimulus(row.phase, row.category, row.condition, row.expected, row.stimulus)
                choices = sorted(row.choices.split("|"), key=lambda choice: places.get(choice, len(places)))
                found.append(Trial(Item(stimulus, tuple(choices), row.expected), row.response, row.phase, row.block))
        return found

    def progress(self, total: int) -> OnDone:
        return partial(self._job.show_testing, time.monotonic(), total=total)

    def features(self) -> dict[str, NDArray[np.float32]]:
        backbone = FrozenFeatures(self.plan.recipe, len(self.pixels(self.stimuli[0])), self.plan.seed)
        on_done, features, done_before = self.progress(len(self.stimuli)), dict[str, NDArray[np.float32]](), 0
        for chunk in batched(self.stimuli, CHUNK_IMAGES, strict=False):
            rows = backbone.of([self.pixels(stimulus) for stimulus in chunk], counting_from(done_before, on_done))
            features.update(zip((stimulus.hash for stimulus in chunk), rows, strict=True))
            done_before += len(chunk)
        self.record |= backbone.record()
        return features

    def train(self, categories: Sequence[str]) -> Classifier:
        job = self._job
        training = self._training = self._training or self._start_or_restore(categories)
        forecast = Forecast(training.step, self.plan.stop_at_convergence)

        def on_progress(progress: Progress) -> None:
            job.report(forecast.after(progress, job.shown), checks=self.checks)

        def should_stop() -> bool:
            # A run that was taken away is left by the exception that this raises, so that it saves no checkpoint.
            job.report_if_due()
            return False

        if not training.train(job.settings.checkpoint_interval_s, on_progress, should_stop):
            # Only the worker that holds the run may replace its checkpoint.
            job.report()
            training.save_checkpoint(self._folder / CHECKPOINT)
            job.report(deaths=0)
            raise StretchEndedError
        self.record |= training.record()
        return training.network.answer

    def _start_or_restore(self, categories: Sequence[str]) -> Training:
        if (self._folder / CHECKPOINT).exists():
            training = Training.restore(self._folder / CHECKPOINT, self.source)
        else:
            training = Training.start(self.plan.recipe, self.source, categories, self._run.seed)
        batches = [batch for batch in self._run.progress.get("batches", []) if batch[0] <= training.step]
        self._job.report(
            {"stage": "Training", "batches": batches, "started_from_step": training.step}, record=training.record()
        )
        return training

    @property
    def checks(self) -> list[dict[str, float]]:
        return [asdict(check) for check in self._training.checks] if self._training else []

    def save_weights(self) -> None:
        if self._training:
            self._job.report({"stage": "Saving the weights"})
            self._training.network.save(self._folder / WEIGHTS)
