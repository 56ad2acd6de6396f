"""From a study's stimulus set to the stored images that people and networks both answer."""

from bisect import bisect
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import sqlalchemy as sa

from app.design.arm import compile_arm
from app.design.definition import (
    MAX_CATEGORIES,
    MAX_CONDITIONS,
    NO_IMAGES,
    OWN_IMAGES,
    Definition,
    Stimuli,
)
from app.design.items import NONE_OF_THESE, Stimulus
from app.design.phases.phase import Phase
from app.errors import NotFoundError
from app.phrases import some
from app.store.connection import Database
from app.store.tables.studies import images, stimuli
from app.studies.images.image_sets import ImageSet, load_image_set
from app.studies.measure_options import with_checked_options
from ml.errors import RefusedError
from ml.stimuli.catalogue import is_battery, open_set
from ml.stimuli.interface import Split, StimulusSet
from ml.stimuli.pixels import pixel_hash, to_png

MAX_STORED_IMAGES = 5000


class Prepared(NamedTuple):
    """A study that has passed every check: its definition spelled out, and the images that people can meet."""

    definition: Definition
    variant: str
    drawn: list[tuple[Stimulus, bytes]]


def open_stimuli(database: Database, section: Stimuli, shared_per_cell: int | None = None) -> StimulusSet:
    """The user's own test images are `extended` beyond the `shared_per_cell` that people see, if that is given."""
    if image_set := own_images(database, section):
        return image_set.open(section, shared_per_cell)
    return open_generated(section)


def own_images(database: Database, section: Stimuli) -> ImageSet | None:
    # Only ever an id: a study file from the web must not make the server read its own disk.
    return load_image_set(database, section.images) if section.images else None


def generated_set(section: Stimuli) -> StimulusSet | None:
    """Open the set, unless the study has the user's own images or none."""
    return None if section.set in (OWN_IMAGES, NO_IMAGES) else open_generated(section)


def open_generated(section: Stimuli) -> StimulusSet:
    if section.set == OWN_IMAGES:
        raise RefusedError("stimuli.images: Name the folder or zip that holds the images")
    if section.set == NO_IMAGES:
        raise RefusedError("This study holds imported trials, and has no images to show.")
    try:
        return open_set(section.set, seed=section.seed, size_px=section.size_px, **section.options)
    except RefusedError as error:
        raise RefusedError(f"stimuli.set: {error}") from None


def prepare(definition: Definition, image_set: ImageSet | None) -> Prepared:
    section = definition.stimuli
    if section.set == NO_IMAGES:
        return Prepared(resolve(definition, section.categories, section.conditions), "", [])
    source: StimulusSet
    if image_set:
        definition = definition.model_copy(update={"stimuli": image_set.describe(section)})
        source = image_set.open(section, definition.procedure.shared_per_cell)
    else:
        source = open_generated(section)
    tested = tested_conditions(source, section.categories or source.categories)
    definition = resolve(definition, source.categories, tested or source.conditions)
    drawn = draw_for_people(definition, source)
    # A task that cannot make its items refuses now, and not when the first participant comes.
    compile_arm(definition.procedure, [stimulus for stimulus, _ in drawn])
    return Prepared(definition, source.variant, drawn)


def tested_conditions(source: StimulusSet, categories: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(each for each in source.conditions if any(source.count("test", c, each) != 0 for c in categories))


def resolve(definition: Definition, all_categories: tuple[str, ...], all_conditions: tuple[str, ...]) -> Definition:
    """Spell out the categories and conditions, and check all that depends on them."""
    for number, plan in enumerate(definition.networks, 1):
        plan.check_installed(f"networks[{number}].task")
    definition.procedure.check_task()
    categories = definition.stimuli.categories or all_categories
    conditions = definition.stimuli.conditions or all_conditions
    is_shown = definition.stimuli.set != NO_IMAGES
    named = [
        ("stimuli.categories", categories, all_categories),
        ("stimuli.conditions", conditions, all_conditions),
        ("protocol.labels", tuple(definition.protocol.labels), categories),
        ("protocol.test.reject", definition.protocol.test.reject, conditions),
        *(
            (f"analysis.{key}", tuple(names), conditions)
            for key, names in definition.analysis.named_conditions().items()
        ),
    ]
    problems = [
        f"{field}: {name!r} is not one of {some(known, MAX_CONDITIONS)}"
        for field, names, known in named
        for name in dict.fromkeys(names)
        if name not in known
    ]
    if not 2 <= len(categories) <= MAX_CATEGORIES:
        problems.append(f"stimuli.categories: A study needs 2 to {MAX_CATEGORIES} categories, not {len(categories)}")
    elif is_shown and definition.protocol.training.block_trials % len(categories):
        problems.append(f"protocol.training.block_trials: Should be a multiple of the {len(categories)} categories")
    if not 1 <= len(conditions) <= MAX_CONDITIONS:
        problems.append(f"stimuli.conditions: A study needs 1 to {MAX_CONDITIONS} conditions, not {len(conditions)}")
    if len({definition.protocol.labels.get(category, category) for category in categories}) < len(categories):
        problems.append("protocol.labels: Two buttons would say the same")
    if definition.protocol.test.reject and NONE_OF_THESE in categories:
        problems.append(f"protocol.test.reject: A category is already called {NONE_OF_THESE!r}")
    has_test = definition.procedure.has_test
    if is_battery(definition.stimuli.set) and has_test:
        problems.append("protocol.streak: Separate problems are taken in turn, so this set needs [protocol.streak]")
    if definition.protocol.test.reject and not has_test:
        problems.append("protocol.test.reject: There is no test under [protocol.streak]")
    if definition.payment.max_bonus_pence and not has_test:
        problems.append("payment.max_bonus_pence: The bonus is for the test, and there is none under [protocol.streak]")
    if problems:
        raise RefusedError("\n".join(problems))
    section = definition.stimuli.model_copy(update={"categories": categories, "conditions": conditions})
    return definition.model_copy(update={"stimuli": section, "analysis": with_checked_options(definition.analysis)})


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


def phase_addresses(definition: Definition, source: StimulusSet, phase: Phase) -> list[tuple[Split, str, str, int]]:
    conditions = source.conditions[:1] if phase.split == "training" else definition.stimuli.conditions
    return addresses(source, phase.split, definition.stimuli.categories, conditions, phase.images_per_cell)


def draw_for_people(definition: Definition, source: StimulusSet) -> list[tuple[Stimulus, bytes]]:
    """Every image that a participant can meet, with its PNG."""
    categories, protocol = definition.stimuli.categories, definition.protocol
    if untaught := [each for each in categories if source.count("training", each, source.conditions[0]) == 0]:
        raise RefusedError(f"stimuli.categories: There are no training images of {', '.join(untaught)}")
    wanted = [
        address for phase in definition.procedure.phases for address in phase_addresses(definition, source, phase)
    ]
    if all(split != "test" for split, *_ in wanted):
        raise RefusedError("stimuli.conditions: There are no test images in these conditions")
    if (total := len(wanted)) > MAX_STORED_IMAGES:
        raise RefusedError(f"protocol: A person would be shown {total:,} images; the limit is {MAX_STORED_IMAGES:,}")
    drawn = []
    for split, category, condition, index in wanted:
        pixels = source.draw(split, category, condition, index)
        expected = protocol.test.expected(category, condition) if split == "test" else category
        drawn.append((Stimulus(split, category, condition, expected, pixel_hash(pixels)), to_png(pixels)))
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


def leading_pngs(connection: sa.Connection, hashes: Sequence[str], max_bytes: int) -> list[bytes]:
    """The first of these images, and as many of the next as fit."""
    query = sa.select(images.c.hash, sa.func.length(images.c.png)).where(images.c.hash.in_(hashes))
    sizes = {row[0]: row[1] for row in connection.execute(query)}
    fitting = hashes[: max(1, bisect(list(accumulate(sizes[each] for each in hashes)), max_bytes))]
    pngs = {row.hash: row.png for row in connection.execute(images.select().where(images.c.hash.in_(fitting)))}
    return [pngs[each] for each in fitting]
