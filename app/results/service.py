"""A study's estimates, computed once for each state of its trials."""

import threading
import time
from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import lru_cache

import sqlalchemy as sa

from app.analysis.agreement import stimulus_answers
from app.analysis.estimate import Estimate
from app.analysis.estimates import estimates
from app.analysis.trials import by_stimulus_set, counted, groups_of
from app.database.connection import Database
from app.database.tables import observers, trials
from app.database.trials import load_trials, trials_stamp
from app.errors import NotFoundError
from app.results.plan import planned_analysis
from app.results.results import Analysed, Results, View
from app.runs.tables import runs
from app.studies.study import Study

# A larger study takes seconds to analyse, so its pages do not wait for that.
MAX_AWAITED_TRIALS = 100_000
# While its trials keep arriving, analysing them again takes at most a fifth of the server's time.
_REST_PER_SECOND = 4


@dataclass(frozen=True)
class _Analysis:
    stamp: Hashable
    estimates: list[Estimate]
    sets: dict[str | None, Analysed]


@dataclass
class _Slot:
    latest: _Analysis | None = None
    failed: bool = False
    rest_until_s: float = 0
    computing: threading.Lock = field(default_factory=threading.Lock)


@lru_cache(maxsize=16)
def _slot(database: Database, study_id: int, extended: bool, with_excluded: bool, list_pairs: bool) -> _Slot:
    return _Slot()


def study_estimates(
    database: Database, study: Study, *, extended: bool = False, with_excluded: bool = False
) -> list[Estimate]:
    """Exactly what `eyetoeye analyse --study` gives on the study's exported trials. Callers share the list."""
    return _current(database, study, View(extended, with_excluded), list_pairs=True).estimates


def study_results(database: Database, study: Study, view: View | None = None) -> Results:
    """What pages and reports show: the same estimates, without those for pairs of single observers."""
    view = view or View()
    return _results(database, study, view, _current(database, study, view), is_current=True)


def prompt_results(database: Database, study: Study, view: View) -> Results:
    """As `study_results`, but a large study is analysed in the background, and its last results are given meanwhile."""
    slot = _slot(database, study.id, view.extended, view.with_excluded, False)
    latest = slot.latest
    with database.read() as connection:
        if latest and latest.stamp == _stamp(connection, study):
            is_current, is_large = True, False
        else:
            beyond = sa.select(trials.c.id).where(trials.c.study_id == study.id).offset(MAX_AWAITED_TRIALS).limit(1)
            is_current, is_large = False, connection.scalar(beyond) is not None
    # After a failure the request does the work itself, so that the reason reaches the page.
    if not is_current and (slot.failed or not is_large):
        return study_results(database, study, view)
    if not is_current and not slot.computing.locked() and time.monotonic() >= slot.rest_until_s:
        threading.Thread(target=_current, args=(database, study, view), daemon=True).start()
    return _results(database, study, view, latest, is_current=is_current)


def chart_results(database: Database, study: Study, view: View, *, for_page: bool) -> Results:
    """A page says when its numbers are out of date. A downloaded file cannot, so it waits for the current ones."""
    return (prompt_results if for_page else study_results)(database, study, view)


def _stamp(connection: sa.Connection, study: Study) -> Hashable:
    return trials_stamp(connection, study.id), planned_analysis(study.definition)


def _current(database: Database, study: Study, view: View, *, list_pairs: bool = False) -> _Analysis:
    slot = _slot(database, study.id, view.extended, view.with_excluded, list_pairs)
    with slot.computing:
        started_s = time.monotonic()
        with database.read() as connection:
            # Taken first: a trial that arrives in between makes the result look older than it is, never newer.
            stamp = _stamp(connection, study)
            if slot.latest and slot.latest.stamp == stamp:
                return slot.latest
            frame = load_trials(connection, study.id)
            person = observers.alias()
            pairs = sa.select(observers.c.name, person.c.name).join(person, observers.c.matched_to_id == person.c.id)
            matched = {row[0]: row[1] for row in connection.execute(pairs.where(observers.c.study_id == study.id))}
        slot.failed = True
        frame = counted(frame, with_excluded=view.with_excluded, by_streak=bool(study.definition.protocol.streak))
        found = estimates(frame, *planned_analysis(study.definition), extended=view.extended, list_pairs=list_pairs)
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
        slot.latest, slot.failed = _Analysis(stamp, found, sets), False
        slot.rest_until_s = time.monotonic() + _REST_PER_SECOND * (time.monotonic() - started_s)
        return slot.latest


def _results(database: Database, study: Study, view: View, analysis: _Analysis | None, *, is_current: bool) -> Results:
    sets = {name or "unnamed": part for name, part in analysis.sets.items()} if analysis else {}
    own = study.definition.stimuli.set
    if analysis and view.stimulus_set and view.stimulus_set not in sets:
        raise NotFoundError(f"This study has no trials from a stimulus set called {view.stimulus_set!r}.")
    chosen = view.stimulus_set or (own if own in sets else next(iter(sets), own))
    with database.read() as connection:
        query = sa.select(*runs.c["label", "seed", "status", "checks", "record"]).where(runs.c.study_id == study.id)
        started = connection.execute(query.where(runs.c.status.not_in(["failed", "cancelled"])).order_by(runs.c.id))
        return Results(study, view, sets.get(chosen) or Analysed(), chosen, list(sets), started.all(), is_current)
