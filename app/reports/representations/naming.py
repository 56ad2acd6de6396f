"""The share of test images that are called the category they were made from.

Where "none of these" is the right answer to a changed image, people are scored for rejecting it and a forced
choice for naming its basis. Their accuracies then mean opposite things, and this is the measure that compares them.
"""

from collections.abc import Hashable
from functools import lru_cache
from typing import NamedTuple

import polars as pl
import sqlalchemy as sa

from app.analysis.accuracy import Scores, Weights, score
from app.analysis.intervals import Interval
from app.analysis.trials import HUMANS, SIMULATED
from app.processes.helpers import isolated
from app.reports.verdicts import as_census
from app.store.connection import Database
from app.store.tables.trials import observers, trials
from app.store.trials import load_trials, trials_stamp
from app.studies.stimuli import generated_set
from app.studies.study import Study

GROUP_NAMES = {HUMANS: "People", SIMULATED: "Simulated participants"}
# By group, then condition.
Naming = dict[str, dict[str, Interval]]


class _Selection(NamedTuple):
    study_id: int
    stimulus_set: str
    with_extended: bool = False
    run_id: int | None = None
    source: str | None = None


def naming_rates(database: Database, study: Study, *, with_extended: bool = False, run_id: int | None = None) -> Naming:
    """Give every group's rates, people's first."""
    scores = _scores(database, _Selection(study.id, study.definition.stimuli.set, with_extended, run_id))
    # Shapes that are not placed at random are all the images that there are, and not a sample.
    source = generated_set(study.definition.stimuli)
    is_one_image = source is not None and source.count("test", source.categories[0], source.conditions[0]) == 1
    query = sa.select(observers.c.group).where(observers.c.response_rule == "forced choice")
    with database.read() as connection:
        forced = set(connection.scalars(query.where(observers.c.study_id == study.id)))
    found: Naming = {}
    # Forced choices come before a network's other answers, so that they keep their colour when those are missing.
    for group in sorted(scores.groups, key=lambda group: (group.is_network, group.name not in forced)):
        rates = {condition: scores.accuracy(group.name, condition) for condition in study.conditions}
        # One network always answers an image alike.
        is_census = is_one_image and group.is_network and len(group.members) == 1
        found[group.name] = {name: as_census(rate) if is_census else rate for name, rate in rates.items() if rate}
    return found


def people_contrast(database: Database, study: Study, weights: Weights) -> Interval | None:
    """Give a weighted sum of participants' rates, if two or more have them. Without "none of these", it is accuracy."""
    # Imported people may be those of a published study, who cannot replicate themselves.
    scores = _scores(database, _Selection(study.id, study.definition.stimuli.set, source="collected"))
    people = [name for group in scores.groups if group.name == HUMANS for name in group.members]
    measured = [name for name in people if all((name, condition) in scores.counts for condition in weights)]
    # One person's images say nothing about people.
    return scores.weighted(HUMANS, weights) if len(measured) > 1 else None


def _scores(database: Database, selection: _Selection) -> Scores:
    with database.read() as connection:
        stamp = trials_stamp(connection, selection.study_id)
    return _kept_scores(database, selection, stamp)


# Scoring a million trials takes seconds, so it is done once for each state of them.
@lru_cache(maxsize=32)
def _kept_scores(database: Database, selection: _Selection, stamp: Hashable) -> Scores:
    return _score_naming(database, selection)


@isolated
def _score_naming(database: Database, selection: _Selection) -> Scores:
    stimulus_set = sa.func.coalesce(trials.c.stimulus_set, selection.stimulus_set)
    where = [trials.c.phase == "test", stimulus_set == selection.stimulus_set]
    if selection.run_id is not None:
        where.append(observers.c.run_id == selection.run_id)
    if selection.source is not None:
        where.append(observers.c.source == selection.source)
    with database.read() as connection:
        frame = load_trials(connection, selection.study_id, where=where)
    named = frame.with_columns(correct=pl.col("response").eq_missing(pl.col("category")))
    return score(named, extended=selection.with_extended)
