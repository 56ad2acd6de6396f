"""`eyetoeye sweep`."""

from typing import Annotated

import typer

from app.cli.common import COMMAND_LINE, connect, named_study
from app.cli.train import follow_runs
from ml.errors import RefusedError
lazy from app.analysis.formatting import number, span
lazy from app.design.network_plan import plan_from
lazy from app.runs.queue import queue_runs, study_runs
lazy from app.runs.rows import Run
lazy from app.runs.sweeps import find_sweeps, swept
lazy from app.store.tables.runs import ACTIVE


def sweep(
    study: Annotated[str, typer.Argument(help="The study's name.")],
    network: Annotated[
        str | None, typer.Argument(help="As for `train`. By default, the study file's first network.")
    ] = None,
    sizes: Annotated[
        str, typer.Option(metavar="N,N,...", help="Training images in each category.")
    ] = "20,200,2000,20000",
    target: Annotated[float, typer.Option(min=0.01, max=1, help="The accuracy to be reached.")] = 0.9,
    condition: Annotated[
        list[str] | None,
        typer.Option(metavar="C", help="In a study of separate problems, one of them.", show_default="each"),
    ] = None,
    options: Annotated[
        list[str] | None, typer.Option("--set", metavar="FIELD=VALUE", help="Any other field of [[networks]].")
    ] = None,
    wait: Annotated[bool, typer.Option(help="Follow the runs, starting a worker if none is running.")] = True,
) -> None:
    """Train on more and more images, and report how many it takes to reach an accuracy. What is done is skipped."""

    counts = [part.strip() for part in sizes.split(",")]
    if not all(count.isdecimal() and len(count) < 8 and 1 <= int(count) <= 1_000_000 for count in counts):
        raise RefusedError(f"--sizes should be whole numbers from 1 to 1000000, as in 20,200,2000, not {sizes!r}.")
    settings, database = connect()
    found = named_study(database, study)
    if network is None and not found.definition.networks:
        raise RefusedError(f"The study file lists no networks. Name one, as in `eyetoeye sweep {study} resnet18`.")
    given = {"network": network} if network else found.definition.networks[0].as_fields()
    given |= {field: value for field, _, value in (option.partition("=") for option in options or [])}
    plan = plan_from(given)
    plan.check_installed()
    if not plan.observer.is_trained:
        raise RefusedError("task: Only a network that is trained has a training set to vary")
    plans = [plan_from(given | {"condition": problem}) for problem in condition] if condition else [plan]
    sized = [each for plan in plans for each in swept(plan, [*map(int, counts)], len(found.categories))]
    for each in sized:
        queue_runs(settings, database, found, each, by=COMMAND_LINE, from_shell=True)

    def own_runs() -> list[Run]:
        with database.read() as connection:
            runs = [run for run in study_runs(connection, found.id) if run.label in {each.label for each in sized}]
        return [run for run in runs if not condition or run.plan["condition"] in condition]

    waiting = [run.id for run in own_runs() if run.status in ACTIVE]
    succeeded = follow_runs(settings, database, waiting) if wait and waiting else True
    for result in find_sweeps(database, found, own_runs()):
        print(f"{result.label}, {result.condition}: {result.line(target)}")
        for images, scored in result.accuracy.items():
            value, low, high = scored.value, scored.low, scored.high
            print(f"  {images:>9,} images  {number('accuracy', value):>6}  ({span('accuracy', low, high)})")
    if waiting and not wait:
        print(f"{len(waiting)} runs are under way. The same command reports on them later.")
    if not succeeded:
        raise typer.Exit(1)
