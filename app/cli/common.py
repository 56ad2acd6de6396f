"""What several commands need."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from app.database.connection import Database
    from app.settings import Settings
    from app.studies.study import Study

# Who the change log says made a change.
COMMAND_LINE = "command line"


def connect(*, create: bool = False) -> tuple["Settings", "Database"]:
    """Only a command that sets something up may `create` the database."""
    from app.database.migrate import open_database
    from app.settings import load_settings

    settings = load_settings()
    return settings, open_database(settings, create=create)


def named_study(database: "Database", ref: str) -> "Study":
    from app.studies.study import find_study

    with database.read() as connection:
        return find_study(connection, ref)


@contextmanager
def progress_bar() -> Iterator[Callable[[str, float, float], None]]:
    """Gives a function that takes what is being done, how much of it is done and its total. Shown on terminals only."""
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
        task = progress.add_task("", total=None)
        yield lambda stage, done, total: progress.update(task, description=escape(stage), completed=done, total=total)
