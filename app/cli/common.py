"""What several commands need."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

lazy from rich.console import Console
lazy from rich.markup import escape
lazy from rich.progress import Progress

lazy from app.settings import Settings, load_settings
lazy from app.store.connection import Database
lazy from app.store.migrate import open_database
lazy from app.studies.study import Study, find_study

# Who the change log says made a change.
COMMAND_LINE = "command line"


def connect(*, create: bool = False) -> tuple[Settings, Database]:
    """Only a command that sets something up may `create` the database."""

    settings = load_settings()
    return settings, open_database(settings, create=create)


def named_study(database: Database, ref: str) -> Study:

    with database.read() as connection:
        return find_study(connection, ref)


@contextmanager
def progress_bar() -> Iterator[Callable[[str, float, float], None]]:
    """Gives a function that takes what is being done, how much of it is done and its total. Shown on terminals only."""

    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
        task = progress.add_task("", total=None)
        yield lambda stage, done, total: progress.update(task, description=escape(stage), completed=done, total=total)
