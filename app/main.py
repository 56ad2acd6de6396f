"""The `eyetoeye` command. The commands' imports are lazy, so that --help is quick."""

import io
import sys

import typer

from app.cli import replicate, serve, study, user
from app.cli.analyse import analyse
from app.cli.audit import audit
from app.cli.backup import backup, restore
from app.cli.export import export
from app.cli.simulate import simulate
from app.cli.stimuli import stimuli
from app.cli.sweep import sweep
from app.cli.train import train
from ml.errors import RefusedError

cli = typer.Typer(
    help="Run one visual categorisation study on people and on neural networks, and see where they differ.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
SERVING = (serve.demo, serve.serve, serve.worker)
for command in (*SERVING, train, sweep, simulate, stimuli, audit, analyse, export, backup, restore):
    cli.command()(command)
cli.add_typer(replicate.commands, name="replicate")
cli.add_typer(study.commands, name="study")
cli.add_typer(user.commands, name="user")


def main() -> None:
    # A label with an accent must not end a command in a terminal that has only ASCII.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        cli()
    except RefusedError as error:
        sys.exit(f"Error: {error}")
    except OSError as error:
        sys.exit(f"Error: {error.filename}: {error.strerror}" if error.filename else f"Error: {error}")
