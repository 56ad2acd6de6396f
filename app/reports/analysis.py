"""Analysing a study's stored trials, as one connection sees them."""

from collections.abc import Hashable
from dataclasses import dataclass

import sqlalchemy as sa

from app.analysis.agreement import stimulus_answers
from app.analysis.estimate import Estimate
from app.analysis.estimates import estimates
from app.analysis.trials import by_stimulus_set, counted, groups_of
from app.errors import NotFoundError
from app.reports.plan import planned_analysis
from app.reports.results import Analysed, Results, StartedRun, View
from app.store.tables.runs import runs
from app.store.tables.trials import observers
from app.store.trials import load_trials, trials_stamp
from app.studies.study import Study


@dataclass(frozen=True)
class Analysis:
    stamp: Hashable
    estimates: list[Estimate]
    sets: dict[str | None, Analysed]


def analysis_stamp(connection: sa.Connection, study: Study) -> Hashable:
    """Give a value that changes whenever the analysis would."""
    return trials_stamp(connection, study.id), planned_analysis(study.definition)


def analyse(connection: sa.Connection, study: Study, view: View, *, list_pairs: bool = False) -> Analysis:
    person = observers.alias()
    pairs = sa.select(observers.c.name, person.c.name).join(person, observers.c.matched_to_id == person.c.id)
    matched = {row[0]: row[1] for row in connection.execute(pairs.where(observers.c.study_id == study.id))}
    plan, frame = planned_analysis(study.definition), load_trials(connection, study.id)
    frame = counted(frame, with_excluded=view.with_excluded, training_is_measurement=plan.training_is_measurement)
    found = estimates(frame, plan, extended=view.extended, list_pairs=list_pairs)
    sets = {
        name: Analysed(
            [estimate for estimate in found if estimate.stimulus_set == name],
            groups_of(part),
            stimulus_answers(part),
            matched,
            has_extended=bool((part["test_set"] == "extended").any()),
        )
        for name, part in by_stimulus_set(frame).items()
    }
    return Analysis(analysis_stamp(connection, study), found, sets)


def results_of(
    connection: sa.Connection, study: Study, view: View, analysis: Analysis | None, *, is_current: bool = True
) -> Results:
    """Narrow an analysis to the view's stimulus set. With no analysis yet, the results are empty."""
    sets = {name or "unnamed": part for name, part in analysis.sets.items()} if analysis else {}
    own = study.definition.stimuli.set
    if analysis and view.stimulus_set and view.stimulus_set not in sets:
        raise NotFoundError(f"This study has no trials from a stimulus set called {view.stimulus_set!r}.")
    chosen = view.stimulus_set or (own if own in sets else next(iter(sets), own))
    query = sa.select(*runs.c[StartedRun._fields]).where(runs.c.study_id == study.id)
    rows = connection.execute(query.where(runs.c.status.not_in(["failed", "cancelled"])).order_by(runs.c.id))
    started = [StartedRun(*row) for row in rows]
    return Results(study, view, sets.get(chosen) or Analysed(), chosen, list(sets), started, is_current)
