"""One view of a study's results, with the look-ups that pages, figures and reports share."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple
from urllib.parse import quote

import polars as pl

from app.analysis import formatting
from app.analysis.agreement import side_by_side
from app.analysis.estimate import Estimate
from app.analysis.measure import Metric
from app.analysis.measures import MEASURES, all_metrics
from app.analysis.plan import Plan
from app.analysis.trials import HUMANS, NO_CONDITION, SIMULATED, Group, in_order
from app.reports.links import Links
from app.reports.plan import PUBLISHED, planned_analysis, published_estimates
from app.store.tables.runs import ACTIVE
from app.studies.study import Study

_ROW_FIELDS = ("contrast", "condition", "category", "response", "block")


@dataclass(frozen=True)
class View:
    extended: bool = False
    with_excluded: bool = False
    stimulus_set: str | None = None
    """By default the study's own. Imported trials can bring others."""


@dataclass(frozen=True)
class Analysed:
    """The trials of one stimulus set, reduced to what pages need."""

    estimates: list[Estimate] = field(default_factory=list)
    groups: list[Group] = field(default_factory=list)
    answers: pl.DataFrame | None = None
    matched: dict[str, str] = field(default_factory=dict)
    """Each matched learner's person."""
    has_extended: bool = False

    @cached_property
    def index(self) -> dict[tuple[str, str], list[Estimate]]:
        index = defaultdict(list)
        for estimate in self.estimates:
            index[estimate.metric, estimate.observer].append(estimate)
        return dict(index)


class StartedRun(NamedTuple):
    """The columns that results need of a run that has neither failed nor been cancelled."""

    label: str
    seed: int
    status: str
    checks: list[dict[str, float]]
    record: dict[str, Any] | None


@dataclass(frozen=True)
class Results:
    study: Study
    view: View
    analysed: Analysed
    stimulus_set: str
    stimulus_sets: list[str]
    runs: Sequence[StartedRun]
    is_current: bool

    # For templates, so that a report needs nothing but its Results.
    write = formatting

    @cached_property
    def metrics(self) -> dict[str, Metric]:
        return all_metrics()

    @cached_property
    def plan(self) -> Plan:
        return planned_analysis(self.study.definition)

    @cached_property
    def plain_tables(self) -> list[tuple[Metric, list[str], list[Estimate]]]:
        """Each metric that the pages have no section for, the fields that it fills, and the groups' estimates."""
        names, tables = [group.name for group in self.groups], []
        for measure in MEASURES.values():
            for metric in () if measure.has_own_section else measure.metrics:
                if found := [e for name in names for e in self.all(metric.name, name) if e.other in (None, *names)]:
                    filled = [name for name in _ROW_FIELDS if any(getattr(e, name) for e in found)]
                    tables.append((metric, filled, found))
        return tables

    def all(self, metric: str, observer: str) -> list[Estimate]:
        if observer == PUBLISHED:
            return [estimate for estimate in self._published if estimate.metric == metric]
        return self.analysed.index.get((metric, observer), [])

    def one(
        self,
        metric: str,
        observer: str,
        other: str | None = None,
        condition: str | None = None,
        contrast: str | None = None,
    ) -> Estimate | None:
        wanted = (other, condition, contrast)
        return next((e for e in self.all(metric, observer) if (e.other, e.condition, e.contrast) == wanted), None)

    @cached_property
    def groups(self) -> list[Group]:
        """People first, then networks in the order in which they were started."""
        started = list(dict.fromkeys(run.label for run in self.runs))
        return sorted(
            self.analysed.groups,
            key=lambda group: (group.is_network, started.index(group.name) if group.name in started else len(started)),
        )

    @cached_property
    def tested(self) -> list[str]:
        """The groups that have test trials."""
        return [group.name for group in self.groups if self.all("accuracy", group.name)]

    @cached_property
    def networks(self) -> list[str]:
        return [group.name for group in self.groups if group.is_network and group.name in self.tested]

    @cached_property
    def people(self) -> str | None:
        """Whom networks are compared with: people, or failing them simulated participants."""
        return next((name for name in self.tested if name not in self.networks), None)

    @property
    def shown(self) -> list[str]:
        return [PUBLISHED, *self.tested] if self._published else self.tested

    @cached_property
    def is_planned(self) -> bool:
        """Whether the study's figure and reference apply. They do not to imported trials of some other design."""
        return not self.tested or bool((self._found_conditions or {NO_CONDITION}) & set(self.study.conditions))

    @cached_property
    def conditions(self) -> list[str]:
        planned = self.study.conditions if self.is_planned else ()
        conditions = list(dict.fromkeys([*planned, *in_order(self._found_conditions)]))
        return [] if conditions == [NO_CONDITION] else conditions

    @cached_property
    def categories(self) -> list[str]:
        found = {e.category for name in self.tested for e in self.all("confusion", name) if e.category}
        return list(self.study.categories) if found <= set(self.study.categories) else in_order(found)

    @property
    def answered_conditions(self) -> list[str]:
        return [condition for condition in self.conditions if condition in self._found_conditions]

    @cached_property
    def consistencies(self) -> list[Estimate]:
        """People's error consistency with each other, then each network's with them, the highest first."""
        names = [self.people, *self.networks] if self.people else []
        found = [e for name in names if (e := self.one("error_consistency", name, self.people))]
        return sorted(found, key=lambda e: (e.observer != self.people, e.value is None, -(e.value or 0)))

    def rank(self, network: str) -> str:
        ranks = {name: e.value for name in self.networks if (e := self.one("rank", name, HUMANS)) and e.value}
        if network not in ranks:
            return ""
        return f"{ranks[network]:g}" + (" (tied)" if list(ranks.values()).count(ranks[network]) > 1 else "")

    def images_in_common(self, network: str) -> int:
        """Count the test images on which this network can be compared with people."""
        answers = self.analysed.answers
        return len(side_by_side(answers, self.people, network)) if self.people and answers is not None else 0

    def having(self, metric: str) -> list[str]:
        return [name for name in (PUBLISHED, *(group.name for group in self.groups)) if self.all(metric, name)]

    @property
    def choices(self) -> int:
        """How many responses were open in the test."""
        can_reject = self.is_planned and bool(self.study.definition.protocol.test.reject)
        return len(self.categories) + 1 if can_reject else max(len(self.categories), 1)

    @property
    def training(self) -> list[str]:
        """The networks that have runs still to finish."""
        return list(dict.fromkeys(run.label for run in self.runs if run.status in ACTIVE))

    def name(self, observer: str) -> str:
        if observer == PUBLISHED and (reference := self.study.definition.analysis.reference):
            label = reference.label
            return label if "published" in label.casefold() else f"{label} (published)"
        return {HUMANS: "People", SIMULATED: "Simulated participants"}.get(observer, observer)

    def label(self, category: str | None) -> str:
        """Name a category as its button did."""
        return "No answer" if category is None else self.study.definition.protocol.labels.get(category, category)

    def basis(self, observer: str) -> str:
        """Say what a group's intervals are over."""
        found = [estimate for estimate in self.all("accuracy", observer) if estimate.over]
        if not found:
            return "no intervals"
        if found[0].condition and found[0].over == "images":
            return f"one run, {sum(estimate.n or 0 for estimate in found):,} images"
        if found[0].over != "images":
            return f"{found[0].n:,} {found[0].over}"
        return f"one {'run' if observer in self.networks else 'participant'}, {found[0].n:,} images"

    def link(self, path: str = "", **changes: str | bool | None) -> str:
        """Give the address of a results page in this view, or in one that differs by `changes`."""
        return Links(f"{self.study.path}/results", vars(self.view)).link(path, **changes)

    def stimulus_link(self, stimulus: str) -> str:
        return self.link(f"/stimuli/{quote(stimulus, safe='')}")

    @cached_property
    def _published(self) -> list[Estimate]:
        return published_estimates(self.study.definition) if self.is_planned else []

    @cached_property
    def _found_conditions(self) -> set[str]:
        return {e.condition for name in self.tested for e in self.all("accuracy", name) if e.condition}
