"""The tidy record in which every result is reported, and what each metric means."""

from dataclasses import dataclass
from math import isfinite
from typing import NamedTuple, SupportsFloat


class Metric(NamedTuple):
    title: str
    definition: str


METRICS = {
    "accuracy": Metric(
        "Accuracy",
        "The share of test trials answered correctly, averaged over a group's members; no answer counts as wrong.",
    ),
    "accuracy_difference": Metric("Accuracy difference", "The network's accuracy minus people's."),
    "drop": Metric("Drop", "Accuracy in the baseline condition minus accuracy in this one."),
    "t": Metric("t", "The paired t statistic of the drop, with one degree of freedom fewer than there are observers."),
    "p": Metric("p", "The two-sided p-value of that t, not corrected for the number of tests."),
    "dz": Metric("d_z", "The mean drop divided by the standard deviation of the observers' drops."),
    "contrast": Metric("Contrast", "Mean accuracy in the contrast's first conditions minus that in its second."),
    "contrast_difference": Metric("Difference from people", "The network's contrast minus people's."),
    "error_consistency": Metric(
        "Error consistency",
        "Cohen's kappa on which images two observers get right and wrong, within each condition: 0 is the overlap "
        "that their accuracies alone would give, and 1 is errors on the very same images.",
    ),
    "attainable": Metric("Attainable", "The lowest and highest error consistency that the two accuracies allow."),
    "observed": Metric(
        "Same outcome",
        "The share of images that both got right or both got wrong; by chance is that share for independent observers.",
    ),
    "generalised_error_consistency": Metric(
        "Generalised interval",
        "A 95% interval for error consistency that allows for other participants and seeds as well as other images.",
    ),
    "error_consistency_difference": Metric(
        "Difference in error consistency",
        "One network's error consistency with people minus another's, on the same images.",
    ),
    "rank": Metric(
        "Rank",
        "One more than the number of networks whose error consistency with people is higher by a difference whose "
        "95% interval excludes zero; networks of the same rank are tied. It takes 100 images in common with people.",
    ),
    "confusion": Metric("Confusion", "The share of a category's test trials that got this response."),
    "block_accuracy": Metric("Block accuracy", "Accuracy in one whole training block, among those who took it."),
    "block_at_criterion": Metric(
        "Block at criterion",
        "The first training block in which accuracy reached the criterion; a group's is the median of those who did.",
    ),
    "criterion_rate": Metric(
        "Met the criterion", "The share who reached the criterion, of all who completed a training block."
    ),
    "solve_rate": Metric("Solved", "The share of observers who reached the streak of right answers before the cap."),
    "recoded_solve_rate": Metric(
        "Recoded solve rate",
        "Equation 1 of Stabinger et al.: 1 for each observer who solved the problem and 0.5 for each who did not. It "
        "is not an accuracy over trials.",
    ),
    "examples_to_criterion": Metric(
        "Examples needed",
        "The images seen before the streak began; a group's is the median of those who solved the problem.",
    ),
}


@dataclass(slots=True)
class Estimate:
    """One number. A field is null where it does not apply, and `value` is null where the number is undefined."""

    metric: str
    observer: str
    """An observer's name, or a group's: `humans`, `simulated` or a network's label."""
    other: str | None = None
    condition: str | None = None
    """Null for all conditions together."""
    value: float | None = None
    low: float | None = None
    high: float | None = None
    n: int | None = None
    """How many of the things in `over` there were; without an interval, how many observers or trials."""
    over: str | None = None
    """What the 95% interval from `low` to `high` is taken over: participants, seeds, learners or images."""
    stimulus_set: str | None = None
    contrast: str | None = None
    category: str | None = None
    response: str | None = None
    block: int | None = None
    minimum: float | None = None
    """The lowest error consistency that the two accuracies allow."""
    maximum: float | None = None
    """The highest error consistency that the two accuracies allow."""
    observed: float | None = None
    """The share of images that both got right or both got wrong."""
    expected: float | None = None
    """That share for independent observers of the same accuracies."""
    note: str | None = None
    """Why a value is missing, or what was left out of it."""

    def record(self) -> dict[str, str | float | None]:
        # dataclasses.asdict copies deeply, and takes ten times as long.
        return {name: getattr(self, name) for name in self.__slots__}


@dataclass(frozen=True)
class Contrast:
    """A planned comparison: mean accuracy in the `first` conditions minus that in the `second`."""

    name: str
    first: tuple[str, ...]
    second: tuple[str, ...]

    def weights(self) -> dict[str | None, float]:
        return {
            name: self.first.count(name) / len(self.first) - self.second.count(name) / len(self.second)
            for name in self.first + self.second
        }


def defined(value: SupportsFloat) -> float | None:
    number = float(value)
    return number if isfinite(number) else None
