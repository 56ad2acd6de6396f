"""An example of a package that adds a stimulus set and a measure to eyetoeye."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from app.analysis.estimate import Estimate
from app.analysis.measure import SHARE, Dataset, Measure, Metric
from ml.registry import Option
from ml.stimuli.chance import uniforms
from ml.stimuli.interface import GeneratedSet, Split
from ml.stimuli.pixels import Pixels


@dataclass(frozen=True)
class Gratings:
    seed: int
    jitter: bool
    size_px: int = 64
    cycles: int = 4

    name = "gratings"
    variant = "sine"
    categories = ("vertical", "horizontal")
    conditions = ("base",)

    def count(self, split: Split, category: str, condition: str) -> None:
        return None  # It never runs out.

    def draw(self, split: Split, category: str, condition: str, index: int) -> Pixels:
        shift = uniforms(self.seed, split, category, index)[0] if self.jitter else 0
        wave = np.sin(2 * np.pi * (self.cycles * np.arange(self.size_px) / self.size_px + shift))
        pixels = np.tile(128 + 100 * wave, (self.size_px, 1)).astype(np.uint8)
        return pixels if category == "vertical" else pixels.T.copy()


CYCLES = Option("cycles", Annotated[int, Field(ge=1, le=16)], "Stripes across the image. By default, 4.")
GRATINGS = GeneratedSet("gratings", Gratings, options=(CYCLES,))


def bias(data: Dataset) -> Iterator[Estimate]:
    towards = str(data.plan.options.get("bias_towards", "vertical"))
    for group in data.groups:
        responses = data.test.filter(group=group.name)["response"].to_list()
        yield Estimate("bias", group.name, response=towards, value=responses.count(towards) / len(responses))


METRIC = Metric("bias", "Response bias", SHARE, "The share of test trials that got one chosen response.")
TOWARDS = Option("bias_towards", str, "The response that is counted. By default, vertical.")
BIAS = Measure("bias", [METRIC], bias, options=(TOWARDS,))
