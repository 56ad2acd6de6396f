"""`eyetoeye study`: study files on disk, and the studies in the database."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Literal

import typer
lazy import tomli_w

from app.cli.common import COMMAND_LINE, connect, named_study, progress_bar
from app.cli.options import options
from ml.errors import RefusedError
lazy from app.cli.image_review import review_lines
lazy from app.design.built_in_studies import builtin, builtin_files
lazy from app.design.definition import (
    MAX_FILE_BYTES,
    NO_IMAGES,
    OWN_IMAGES,
    Definition,
    from_fields,
    from_toml,
    to_toml,
)
lazy from app.processes.progress import Report
lazy from app.reports.audit.service import audit_condition
lazy from app.store.connection import Database
lazy from app.studies.changes import NewVersionError, lock_study, save_study, set_status
lazy from app.studies.images import example
lazy from app.studies.images.image_review import inferred_manifest
lazy from app.studies.images.image_sets import ImageSet
lazy from app.studies.images.stored_before import keep_if_unchanged
lazy from app.studies.new_studies import name_for, read_from_disk, starting_fields, stored_with
lazy from app.studies.preview import cautions, outline
lazy from app.studies.stimuli import open_generated, own_images, prepare
lazy from app.studies.study import Study, find_study, latest_studies

commands = typer.Typer(help="Create, check and add studies.", no_args_is_help=True)
commands.command()(options)

STUDY_FILE = "study.toml"
StudyFile = Annotated[Path, typer.Argument(metavar="FILE", help=f"A study file, or a folder with a {STUDY_FILE}.")]
Ref = Annotated[str, typer.Argument(metavar="STUDY", help="Its name, or NAME@VERSION.")]


@commands.command()
def new(
    folder: Annotated[Path, typer.Argument(help="Where to write it. Its name becomes the study's.")],
    images: Annotated[Path | None, typer.Option(metavar="PATH", help="A folder or zip of your images.")] = None,
    original: Annotated[str | None, typer.Option("--from", metavar="NAME", help="A built-in study to copy.")] = None,
) -> None:
    """Write a study file. With neither option it is a small example, images included."""
    file, name = folder / STUDY_FILE, name_for(folder.resolve().name)
    if images and original:
        raise RefusedError("Give --images or --from, not both.")
    for path in (file,) if images or original else (file, folder / "images"):
        if path.exists():
            raise RefusedError(f"{path} is already there. Choose another folder.")
    if original:
        text = builtin_files()[builtin(original).name].decode()
        text = re.sub(r"(?m)^name = .*$", f'name = "{name}"', text, count=1)
    elif images:
        text = _starting_file(folder, images, name, folder.resolve().name)
    else:
        for relative, png in example.example_files():
            (folder / "images" / relative).parent.mkdir(parents=True, exist_ok=True)
            (folder / "images" / relative).write_bytes(png)
        text = _starting_file(folder, folder / "images", name, example.TITLE)
    folder.mkdir(parents=True, exist_ok=True)
    file.write_text(text, encoding="utf-8")
    print(f"Wrote {file}. Edit it, then run: eyetoeye study add {file}")


@commands.command()
def check(
    file: StudyFile,
    all_files: Annotated[
        bool, typer.Option("--all-files", help="List every picture's versions, and every file that is left out.")
    ] = False,
    write_manifest: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write a manifest with the picture that each image shows.")
    ] = None,
) -> None:
    """Check a study file and its images, and say what people would get. Nothing is stored."""
    if write_manifest and write_manifest.exists():
        raise RefusedError(f"{write_manifest} is already there. Choose another name.")
    with progress_bar() as report, _read(file, report) as (definition, image_set):
        definition = prepare(definition, image_set).definition
        section = definition.stimuli
        lines = [f"Categories: {', '.join(section.categories)}", f"Conditions: {', '.join(section.conditions)}"]
        if section.set != NO_IMAGES:
            per_cell = definition.procedure.shared_per_cell
            source = image_set.open(section, per_cell) if image_set else open_generated(section)
            lines.append(outline(definition, source))
            if image_set:
                lines += review_lines(image_set, section, all_files=all_files)
            lines += [f"Note: {note}" for note in cautions(definition, source)]
    if write_manifest:
        if not image_set:
            raise RefusedError("--write-manifest is for a study of your own images.")
        write_manifest.write_bytes(inferred_manifest(image_set))
        lines.append(f"Wrote {write_manifest}. To use it, keep it with the images as manifest.csv.")
    print(f"{definition.name} is ready to add.", *lines, sep="\n")


@commands.command()
def add(
    file: StudyFile,
    new_version: Annotated[
        bool, typer.Option("--new-version", help="Allow a change that closes this version and makes the next.")
    ] = False,
) -> None:
    """Add a study with its images, as a draft, or update the study of that name."""
    change = None
    with progress_bar() as report, _read(file, report) as (definition, image_set):
        _, database = connect(create=True)
        if image_set:
            image_set, change = keep_if_unchanged(database, definition, image_set)
            definition = stored_with(database, definition, image_set, report)
    try:
        study = save_study(database, definition, by=COMMAND_LINE, new_version=new_version)
    except NewVersionError as error:
        raise RefusedError(" ".join(filter(None, [f"{error} To do that, add --new-version.", change]))) from None
    if image_set:
        print(*review_lines(image_set, definition.stimuli, all_files=False), sep="\n")
    if change:
        print(f"Note: {change}")
    print(f"Saved {study.name}, version {study.version} ({study.status}). It is at {study.path} in the dashboard.")


@commands.command("list")
def list_studies() -> None:
    """List the studies."""
    with connect()[1].read() as connection:
        studies = latest_studies(connection)
    width = max((len(study.name) for study in studies), default=0)
    lines = [
        f"{each.name:{width}}  version {each.version}  {each.status:7}  {each.definition.title}" for each in studies
    ]
    print("\n".join(lines) or "There are no studies yet. `eyetoeye study new FOLDER` writes an example.")


@commands.command()
def show(study: Ref) -> None:
    """Print a study's file, with every default filled in."""
    # As bytes, since TOML is UTF-8 whatever the terminal's encoding.
    typer.echo(to_toml(named_study(connect()[1], study).definition).encode(), nl=False)


@commands.command()
def status(
    study: Ref,
    new_status: Annotated[
        Literal["draft", "preview", "open", "closed"] | None,
        typer.Argument(metavar="[STATUS]", help="draft, preview, open or closed."),
    ] = None,
) -> None:
    """Print a study's status, or change it."""
    _, database = connect()
    if new_status == "open":
        _print_audit(database, named_study(database, study))
    with database.write() as connection:
        lock_study(connection, find_study(connection, study).name)
        if new_status:
            set_status(connection, find_study(connection, study), new_status, by=COMMAND_LINE)
        found = find_study(connection, study)
    print(f"{found.ref}: {found.status}")


def _print_audit(database: Database, study: Study) -> None:
    """Print each condition's audit to standard error, since it is advice and not the command's answer."""
    if not study.has_stimuli or study.status == "open":
        return
    for condition in study.conditions if study.is_battery else (None,):
        _, said = audit_condition(database, study.definition.stimuli, condition)
        typer.echo(f"Audit of {condition or study.name}: {said}", err=True)


def _starting_file(folder: Path, images: Path, name: str, title: str) -> str:
    section = {"set": OWN_IMAGES, "images": Path(os.path.relpath(images.resolve(), folder.resolve())).as_posix()}
    fields = {"name": name, "title": title, "stimuli": section}
    with progress_bar() as report, read_from_disk(images, from_fields(fields).stimuli, report) as image_set:
        fields |= starting_fields(image_set)
    # The whole protocol, since that is what people come to edit.
    return tomli_w.dumps(fields | {"protocol": from_fields(fields).protocol.model_dump(mode="json", exclude_none=True)})


@contextmanager
def _read(file: Path, report: Report) -> Iterator[tuple[Definition, ImageSet | None]]:
    file = file / STUDY_FILE if file.is_dir() else file
    with file.open("rb") as opened:
        definition = from_toml(opened.read(MAX_FILE_BYTES + 1))
    section = definition.stimuli
    if section.set != OWN_IMAGES or not section.images:
        yield definition, None
    elif re.fullmatch(r"[0-9a-f]{16}", section.images) and not (file.parent / section.images).exists():
        yield definition, own_images(connect()[1], section)
    else:
        with read_from_disk(file.parent / section.images, section, report) as image_set:
            yield definition, image_set
