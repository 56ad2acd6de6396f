"""Networks that get no more experience than a participant: a frozen backbone, and a read-out learned trial by trial."""

from typing import Any

import sqlalchemy as sa

from app.database.connection import Database
from app.database.tables import observers, trials
from app.participants.protocol import Progress, plan_course
from app.participants.tables import participants
from app.runs.answers import ImageCount, OnImages, chunks, decoded
from app.runs.observations import Observation, Trial, trial
from app.runs.plan import NetworkPlan
from app.studies.stimuli import Stimulus, stored_pngs, stored_stimuli
from app.studies.study import Study
from ml.errors import RefusedError
from ml.features import FrozenFeatures
from ml.online import RIDGE, Features, OnlineReadout
from ml.stimuli.pixels import from_png


def learn(
    database: Database, study: Study, label: str, plan: NetworkPlan, on_images: OnImages
) -> tuple[list[Observation], dict[str, Any]]:
    """The observers that a "matched" or "participant" run makes, and its record."""
    with database.read() as connection:
        stimuli, pngs = stored_stimuli(connection, study.id), stored_pngs(connection, study.id)
        people = _unmatched_people(connection, study, label) if plan.task == "matched" else []
    if plan.task == "matched" and not people:
        raise RefusedError("There is nobody to match: no further participant has come to the end of the study.")
    backbone = FrozenFeatures(plan.recipe, len(from_png(pngs[stimuli[0].hash])), plan.seed)
    count = ImageCount(len(stimuli), on_images)
    features: dict[str, Features] = {}
    for chunk in chunks(decoded(stimuli, pngs)):
        rows = backbone.of([pixels for _, pixels in chunk], count.of_chunk())
        features.update(zip((stimulus.hash for stimulus, _ in chunk), rows, strict=True))
    if plan.task == "participant":
        observations = [_take_protocol(study, stimuli, features, f"{label} seed {plan.seed}", plan.seed)]
        outcome = "Missed the criterion" if observations[0].exclusion else "Met the criterion"
        if study.definition.protocol.streak:
            outcome = "Took each problem"
    else:
        observations = []
        for person in people:
            observations.append(_replay(database, study, features, f"{label} {person.name}", person.id))
            on_images(len(observations), len(people), None)
        outcome = f"Replayed {len(people):,} participant{'s' * (len(people) > 1)}"
    return observations, backbone.record() | {"seed": plan.seed, "ridge": RIDGE, "outcome": outcome}


def _unmatched_people(connection: sa.Connection, study: Study, label: str) -> list[sa.Row[Any]]:
    twins = observers.alias("twins")
    query = sa.select(observers.c.id, observers.c.name).where(
        observers.c.study_id == study.id,
        observers.c.source == "collected",
        observers.c.id.in_(sa.select(participants.c.id).where(participants.c.outcome.in_(("finished", "criterion")))),
        ~sa.exists().where(twins.c.matched_to_id == observers.c.id, twins.c.group == label),
    )
    return list(connection.execute(query.order_by(observers.c.id)))


def _respond(
    readout: OnlineReadout, features: dict[str, Features], stimulus: Stimulus, phase: str, block: int
) -> Trial:
    seen = features[stimulus.hash]
    response = readout.trial(seen, stimulus.expected) if phase == "training" else readout.answer(seen)
    return trial(stimulus, response, block=block) | {"phase": phase}


def _replay(database: Database, study: Study, features: dict[str, Features], name: str, person_id: int) -> Observation:
    """The person's own trials in their order, however well or badly the network is doing."""
    shown = (trials.c.phase, trials.c.category, trials.c.condition, trials.c.expected, trials.c.stimulus)
    query = sa.select(trials.c.block, *shown).where(trials.c.observer_id == person_id).order_by(trials.c.position)
    with database.read() as connection:
        rows = connection.execute(query).all()
    readout = OnlineReadout(study.categories, person_id)
    found = [_respond(readout, features, Stimulus(*stimulus), stimulus[0], block) for block, *stimulus in rows]
    return Observation(name, found, matched_to_id=person_id)


def _take_protocol(
    study: Study, stimuli: list[Stimulus], features: dict[str, Features], name: str, seed: int
) -> Observation:
    course = plan_course(study.definition.protocol, stimuli, seed)
    readout, progress, found = OnlineReadout(study.categories, seed), Progress(), []
    while not progress.outcome:
        place = course.place(progress)
        if course.protocol.streak and not place.done:
            # Each problem has a new rule.
            readout = OnlineReadout(study.categories, seed + place.block)
        found.append(_respond(readout, features, place.stimuli[place.done], place.phase, place.block))
        progress = course.advance(progress, found[-1]["correct"])
    return Observation(name, found, exclusion="criterion" if progress.outcome == "criterion" else None)
