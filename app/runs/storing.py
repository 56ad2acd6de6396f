"""Storing a run's observers. A matched learner has as many trials as the whole study, so they go in slices."""

from collections.abc import Callable, Iterator

import sqlalchemy as sa

from app.design.observers.observations import FORCED_CHOICE, Observation, ResponseRule
from app.runs.rows import Run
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
    """Store observers that all begin to count in the transaction of `end_run`, so no repeat can store them twice.

    `check_held` keeps a worker that has lost the run from disturbing the one that took it over.
    """
    discard_unfinished(database, run.id, check_held)
    observer_ids: list[int] = []

    def add(connection: sa.Connection, piece: list[Observation]) -> None:
        check_held(connection)
        observer_ids.extend(add_observers(connection, [_observer_row(run, each) for each in piece]))

    write_in_slices(database, observations, add)
    stored = dict(zip(observer_ids, observations, strict=True))
    add_trials(database, _trial_rows(study, stored), sum(len(each.trials) for each in observations))
    with database.write() as connection:
        end_run(connection)
        exclusions = {key: each.exclusion for key, each in stored.items() if not each.person}
        exclusions |= _match(connection, {key: each.person.id for key, each in stored.items() if each.person})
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


def group_name(run: Run, rule: ResponseRule | None) -> str:
    """Name a run's group. Forced choices have their own, since results must not average them with other answers."""
    return run.label + FORCED_CHOICE if rule == "forced choice" else run.label


def _observer_row(run: Run, observation: Observation) -> dict[str, object]:
    group, problem, person = group_name(run, observation.response_rule), run.plan.get("condition"), observation.person
    name = f"{group} {person.name}" if person else f"{group} seed {run.seed}"
    return {
        "study_id": run.study_id,
        "run_id": run.id,
        "kind": "network",
        "source": "trained",
        "name": f"{name}, {problem}" if problem else name,
        "group": group,
        "seed": None if person else run.seed,
        "problem": problem,
        "response_rule": observation.response_rule,
    }


def _trial_rows(study: Study, stored: dict[int, Observation]) -> Iterator[dict[str, object]]:
    shared = {"study_id": study.id, "stimulus_set": study.definition.stimuli.set, "variant": study.variant}
    for observer_id, observation in stored.items():
        for position, trial in enumerate(observation.trials, 1):
            row = {"observer_id": observer_id, "position": position, **shared, **trial.item.answered(trial.response)}
            row |= {"phase": trial.phase, "block": trial.block, "confidence": trial.confidence}
            yield row | {"test_set": "extended"} if trial.is_extended else row
