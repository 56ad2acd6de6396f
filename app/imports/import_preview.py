"""What importing some files would give, worked out by the code that imports them. Both functions run in a helper."""

import pickle
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import polars as pl

from app.analysis.accuracy import score
from app.analysis.trials import in_order
from app.files.headers import name_key
from app.files.table import FILE, text_columns
from app.imports.import_records import imported_files
from app.imports.imports import plan_import, read_upload
from app.imports.trial_files.mapping import Mapping, UndecidedError
from app.imports.trial_files.roles import in_table
from app.imports.trial_files.sources import File, Sources, open_files
from app.imports.trial_files.tally import Tally
from app.processes.helpers import isolated
from app.processes.progress import Report, unreported
from app.store.connection import Database
from app.studies.new_studies import study_of_trials
from app.studies.study import Study
from ml.errors import RefusedError

SHOWN_ROWS = 8
SHOWN_COLUMNS = 200
SUGGESTED_VALUES = 40
SAMPLED_ROWS = 1000
CELL_CHARACTERS = 60
TRIAL_COLUMNS = ("observer", "stimulus", "category", "condition", "response", "correct", "rt_ms")


class Rows(NamedTuple):
    file: str
    columns: list[str]
    cells: list[tuple[str | None, ...]]


class Draft(NamedTuple):
    sources: Sources
    examples: dict[str, list[str]]
    """A few values of each column that any file has."""
    first_rows: Rows | None


class ObserverSummary(NamedTuple):
    name: str
    trials: int
    unanswered: int
    accuracy: float | None
    median_rt_ms: float | None


@dataclass
class Preview:
    examples: dict[str, list[str]]
    first_rows: Rows | None
    tally: Tally = field(default_factory=Tally)
    values: dict[str, list[str]] = field(default_factory=dict)
    """What the columns that are filtered by hold."""
    categories: list[str] = field(default_factory=list)
    problem: str | None = None
    setting: str = ""
    """The one that would settle the problem, if there is one."""
    first_trials: list[tuple[object, ...]] = field(default_factory=list)
    observers: list[ObserverSummary] = field(default_factory=list)
    new_observers: int = 0
    notes: list[str] = field(default_factory=list)

    @property
    def is_ready(self) -> bool:
        return self.problem is None and self.new_observers > 0


@isolated
def save_draft(files: list[File], path: Path, *, report: Report) -> None:
    sources = open_files(files, report)
    # The widest tables are those of people who got to the end.
    tables = sorted(sources.tables, key=lambda table: (table.width, len(table)), reverse=True)
    examples: dict[str, list[str]] = {}
    seen: set[str] = set()
    for table in tables:
        for name in text_columns(table):
            if name_key(name) not in seen or table is tables[0]:
                seen.add(name_key(name))
                examples[name] = _first_values(table[name].head(SAMPLED_ROWS), 3)
    with path.open("wb") as file:
        pickle.dump(Draft(sources, examples, _first_rows(sources, tables[0]) if tables else None), file)


def _first_values(column: pl.Series, most: int) -> list[str]:
    values: list[str] = column.drop_nulls().unique(maintain_order=True).head(most).str.head(CELL_CHARACTERS).to_list()
    return values


def _first_rows(sources: Sources, table: pl.DataFrame) -> Rows:
    own = table.head(SHOWN_ROWS).filter(pl.col(FILE) == pl.col(FILE).first())
    columns = text_columns(table)[:SHOWN_COLUMNS]
    cells = pl.DataFrame([own[name].str.head(CELL_CHARACTERS) for name in columns]).rows()
    return Rows(sources.first_name(table), columns, cells)


@isolated
def preview(database: Database, study: Study | None, path: Path, mapping: Mapping, filtered: list[str]) -> Preview:
    """Try the draft as an import, into a new study if none is given. List the values of the `filtered` columns."""
    with path.open("rb") as file:
        # We wrote it ourselves, in a folder that only we can open.
        draft: Draft = pickle.load(file)
    found = Preview(dict(draft.examples), draft.first_rows, categories=list(study.categories) if study else [])
    found.values = {column: _values_of(draft.sources, column) for column in filtered}
    if not found.categories:
        found.categories = [
            value for name in mapping.columns.get("category", ["category"]) for value in _values_of(draft.sources, name)
        ]
    try:
        upload = read_upload(draft.sources, mapping, found.tally, imported_files(database, study) if study else None)
        found.first_trials = upload.trials.select(TRIAL_COLUMNS).head(SHOWN_ROWS).rows()
        found.observers = _summaries(upload.trials)
        if len(sets := _first_values(upload.trials["stimulus_set"], SUGGESTED_VALUES)) > 1:
            found.examples.setdefault("stimulus_set", sets[:3])
        if study:
            plan = plan_import(database, study, upload, unreported)
            found.new_observers, found.notes = len(plan.new), plan.notes
        else:
            study_of_trials("preview", "Preview", upload.trials)
            found.new_observers = len(found.observers)
    except RefusedError as error:
        found.problem, found.setting = str(error), error.setting if isinstance(error, UndecidedError) else ""
    return found


def _values_of(sources: Sources, name: str) -> list[str]:
    columns = (table[column] for table in sources.tables for column in in_table(name, table)[:1])
    return in_order(value for column in columns for value in _first_values(column, SUGGESTED_VALUES))[:SUGGESTED_VALUES]


def _summaries(trials: pl.DataFrame) -> list[ObserverSummary]:
    """Summarise each observer, the least accurate first, so that anyone whose keys were swapped is seen at once."""
    scores = score(trials, with_excluded=True)
    rows = trials.group_by("observer").agg(pl.len(), pl.col("response").null_count(), pl.col("rt_ms").median()).rows()
    found = []
    for name, count, unanswered, median_rt_ms in rows:
        accuracy = scores.accuracy(name)
        found.append(ObserverSummary(name, count, unanswered, accuracy.value if accuracy else None, median_rt_ms))
    return sorted(found, key=lambda each: (each.accuracy or 0, each.name))
