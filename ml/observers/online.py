"""The matched learner's read-out, which learns one trial at a time as a participant does. This needs no torch."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from ml.observers.rejection import rejection_threshold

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

    def confidence(self, features: Features) -> float:
        """Return the score of its best category, which is near 1 for a typical image of one that it has learned."""
        return float(self._scores(self._similarities(_unit(features))).max())

    def rejection_threshold(self) -> float:
        """Return the confidence below which it says "none of these". This needs two training trials.

        It has no held-out images, since a participant has none. So each training image stands in for a new one, and is
        scored by the read-out that the other trials alone would give.
        """
        targets, shares = self._targets(), self._inverse.sum(axis=0)
        # With this matrix, ridge regression's errors on left-out trials have a closed form, and nothing is refitted.
        to_errors = self._inverse - np.outer(shares, shares) / shares.sum()
        errors = to_errors @ targets
        confidences = []
        for left_out in self._left_out_trials():
            held_out_errors = np.linalg.solve(to_errors[np.ix_(left_out, left_out)], errors[left_out])
            confidences.append((targets[left_out] - held_out_errors)[0].max())
        return rejection_threshold(np.array(confidences))

    def _left_out_trials(self) -> Iterator[list[int]]:
        """Yield all the showings of each image together, since a repeat would be recognised and not predicted.

        Where a category is one image, repeats are all that there is to expect of it, and only one showing is left out.
        """
        showings: dict[tuple[int, bytes], list[int]] = {}
        for number, (label, unit) in enumerate(zip(self._labels, self._seen, strict=True)):
            showings.setdefault((label, unit.tobytes()), []).append(number)
        image_counts = Counter(label for label, _ in showings)
        for (label, _), numbers in showings.items():
            yield numbers if image_counts[label] > 1 else numbers[:1]

    def _similarities(self, unit: NDArray[np.float64]) -> NDArray[np.float64]:
        return np.array([seen @ unit for seen in self._seen])

    def _choose(self, similarities: NDArray[np.float64]) -> str:
        return self.categories[int(self._scores(similarities).argmax())] if self._seen else self._guess

    def _scores(self, similarities: NDArray[np.float64]) -> NDArray[np.float64]:
        targets, shares = self._targets(), self._inverse.sum(axis=0)
        intercept = shares @ targets / shares.sum()
        scores: NDArray[np.float64] = intercept + similarities @ self._inverse @ (targets - intercept)
        return scores

    def _targets(self) -> NDArray[np.float64]:
        return np.eye(len(self.categories))[self._labels]


def _unit(features: Features) -> NDArray[np.float64]:
    values = features.astype(np.float64)
    return values / (float(np.linalg.norm(values)) or 1.0)
