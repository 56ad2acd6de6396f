"""`eyetoeye simulate`: a rehearsal with simulated participants."""

from collections import Counter
from contextlib import nullcontext
from typing import Annotated

import typer
lazy import httpx2

from app.cli.common import connect, named_study, progress_bar
from ml.errors import RefusedError
lazy from app.collection.enrolment import remove_rehearsals
lazy from app.collection.simulation import Visitor, guesser, simulation_pass
lazy from app.phrases import counted
lazy from app.web.process import private_server


def simulate(
    study: Annotated[str, typer.Argument(help="The study's name.")],
    participants: Annotated[int, typer.Option("--participants", "-n", min=1, max=10_000, help="How many.")] = 20,
    accuracy: Annotated[str, typer.Option(metavar="P", help="The chance of a right answer, from 0 to 1.")] = "0.9",
    condition: Annotated[
        list[str] | None, typer.Option(metavar="NAME=P", help="Another chance in one test condition. Can be repeated.")
    ] = None,
    seed: Annotated[int, typer.Option(help="Seeds the answers. The order of the images is the server's.")] = 0,
    url: Annotated[
        str | None, typer.Option(help="A running server on this database. By default, a private one.")
    ] = None,
    remove: Annotated[bool, typer.Option("--remove", help="Delete the study's simulated participants.")] = False,
) -> None:
    """Rehearse a study with simulated participants, through the HTTP interface that browsers use."""
    settings, database = connect()
    found = named_study(database, study)
    if remove:
        removed = remove_rehearsals(database, found, "simulated")
        print(f"Removed {counted(removed, 'simulated participant')}.")
        return
    if not found.has_stimuli:
        raise RefusedError("This study has no images, so nobody can take it.")
    if not found.latest:
        raise RefusedError(f"Only the latest version takes participants. Name it as {found.name}.")
    chance = _chance("--accuracy", accuracy)
    pairs = (each.rpartition("=") for each in condition or ())
    in_conditions = {name: _chance("--condition", value) for name, _, value in pairs}
    if unknown := [name for name in in_conditions if name not in found.conditions]:
        raise RefusedError(f"--condition: {unknown[0]!r} is not one of {', '.join(found.conditions)}.")

    outcomes: Counter[str] = Counter()
    try:
        with (
            nullcontext(url) if url else private_server(settings, database) as base_url,
            simulation_pass(database, found) as secret,
            httpx2.Client(base_url=base_url, timeout=60, trust_env=bool(url)) as client,
            progress_bar() as show,
        ):
            for number in range(participants):
                show("Simulating", number, participants)
                visitor = Visitor(client, database, found)
                visitor.enrol(simulation_pass=secret)
                outcomes[visitor.play(guesser(chance, in_conditions, f"{seed}:{number}"))["outcome"]] += 1
    except (httpx2.HTTPError, httpx2.InvalidURL) as error:
        raise RefusedError(f"The server{f' at {url}' if url else ''} could not be reached: {error}") from None
    print(
        f"{counted(participants, 'simulated participant')}: {outcomes['finished']} finished the test and "
        f"{outcomes['criterion']} missed the criterion.\nTo remove them: eyetoeye simulate {found.name} --remove"
    )


def _chance(option: str, text: str) -> float:
    try:
        if 0 <= float(text) <= 1:
            return float(text)
    except ValueError:
        pass
    raise RefusedError(f"{option}: {text!r} should give a number from 0 to 1.")
