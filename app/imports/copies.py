"""Knowing the trials that a study has already, whatever their file or their observer is called this time."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

import polars as pl
import sqlalchemy as sa

from app.errors import ConflictError
from app.imports.namesakes import Namesake
from app.imports.trial_files.model_vs_human import subject_name
from app.store.tables.trials import observers, trials
from app.studies.study import Study

_SAME_TRIAL = ("phase", "stimulus", "category", "condition", "response")
# No two sittings begin with the same response times, if that many of them differ.
_FIRST_TIMES, _FEWEST_DISTINCT_TIMES = 8, 5

Times = tuple[int | None, ...]


class StoredObservers:
    def __init__(self, connection: sa.Connection, study: Study, by_name: dict[str, list[Namesake]]) -> None:
        self._connection, self._by_name = connection, by_name
        by_id = {each.id: each for namesakes in by_name.values() for each in namesakes}
        self._by_exported_name = {subject_name(each.name, each.kind, each.source): each for each in by_id.values()}
        query = (
            sa.select(trials.c.observer_id, trials.c.rt_ms)
            .join(observers)
            .where(observers.c.study_id == study.id, observers.c.kind == "human", trials.c.position <= _FIRST_TIMES)
        )
        times = defaultdict(list)
        for observer_id, rt_ms in connection.execute(query.order_by(trials.c.position)):
            times[observer_id].append(rt_ms)
        self._by_first_times = {
            first: by_id[observer_id]
            for observer_id, own in times.items()
            if observer_id in by_id and (first := _first_times(own))
        }

    def copy_of(self, own: pl.DataFrame) -> Namesake | None:
        """Find the observer that has these trials. One that has only some, or has them read otherwise, is refused."""
        name = own["observer"][0]
        same_sitting = self._by_first_times.get(_first_times(own["rt_ms"].head(_FIRST_TIMES)))
        for each in filter(None, [same_sitting, *self._by_name.get(name, ()), self._by_exported_name.get(name)]):
            if self._has_them(each, own):
                return each
        if same_sitting:
            raise ConflictError(
                f"{name} has the response times of {same_sitting.name}, who is already here with other answers or "
                "labels. To read these trials differently, remove the earlier import first."
            )
        return None

    def _has_them(self, stored: Namesake, own: pl.DataFrame) -> bool:
        query = sa.select(trials.c.rt_ms, *trials.c[_SAME_TRIAL]).where(trials.c.observer_id == stored.id)
        rows = self._connection.execute(query.order_by(trials.c.position)).all()
        old, new = [tuple(row[1:]) for row in rows], own.select(_SAME_TRIAL).rows()
        old_times, new_times = ({*_rounded(each)} - {None} for each in ([row.rt_ms for row in rows], own["rt_ms"]))
        if 2 * len(old_times & new_times) < min(len(old_times), len(new_times)):
            return False
        if Counter(old[: len(new)]) == Counter(new) or _as_text(new) in _as_text(old):
            return True
        # They may have been filtered. With neither images nor times, any few answers are found among many.
        if ((old_times and new_times) or not own["stimulus"].has_nulls()) and is_subsequence(new, old):
            return True
        if old and _as_text(old) in _as_text(new):
            raise ConflictError(
                f"{own['observer'][0]} is already here with {len(old):,} of these {len(new):,} trials. Remove the "
                "earlier import first, so that no trial counts twice."
            )
        return False


def is_subsequence(some: Iterable[object], every: Iterable[object]) -> bool:
    """Say whether filtering `every` could give `some`."""
    rest = iter(every)
    return all(item in rest for item in some)


def _rounded(times_ms: Iterable[float | None]) -> Times:
    """Round to whole ms by way of microseconds, so that 512.5 ms comes out the same after it has been in seconds."""
    return tuple(None if time is None else round(round(time, 3)) for time in times_ms)


def _first_times(times_ms: Iterable[float | None]) -> Times:
    """Give the first response times, or none if too few of them differ to tell a sitting by."""
    first = _rounded(times_ms)[:_FIRST_TIMES]
    return first if len(set(first)) >= _FEWEST_DISTINCT_TIMES else ()


def _as_text(rows: Sequence[tuple[object, ...]]) -> str:
    return "".join(f"\n{row!r}" for row in rows)
