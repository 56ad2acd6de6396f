"""`eyetoeye replicate`."""

import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from app.cli.common import COMMAND_LINE, connect, progress_bar
from ml.errors import RefusedError

if TYPE_CHECKING:
    from app.database.connection import Database
    from app.replication.attempts import Attempt
    from app.replication.evidence import Evidence
    from app.settings import Settings

POLL_S = 2.0

commands = typer.Typer(help="Run a paper's simulations, and judge its claims.", no_args_is_help=True)


@commands.command()
def shape(
    scale: Annotated[
        Literal["quick", "paper"],
        typer.Option(help="quick stops at convergence and tests on fewer images; paper runs all five epochs."),
    ] = "quick",
    network: Annotated[list[str] | None, typer.Option(help="vgg16 or alexnet.", show_default="both")] = None,
    weights: Annotated[
        list[str] | None,
        typer.Option(metavar="NETWORK=FILE", help="Pretrained weights as a .safetensors file, in place of a download."),
    ] = None,
    figures: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write each figure there, as SVG and CSV.")
    ] = None,
    wait: Annotated[bool, typer.Option(help="Follow the runs, starting a worker if none is running.")] = True,
) -> None:
    """Malhotra et al.'s nine training regimes. What is done is skipped. Prints the claims and verdicts as Markdown."""
    from app.replication.attempts import find_attempts, queue_replication
    from app.replication.evidence import Evidence
    from app.replication.regimes import NETWORKS
    from app.replication.report import report

    networks, files = list(dict.fromkeys(network or NETWORKS)), {}
    for name, _, file in (each.partition("=") for each in weights or []):
        if not file:
            raise RefusedError(f"Name the network with its weights, as in --weights alexnet={name}.")
        files[name] = str(Path(file).expanduser().resolve(strict=True))
    if figures:
        figures.mkdir(parents=True, exist_ok=True)
    settings, database = connect()
    queued = queue_replication(settings, database, scale, networks, files, by=COMMAND_LINE, from_shell=True)
    print(f"Queued {queued} jobs." if queued else "Everything is done or under way.", file=sys.stderr)

    def look() -> list["Attempt"]:
        with database.read() as connection:
            return [each for each in find_attempts(connection, scale) if each.network in networks]

    if wait:
        _follow(settings, database, look)
    attempts = look()
    evidence = {name: Evidence(database, attempts, name) for name in networks}
    print(report(evidence))
    if figures:
        _write_figures(evidence, figures)
    # One network whose weights cannot be had is "not run", which is a result. Nothing at all is a failure.
    if wait and not any(all(each.status == "done" for each in own.attempts.values()) for own in evidence.values()):
        raise typer.Exit(1)


def _follow(settings: "Settings", database: "Database", look: Callable[[], list["Attempt"]]) -> None:
    from contextlib import nullcontext

    from app.replication.attempts import time_left, time_left_line
    from app.replication.regimes import NETWORKS
    from app.runs.heartbeats import live_workers
    from app.runs.process import local_worker
    from app.runs.tables import ACTIVE

    def workers() -> int:
        with database.read() as connection:
            return len(live_workers(connection, settings))

    attempts = look()
    waiting = {(each.regime.key, each.network) for each in attempts if each.status in ACTIVE}
    with local_worker() if waiting and not workers() else nullcontext(), progress_bar() as show:
        while waiting:
            time.sleep(POLL_S)
            attempts = look()
            left = time_left(attempts, workers())
            line = time_left_line(left) if left else "Finished"
            for each in attempts:
                if each.status not in ACTIVE and (each.regime.key, each.network) in waiting:
                    waiting.remove((each.regime.key, each.network))
                    print(f"{NETWORKS[each.network]}, {each.regime.key}: {each.line} ({line})", file=sys.stderr)
            show(line, len(attempts) - len(waiting), len(attempts))


def _write_figures(evidence: dict[str, "Evidence"], folder: Path) -> None:
    from app.replication import charts
    from app.replication.paper_figures import PAPER_FIGURES
    from app.results.downloads import figure_csv
    from app.results.theme import PRINT_WIDTH_PX, rendered

    for network, own in evidence.items():
        for figure in PAPER_FIGURES.values():
            if drawing := figure.drawing(own, network):
                stem = folder / f"{network}-{figure.name}"
                stem.with_suffix(".svg").write_bytes(rendered(charts.spec(drawing, PRINT_WIDTH_PX), "svg"))
                stem.with_suffix(".csv").write_bytes(figure_csv(drawing))
