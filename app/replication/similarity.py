"""Layer similarity with its intervals."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import nan, sqrt

import numpy as np
from numpy.typing import NDArray

from app.analysis.intervals import Interval, student
from app.runs.evaluations import Evaluation

# No condition can have these names.
UPPER, LOWER = "\tupper", "\tlower"


@dataclass(frozen=True)
class Similarity:
    category: str
    conditions: list[str]
    layers: list[str]
    pairs: int
    mean: NDArray[np.float64]
    covariance: NDArray[np.float64] | None

    @staticmethod
    def of(evaluation: Evaluation) -> "Similarity":
        plan, result = evaluation.plan, evaluation.result
        mean, covariance = np.array(result["mean"]), result["covariance"] and np.array(result["covariance"])
        return Similarity(plan["category"], plan["conditions"], result["layers"], result["pairs"], mean, covariance)

    @property
    def kinds(self) -> list[str]:
        return [UPPER, LOWER, *self.conditions]

    @property
    def hidden_dense_layers(self) -> list[str]:
        return [layer for layer in self.layers if layer.startswith("fc")]

    def by_layer(self, weights: Mapping[str, float]) -> dict[str, Interval]:
        """A weighted sum of kinds of pair, such as one less another. A single image gives no limits."""
        vector = np.array([weights.get(kind, 0) for kind in self.kinds])
        found = {}
        for place, layer in enumerate(self.layers):
            value = float(self.mean[place] @ vector)
            if self.covariance is None:
                found[layer] = Interval(value, nan, nan, self.pairs, "")
            else:
                sd = sqrt(max(0, vector @ self.covariance[place] @ vector))
                found[layer] = student(value, sd, self.pairs, "pairs")
        return found
