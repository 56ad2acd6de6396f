"""From a study's stimulus set to the stored images that people and networks both answer."""

from typing import NamedTuple

import sqlalchemy as sa

from app.database.connection import Database
from app.errors import NotFoundError
from app.studies.definition import MAX_CATEGORIES, MAX_CONDITIONS, Definition, Stimuli
from app.studies.tables import images, stimuli
from ml.errors import RefusedError
from ml.stimuli.catalogue import open_set
from ml.stimuli.interface import Split, StimulusSet
from ml.stimuli.pixels import pixel_hash, to_png

MAX_STORED_IMAGES = 5000


class Stimulus(NamedTuple):
    phase: str
    category: str
    condition: str
    expected: str
    hash: str


def open_stimuli(database: Database, section: Stimuli) -> StimulusSet:
    options = section.model_dump(include={"distance"}, exclude_none=True)
    try:
        return open_set(section.set, seed=section.seed, size_px=section.size_px, **options)
    except RefusedError as error:
        raise RefusedError(f"stimuli.set: {error}") from None


def resolve(definition: Definition, source: StimulusSet) -> Definition:
    """Spell out the categories and conditions, and check all that depends on them."""
    categories = definition.stimuli.categories or source.categories
    conditions = definition.stimuli.conditions or source.conditions
    named = [
        ("stimuli.categories", categories, source.categories),
        ("stimuli.conditions", conditions, source.conditions),
        ("protocol.labels", tuple(definition.protocol.labels), categories),
        *(
            (f"analysis.{key}", tuple(names), conditions)
            for key, names in definition.analysis.named_conditions().items()
        ),
    ]
    problems = [
        f"{field}: {name!r} is not one of {', '.join(known)}"
        for field, names, known in named
        for name in dict.fromkeys(names)
        if name not in known
    ]
    if not 2 <= len(categories) <= MAX_CATEGORIES:
        problems.append(f"stimuli.categories: A study needs 2 to {MAX_CATEGORIES} categories, not {len(categories)}")
    elif definition.protocol.training.block_trials % len(categories):
        problems.append(f"protocol.training.block_trials: Should be a multiple of the {len(categories)} categories")
    if len(conditions) > MAX_CONDITIONS:
        problems.append(f"stimuli.conditions: A study can have {MAX_CONDITIONS} conditions, not {len(conditions)}")
    if len({definition.protocol.labels.get(category, category) for category in categories}) < len(categories):
        problems.append("protocol.labels: Two buttons would say the same")
    if problems:
        raise RefusedError("\n".join(problems))
    section = definition.stimuli.model_copy(update={"categories": categories, "conditions": conditions})
    return definition.model_copy(update={"stimuli": section})


def addresses(
    source: StimulusSet, split: Split, categories: tuple[str, ...], conditions: tuple[str, ...], per_cell: int
) -> list[tuple[Split, str, str, int]]:
    """Arguments for `source.draw`: `per_cell` of each category in each condition, or all that a finite set has."""
    found = []
    for condition in conditions:
        for category in categories:
            count = source.count(split, category, condition)
            found += [
                (split, category, condition, i) for i in range(per_cell if count is None else min(per_cell, count))
            ]
    return found


def draw_for_people(definition: Definition, source: StimulusSet) -> list[tuple[Stimulus, bytes]]:
    """Every image that a participant can meet, with its PNG."""
    categories, protocol = definition.stimuli.categories, definition.protocol
    per_category = protocol.training.max_blocks * protocol.training.block_trials // len(categories)
    training = addresses(source, "training", categories, source.conditions[:1], per_category)
    test = addresses(source, "test", categories, definition.stimuli.conditions, protocol.test.images_per_cell)
    if untaught := [category for category in categories if all(address[1] != category for address in training)]:
        raise RefusedError(f"stimuli.categories: There are no training images of {', '.join(untaught)}")
    if not test:
        raise RefusedError("stimuli.conditions: There are no test images in these conditions")
    if (total := len(training) + len(test)) > MAX_STORED_IMAGES:
        raise RefusedError(f"protocol: A person would be shown {total:,} images; the limit is {MAX_STORED_IMAGES:,}")
    drawn = []
    for split, category, condition, index in training + test:
        pixels = source.draw(split, category, condition, index)
        drawn.append((Stimulus(split, category, condition, category, pixel_hash(pixels)), to_png(pixels)))
    return drawn


def stored_stimuli(connection: sa.Connection, study_id: int) -> list[Stimulus]:
    """Training images first, then test images, always in the same order."""
    query = sa.select(*(stimuli.c[field] for field in Stimulus._fields)).where(stimuli.c.study_id == study_id)
    return [Stimulus(*row) for row in connection.execute(query.order_by(stimuli.c.id))]


def stored_pngs(connection: sa.Connection, study_id: int) -> dict[str, bytes]:
    query = sa.select(images.c.hash, images.c.png).join(stimuli).where(stimuli.c.study_id == study_id)
    return {row.hash: row.png for row in connection.execute(query)}


def stored_png(connection: sa.Connection, image_hash: str) -> bytes:
    png: bytes | None = connection.scalar(sa.select(images.c.png).where(images.c.hash == image_hash))
    if png is None:
        raise NotFoundError("There is no such image.")
    return png
