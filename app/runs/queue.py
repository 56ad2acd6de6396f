"""Starting, finding, cancelling and deleting runs."""

import itertools
import shutil
import uuid
from dataclasses import replace

import sqlalchemy as sa

from app.design.network_plan import NetworkPlan, plan_from
from app.design.options import STORED
from app.errors import ConflictError, NotFoundError
from app.runs.rows import Run
from app.runs.weight_files import stored_weights
from app.settings import Settings
from app.store.connection import Database
from app.store.observers import remove_observers, start_removing
from app.store.schema import now
from app.store.tables.runs import ACTIVE, DONE_OR_UNDER_WAY, evaluations, runs
from app.store.tables.trials import observers
from app.studies.changes import lock_study, log_change
from app.studies.study import Study
from ml.errors import RefusedError
lazy from app.runs.engine import enqueue, job_client

MAX_ACTIVE_RUNS = 1000


def queue_runs(
    settings: Settings, database: Database, study: Study, plan: NetworkPlan, *, by: str, from_shell: bool = False
) -> list[int]:
    """Queue a run for each seed that the study does not have yet. Only the command line can name code or a path."""
    plan.check_installed()
    if not study.has_stimuli:
        raise RefusedError("This study has imported trials alone, and no images to give to a network.")
    if not from_shell:
        if plan.factory:
            raise RefusedError("factory: A function can only be named with `eyetoeye train`")
        if plan.weights_file:
            plan = replace(plan, weights=str(stored_weights(settings, plan.weights_file)))
    plan.observer.check(study.procedure)
    client = job_client(database.url)
    conditions, run_ids = _conditions(study, plan), []
    with database.write() as connection:
        lock_study(connection, study.name)
        active = connection.execute(sa.select(sa.func.count()).where(runs.c.status.in_(ACTIVE))).scalar_one()
        if active + plan.seeds * len(conditions) > MAX_ACTIVE_RUNS:
            raise ConflictError(f"At most {MAX_ACTIVE_RUNS:,} runs can wait at once.")
        earlier = [run for run in study_runs(connection, study.id) if run.status in DONE_OR_UNDER_WAY]
        label = _label(connection, study, plan, earlier)
        alike = [run for run in earlier if run.label == label]
        if plan.sweep:
            # One of its sizes may have been queued by hand, under the same label.
            connection.execute(runs.update().where(runs.c.id.in_([run.id for run in alike])).values(sweep=plan.sweep))
        if plan.observer.follows_people:
            alike = [run for run in alike if run.status in ACTIVE]
        taken = {(run.seed, run.plan.get("condition")) for run in alike}
        for seed, condition in itertools.product(range(plan.seed, plan.seed + plan.seeds), conditions):
            if (seed, condition) not in taken:
                single, key = replace(plan, seed=seed, seeds=1, condition=condition).as_fields(), uuid.uuid4().hex
                row = runs.insert().values(
                    study_id=study.id, label=label, seed=seed, sweep=plan.sweep, plan=single, status="queued", key=key
                )
                run = Run(**connection.execute(row.returning(runs)).mappings().one())
                run_ids.append(run.id)
                enqueue(client, connection, key, this_host=plan.needs_this_host)
                log_change(connection, study.id, by, f"Queued {run_name(run)}")
    return run_ids


def _conditions(study: Study, plan: NetworkPlan) -> tuple[str | None, ...]:
    """Give the condition of each run of one seed. None stands for the whole study."""
    if not (study.is_battery and "condition" in plan.observer.settings):
        if plan.condition:
            raise RefusedError("condition: Only for training in a study of separate problems")
        return (None,)
    if plan.condition and plan.condition not in study.conditions:
        raise RefusedError(f"condition: {plan.condition!r} is not one of {', '.join(study.conditions)}")
    return (plan.condition,) if plan.condition else study.conditions


def run_name(run: Run) -> str:
    name = f"{run.label}, seed {run.seed}"
    return f"{name}, {run.plan['condition']}" if run.plan.get("condition") else name


def queue_new_runs(
    settings: Settings, database: Database, study: Study, plan: NetworkPlan, *, by: str, from_shell: bool = False
) -> list[int]:
    """Call `queue_runs` for someone who asked for these seeds, and should hear if there was nothing to do."""
    run_ids = queue_runs(settings, database, study, plan, by=by, from_shell=from_shell)
    if not run_ids:
        raise ConflictError("This network has already been run or queued with these seeds. Choose another first seed.")
    return run_ids


def queue_planned(settings: Settings, database: Database, study: Study, *, by: str) -> list[int]:
    """Queue the study file's networks, less those that are done or under way."""
    return [run for plan in study.definition.networks for run in queue_runs(settings, database, study, plan, by=by)]


def requeue_active(database: Database) -> None:
    """Queue the active runs and evaluations again after a restore, which does not bring the job engine's tables."""
    client = job_client(database.url)
    with database.write() as connection:
        # An evaluation that follows a run has that run's key.
        plans: dict[str, NetworkPlan] = {}
        for table, source in ((runs, runs), (evaluations, evaluations.join(runs))):
            active = table.c.status.in_(ACTIVE)
            connection.execute(table.update().where(active).values(status="queued", worker_id=None))
            waiting = sa.select(table.c.key, runs.c.plan).select_from(source).where(active).order_by(table.c.id)
            plans |= {row.key: plan_from(row.plan, STORED) for row in connection.execute(waiting)}
        for key, plan in plans.items():
            enqueue(client, connection, key, this_host=plan.needs_this_host)


def _label(connection: sa.Connection, study: Study, plan: NetworkPlan, earlier: list[Run]) -> str:
    """Choose a label. Results average over the runs that share one, so those may differ in their seeds alone."""
    incidental = {"seed": None, "seeds": None, "label": None, "condition": None}
    imported = sa.select(observers.c.group).where(observers.c.study_id == study.id, observers.c.run_id.is_(None))
    taken = {run.label for run in earlier if run.network_plan.as_fields() | incidental != plan.as_fields() | incidental}
    taken.update(connection.scalars(imported.distinct()))
    if plan.label in taken:
        raise ConflictError(f"label: {plan.label!r} already stands for other settings or for imported data")
    numbered = (f"{plan.default_label} #{number}" for number in itertools.count(2))
    return plan.label or next(each for each in itertools.chain([plan.default_label], numbered) if each not in taken)


def study_runs(connection: sa.Connection, study_id: int) -> list[Run]:
    query = runs.select().where(runs.c.study_id == study_id).order_by(runs.c.id)
    return [Run(**row) for row in connection.execute(query).mappings()]


def find_run(connection: sa.Connection, run_id: int) -> Run:
    row = connection.execute(runs.select().where(runs.c.id == run_id)).mappings().first()
    if row is None:
        raise NotFoundError(f"There is no run {run_id}.")
    return Run(**row)


def cancel_run(connection: sa.Connection, run_id: int, *, by: str) -> None:
    """Mark a run as cancelled. The worker notices between two batches, and clears up."""
    run = find_run(connection, run_id)
    cancel = runs.update().where(runs.c.id == run_id, runs.c.status.in_(ACTIVE))
    if not connection.execute(cancel.values(status="cancelled", finished_at=now())).rowcount:
        raise ConflictError(f"Run {run_id} has already ended.")
    log_change(connection, run.study_id, by, f"Cancelled {run_name(run)}")


def delete_run(settings: Settings, database: Database, run_id: int, *, by: str) -> None:
    """Delete a run with its trials and weights."""
    with database.write() as connection:
        run = find_run(connection, run_id)
        observer_ids = start_removing(connection, observers.c.run_id == run_id)
    remove_observers(database, observer_ids)
    with database.write() as connection:
        connection.execute(runs.delete().where(runs.c.id == run_id))
        log_change(connection, run.study_id, by, f"Deleted {run_name(run)} ({run.status})")
    shutil.rmtree(settings.runs_dir / run.key, ignore_errors=True)
