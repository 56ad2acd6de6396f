"""How well each person's trials went: accuracy, timing, attention and signs of automation."""

from collections.abc import Sequence
from typing import NamedTuple

import sqlalchemy as sa

from app.store.participants import Human
from app.store.tables.participants import events
from app.store.tables.trials import trials
from app.studies.study import Study


class Quality(NamedTuple):
    trials: int = 0
    test_trials: int = 0
    test_correct: int = 0
    fast: int = 0
    mistimed: int = 0
    scripted: int = 0
    shown_twice: int = 0
    mean_exposure_ms: float | None = None
    frame_ms: float | None = None
    hidden: int = 0
    reloads: int = 0

    @property
    def test_accuracy(self) -> float | None:
        return self.test_correct / self.test_trials if self.test_trials else None


def measure(connection: sa.Connection, study: Study, ids: Sequence[int] | sa.Select[int]) -> dict[int, Quality]:
    """Sum up each of these people's trials and events. Those who have neither are left out."""
    rules, counted = study.definition.exclusions, sa.func.count().filter
    mistimed: sa.ColumnElement[bool] = sa.false()
    if (exposure_ms := study.procedure.exposure_ms) is not None:
        mistimed = (sa.func.abs(trials.c.exposure_ms - exposure_ms) > rules.exposure_tolerance_ms) | ~trials.c.visible
    of_trials = sa.select(
        trials.c.observer_id,
        sa.func.count(),
        counted(trials.c.phase == "test"),
        counted(trials.c.phase == "test", trials.c.correct),
        counted(trials.c.rt_ms < rules.fast_rt_ms),
        counted(mistimed),
        counted(trials.c.input == "script"),
        counted(trials.c.shown_twice),
        sa.func.avg(trials.c.exposure_ms).filter(trials.c.visible),
        sa.func.avg(trials.c.frame_ms),
    )
    rows = connection.execute(of_trials.where(trials.c.observer_id.in_(ids)).group_by(trials.c.observer_id))
    found = {row[0]: Quality(*row[1:]) for row in rows}
    of_events = sa.select(
        events.c.participant_id, counted(events.c.kind == "hidden"), counted(events.c.kind == "reloaded")
    )
    for person, hidden, reloads in connection.execute(
        of_events.where(events.c.participant_id.in_(ids)).group_by(events.c.participant_id)
    ):
        found[person] = found.get(person, Quality())._replace(hidden=hidden, reloads=reloads)
    return found


def automation_signs(person: Human, quality: Quality) -> list[str]:
    """List the signs that the browser reported. Errors are never one: erring as a network does is a result."""
    signs = {"automated browser": person.device["webdriver"], "scripted input": quality.scripted}
    # A simulation is marked already.
    return [sign for sign, seen in signs.items() if seen and person.source != "simulated"]
