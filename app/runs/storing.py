"""Storing a run's observers. A matched learner has as many trials as the whole study, so they go in slices."""

from collections.abc import Callable, Iterator
from typing import Any

import sqlalchemy as sa

from app.design.items import NONE_OF_THESE
from app.runs.observations import Observation
from app.runs.queue import Run
from app.store.bulk import write_in_slices
from app.store.connection import Database
from app.store.observers import IS_WHOLE, add_observers, add_trials, let_count, remove_observers, start_removing
from app.store.tables.trials import observers
from app.studies.study import Study

# Called within a transaction. It may raise, and the transaction is then undone.
Step = Callable[[sa.Connection], object]


def store_observations(
    database: Database,
    study: Study,
    run: Run,
    observations: list[Observation],
    *,
    check_held: Step = lambda connection: None,
    end_run: Step = lambda connection: None,
) -> None:
    """They all begin to count in the transaction of `end_run`, so no repeat can store them twice.

    `check_held` keeps a worker that has lost the run from disturbing the one that took it over.
    """
    discard_unfinished(database, run.id, check_held)
    observer_ids: list[int] = []

    def add(connection: sa.Connection, piece: list[Observation]) -> None:
        check_held(connection)
        shared = {"study_id": study.id, "kind": "network", "source": "trained", "run_id": run.id}
        rows = [shared | {"name": each.name, "group": each.group or run.label} for each in piece]
        observer_ids.extend(add_observers(connection, rows))

    write_in_slices(database, observations, add)
    stored = dict(zip(observer_ids, observations, strict=True))
    add_trials(database, _trial_rows(study, stored), sum(len(each.trials) for each in observations))
    with database.write() as connection:
        end_run(connection)
        exclusions = {key: each.exclusion for key, each in stored.items() if not each.matched_to_id}
        exclusions |= _match(
            connection, {key: each.matched_to_id for key, each in stored.items() if each.matched_to_id}
        )
        let_count(connection, exclusions)
        # Learners whose people withdrew while the run was under way.
        connection.execute(observers.delete().where(observers.c.id.in_(stored.keys() - exclusions.keys())))


def discard_unfinished(database: Database, run_id: int, check_held: Step = lambda connection: None) -> None:
    """Remove what a worker had stored of this run when it was killed, or when the run was cancelled."""
    with database.write() as connection:
        check_held(connection)
        observer_ids = start_removing(connection, observers.c.run_id == run_id, ~IS_WHOLE)
    remove_observers(database, observer_ids)


def _match(connection: sa.Connection, person_ids: dict[int, int]) -> dict[int, str | None]:
    """Tie each learner to its person, if they are still there, and give each learner's id that person's exclusion."""
    people = sa.select(observers.c.id, observers.c.exclusion).where(observers.c.id.in_(set(person_ids.values())))
    present = {row.id: row.exclusion for row in connection.execute(people.order_by(observers.c.id).with_for_update())}
    pairs = [{"learner_id": key, "matched_to_id": person} for key, person in person_ids.items() if person in present]
    if pairs:
        connection.execute(observers.update().where(observers.c.id == sa.bindparam("learner_id")), pairs)
    return {pair["learner_id"]: present[pair["matched_to_id"]] for pair in pairs}


def _trial_rows(study: Study, stored: dict[int, Observation]) -> Iterator[dict[str, Any]]:
    for observer_id, observation in stored.items():
        shared = {
            "study_id": study.id,
            "observer_id": observer_id,
            "stimulus_set": study.definition.stimuli.set,
            "variant": study.variant,
            "choices": "|".join(study.categories + (NONE_OF_THESE,) * observation.can_reject),
        }
        for position, trial in enumerate(observation.trials, 1):
            yield shared | trial | {"position": position}
