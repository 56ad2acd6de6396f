"""A frozen backbone's features, for the matched learner."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ml.models.devices import Device
from ml.models.networks import Network, OnImages
from ml.recipe import Recipe
from ml.stimuli.pixels import Pixels, pixel_hash


class FrozenFeatures:
    """Computes each different image's features once, however often and in however many calls it is asked for."""

    def __init__(self, recipe: Recipe, size_px: int, seed: int = 0, device: Device | None = None) -> None:
        """The seed matters only to a backbone with random weights."""
        self._network = Network(replace(recipe, mode="read-out"), size_px, ["unused"], seed, device)
        self._known: dict[str, NDArray[np.float32]] = {}

    def of(self, images: Sequence[Pixels], on_images: OnImages | None = None) -> NDArray[np.float32]:
        """One row per image. `on_images` is told how many of the new images are done."""
        hashes = [pixel_hash(image) for image in images]
        new = {key: image for key, image in zip(hashes, images, strict=True) if key not in self._known}
        self._known.update(zip(new, self._network.features(list(new.values()), on_images), strict=True))
        rows = np.array([self._known[key] for key in hashes], np.float32)
        return rows.reshape(len(images), self._network.head.in_features)

    def record(self) -> dict[str, Any]:
        """The backbone, its weights, the device and the library versions, as JSON."""
        return {key: value for key, value in self._network.record().items() if key != "categories"}
