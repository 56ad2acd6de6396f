"""The share of test images that are called the category they were made from.

Where "none of these" is the right answer to a changed image, people are scored for rejecting it and the paper's
networks for naming its basis. Their accuracies then mean opposite things, and this is the measure that compares them.
"""

from collections.abc import Hashable
from functools import lru_cache
from math import nan

import sqlalchemy as sa

from app.analysis.accuracy import Counts, Weights, summarise
from app.analysis.intervals import Interval
from app.analysis.trials import HUMANS, Group, in_order
from app.database.connection import Database
from app.database.tables import observers, trials
from app.database.trials import trials_stamp
from app.studies.study import Study

# By group, then condition.
Naming = dict[str, dict[str, Interval]]


def naming_rates(database: Database, study: Study, *, with_extended: bool = False, run_id: int | None = None) -> Naming:
    """People first."""
    counts, groups = _count(database, study, with_extended=with_extended, run_id=run_id)
    found: Naming = {}
    for group in groups:
        rates = {condition: summarise(counts, group, {condition: 1}) for condition in study.conditions}
        found[group.name] = {condition: _exact(study, rate) for condition, rate in rates.items() if rate}
    return found


def people_contrast(database: Database, study: Study, weights: Weights) -> Interval | None:
    """A weighted sum of each participant's rates. Without "none of these", a rate is an accuracy."""
    # Imported people may be the paper's own, who cannot replicate themselves.
    counts, groups = _count(database, study, source="collected")
    return summarise(counts, groups[0], weights) if groups else None


def _count(
    database: Database,
    study: Study,
    *,
    with_extended: bool = False,
    run_id: int | None = None,
    source: str | None = None,
) -> tuple[Counts, list[Group]]:
    with database.read() as connection:
        stamp = trials_stamp(connection, study.id)
    stimulus_set = study.definition.stimuli.set
    return _counted(database, study.id, stimulus_set, study.conditions, with_extended, run_id, source, stamp)


# Counting a million trials takes a second, so it is done once for each state of them.
@lru_cache(maxsize=32)
def _counted(
    database: Database,
    study_id: int,
    stimulus_set: str,
    conditions: tuple[str, ...],
    with_extended: bool,
    run_id: int | None,
    source: str | None,
    stamp: Hashable,
) -> tuple[Counts, list[Group]]:
    """Previews and excluded observers are left out, as in all results."""
    named = sa.func.sum(sa.case((trials.c.response == trials.c.category, 1), else_=0))
    who = (observers.c.group, observers.c.kind, observers.c.name)
    query = (
        sa.select(*who, trials.c.condition, named, sa.func.count())
        .join_from(trials, observers)
        .where(trials.c.study_id == study_id, trials.c.phase == "test", trials.c.condition.in_(conditions))
        .where(sa.func.coalesce(trials.c.stimulus_set, stimulus_set) == stimulus_set)
        .where(sa.true() if with_extended else trials.c.test_set.is_distinct_from("extended"))
        .where(observers.c.exclusion.is_(None), observers.c.source != "preview")
        .where(sa.true() if run_id is None else observers.c.run_id == run_id)
        .where(sa.true() if source is None else observers.c.source == source)
        .group_by(*who, trials.c.condition)
    )
    with database.read() as connection:
        rows = connection.execute(query).all()
    counts: dict[tuple[str, str | None], tuple[int, int]] = {}
    members: dict[tuple[bool, bool, str], list[str]] = {}
    for group, kind, name, condition, hits, total in rows:
        counts[name, condition] = hits, total
        members.setdefault((group != HUMANS, kind == "network", group), []).append(name)
    return counts, [Group(key[2], key[1], tuple(in_order(names))) for key, names in sorted(members.items())]


def _exact(study: Study, rate: Interval) -> Interval:
    """Fixed objects are all the images that there are, not a sample of them."""
    is_census = study.definition.stimuli.placement == "fixed" and rate.over == "images"
    return rate._replace(low=nan, high=nan, over="") if is_census else rate
