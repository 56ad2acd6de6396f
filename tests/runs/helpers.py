import sqlalchemy as sa

from app.design.network_plan import plan_from
from app.runs.queue import find_run, queue_runs
from app.store.tables.runs import ACTIVE
from app.store.tables.trials import observers, trials
from tests.support import QUICK_NETWORK, wait_for
lazy from app.runs.run_job import RunJob


def queue(settings, database, study, **changes):
    return queue_runs(settings, database, study, plan_from(QUICK_NETWORK | changes), by="test", from_shell=True)


def worked(settings, database, run_id):
    """Do a run in this process, as a worker would."""
    with database.read() as connection:
        job = RunJob(settings, database, "test", find_run(connection, run_id).key)
    while job.advance():
        pass
    return ended(database, run_id)


def run_when(database, run_id, condition):
    def look():
        with database.read() as connection:
            run = find_run(connection, run_id)
        return run if condition(run) else None

    return wait_for(look, timeout_s=240)


def ended(database, run_id):
    return run_when(database, run_id, lambda run: run.status not in ACTIVE)


def trials_of(database, run_id):
    query = sa.select(trials).join(observers).where(observers.c.run_id == run_id).order_by(trials.c.id)
    with database.read() as connection:
        return connection.execute(query).all()
