"""A network's answers, stored as observers and trials like anyone else's."""

from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from app.database.tables import observers, trials
from app.participants.definition import NONE_OF_THESE
from app.runs.plan import FORCED_CHOICE
from app.runs.queue import Run, condition_suffix
from app.studies.stimuli import Stimulus
from app.studies.study import Study

Trial = dict[str, Any]


@dataclass(frozen=True)
class Observation:
    name: str
    trials: list[Trial]
    matched_to_id: int | None = None
    exclusion: str | None = None
    # By default, the run's label.
    group: str | None = None
    can_reject: bool = False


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


def trained_observations(study: Study, run: Run, forced: list[Trial], threshold: float | None) -> list[Observation]:
    """Where people can say "none of these", a network is two observers: one that can too, and its forced choice."""
    if not study.definition.protocol.test.reject:
        return [Observation(f"{run.label} seed {run.seed}{condition_suffix(run.plan)}", forced)]
    group = run.label + FORCED_CHOICE
    found = [Observation(f"{group} seed {run.seed}", forced, group=group)]
    if threshold is not None:
        rejecting = [
            each | {"response": NONE_OF_THESE, "correct": each["expected"] == NONE_OF_THESE}
            if each["confidence"] < threshold
            else each
            for each in forced
        ]
        found.append(Observation(f"{run.label} seed {run.seed}", rejecting, can_reject=True))
    return found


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
            group=observation.group or run.label,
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
            "choices": "|".join(study.categories + (NONE_OF_THESE,) * observation.can_reject),
        }
        rows = [shared | each | {"position": position} for position, each in enumerate(observation.trials, 1)]
        connection.execute(trials.insert(), rows)
