"""Storing a run's observers and their trials."""

import sqlalchemy as sa

from app.database.tables import observers, trials
from app.participants.definition import NONE_OF_THESE
from app.runs.observations import Observation
from app.runs.queue import Run
from app.studies.study import Study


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
