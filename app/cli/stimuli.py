"""`eyetoeye stimuli`: write a generated set's images to a folder."""

import csv
from pathlib import Path
from typing import Annotated

import typer

from app.cli.common import Conditions, SetOptions, Size, Variant, progress_bar, set_options
from ml.errors import RefusedError
lazy from app.design.definition import stimuli_from
lazy from ml.stimuli.catalogue import open_set
lazy from ml.stimuli.pixels import to_png


def stimuli(
    name: Annotated[str, typer.Argument(metavar="SET", help="A generated set. `eyetoeye study options` lists them.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to write to.")],
    per_category: Annotated[
        int, typer.Option(metavar="N", min=1, max=1_000_000, help="Images per category and condition.")
    ] = 10,
    condition: Conditions = None,
    size: Size = None,
    seed: Annotated[int, typer.Option(metavar="S", help="The same seed gives the same images.")] = 0,
    jitter: Annotated[bool, typer.Option(help="Place and scale each shape at random.")] = True,
    option: SetOptions = None,
    variant: Variant = None,
) -> None:
    """Write a stimulus set's images as PNG files, with manifest.csv (file, category, condition)."""
    options = stimuli_from({**set_options(option, variant), "set": name}).options
    images = open_set(name, seed=seed, size_px=size, jitter=jitter, **options)
    conditions = list(dict.fromkeys(condition or images.conditions[:1]))
    for wanted in conditions:
        if wanted not in images.conditions:
            raise RefusedError(f"{name} has no condition {wanted!r}. Choose from {', '.join(images.conditions)}.")

    total = len(conditions) * len(images.categories) * per_category
    items = (
        (kind, label, index) for kind in conditions for label in images.categories for index in range(per_category)
    )
    try:
        out.mkdir(parents=True, exist_ok=True)
        with (out / "manifest.csv").open("w", newline="", encoding="utf-8") as file, progress_bar() as show:
            manifest = csv.writer(file, lineterminator="\n")
            manifest.writerow(["file", "category", "condition"])
            for done, (kind, label, index) in enumerate(items):
                show("Drawing", done, total)
                pixels = images.draw("training" if kind == images.conditions[0] else "test", label, kind, index)
                file_name = f"{label}_{kind}_{index:05}.png"
                (out / file_name).write_bytes(to_png(pixels))
                manifest.writerow([file_name, label, kind])
    except OSError as error:
        raise RefusedError(f"Cannot write to {out}: {error.strerror}.") from error
    typer.echo(f"Wrote {total:,} images and manifest.csv to {out}")
