"""Keeping people whose data were deleted out of an import, since an earlier export still has them."""

import polars as pl
import sqlalchemy as sa

from app.imports.copies import is_subsequence
from app.store.tables.participants import departures
from app.store.tables.studies import studies
from app.store.tables.trials import observers, trials

# Enough to tell whether an export is from this server.
NAMESAKES_COMPARED = 3
# As our exports name a participant, in our own layout and in model-vs-human's.
_PERSON = r"^(?:subject-)?(p\d{3,9})$"
# A matched learner is named after its person, and its trials spell out that person's sequence.
_LEARNER = r"[ -](p\d{3,9})$"


def without_withdrawn(connection: sa.Connection, found: pl.DataFrame, notes: list[str]) -> pl.DataFrame:
    """Leave out people whose data were deleted. Only their number is kept, so that and the study's name tell them."""
    is_human = pl.col("kind") == "human"
    name = (
        pl.when(is_human)
        .then(pl.col("observer").str.extract(_PERSON))
        .otherwise(pl.col("observer").str.extract(_LEARNER))
    )
    # model-vs-human's layout has the study's name in its file names, from which the stimulus set is read.
    origins = found.select("observer", "kind", "study_version", study=pl.coalesce("study", "stimulus_set")).unique()
    origins = origins.with_columns(name=name).drop_nulls(["study", "name"])
    left_out: set[str] = set()
    versions = sa.select(studies.c.id, studies.c.name, studies.c.version)
    for study_id, study_name, version in connection.execute(versions).all():
        own = origins.filter(pl.col("study") == study_name, pl.col("study_version").fill_null(version) == version)
        numbers = sa.select(departures.c.number).where(departures.c.study_id == study_id)
        erased = {f"p{number:03}" for number in connection.scalars(numbers.where(departures.c.number.is_not(None)))}
        theirs = own.filter(pl.col("name").is_in(erased))
        if len(theirs) and not _is_from_elsewhere(connection, study_id, own.filter(is_human), found):
            left_out.update(theirs["observer"])
    if left_out:
        notes.append(f"Left out, because they withdrew or their data were deleted: {', '.join(sorted(left_out))}.")
    return found.filter(~pl.col("observer").is_in(left_out))


def _is_from_elsewhere(connection: sa.Connection, study_id: int, people: pl.DataFrame, found: pl.DataFrame) -> bool:
    """Say whether an export is from another lab's study of the same name. Its p001 then has other trials."""
    collected = sa.select(observers.c.name, observers.c.id).where(
        observers.c.study_id == study_id, observers.c.source == "collected"
    )
    ids = {row.name: row.id for row in connection.execute(collected)}
    namesakes = people.filter(pl.col("name").is_in(list(ids))).sort("name").head(NAMESAKES_COMPARED)
    for observer, name in namesakes.select("observer", "name").rows():
        theirs = found.filter(observer=observer)
        in_order = sa.select(trials.c.stimulus).where(trials.c.observer_id == ids[name]).order_by(trials.c.position)
        # Each person has an order of their own. The export may be filtered, or from before they had finished.
        ours = connection.scalars(in_order.where(trials.c.phase.in_(theirs["phase"].unique().to_list()))).all()
        if not is_subsequence(theirs.sort("position")["stimulus"].drop_nulls(), ours):
            return True
    return False
