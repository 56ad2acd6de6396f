"""A network's answers, stored as observers and trials like anyone else's."""

from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from app.database.tables import observers, trials
from app.runs.queue import Run
from app.studies.stimuli import Stimulus
from app.studies.study import Study

Trial = dict[str, Any]


@dataclass(frozen=True)
class Observation:
    name: str
    trials: list[Trial]
    matched_to_id: int | None = None
    exclusion: str | None = None


def trial(
    stimulus: Stimulus,
    response: str,
    *,
    block: int | None = None,
    confidence: float | None = None,
    extended: bool = False,
) -> Trial:
    return {
        "phase": stimulus.phase,
        "block": block,
        "test_set": ("extended" if extended else "shared") if stimulus.phase == "test" else None,
        "stimulus": stimulus.hash,
        "category": stimulus.category,
        "condition": stimulus.condition,
        "expected": stimulus.expected,
        "response": response,
        "correct": response == stimulus.expected,
        "confidence": confidence,
    }


def store_observations(connection: sa.Connection, study: Study, run: Run, observations: list[Observation]) -> None:
    for observation in observations:
        exclusion = observation.exclusion
        if observation.matched_to_id:
            person = sa.select(observers.c.exclusion).where(observers.c.id == observation.matched_to_id)
            found = connection.execute(person.with_for_update()).first()
            if found is None:
                # They withdrew while the run was under way.
                continue
            exclusion = found.exclusion
        observer = observers.insert().values(
            study_id=study.id,
            name=observation.name,
            group=run.label,
            kind="network",
            source="trained",
            exclusion=exclusion,
            run_id=run.id,
            matched_to_id=observation.matched_to_id,
        )
        shared = {
            "study_id": study.id,
            "observer_id": connection.execute(observer.returning(observers.c.id)).scalar_one(),
            "stimulus_set": study.definition.stimuli.set,
            "variant": study.variant,
            "choices": "|".join(study.categories),
        }
        rows = [shared | each | {"position": position} for position, each in enumerate(observation.trials, 1)]
        connection.execute(trials.insert(), rows)
