"""`eyetoeye demo`, `serve` and `worker`: the commands that keep running."""

import socket
from typing import Annotated

import typer

from app.cli.common import COMMAND_LINE, connect
from app.cli.options import check_packages
from ml.errors import RefusedError
lazy from app.design.built_in_studies import DEMO_STUDY, builtin
lazy from app.runs.heartbeats import live_workers
lazy from app.runs.process import prepare_process
lazy from app.runs.queue import queue_planned
lazy from app.runs.worker import run_worker
lazy from app.studies.changes import save_study, set_status
lazy from app.studies.study import latest_studies
lazy from app.web.process import listen, run_server

Host = Annotated[str, typer.Option(help="The address to listen on. 0.0.0.0 lets other machines in.")]
Port = Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free one.")]


def demo(host: Host = "127.0.0.1", port: Port = 8000) -> None:
    """Set up a built-in study, start the server and a worker, and queue its network."""
    check_packages()
    listener = listen(host, port)
    settings, database = connect(create=True)
    definition = builtin(DEMO_STUDY)
    with database.read() as connection:
        study = next((each for each in latest_studies(connection) if each.name == definition.name), None)
    if study is None:
        study = save_study(database, definition, by=COMMAND_LINE)
        with database.write() as connection:
            set_status(connection, study, "open", by=COMMAND_LINE)
    queue_planned(settings, database, study, by=COMMAND_LINE)
    links = {
        "Take the study": f"/s/{study.name}",
        "Watch training": f"{study.path}/runs",
        "Results": f"{study.path}/results",
    }
    run_server(settings, database, listener, with_worker=True, links=links)


def serve(
    host: Host = "127.0.0.1",
    port: Port = 8000,
    no_worker: Annotated[bool, typer.Option("--no-worker", help="Leave training to `eyetoeye worker`.")] = False,
    processes: Annotated[int, typer.Option(min=1, max=64, help="Web processes. More than one suits PostgreSQL.")] = 1,
) -> None:
    """Serve the studies, the dashboard and the API, with one local worker."""
    check_packages()
    listener = listen(host, port)
    run_server(*connect(create=True), listener, with_worker=not no_worker, links={}, processes=processes)


def worker(
    check: Annotated[bool, typer.Option("--check", help="Only say whether this machine has a live worker.")] = False,
    attached: Annotated[bool, typer.Option("--attached", hidden=True, help="End when standard input closes.")] = False,
) -> None:
    """Train the networks that are queued, on the GPU where there is one."""
    if check:
        _check_worker()
        return

    prepare_process(attached=attached)
    run_worker(*connect(create=True))


def _check_worker() -> None:
    settings, database = connect()
    with database.read() as connection:
        devices = [each.device for each in live_workers(connection, settings) if each.host == socket.gethostname()]
    if not devices:
        raise RefusedError("No worker on this machine has reported lately.")
    print("\n".join(devices))
