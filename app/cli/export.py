"""`eyetoeye export`: a study's archive, or its trials alone."""

from pathlib import Path
from typing import Annotated, Literal

import typer
lazy from rich.filesize import decimal

from app.cli.common import connect, named_study, progress_bar
from ml.errors import RefusedError
lazy from app.processes.scratch import scratch_folder
lazy from app.reports.exports.downloads import FORMATS, write_export

_BY_SUFFIX = {".zip": "archive", ".csv": "csv", ".parquet": "parquet", ".xlsx": "xlsx"}


def export(
    study: Annotated[str, typer.Argument(help="Its name, or NAME@VERSION.")],
    out: Annotated[Path, typer.Option(metavar="PATH", help="A file or a folder.", show_default="this folder")] = Path(),
    format_name: Annotated[
        Literal["archive", "csv", "parquet", "xlsx", "model-vs-human"] | None,
        typer.Option("--format", help="What to write.", show_default="by the file's suffix, or archive"),
    ] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace a file that is there.")] = False,
) -> None:
    """Write a de-identified Psych-DS archive of a study, or its trials as CSV, Parquet, xlsx or model-vs-human's."""
    _, database = connect()
    found = named_study(database, study)
    is_folder = out.is_dir() or not out.suffix
    chosen = format_name or ("archive" if is_folder else _BY_SUFFIX.get(out.suffix.lower()))
    if not chosen:
        raise RefusedError(f"{out} should end in one of {', '.join(_BY_SUFFIX)}, or come with --format.")
    path = out / FORMATS[chosen].file_name(found) if is_folder else out
    if path.exists() and not overwrite:
        raise RefusedError(f"{path} is already there. Add --overwrite, or give another --out.")
    path.parent.mkdir(parents=True, exist_ok=True)
    # Renamed once whole, so that a failure leaves no file that looks finished.
    with scratch_folder(path.parent) as folder, progress_bar() as report:
        write_export(database, found, chosen, folder / path.name, report=report)
        (folder / path.name).replace(path)
    print(f"Wrote {path} ({decimal(path.stat().st_size)})")
