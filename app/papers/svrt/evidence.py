"""Everything that has been measured on SVRT in this database, whichever study it is in."""

from collections.abc import Hashable, Sequence
from functools import cached_property, lru_cache
from math import inf
from typing import NamedTuple

import polars as pl
import sqlalchemy as sa

from app.analysis.accuracy import Counts, summarise
from app.analysis.estimate import Estimate
from app.analysis.intervals import Interval
from app.analysis.measure import Dataset
from app.analysis.measures.streaks import attempts, streak_estimates
from app.analysis.plan import Plan, StreakCriterion
from app.analysis.trials import HUMANS, Group, counted, in_order
from app.design.protocol import Streak
from app.papers.attempts import Attempt
from app.papers.paper import Scale
from app.processes.helpers import isolated
from app.reports.verdicts import NotRunError
from app.runs.queue import study_runs
from app.runs.sweeps import Sweep, find_sweeps, run_accuracy
from app.store.connection import Database
from app.store.tables.runs import runs
from app.store.tables.trials import observers, trials
from app.store.trials import ANALYSIS_FIELDS, frame_chunks, select_trials
from app.studies.study import Study, latest_studies
from ml.stimuli.svrt.images import SIZE_PX
from ml.stimuli.svrt.names import BATTERY, PROBLEM_OF_SET, set_name


class Trained(NamedTuple):
    study: Study
    problem: int
    size_px: int
    sweep: Sweep


class Learners(NamedTuple):
    """Those who took one study's protocol: people, simulated participants and networks that learn as they do."""

    study: Study
    attempts: pl.DataFrame
    estimates: list[Estimate]


def is_svrt(study: Study) -> bool:
    return study.definition.stimuli.set in (BATTERY, *PROBLEM_OF_SET)


def problem_of(study: Study, condition: str | None) -> int:
    return PROBLEM_OF_SET[condition or "" if study.is_battery else study.definition.stimuli.set]


class Evidence:
    def __init__(self, database: Database, scale: Scale, tried: Sequence[Attempt]) -> None:
        self.database, self.scale = database, scale
        self.runs = {each.experiment.key: each.run for each in tried if each.status == "done"}
        with database.read() as connection:
            self.studies = [each for each in latest_studies(connection) if is_svrt(each)]

    @cached_property
    def trained(self) -> list[Trained]:
        found = []
        for study in self.studies:
            with self.database.read() as connection:
                own = study_runs(connection, study.id)
            size_px = study.definition.stimuli.size_px or SIZE_PX
            sweeps = find_sweeps(self.database, study, own)
            found += [Trained(study, problem_of(study, each.condition), size_px, each) for each in sweeps]
        return found

    @cached_property
    def learners(self) -> list[Learners]:
        found = []
        for study in self.studies:
            if not (streak := study.definition.protocol.streak):
                continue
            trained = sa.select(runs.c.id).where(runs.c.plan["task"].as_string() == "train")
            is_learner = observers.c.run_id.is_(None) | observers.c.run_id.not_in(trained)
            latest = sa.select(sa.func.max(trials.c.position)).where(trials.c.observer_id == observers.c.id)
            query = sa.select(observers.c.id, observers.c.exclusion, latest.scalar_subquery())
            with self.database.read() as connection:
                stamp = frozenset(
                    map(tuple, connection.execute(query.where(observers.c.study_id == study.id, is_learner)))
                )
            if stamp:
                criterion = StreakCriterion(streak.correct, streak.max_images)
                found.append(Learners(study, *_kept_learning(self.database, study.id, criterion, stamp)))
        return found

    def accuracy(
        self, network: str, size_px: int, problem: int, variant: str = "original", images: int = 40_000
    ) -> Interval:
        """Give the accuracy of the replication's own run at this scale."""
        run = self.runs.get((network, size_px, problem, variant, images))
        if run and (found := run_accuracy(self.database, run.key, run.id, run.label, set_name(problem))):
            return found
        raise NotRunError

    def share_solved(self, problems: Sequence[int], examples_under: float = inf) -> Interval:
        """Give the share of these problems that a participant solves, or solves after fewer examples than this."""
        solved = (pl.col("examples") < examples_under).sum()
        counts = self._people(problems).group_by("observer").agg(solved=solved).iter_rows()
        by_person: Counts = {(person, None): (hits, len(problems)) for person, hits in counts}
        people = Group(HUMANS, False, tuple(in_order(person for person, _ in by_person)))
        # One person's answers say nothing about people.
        if len(people.members) < 2 or (share := summarise(by_person, people, {None: 1})) is None:
            raise NotRunError
        return share

    def _people(self, problems: Sequence[int]) -> pl.DataFrame:
        """Give the attempts of real participants who took all of these problems, in the study named after the set."""
        for study, ended, _ in self.learners:
            if study.name == BATTERY and study.is_battery and study.variant == "original":
                # A shorter streak, or more images, would let guessing solve a problem.
                if study.definition.protocol.streak != (usual := Streak()):
                    raise NotRunError(f"It needs a streak of {usual.correct} within {usual.max_images} images")
                own = ended.filter(pl.col("condition").is_in([set_name(each) for each in problems]), group=HUMANS)
                return own.filter(pl.len().over("observer") == len(problems))
        raise NotRunError


@lru_cache(maxsize=16)
def _kept_learning(
    database: Database, study_id: int, criterion: StreakCriterion, stamp: Hashable
) -> tuple[pl.DataFrame, list[Estimate]]:
    return _learning(database, study_id, criterion)


@isolated
def _learning(database: Database, study_id: int, criterion: StreakCriterion) -> tuple[pl.DataFrame, list[Estimate]]:
    query = select_trials(trials.c.study_id == study_id, trials.c.phase == "training", fields=ANALYSIS_FIELDS)
    with database.read() as connection:
        frame = counted(
            pl.concat(frame_chunks(connection, query.where(observers.c.source != "imported"))),
            training_is_measurement=True,
        )
    groups = set(frame["group"].unique())
    found = streak_estimates(Dataset(frame, Plan(criterion=criterion)))
    return attempts(frame, criterion), [e for e in found if e.observer in groups]
