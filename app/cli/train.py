"""`eyetoeye train`."""

import sys
import time
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer

from app.cli.common import COMMAND_LINE, connect, named_study, progress_bar
from ml.errors import RefusedError
lazy from app.design.network_plan import plan_from
lazy from app.runs.describe import progress_line
lazy from app.runs.heartbeats import live_workers
lazy from app.runs.process import local_worker
lazy from app.runs.queue import find_run, queue_new_runs, queue_planned, run_name
lazy from app.runs.rows import Run
lazy from app.settings import Settings
lazy from app.store.connection import Database
lazy from app.store.tables.runs import ACTIVE

POLL_S = 0.5


def train(
    study: Annotated[str, typer.Argument(help="The study's name.")],
    network: Annotated[
        str | None, typer.Argument(help="A torchvision or timm model. By default, the study file's networks.")
    ] = None,
    weights: Annotated[
        str | None, typer.Option(help="pretrained (the default), scratch or a .safetensors file.")
    ] = None,
    mode: Annotated[str | None, typer.Option(help="fine-tune (the default) or read-out.")] = None,
    task: Annotated[str | None, typer.Option(help="train (the default), matched or participant.")] = None,
    seed: Annotated[int | None, typer.Option(help="The first seed; 0 by default.")] = None,
    seeds: Annotated[int | None, typer.Option(help="How many seeds, one run each.")] = None,
    label: Annotated[str | None, typer.Option(help="The network's name in results.")] = None,
    factory: Annotated[str | None, typer.Option(help="package.module:function that builds the network.")] = None,
    options: Annotated[
        list[str] | None, typer.Option("--set", metavar="FIELD=VALUE", help="Any other field of [[networks]].")
    ] = None,
    wait: Annotated[bool, typer.Option(help="Follow the runs, starting a worker if none is running.")] = True,
) -> None:
    """Train networks on a study, and store their answers as trials."""

    if weights and weights.lower().endswith(".safetensors"):
        weights = str(Path(weights).resolve(strict=True))
    named = {"network": network, "weights": weights, "mode": mode, "task": task, "seed": seed, "seeds": seeds}
    given: dict[str, object] = {
        field: value for field, value in (named | {"label": label, "factory": factory}).items() if value is not None
    }
    given |= {field: value for field, _, value in (option.partition("=") for option in options or [])}
    if given and network is None:
        raise RefusedError("Name the network that these options are for, as in `eyetoeye train STUDY resnet18`.")
    plan = plan_from(given) if given else None
    settings, database = connect()
    found = named_study(database, study)
    if plan:
        run_ids = queue_new_runs(settings, database, found, plan, by=COMMAND_LINE, from_shell=True)
    elif not found.definition.networks:
        raise RefusedError(f"The study file lists no networks. Name one, as in `eyetoeye train {study} resnet18`.")
    else:
        run_ids = queue_planned(settings, database, found, by=COMMAND_LINE)
    print(f"Queued run {', '.join(map(str, run_ids))}." if run_ids else "Its networks are all done or under way.")
    if wait and run_ids and not follow_runs(settings, database, run_ids):
        raise typer.Exit(1)


def follow_runs(settings: Settings, database: Database, run_ids: list[int]) -> bool:
    """Follow runs to their end, with a worker of its own if none is running, and say whether all succeeded."""
    with database.read() as connection:
        has_worker = bool(live_workers(connection, settings))
    with nullcontext() if has_worker else local_worker():
        ended = [_follow(database, run_id) for run_id in run_ids]
    return all(run.status == "done" for run in ended)


def _follow(database: Database, run_id: int) -> Run:
    with progress_bar() as show:
        while True:
            with database.read() as connection:
                run = find_run(connection, run_id)
            line = f"{run_name(run)}: {progress_line(run)}"
            if run.status not in ACTIVE:
                break
            show(line, run.progress.get("share") or 0, 1)
            time.sleep(POLL_S)
    print(line, file=sys.stdout if run.status == "done" else sys.stderr, flush=True)
    return run
