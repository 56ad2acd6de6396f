"""`eyetoeye backup` and `restore`."""

from pathlib import Path
from typing import Annotated

import typer

from app.cli.common import connect, progress_bar
from ml.errors import RefusedError
lazy from app.runs.queue import requeue_active
lazy from app.store.backup import restore_backup, write_backup


def backup(file: Annotated[Path, typer.Argument(help="The file to write.")]) -> None:
    """Copy the whole database to one file. It is safe while collecting."""
    with progress_bar() as report:
        write_backup(connect()[1], file.resolve(), report)
    print(f"Wrote {file}. It holds recruiters' ids and password hashes: keep it private.")


def restore(file: Annotated[Path, typer.Argument(help="A file from `eyetoeye backup`.")]) -> None:
    """Fill an empty database, SQLite or PostgreSQL, from a backup."""
    if not file.is_file():
        raise RefusedError(f"There is no file at {file}.")
    settings, database = connect(create=True)
    with progress_bar() as report:
        restore_backup(database, file, settings.data_dir, report)
    requeue_active(database)
    print(f"Restored {file}.")
