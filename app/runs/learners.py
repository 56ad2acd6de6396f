"""Networks that get no more experience than a participant: a frozen backbone, and a read-out learned trial by trial."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import sqlalchemy as sa

from app.design.arm import compile_arm
from app.design.course import Course, Place, Progress
from app.design.items import Stimulus
from app.design.network_plan import FORCED_CHOICE, NetworkPlan
from app.runs.answers import ImageCount, OnImages, chunks, decoded
from app.runs.observations import Observation, Trial, rejected, trial
from app.store.connection import Database
from app.store.observers import IS_WHOLE
from app.store.tables.participants import participants
from app.store.tables.trials import observers, trials
from app.studies.stimuli import stored_pngs, stored_stimuli
from app.studies.study import Study
from ml.errors import RefusedError
from ml.observers.features import FrozenFeatures
from ml.observers.online import RIDGE, Features, OnlineReadout
from ml.stimuli.pixels import from_png


def learn(
    database: Database, study: Study, label: str, plan: NetworkPlan, on_images: OnImages
) -> tuple[list[Observation], dict[str, Any]]:
    """The observers that a "matched" or "participant" run makes, and its record."""
    with database.read() as connection:
        stimuli, pngs = stored_stimuli(connection, study.id), stored_pngs(connection, study.id)
        people = _unmatched_people(connection, study, label) if plan.task == "matched" else []
        names_in_use = _forced_choice_names(connection, study, label)
    if plan.task == "matched" and not people:
        raise RefusedError("There is nobody to match: no further participant has come to the end of the study.")
    backbone = FrozenFeatures(plan.recipe, len(from_png(pngs[stimuli[0].hash])), plan.seed)
    count = ImageCount(len(stimuli), on_images)
    features: dict[str, Features] = {}
    for chunk in chunks(decoded(stimuli, pngs)):
        rows = backbone.of([pixels for _, pixels in chunk], count.of_chunk())
        features.update(zip((stimulus.hash for stimulus, _ in chunk), rows, strict=True))
    if plan.task == "participant":
        learner, exclusion = _take_protocol(study, stimuli, features, plan.seed)
        observations = [replace(each, exclusion=exclusion) for each in learner.observations(label, f"seed {plan.seed}")]
        outcome = "Missed the criterion" if exclusion else "Met the criterion"
        if not study.procedure.has_test:
            outcome = "Took each problem"
    else:
        observations = []
        for done, person in enumerate(people, 1):
            learner = _replay(database, study, features, person.id)
            # Someone who has withdrawn since the run began has no trials left.
            own = learner.observations(label, person.name) if learner.trials else []
            # An earlier run may have stored this person's forced choice alone.
            observations += [replace(each, matched_to_id=person.id) for each in own if each.name not in names_in_use]
            on_images(done, len(people), None)
        outcome = f"Replayed {len(people):,} participant{'s' * (len(people) > 1)}"
    rejects = bool(study.definition.protocol.test.reject)
    return observations, backbone.record() | {"seed": plan.seed, "ridge": RIDGE, "rejects": rejects, "outcome": outcome}


class _Learner:
    """One read-out, and the trials that it has answered so far."""

    def __init__(self, study: Study, features: dict[str, Features], seed: int) -> None:
        self.study, self.features = study, features
        self.readout = OnlineReadout(study.categories, seed)
        self.trials: list[Trial] = []

    def respond(self, stimulus: Stimulus, phase: str, block: int) -> None:
        seen = self.features[stimulus.hash]
        response = self.readout.trial(seen, stimulus.expected) if phase == "training" else self.readout.answer(seen)
        self.trials.append(trial(stimulus, response, block=block) | {"phase": phase})

    def observations(self, label: str, who: str) -> list[Observation]:
        """Make it two observers where people can say "none of these": one that can too, and its forced choice."""
        if not self.study.definition.protocol.test.reject:
            return [Observation(f"{label} {who}", self.trials)]
        return [
            Observation(f"{label}{FORCED_CHOICE} {who}", self.trials, group=label + FORCED_CHOICE),
            Observation(f"{label} {who}", list(self._with_rejections()), can_reject=True),
        ]

    def _with_rejections(self) -> Iterator[Trial]:
        threshold = self.readout.rejection_threshold()
        for each in self.trials:
            if each["phase"] == "training":
                # People have no such button in training either.
                yield each | {"choices": "|".join(self.study.categories)}
            else:
                yield rejected(each) if self.readout.confidence(self.features[each["stimulus"]]) < threshold else each


def _unmatched_people(connection: sa.Connection, study: Study, label: str) -> list[sa.Row[Any]]:
    twins = observers.alias("twins")
    query = sa.select(observers.c.id, observers.c.name).where(
        observers.c.study_id == study.id,
        observers.c.source == "collected",
        observers.c.id.in_(sa.select(participants.c.id).where(participants.c.outcome.in_(("finished", "criterion")))),
        ~sa.exists().where(twins.c.matched_to_id == observers.c.id, twins.c.group == label),
    )
    return list(connection.execute(query.order_by(observers.c.id)))


def _forced_choice_names(connection: sa.Connection, study: Study, label: str) -> set[str]:
    # Those that a killed worker left half stored are about to be discarded.
    query = sa.select(observers.c.name).where(observers.c.study_id == study.id, IS_WHOLE)
    return set(connection.scalars(query.where(observers.c.group == label + FORCED_CHOICE)))


def _replay(database: Database, study: Study, features: dict[str, Features], person_id: int) -> _Learner:
    """Give a learner the person's own trials in their order, however well or badly it is doing."""
    shown = (trials.c.phase, trials.c.category, trials.c.condition, trials.c.expected, trials.c.stimulus)
    query = sa.select(trials.c.block, *shown).where(trials.c.observer_id == person_id).order_by(trials.c.position)
    with database.read() as connection:
        rows = connection.execute(query).all()
    learner = _Learner(study, features, person_id)
    for block, *fields in rows:
        stimulus = Stimulus(*fields)
        learner.respond(stimulus, stimulus.phase, block)
    return learner


def _take_protocol(
    study: Study, stimuli: list[Stimulus], features: dict[str, Features], seed: int
) -> tuple[_Learner, str | None]:
    """Return the learner at the end of the protocol, and the reason to exclude it if it missed the criterion."""
    course = Course(compile_arm(study.procedure, stimuli), seed)
    learner, progress = _Learner(study, features, seed), Progress()

    def answer(place: Place) -> str:
        if place.phase.has_new_rule_each_block and not place.done:
            learner.readout = OnlineReadout(study.categories, seed + place.block)
        learner.respond(place.item.stimulus, place.phase.name, place.block)
        return str(learner.trials[-1]["response"])

    while not progress.outcome:
        *_, (_, _, progress) = course.take_block(answer, progress)
    return learner, "criterion" if progress.outcome == "criterion" else None
