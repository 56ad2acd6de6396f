"""Test trials in the layout of model-vs-human's raw data: one folder, with one file an observer."""

import re
from collections.abc import Iterator
from pathlib import Path

import polars as pl
import sqlalchemy as sa

from app.analysis.trials import NO_CONDITION
from app.files.csv_writing import as_csv
from app.files.zips import Member, write_zip
from app.imports.trial_files.model_vs_human import NOT_TEXT_TO_PANDAS, TEXT_MARK, subject_name
from app.processes.progress import Report
from app.store.connection import Database
from app.store.tables.trials import observers, trials
from app.store.trials import frame_chunks, select_trials
from app.studies.study import Study
from ml.errors import RefusedError

NO_ANSWER = "na"

_FIELDS = ("position", "rt_ms", "response", "expected", "condition", "stimulus")
_SHARED_TEST = (trials.c.phase == "test", trials.c.test_set.is_distinct_from("extended"))


def write_model_vs_human(database: Database, study: Study, path: Path, report: Report) -> None:
    """Write what analysis uses, counted observers on the shared images, since that format cannot mark anything."""
    with database.read() as connection:
        has_ids = sa.exists().where(
            trials.c.observer_id == observers.c.id, trials.c.stimulus.is_not(None), *_SHARED_TEST
        )
        counted = observers.c.study_id == study.id, observers.c.exclusion.is_(None), observers.c.source != "preview"
        found = connection.execute(observers.select().where(*counted, has_ids).order_by(observers.c.id)).all()
        if not found:
            raise RefusedError("model-vs-human needs test trials with stimulus ids, and no counted observer has any.")
        respelled = _respelled_labels(connection, study)

        def members() -> Iterator[Member]:
            taken: set[str] = set()
            for done, observer in enumerate(found):
                report("Writing observers", done, len(found))
                subject = subject_name(observer.name, observer.kind, observer.source)
                if subject.casefold() in taken:
                    subject += f"-{observer.id}"
                taken.add(subject.casefold())
                query = select_trials(trials.c.observer_id == observer.id, *_SHARED_TEST, fields=_FIELDS)
                own = pl.concat(frame_chunks(connection, query)).sort("position")
                session = "session_1" if observer.kind == "human" else "session-1"
                member = f"{study.name}/{study.name}_{subject.replace('_', '-')}_{session}.csv"
                yield member, list(as_csv([_as_theirs(own, subject, respelled)]))

        write_zip(path, members())


def _respelled_labels(connection: sa.Connection, study: Study) -> dict[str, str]:
    """model-vs-human lets pandas guess each column's type in each file, and then compares responses with categories.

    One "none" among numbers makes the responses text and leaves the categories numbers, so that none is equal. A
    category called NA equals nothing at all. A mark in front keeps such labels text.
    """
    pairs = sa.select(trials.c.expected, trials.c.response).where(trials.c.study_id == study.id, *_SHARED_TEST)
    labels = {label or NO_ANSWER for pair in connection.execute(pairs.distinct()) for label in pair}
    if all(re.fullmatch(r"0|[1-9][0-9]{0,14}", label) for label in labels):
        return {}
    return {label: TEXT_MARK + label for label in labels if re.fullmatch(NOT_TEXT_TO_PANDAS, label)}


def _as_theirs(own: pl.DataFrame, subject: str, respelled: dict[str, str]) -> pl.DataFrame:
    # An image's identity there is what follows the last underscore, or the last two pieces of an ImageNet name.
    stimulus = pl.col("stimulus")
    is_imagenet = stimulus.str.contains(r"^n0[^_]*_[^_]+$")
    return own.select(
        subj=pl.lit(subject),
        session=1,
        trial=pl.int_range(1, pl.len() + 1),
        rt=(pl.col("rt_ms") / 1000).fill_null(float("nan")),
        object_response=pl.col("response").replace(respelled).fill_null(NO_ANSWER),
        category=pl.col("expected").replace(respelled),
        condition=pl.col("condition").replace(NO_CONDITION, "0"),
        imagename=pl.when(is_imagenet).then(stimulus).otherwise(stimulus.str.replace_all("_", "-", literal=True)),
    )
