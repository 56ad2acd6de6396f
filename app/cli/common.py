"""What several commands need."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Annotated

import typer
lazy from rich.console import Console
lazy from rich.markup import escape
lazy from rich.progress import Progress

from ml.errors import RefusedError
lazy from app.settings import Settings, load_settings
lazy from app.store.connection import Database
lazy from app.store.migrate import open_database
lazy from app.studies.study import Study, find_study

# Who the change log says made a change.
COMMAND_LINE = "command line"

SetOptions = Annotated[
    list[str] | None,
    typer.Option("--option", metavar="NAME=VALUE", help="An option of the set. `eyetoeye study options` lists them."),
]
Size = Annotated[int | None, typer.Option(metavar="PX", help="Width and height.", show_default="the set's own")]
Conditions = Annotated[
    list[str] | None,
    typer.Option(metavar="C", help="Repeat it for several conditions.", show_default="the training condition"),
]
Variant = Annotated[str | None, typer.Option(help="Short for --option variant=VALUE.")]


def connect(*, create: bool = False) -> tuple[Settings, Database]:
    """Load the settings and open the database. Only a command that sets something up may `create` it."""
    settings = load_settings()
    return settings, open_database(settings, create=create)


def named_study(database: Database, ref: str) -> Study:
    with database.read() as connection:
        return find_study(connection, ref)


@contextmanager
def progress_bar() -> Iterator[Callable[[str, float, float], None]]:
    """Show a bar on a terminal. The function given takes what is being done, how much is done, and the total."""
    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
        task = progress.add_task("", total=None)
        yield lambda stage, done, total: progress.update(task, description=escape(stage), completed=done, total=total)


def set_options(pairs: list[str] | None, variant: str | None) -> dict[str, str]:
    """Read `--option NAME=VALUE` and `--variant`. The study file's own checks then judge the values."""
    if malformed := [pair for pair in pairs or () if "=" not in pair]:
        raise RefusedError(f"--option: Write NAME=VALUE, not {malformed[0]!r}.")
    options = {name: value for name, _, value in (pair.partition("=") for pair in pairs or ())}
    return options | ({"variant": variant} if variant else {})
