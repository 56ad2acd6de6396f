"""Which images a run learns from, in what order, and drawing them ahead of need."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from math import ceil
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ml.errors import RefusedError
from ml.recipe import Recipe
from ml.stimuli.interface import Split, StimulusSet
from ml.stimuli.pixels import Pixels

BATCHES_AHEAD = 3


class Example(NamedTuple):
    split: Split
    label: int
    number: int


class Curriculum:
    """The examples of each step follow from the seed and the step alone, so a run can resume anywhere.

    It reads only the training and validation splits of the training condition.
    """

    def __init__(self, recipe: Recipe, stimuli: StimulusSet, categories: Sequence[str], seed: int) -> None:
        if unknown := [category for category in categories if category not in stimuli.categories]:
            raise RefusedError(f"{stimuli.name} has no category {unknown[0]!r}.")
        if len(categories) < 2 or len(set(categories)) < len(categories):
            raise RefusedError("A network needs at least two categories to learn, each named once.")
        self.recipe, self.stimuli, self.categories, self.seed = recipe, stimuli, tuple(categories), seed
        self.counts = self._available("training", recipe.images_per_category)
        if 0 in self.counts:
            raise RefusedError(f"Category {categories[self.counts.index(0)]!r} has no training images.")
        self.epoch_images = recipe.images_per_category * len(categories)
        self.total_steps = recipe.steps or ceil(self.epoch_images * recipe.max_epochs / recipe.batch_size)

        # Unless every category has held-out images, convergence is judged on training images. Never on test images.
        self.held_out = 0 not in self._available("validation", 1)
        split: Split = "validation" if self.held_out else "training"
        wanted = recipe.validation_images_per_category
        counts = self._available(split, wanted if self.held_out else min(wanted, recipe.images_per_category))
        self.validation = [Example(split, label, n) for label, count in enumerate(counts) for n in range(count)]
        self._shuffled: tuple[int, NDArray[np.int64]] | None = None

    def _available(self, split: Split, wanted: int) -> list[int]:
        counts = [self.stimuli.count(split, category, self.stimuli.conditions[0]) for category in self.categories]
        return [wanted if count is None else min(count, wanted) for count in counts]

    def examples(self, step: int) -> list[Example]:
        """Return a step's batch. It is always full: one that reaches the end of an epoch runs on into the next."""
        chosen = []
        for position in range(step * self.recipe.batch_size, (step + 1) * self.recipe.batch_size):
            epoch, place = divmod(position, self.epoch_images)
            if self._shuffled is None or self._shuffled[0] != epoch:
                self._shuffled = epoch, np.random.default_rng([self.seed, epoch]).permutation(self.epoch_images)
            number, label = divmod(int(self._shuffled[1][place]), len(self.categories))
            chosen.append(Example("training", label, number % self.counts[label]))
        return chosen

    def draw(self, example: Example) -> Pixels:
        category = self.categories[example.label]
        return self.stimuli.draw(example.split, category, self.stimuli.conditions[0], example.number)


def stack_images(images: Sequence[Pixels]) -> Pixels:
    """Stack images as batch x height x width x channels, with one channel unless some image is in colour."""
    planes = [image if image.ndim == 3 else image[:, :, None] for image in images]
    channels = max(plane.shape[2] for plane in planes)
    return np.stack([np.broadcast_to(plane, (*plane.shape[:2], channels)) for plane in planes])


def ahead[Made](make: Callable[[int], Made], steps: Iterable[int]) -> Generator[Made, None, None]:
    """Yield `make(step)` for each step, kept a few steps ahead by a thread. Close it to end the thread."""
    # A DataLoader draws ahead only in another process, which took twice the processor time, and 2 s more if spawned.
    pool = ThreadPoolExecutor(1, "stimuli")
    queue: deque[Future[Made]] = deque()
    try:
        for step in steps:
            queue.append(pool.submit(make, step))
            if len(queue) > BATCHES_AHEAD:
                yield queue.popleft().result()
        while queue:
            yield queue.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
