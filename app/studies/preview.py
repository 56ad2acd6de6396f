"""What a study would show, for looking over before launch."""

import base64
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from PIL import Image

from app.design.course import correct_needed
from app.design.definition import Definition
from app.phrases import some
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
    training, categories = definition.protocol.training, definition.stimuli.categories
    if streak := definition.protocol.streak:
        return (
            f"People take each condition in turn ({len(definition.stimuli.conditions)} in all), until they get "
            f"{streak.correct} right in a row or have seen {streak.max_images} images."
        )
    return (
        f"People learn {len(categories)} categories in blocks of {training.block_trials} trials, until they get "
        f"{correct_needed(definition.protocol)} right in one block ({training.max_blocks} at most). "
        f"They are then tested on {sum(_test_counts(definition, source).values()):,} images."
    )


def cautions(definition: Definition, source: StimulusSet) -> Iterator[str]:
    """Where there are too few images for the design to be what the protocol says."""
    training, categories = definition.protocol.training, definition.stimuli.categories
    wanted = definition.protocol.shared_per_cell
    if short := [f"{cell} has {count}" for cell, count in _test_counts(definition, source).items() if count < wanted]:
        yield f"The protocol asks for {wanted} test images of each category in each condition, but {some(short)}."
    if definition.protocol.streak:
        return
    most = training.max_blocks * training.block_trials // len(categories)
    counts = {category: source.count("training", category, source.conditions[0]) for category in categories}
    if repeated := [f"{name} has {count}" for name, count in counts.items() if count is not None and count < most]:
        yield f"Training can take {most} images of each category, so images will repeat: {some(repeated)}."


def _test_counts(definition: Definition, source: StimulusSet) -> dict[str, int]:
    wanted = definition.protocol.shared_per_cell
    return {
        f"{category} in {condition}": wanted if count is None else min(count, wanted)
        for condition in definition.stimuli.conditions
        for category in definition.stimuli.categories
        for count in [source.count("test", category, condition)]
    }
