"""What a study would show, for looking over before launch."""

import base64
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from PIL import Image

from app.design.definition import Definition
from app.phrases import some
from app.studies.stimuli import phase_addresses
from ml.stimuli.interface import Split, StimulusSet
from ml.stimuli.pixels import to_png

THUMBNAIL_PX = 112
MAX_ROWS, MAX_COLUMNS = 16, 8


class Cell(NamedTuple):
    thumbnail: str | None
    images: int | None
    """None where a generator never runs out."""


class Grid(NamedTuple):
    """One image of each category (rows) in training and in each test condition (columns)."""

    columns: list[str]
    rows: dict[str, list[Cell]]
    is_whole: bool


def preview_grid(definition: Definition, source: StimulusSet) -> Grid:
    categories, conditions = definition.stimuli.categories, definition.stimuli.conditions
    columns: list[tuple[Split, str]] = [("training", source.conditions[0])]
    columns += [("test", condition) for condition in conditions[: MAX_COLUMNS - 1]]

    def cell(split: Split, category: str, condition: str) -> Cell:
        if (count := source.count(split, category, condition)) == 0:
            return Cell(None, 0)
        image = Image.fromarray(source.draw(split, category, condition, 0))
        image.thumbnail((THUMBNAIL_PX, THUMBNAIL_PX))
        return Cell("data:image/png;base64," + base64.b64encode(to_png(np.asarray(image))).decode(), count)

    return Grid(
        ["Training", *(condition for _, condition in columns[1:])],
        {name: [cell(split, name, condition) for split, condition in columns] for name in categories[:MAX_ROWS]},
        len(categories) <= MAX_ROWS and len(conditions) < MAX_COLUMNS,
    )


def outline(definition: Definition, source: StimulusSet) -> str:
    phases = definition.procedure.phases
    return " ".join(phase.outline(len(phase_addresses(definition, source, phase))) for phase in phases)


def cautions(definition: Definition, source: StimulusSet) -> Iterator[str]:
    """Say where there are too few images for the design to be what the protocol says."""
    categories, conditions = definition.stimuli.categories, definition.stimuli.conditions
    for phase in reversed(definition.procedure.phases):
        wanted = phase.images_per_cell
        if phase.split == "test":
            counts = {
                f"{name} in {each}": source.count("test", name, each) for each in conditions for name in categories
            }
            caution = f"The protocol asks for {wanted} test images of each category in each condition, but"
        else:
            counts = {name: source.count("training", name, source.conditions[0]) for name in categories}
            caution = f"Training can take {wanted} images of each category, so images will repeat:"
        if short := [f"{name} has {count}" for name, count in counts.items() if count is not None and count < wanted]:
            yield f"{caution} {some(short)}."
