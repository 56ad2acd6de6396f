"""Accuracy and what follows from it: drops from a baseline, t-tests and planned contrasts."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from math import isnan

import numpy as np

from app.analysis import intervals
from app.analysis.accuracy import Weights, count_answers, member_scores, summarise
from app.analysis.estimate import Estimate
from app.analysis.measure import P_VALUE, POINTS, SHARE, STATISTIC, Dataset, Measure, Metric, PrintedTable
from app.analysis.trials import Group, without_right_answer

_T_TEST = ("t", "p", "dz")
# Two mixes of conditions are alike if moving this share of one's trials to other conditions would give the other.
_MOST_MISMATCH = 0.1
_FORCED = "Uninformative: the right answer was not among its choices."


def accuracy_estimates(data: Dataset) -> Iterator[Estimate]:
    test, baseline = _Test(data), data.plan.baseline
    for condition in (None, *data.conditions):
        yield from test.estimates("accuracy", {condition: 1}, condition)
        yield from test.differences("accuracy_difference", {condition: 1}, condition)
    for condition in data.conditions:
        if baseline is not None and condition != baseline:
            drop: Weights = {baseline: 1, condition: -1}
            yield from test.estimates("drop", drop, condition)
            for group in data.groups:
                yield from test.t_test(group, drop, condition)
    for contrast in data.plan.contrasts:
        weights = contrast.weights()
        for estimate in (*test.estimates("contrast", weights), *test.differences("contrast_difference", weights)):
            yield replace(estimate, contrast=contrast.name)


class _Test:
    """Everyone's answers in the test, from which any weighted sum of accuracies can be estimated."""

    def __init__(self, data: Dataset) -> None:
        self.groups, self.conditions = data.groups, data.conditions
        self.counts = count_answers(data.test)
        self.forced = count_answers(data.test.filter(without_right_answer(data.test)))
        self.members_alone = [
            Group(member, group.is_network, (member,))
            for group in self.groups
            for member in group.members
            if member != group.name
        ]

    def estimates(self, metric: str, weights: Weights, condition: str | None = None) -> Iterator[Estimate]:
        """Give each group's value, and then each single observer's."""
        for group in (*self.groups, *self.members_alone):
            if self._is_forced(group, weights):
                yield Estimate(metric, group.name, condition=condition, note=_FORCED)
            elif interval := summarise(self.counts, group, weights):
                yield interval.estimate(metric, group.name, condition=condition)

    def differences(self, metric: str, weights: Weights, condition: str | None = None) -> Iterator[Estimate]:
        """Give each network's value minus that of each group of participants."""
        values = {
            group: interval
            for group in self.groups
            if not self._is_forced(group, weights) and (interval := summarise(self.counts, group, weights))
        }
        is_overall = None in weights
        for network, people in product(values, values):
            if not network.is_network or people.is_network:
                continue
            if is_overall and not self._took_same_mix(network, people):
                reason = "Unavailable: they did not take the same mix of conditions."
                yield Estimate(metric, network.name, people.name, condition, note=reason)
            else:
                difference = intervals.weighted_sum([(1, values[network]), (-1, values[people])])
                # Participants, seeds and images do not add up to a count of anything.
                yield replace(difference.estimate(metric, network.name, people.name, condition), n=None)

    def t_test(self, group: Group, drop: Weights, condition: str) -> Iterator[Estimate]:
        if self._is_forced(group, drop):
            yield from (Estimate(metric, group.name, condition=condition, note=_FORCED) for metric in _T_TEST)
            return
        interval = summarise(self.counts, group, drop)
        if interval is None:
            return
        _, drops = member_scores(self.counts, group, drop)
        t, p, dz = intervals.paired_t(drops)
        reason = None
        if interval.sources is None:
            reason = f"A t-test needs two {group.unit} or more."
        elif isnan(t):
            reason = "Every drop is the same."
        elif p < 0.05 and interval.low < 0 < interval.high and interval.sources.spread < 0.5:
            reason = "The drops agree so closely that t would claim more than their trials can show."
        for metric, number in zip(_T_TEST, (t, p, dz), strict=True):
            value = None if reason else number
            yield Estimate(metric, group.name, condition=condition, value=value, n=len(drops), note=reason)

    def _is_forced(self, group: Group, weights: Weights) -> bool:
        """Say whether any member had a trial in these conditions that it could not get right."""
        return bool(self.forced) and any(key in self.forced for key in product(group.members, weights))

    def _took_same_mix(self, one: Group, other: Group) -> bool:
        """Compare two groups' mixes of conditions. Unlike mixes could differ overall, though alike in every one."""
        ours, theirs = (np.mean([self._mix(member) for member in group.members], axis=0) for group in (one, other))
        return np.array_equal(ours > 0, theirs > 0) and bool(abs(ours - theirs).sum() / 2 <= _MOST_MISMATCH)

    def _mix(self, observer: str) -> list[float]:
        """Give each condition's weight in the observer's overall accuracy."""
        _, all_images = self.counts[observer, None]
        counts = (self.counts.get((observer, condition), (0, 0)) for condition in self.conditions)
        return [images / all_images for _, images in counts]


METRICS = (
    Metric(
        "accuracy",
        "Accuracy",
        SHARE,
        "The share of test trials answered correctly, averaged over a group's members; no answer counts as wrong.",
    ),
    Metric("accuracy_difference", "Accuracy difference", POINTS, "The network's accuracy minus people's."),
    Metric("drop", "Drop", POINTS, "Accuracy in the baseline condition minus accuracy in this one."),
    Metric(
        "t",
        "t",
        STATISTIC,
        "The paired t statistic of the drop, with one degree of freedom fewer than there are observers.",
    ),
    Metric("p", "p", P_VALUE, "The two-sided p-value of that t, not corrected for the number of tests."),
    Metric("dz", "d_z", STATISTIC, "The mean drop divided by the standard deviation of the observers' drops."),
    Metric(
        "contrast", "Contrast", POINTS, "Mean accuracy in the contrast's first conditions minus that in its second."
    ),
    Metric("contrast_difference", "Difference from people", POINTS, "The network's contrast minus people's."),
)
PRINTED = (
    PrintedTable("Accuracy", ("accuracy",)),
    PrintedTable("Drop from the baseline, in percentage points", ("drop",), columns=_T_TEST),
    PrintedTable("Contrasts, in percentage points", ("contrast", "contrast_difference")),
)
MEASURE = Measure("accuracy", METRICS, accuracy_estimates, printed=PRINTED, has_own_section=True)
