"""Layer similarity with its intervals."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import nan, sqrt

import numpy as np
from numpy.typing import NDArray

from app.analysis.intervals import Interval, student
from app.runs.rows import Evaluation

# No condition can have these names.
UPPER, LOWER = "\tupper", "\tlower"
BOUNDS = {UPPER: "upper bound", LOWER: "lower bound"}


@dataclass(frozen=True)
class Similarity:
    category: str
    conditions: list[str]
    layers: list[str]
    pairs: int
    mean: NDArray[np.float64]
    covariance: NDArray[np.float64] | None
    degrees_of_freedom: int

    @staticmethod
    def of(evaluation: Evaluation) -> Similarity:
        plan, result = evaluation.plan, evaluation.result
        mean, covariance = np.array(result["mean"]), result["covariance"] and np.array(result["covariance"])
        layers, pairs = result["layers"], result["pairs"]
        degrees_of_freedom = result.get("degrees_of_freedom", pairs - 1)
        return Similarity(plan["category"], plan["conditions"], layers, pairs, mean, covariance, degrees_of_freedom)

    @property
    def kinds(self) -> list[str]:
        return [UPPER, LOWER, *self.conditions]

    def by_layer(self, weights: Mapping[str, float]) -> dict[str, Interval]:
        """Give a weighted sum of kinds of pair, such as one less another."""
        vector = np.array([weights.get(kind, 0) for kind in self.kinds])
        return {layer: self._interval(place, vector) for place, layer in enumerate(self.layers)}

    def _interval(self, place: int, vector: NDArray[np.float64]) -> Interval:
        value = float(self.mean[place] @ vector)
        variance = 0 if self.covariance is None else float(vector @ self.covariance[place] @ vector)
        # A single image gives no limits, and nor does a layer that is silent for all of them.
        if variance <= 0:
            return Interval(value, nan, nan, self.pairs, "")
        # A sample of this size has the right degrees of freedom, and its SD is chosen to give the right error.
        size = self.degrees_of_freedom + 1
        interval = student(value, sqrt(variance * size / self.pairs), size, "pairs")._replace(n=self.pairs)
        # A cosine is from -1 to 1.
        largest = max(float(np.abs(vector).sum()), abs(value))
        return interval.within(-largest, largest)
