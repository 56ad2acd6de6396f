"""The worker: takes runs from the queue one at a time, and takes over those of workers that have died."""

import logging
import os
import signal
import threading
import uuid

import sqlalchemy as sa
from dbos import DBOS, WorkflowSerializationFormat

from app.runs import engine, heartbeats
from app.runs.evaluation_job import EvaluationJob
from app.runs.run_job import RunJob
from app.settings import Settings
from app.store.connection import Database
from ml.models.devices import best_device

log = logging.getLogger("eyetoeye")


def run_worker(settings: Settings, database: Database) -> None:
    # With the engine's default id, a second worker would take the first one's live job for its own.
    worker_id = uuid.uuid4().hex
    device = best_device().describe()
    stopping = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stopping.set())
    with database.write() as connection:
        heartbeats.beat(connection, worker_id, device)
    _launch(settings, database, worker_id)
    print(f"Worker ready: {device}.", flush=True)
    while True:
        try:
            _keep_watch(settings, database, worker_id, device)
        except sa.exc.SQLAlchemyError as error:
            log.warning("The worker cannot reach the database, and will try again: %s", error)
        if stopping.wait(min(5, settings.worker_timeout_s / 4)):
            break
    try:
        with database.write() as connection:
            heartbeats.sign_off(connection, worker_id)
    finally:
        # Without waiting for the training thread: a run is safe at any moment, and resumes from its checkpoint.
        os._exit(0)


def _launch(settings: Settings, database: Database, worker_id: str) -> None:
    DBOS(
        config={
            "name": engine.APPLICATION,
            "application_version": engine.APPLICATION_VERSION,
            "executor_id": worker_id,
            "system_database_url": database.url,
            "serializer": engine.SERIALIZER,
            "log_level": "WARNING",
        }
    )
    # The two queues could hand over a run each.
    one_at_a_time = threading.Lock()

    # A run that keeps killing its worker is ended by `Job`, which can say why; the engine would drop it silently.
    @DBOS.workflow(
        name=engine.WORKFLOW, max_recovery_attempts=None, serialization_type=WorkflowSerializationFormat.PORTABLE
    )
    def run(key: str) -> None:
        with one_at_a_time:
            # A key names a run, evaluations, or a run and the evaluations that follow it.
            for kind in (RunJob, EvaluationJob):
                job = kind(settings, database, worker_id, key)
                while DBOS.run_step({"name": "stretch"}, job.advance):
                    pass

    queues = [engine.SHARED_QUEUE, engine.HOST_QUEUE]
    DBOS.listen_queues(queues)
    DBOS.launch()
    for queue in queues:
        DBOS.register_queue(queue, worker_concurrency=1)


def _keep_watch(settings: Settings, database: Database, worker_id: str, device: str) -> None:
    with database.write() as connection:
        heartbeats.beat(connection, worker_id, device)
        silent = heartbeats.silent_worker_ids(connection, settings)
    if silent:
        DBOS.recover_workflows(silent)
        with database.write() as connection:
            heartbeats.forget(connection, settings, silent)
