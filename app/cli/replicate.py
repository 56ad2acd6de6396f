"""`eyetoeye replicate`."""

import sys
import time
from collections.abc import Callable
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from app.cli.common import COMMAND_LINE, connect, progress_bar
from ml.errors import RefusedError
lazy from app.papers.shape.attempts import (
    Attempt,
    TimeLeft,
    find_attempts,
    queue_replication,
    time_left,
    time_left_line,
)
lazy from app.papers.shape.evidence import Evidence
lazy from app.papers.shape.paper_figures import PAPER_FIGURES
lazy from app.papers.shape.regimes import NETWORKS
lazy from app.papers.shape.report import claim_row, claims_table, report
lazy from app.papers.svrt import attempts as svrt_attempts
lazy from app.papers.svrt import charts as svrt_charts
lazy from app.papers.svrt.claims import CLAIMS
lazy from app.papers.svrt.comparison import as_markdown, tables
lazy from app.papers.svrt.evidence import Evidence as SvrtEvidence
lazy from app.papers.svrt.figures import figures as svrt_figures
lazy from app.papers.svrt.published import CREDIT
lazy from app.reports.figures import Figure
lazy from app.reports.representations import charts
lazy from app.reports.theme import PRINT_WIDTH_PX, rendered
lazy from app.runs.heartbeats import live_workers
lazy from app.runs.process import local_worker
lazy from app.settings import Settings
lazy from app.store.connection import Database
lazy from app.store.tables.runs import ACTIVE
lazy from app.web.results.downloads import figure_csv

POLL_S = 2.0

# Each attempt's status and progress by its name, and the time that is left.
type Look = tuple[dict[str, tuple[str, str]], TimeLeft | None]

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

    networks, files = list(dict.fromkeys(network or NETWORKS)), {}
    for name, _, file in (each.partition("=") for each in weights or []):
        if not file:
            raise RefusedError(f"Name the network with its weights, as in --weights alexnet={name}.")
        files[name] = str(Path(file).expanduser().resolve(strict=True))
    if figures:
        figures.mkdir(parents=True, exist_ok=True)
    settings, database = connect(create=True)
    queued = queue_replication(settings, database, scale, networks, files, by=COMMAND_LINE, from_shell=True)
    print(f"Queued {queued} jobs." if queued else "Everything is done or under way.", file=sys.stderr)

    def look() -> list[Attempt]:
        with database.read() as connection:
            return [each for each in find_attempts(connection, scale) if each.network in networks]

    def progress(workers: int) -> Look:
        attempts = look()
        named = {f"{NETWORKS[each.network]}, {each.regime.key}": (each.status, each.line) for each in attempts}
        return named, time_left(attempts, workers)

    if wait:
        _follow(settings, database, progress)
    attempts = look()
    evidence = {name: Evidence(database, attempts, name) for name in networks}
    print(report(evidence))
    if figures:
        _write_figures(evidence, figures)
    # One network whose weights cannot be had is "not run", which is a result. Nothing at all is a failure.
    if wait and not any(all(each.status == "done" for each in own.attempts.values()) for own in evidence.values()):
        raise typer.Exit(1)


@commands.command()
def svrt(
    scale: Annotated[
        Literal["quick", "paper"],
        typer.Option(help="quick trains LeNet for 3,000 iterations; paper trains it and GoogLeNet for 25,000."),
    ] = "quick",
    figures: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write each figure there, as SVG and CSV.")
    ] = None,
    wait: Annotated[bool, typer.Option(help="Follow the runs, starting a worker if none is running.")] = True,
) -> None:
    """Stabinger et al.'s networks on SVRT. What is done is skipped. Prints the tables and verdicts as Markdown."""

    if figures:
        figures.mkdir(parents=True, exist_ok=True)
    settings, database = connect(create=True)
    queued = svrt_attempts.queue_replication(settings, database, scale, by=COMMAND_LINE)
    print(f"Queued {queued} runs." if queued else "Everything is done or under way.", file=sys.stderr)

    def look(workers: int) -> Look:
        with database.read() as connection:
            attempts = svrt_attempts.find_attempts(connection, scale)
        named = {each.experiment.title: (each.status, each.line) for each in attempts}
        return named, svrt_attempts.time_left(attempts, workers)

    if wait:
        _follow(settings, database, look)
    with database.read() as connection:
        evidence = SvrtEvidence(database, scale, svrt_attempts.find_attempts(connection, scale))
    verdicts = [
        claims_table([observer], [claim_row(claim, [claim.finding(evidence)]) for claim in claims], "Where")
        for observer, claims in CLAIMS.items()
    ]
    print(*map(as_markdown, tables(evidence)), f"Published: {CREDIT}", *verdicts, sep="\n\n")
    if figures:
        for figure in svrt_figures(evidence, 0.9).values():
            _write_figure(figure, partial(svrt_charts.spec, figure), figures / f"svrt-{figure.name}")
    if wait and any(each.status != "done" for each in evidence.attempts):
        raise typer.Exit(1)


def _follow(settings: Settings, database: Database, look: Callable[[int], Look]) -> None:
    """`look` is told how many workers there are."""

    def workers() -> int:
        with database.read() as connection:
            return len(live_workers(connection, settings))

    waiting = {name for name, (status, _) in look(1)[0].items() if status in ACTIVE}
    with local_worker() if waiting and not workers() else nullcontext(), progress_bar() as show:
        while waiting:
            time.sleep(POLL_S)
            attempts, left = look(workers())
            line = time_left_line(left) if left else "Finished"
            for name, (status, outcome) in attempts.items():
                if status not in ACTIVE and name in waiting:
                    waiting.remove(name)
                    print(f"{name}: {outcome} ({line})", file=sys.stderr)
            show(line, len(attempts) - len(waiting), len(attempts))


def _write_figures(evidence: dict[str, Evidence], folder: Path) -> None:

    for network, own in evidence.items():
        for figure in PAPER_FIGURES.values():
            if drawing := figure.drawing(own, network):
                _write_figure(drawing, partial(charts.spec, drawing), folder / f"{network}-{figure.name}")


def _write_figure(figure: Figure, spec: Callable[[int], dict[str, Any]], stem: Path) -> None:

    stem.with_suffix(".svg").write_bytes(rendered(spec(PRINT_WIDTH_PX), "svg"))
    stem.with_suffix(".csv").write_bytes(figure_csv(figure))
