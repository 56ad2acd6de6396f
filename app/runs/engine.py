"""What the web process and the workers must agree on about the job engine."""

import socket
from functools import cache

import sqlalchemy as sa
from dbos import DBOS, DBOSClient, DBOSPortableJSONSerializer, WorkflowSerializationFormat

APPLICATION = "eyetoeye"
# Pinned. By default it is a hash of the source, and an upgrade would strand the jobs that are queued.
APPLICATION_VERSION = "1"
WORKFLOW = "run"
SHARED_QUEUE = "runs"
# For runs that name a file or a function, which only this machine is known to have.
HOST_QUEUE = f"runs@{socket.gethostname()}"
# JSON instead of the default, pickle, so that nothing in the database is ever run.
SERIALIZER = DBOSPortableJSONSerializer()


@cache
def job_client(database_url: str) -> DBOSClient:
    """Call outside a write transaction: the first call creates the engine's own tables."""
    DBOS.migrate(database_url)
    return DBOSClient(system_database_url=database_url, serializer=SERIALIZER, application_name=APPLICATION, lazy=True)


def enqueue(client: DBOSClient, connection: sa.Connection, key: str, *, this_host: bool) -> None:
    """In the transaction that creates the run, so that there is never one without the other."""
    client.enqueue_in_transaction(
        connection,
        {
            "workflow_name": WORKFLOW,
            "workflow_id": key,
            "queue_name": HOST_QUEUE if this_host else SHARED_QUEUE,
            "app_version": APPLICATION_VERSION,
            "serialization_type": WorkflowSerializationFormat.PORTABLE,
        },
        key,
    )
