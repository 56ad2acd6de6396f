"""The matched learner's read-out, which learns one trial at a time as a participant does. This needs no torch."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Features = NDArray[np.floating]

# Against features of length 1: enough to keep repeated images well-posed, and small enough to learn from a few dozen.
RIDGE = 0.01


class OnlineReadout:
    """Recursive least squares from features to one-hot categories, with a ridge penalty and a free intercept.

    After every trial it equals ridge regression on all the trials so far, so there is no learning rate to tune. Each
    image's features are scaled by their own length alone: no statistic of later or test images can leak in. With far
    fewer trials than features, the recursion is kept over trials (the dual form).
    """

    def __init__(self, categories: Sequence[str], seed: int = 0) -> None:
        """The seed sets the guess that it makes before any feedback."""
        self.categories = tuple(categories)
        self._guess = self.categories[np.random.default_rng(seed).integers(len(self.categories))]
        self._seen: list[NDArray[np.float64]] = []
        self._labels: list[int] = []
        # The inverse of (the seen features' dot products + RIDGE * identity).
        self._inverse = np.empty((0, 0))

    def trial(self, features: Features, category: str) -> str:
        """A training trial: answer first, then learn that `category` was right."""
        label, unit = self.categories.index(category), _unit(features)
        similarities = self._similarities(unit)
        response = self._choose(similarities)

        projected = self._inverse @ similarities
        novelty = unit @ unit + RIDGE - similarities @ projected
        border = np.append(-projected, 1)
        self._inverse = np.pad(self._inverse, (0, 1)) + np.outer(border, border / novelty)
        self._seen.append(unit)
        self._labels.append(label)
        return response

    def answer(self, features: Features) -> str:
        """A test trial, which teaches it nothing."""
        return self._choose(self._similarities(_unit(features)))

    def _similarities(self, unit: NDArray[np.float64]) -> NDArray[np.float64]:
        return np.array([seen @ unit for seen in self._seen])

    def _choose(self, similarities: NDArray[np.float64]) -> str:
        if not self._seen:
            return self._guess
        targets = np.eye(len(self.categories))[self._labels]
        shares = self._inverse.sum(axis=0)
        intercept = shares @ targets / shares.sum()
        scores = intercept + similarities @ self._inverse @ (targets - intercept)
        return self.categories[int(scores.argmax())]


def _unit(features: Features) -> NDArray[np.float64]:
    values = features.astype(np.float64)
    return values / (float(np.linalg.norm(values)) or 1.0)
