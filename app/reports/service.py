"""A study's estimates, computed once for each state of its trials."""

import threading
import time
from dataclasses import dataclass, field
from functools import lru_cache

import sqlalchemy as sa

from app.analysis.estimate import Estimate
from app.processes.helpers import isolated
from app.reports.analysis import Analysis, analyse, analysis_stamp, results_of
from app.reports.results import Results, View
from app.store.connection import Database
from app.store.tables.trials import trials
from app.studies.study import Study

# A larger study takes seconds to analyse, so its pages do not wait for that.
MAX_AWAITED_TRIALS = 100_000
# While its trials keep arriving, analysing them again takes at most a fifth of the server's time.
_REST_PER_SECOND = 4


@dataclass
class _Slot:
    latest: Analysis | None = None
    failed: bool = False
    rest_until_s: float = 0
    computing: threading.Lock = field(default_factory=threading.Lock)


@lru_cache(maxsize=16)
def _slot(database: Database, study_id: int, extended: bool, with_excluded: bool, list_pairs: bool) -> _Slot:
    return _Slot()


def study_estimates(
    database: Database, study: Study, *, extended: bool = False, with_excluded: bool = False
) -> list[Estimate]:
    """Give exactly what `eyetoeye analyse --study` gives on the study's exported trials. Callers share the list."""
    return _current(database, study, View(extended, with_excluded), list_pairs=True).estimates


def study_results(database: Database, study: Study, view: View | None = None) -> Results:
    """Give what pages and reports show: the same estimates, without those for pairs of single observers."""
    view = view or View()
    analysis = _current(database, study, view)
    with database.read() as connection:
        return results_of(connection, study, view, analysis)


def prompt_results(database: Database, study: Study, view: View) -> Results:
    """Give the results without a long wait: a large study gets its last ones while it is analysed in the background."""
    slot = _slot(database, study.id, view.extended, view.with_excluded, False)
    latest = slot.latest
    beyond = sa.select(trials.c.id).where(trials.c.study_id == study.id).offset(MAX_AWAITED_TRIALS).limit(1)
    with database.read() as connection:
        if latest and latest.stamp == analysis_stamp(connection, study):
            return results_of(connection, study, view, latest)
        # After a failure the request does the work itself, so that the reason reaches the page.
        if connection.scalar(beyond) is not None and not slot.failed:
            if not slot.computing.locked() and time.monotonic() >= slot.rest_until_s:
                threading.Thread(target=_current, args=(database, study, view), daemon=True).start()
            return results_of(connection, study, view, latest, is_current=False)
    return study_results(database, study, view)


def chart_results(database: Database, study: Study, view: View, *, for_page: bool) -> Results:
    """Give a chart's results. A page can say that they are out of date; a file cannot, so it waits for new ones."""
    return (prompt_results if for_page else study_results)(database, study, view)


def _current(database: Database, study: Study, view: View, *, list_pairs: bool = False) -> Analysis:
    slot = _slot(database, study.id, view.extended, view.with_excluded, list_pairs)
    with slot.computing:
        started_s = time.monotonic()
        with database.read() as connection:
            if slot.latest and slot.latest.stamp == analysis_stamp(connection, study):
                return slot.latest
        try:
            slot.latest = _analysed(database, study, view, list_pairs=list_pairs)
        except Exception:
            slot.failed = True
            raise
        slot.failed = False
        slot.rest_until_s = time.monotonic() + _REST_PER_SECOND * (time.monotonic() - started_s)
        return slot.latest


@isolated
def _analysed(database: Database, study: Study, view: View, *, list_pairs: bool) -> Analysis:
    with database.read() as connection:
        return analyse(connection, study, view, list_pairs=list_pairs)
