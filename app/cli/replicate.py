"""`eyetoeye replicate`, with a subcommand for each paper."""

import inspect
import sys
import time
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, Any

import typer

from app.cli.common import COMMAND_LINE, connect, progress_bar
from app.papers.catalogue import PAPERS
from app.papers.paper import Paper, PaperFigure
lazy from app.papers.attempts import Experiment, find_attempts, queue_missing
lazy from app.papers.time_left import time_left
lazy from app.reports.theme import PRINT_WIDTH_PX, rendered
lazy from app.reports.verdicts import verdict_tables
lazy from app.runs.heartbeats import live_workers
lazy from app.runs.process import local_worker
lazy from app.settings import Settings
lazy from app.store.connection import Database
lazy from app.store.tables.runs import ACTIVE
lazy from app.web.results.downloads import figure_csv

POLL_S = 2.0

Figures = Annotated[Path | None, typer.Option(metavar="DIR", help="Write each figure there, as SVG and CSV.")]
Wait = Annotated[bool, typer.Option(help="Follow the runs, starting a worker if none is running.")]

commands = typer.Typer(help="Run a paper's simulations, and judge its claims.", no_args_is_help=True)


def _add_command(paper: type[Paper[Any]]) -> None:
    def command(figures: Figures = None, wait: Wait = True, **options: Any) -> None:
        _replicate(paper(**options), figures, wait)

    # Typer reads options from a signature, so the paper's own take the place of `**options`.
    own = [each for each in inspect.signature(paper).parameters.values() if each.name not in paper.page_options]
    *shared, _ = inspect.signature(command).parameters.values()
    command.__signature__ = inspect.Signature([*own, *shared])  # type: ignore[attr-defined]
    commands.command(paper.name, help=paper.__doc__)(command)


for each in PAPERS.values():
    _add_command(each)


def _replicate[Measured](paper: Paper[Measured], folder: Path | None, wait: bool) -> None:
    experiments = paper.experiments()
    if folder:
        folder.mkdir(parents=True, exist_ok=True)
    settings, database = connect(create=True)
    queued = queue_missing(settings, database, experiments, by=COMMAND_LINE, from_shell=True)
    print(f"Queued {queued} jobs." if queued else "Everything is done or under way.", file=sys.stderr)
    if wait:
        _follow(settings, database, experiments)
    attempts = find_attempts(database, experiments)
    evidence = paper.evidence(database, attempts)
    verdicts = verdict_tables(paper.verdicts(evidence), paper.cites or "Where")
    print(*paper.preface(evidence), *verdicts, *paper.notes(evidence), sep="\n\n")
    if folder:
        for prefix, figures in paper.figure_files(evidence).items():
            for figure in figures:
                _write(figure, folder / f"{prefix}-{figure.name}")
    if wait and not paper.has_succeeded(attempts):
        raise typer.Exit(1)


def _follow(settings: Settings, database: Database, experiments: Sequence[Experiment]) -> None:
    """Print each experiment's outcome as it ends, until none is under way."""

    def workers() -> int:
        with database.read() as connection:
            return len(live_workers(connection, settings))

    waiting = {each.experiment.key for each in find_attempts(database, experiments) if each.status in ACTIVE}
    with local_worker() if waiting and not workers() else nullcontext(), progress_bar() as show:
        while waiting:
            time.sleep(POLL_S)
            attempts = find_attempts(database, experiments)
            line = left.line if (left := time_left(attempts, workers())) else "Finished"
            for attempt in attempts:
                if attempt.status not in ACTIVE and attempt.experiment.key in waiting:
                    waiting.remove(attempt.experiment.key)
                    print(f"{attempt.experiment.title}: {attempt.line} ({line})", file=sys.stderr)
            show(line, len(attempts) - len(waiting), len(attempts))


def _write(figure: PaperFigure, stem: Path) -> None:
    if drawing := figure.drawing():
        stem.with_suffix(".svg").write_bytes(rendered(drawing.spec(PRINT_WIDTH_PX), "svg"))
        stem.with_suffix(".csv").write_bytes(figure_csv(drawing))
