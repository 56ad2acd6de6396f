"""Putting a study's test images to a trained network."""

import time
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from math import ceil

import numpy as np

from app.design.items import Stimulus
from app.design.network_plan import NetworkPlan
from app.runs.observations import Trial, trial
from app.store.connection import Database
from app.studies.stimuli import addresses, stored_pngs, stored_stimuli
from app.studies.study import Study
from ml.models.networks import Network
from ml.observers.rejection import THRESHOLD_IMAGES, choose, rejection_threshold
from ml.stimuli.interface import Split, StimulusSet
from ml.stimuli.pixels import Pixels, from_png, pixel_hash

# Images held in memory at once.
CHUNK_IMAGES = 256

# Told the images done, their total and the seconds left.
OnImages = Callable[[int, int, float | None], None]
Image = tuple[Stimulus, Pixels]


def answer_tests(
    database: Database, study: Study, source: StimulusSet, plan: NetworkPlan, network: Network, on_images: OnImages
) -> tuple[list[Trial], float | None]:
    """Forced choices: first on the stored images that people see, then on the network's own further ones.

    Also the confidence below which it says "none of these", if the test has that response and the set has held-out
    images to set it on.
    """
    conditions = (plan.condition,) if plan.condition else study.conditions
    with database.read() as connection:
        stored = stored_stimuli(connection, study.id)
        shared = [each for each in stored if each.phase == "test" and each.condition in conditions]
        pngs = stored_pngs(connection, study.id)
    further = addresses(source, "extended", study.categories, conditions, plan.extended_images_per_cell)
    per_category = ceil(THRESHOLD_IMAGES / len(study.categories)) if study.definition.protocol.test.reject else 0
    held_out = addresses(source, "validation", study.categories, source.conditions[:1], per_category)
    count = ImageCount(len(shared) + len(further) + len(held_out), on_images)
    # People have only these buttons, so a network that knows more categories is held to them too.
    columns = [network.categories.index(category) for category in study.categories]

    def answer(images: Iterator[Image], *, extended: bool) -> Iterator[Trial]:
        for chunk in chunks(images):
            choices = choose(network.answer([pixels for _, pixels in chunk], count.of_chunk()), columns)
            for (stimulus, _), choice, confidence in zip(chunk, *choices, strict=True):
                yield trial(stimulus, study.categories[choice], confidence=float(confidence), extended=extended)

    found = [*answer(decoded(shared, pngs), extended=False), *answer(_drawn(study, source, further), extended=True)]
    confidences = [each["confidence"] for each in answer(_drawn(study, source, held_out), extended=True)]
    return found, rejection_threshold(np.array(confidences)) if confidences else None


def decoded(stimuli: Sequence[Stimulus], pngs: dict[str, bytes]) -> Iterator[Image]:
    return ((stimulus, from_png(pngs[stimulus.hash])) for stimulus in stimuli)


def _drawn(study: Study, source: StimulusSet, wanted: list[tuple[Split, str, str, int]]) -> Iterator[Image]:
    for split, category, condition, index in wanted:
        pixels = source.draw(split, category, condition, index)
        expected = study.definition.protocol.test.expected(category, condition)
        yield Stimulus("test", category, condition, expected, pixel_hash(pixels)), pixels


def chunks(images: Iterator[Image]) -> Iterator[list[Image]]:
    while chunk := list(islice(images, CHUNK_IMAGES)):
        yield chunk


class ImageCount:
    """Turns a network's count within each chunk into progress through all of them."""

    def __init__(self, total: int, on_images: OnImages) -> None:
        self.total, self.on_images, self.done, self.started_s = total, on_images, 0, time.monotonic()

    def of_chunk(self) -> Callable[[int], None]:
        before = self.done

        def on_done(done: int) -> None:
            self.done = before + done
            self.on_images(self.done, self.total, (time.monotonic() - self.started_s) * (self.total / self.done - 1))

        return on_done
