"""Trials from elsewhere, added to a study as observers of their own."""

from collections.abc import Collection, Iterator
from itertools import chain, count
from typing import Any, NamedTuple

import polars as pl
import sqlalchemy as sa

from app.analysis.trials import HUMANS, OUTCOME_EXCLUSIONS, SIMULATED
from app.design.network_plan import RESERVED_LABELS
from app.errors import ConflictError
from app.files.table import FILE
from app.imports.copies import StoredObservers
from app.imports.import_records import ImportedFiles, names_in_files, remove_import, select_imports
from app.imports.namesakes import Namesake, is_anonymous, namesakes_by_name, returning_people, take_over
from app.imports.study_terms import in_terms_of
from app.imports.trial_files.mapping import Mapping
from app.imports.trial_files.reading import read_trials
from app.imports.trial_files.sources import Sources
from app.imports.trial_files.tally import Tally
from app.imports.withdrawn import without_withdrawn
from app.phrases import some
from app.processes.progress import Report
from app.store.bulk import write_in_slices
from app.store.connection import Database
from app.store.observers import add_observers, add_trials, let_count, remove_observers
from app.store.tables.trials import observers, trials
from app.store.tables.uploads import imported_observers, imports
from app.store.trials import load_trials
from app.studies.changes import log_change
from app.studies.study import Study
from ml.errors import RefusedError

MAX_UPLOAD_BYTES = 200_000_000
MAX_OBSERVERS = 5000

_STORED = (
    *("phase", "stimulus", "category", "condition", "response", "position", "block", "stimulus_set", "variant"),
    *("test_set", "expected", "correct", "rt_ms"),
)
_OVERTAKEN = "Another import or a removal changed this study in the meantime. Nothing was added; try again."


class NewObserver(NamedTuple):
    row: dict[str, Any]
    """For the table `observers`."""
    trials: pl.DataFrame
    earlier: Namesake | None
    """The same person in an earlier import, whose trials come first."""


class Upload(NamedTuple):
    trials: pl.DataFrame
    tally: Tally
    mapping: Mapping
    files: dict[str, str]
    """Names by SHA-256, of the files that have these trials."""


class Plan(NamedTuple):
    """What an import would add. A preview shows it, and `import_trials` stores it."""

    new: list[NewObserver]
    earlier_attempts: list[int]
    notes: list[str]


def read_upload(sources: Sources, mapping: Mapping, tally: Tally, imported: ImportedFiles | None = None) -> Upload:
    """Read the trials, without previews' and without files imported before, which are known by their content."""
    found = read_trials(sources, mapping, tally)
    found = tally.leave_out(found, pl.when(source="preview").then(pl.lit("previews, which never count")))
    if found.is_empty():
        raise RefusedError("These are all previews' trials, which never count.")
    if imported:
        reason = "in files imported before, which can be read differently once that import is removed"
        found = tally.leave_out(found, pl.when(_were_imported(sources, imported)).then(pl.lit(reason)))
    tally.count_trials(found)
    if (number := found["observer"].n_unique()) > MAX_OBSERVERS:
        raise RefusedError(f"There are {number:,} observers in these files. The limit is {MAX_OBSERVERS:,}.")
    files = {sources.hashes[file]: sources.names[file] for file in found[FILE].unique().sort()}
    return Upload(found.drop(FILE), tally, mapping, files)


def _were_imported(sources: Sources, imported: ImportedFiles) -> pl.Expr:
    """Mark the rows that an earlier import took. If it took only some of a file's people, their names show which."""
    known_files = [file for file, file_hash in enumerate(sources.hashes) if file_hash in imported]
    names_by_import = {imported[sources.hashes[file]] for file in known_files}
    names = {*own for own in names_by_import}
    is_known = pl.col("observer").is_in(list(names))
    return pl.col(FILE).is_in(known_files) & (is_known | ~is_known.any().over(FILE))


def plan_import(database: Database, study: Study, upload: Upload, report: Report) -> Plan:
    """Find the observers that the study does not have yet. Nothing is written."""
    if not study.latest:
        raise ConflictError("This version of the study has been replaced. Import into the latest version.")
    notes: list[str] = []
    if upload.trials.is_empty():
        return Plan([], [], notes)
    with database.read() as connection:
        found = without_withdrawn(connection, upload.trials, notes)
    if found.is_empty():
        raise RefusedError("These are all trials of people who withdrew, or whose data were deleted.")
    by_observer = in_terms_of(database, study, found, upload.mapping, notes).partition_by("observer")
    earlier_attempts = _earlier_attempts(database, study, upload)
    new: list[pl.DataFrame] = []
    groups: dict[str, str] = {}
    with database.read() as connection:
        namesakes = namesakes_by_name(connection, study)
        here = StoredObservers(connection, study, namesakes)
        for done, own in enumerate(by_observer):
            report("Checking observers", done, len(by_observer))
            if (stored := here.copy_of(own)) is None:
                new.append(own)
            elif stored.kind == "network" and stored.source != "trained":
                # Its further seeds join it.
                groups[own["group"][0]] = stored.group
        if len(new) < len(by_observer):
            notes.append(f"{len(by_observer) - len(new):,} of the {len(by_observer):,} observers were already here.")
        returning = returning_people(new, namesakes, upload.mapping, notes)
        # Those are removed before these are stored, which frees their names.
        in_earlier_attempt = observers.c.id.in_(
            sa.select(imported_observers.c.observer_id).where(imported_observers.c.import_id.in_(earlier_attempts))
        )
        rows = connection.execute(
            sa.select(observers.c.name, observers.c.group).where(observers.c.study_id == study.id, ~in_earlier_attempt)
        )
        taken = {*RESERVED_LABELS, *chain.from_iterable(rows)}
        planned = [
            NewObserver(row, own, returning.get(own["observer"][0]))
            for row, own in zip(_observer_rows(study, new, taken, groups, returning, notes), new, strict=True)
        ]
    return Plan(planned, earlier_attempts, notes)


def import_trials(database: Database, study: Study, upload: Upload, *, by: str, report: Report) -> int:
    """Add the observers that the study does not have yet, and return how many those are. All of them count, or none."""
    plan = plan_import(database, study, upload, report)
    for import_id in plan.earlier_attempts:
        remove_import(database, study, import_id, by=by, report=report)
    if not plan.new:
        return 0
    notes = [upload.tally.summary(), *upload.tally.nameless_notes, *plan.notes]
    with database.write() as connection:
        row = imports.insert().values(study_id=study.id, files=upload.files, notes=notes, by=by)
        import_id = connection.execute(row.returning(imports.c.id)).scalar_one()
    _store(database, study, import_id, plan.new, by, report)
    return len(plan.new)


def _earlier_attempts(database: Database, study: Study, upload: Upload) -> list[int]:
    """Find imports that were cut short, and that have one of these files or observers."""
    names = set(upload.trials["observer"].unique())
    with database.read() as connection:
        return [
            each.id
            for each in select_imports(connection, imports.c.study_id == study.id, ~imports.c.is_whole)
            if each.files.keys() & upload.files.keys() or names & names_in_files(connection, each.id)
        ]


def _observer_rows(
    study: Study,
    new: list[pl.DataFrame],
    taken: set[str],
    groups: dict[str, str],
    returning: Collection[str],
    notes: list[str],
) -> Iterator[dict[str, Any]]:
    """No name or network's group is shared with one that is here, or that a participant or run could get later."""
    renamed = []
    pseudonyms = (f"imported-{number:03}" for number in count(1))

    def claim(names: Iterator[str]) -> str:
        name = next(name for name in names if name not in taken)
        taken.add(name)
        return name

    def like(name: str) -> str:
        wanted = f"{name} (imported)" if study.has_stimuli else name
        if wanted in taken:
            renamed.append(name)
        return claim(chain([wanted], (f"{wanted} ({number})" for number in count(2))))

    for own in new:
        first = own.row(0, named=True)
        name, group, is_simulated = first["observer"], first["group"], first["source"] == "simulated"
        if first["kind"] == "network":
            groups[group] = groups.get(group) or like(group)
            name, group = groups[group] if name == group else like(name), groups[group]
        else:
            name = like(name) if is_anonymous(name) and name not in returning else claim(pseudonyms)
            group = SIMULATED if is_simulated else HUMANS
        yield {
            "study_id": study.id,
            "name": name,
            "group": group,
            "kind": first["kind"],
            "source": "simulated" if is_simulated else "imported",
            "exclusion": _exclusion(own),
            **{column: first[column] for column in ("seed", "problem", "response_rule")},
        }
    if renamed:
        notes.append(f"Kept apart from observers of the same name, whose trials differ: {some(renamed)}.")


def _exclusion(own: pl.DataFrame) -> str | None:
    """An export of ours keeps the reasons that analysis goes by. Any other may be a sentence about a person."""
    if not own["excluded"].any():
        return None
    reason = own["exclusion"].drop_nulls().first()
    return str(reason) if reason in (*OUTCOME_EXCLUSIONS, "impossible") else "excluded in the imported file"


def _store(
    database: Database, study: Study, import_id: int, planned: list[NewObserver], by: str, report: Report
) -> None:
    observer_ids: list[int] = []

    def add(connection: sa.Connection, piece: list[NewObserver]) -> None:
        added = add_observers(connection, [each.row for each in piece])
        links = [
            {"observer_id": observer_id, "import_id": import_id, "name_in_file": each.trials["observer"][0]}
            for observer_id, each in zip(added, piece, strict=True)
        ]
        connection.execute(imported_observers.insert(), links)
        observer_ids.extend(added)

    try:
        write_in_slices(database, planned, add)
        stored = dict(zip(observer_ids, planned, strict=True))
        rows = (*_trial_rows(database, study, *each) for each in stored.items())
        add_trials(database, rows, sum(len(each.trials) for each in planned), report)
        successors = {observer_id: each.earlier for observer_id, each in stored.items() if each.earlier}
        with database.write() as connection:
            if let_count(connection, {key: each.row["exclusion"] for key, each in stored.items()}) < len(stored):
                raise ConflictError(_OVERTAKEN)
            take_over(connection, import_id, successors)
            connection.execute(imports.update().where(imports.c.id == import_id).values(is_whole=True))
            log_change(connection, study.id, by, f"Imported trials (import {import_id})")
    except sa.exc.IntegrityError, ConflictError:
        remove_observers(database, observer_ids)
        with database.write() as connection:
            connection.execute(imports.delete().where(imports.c.id == import_id))
        raise ConflictError(_OVERTAKEN) from None
    remove_observers(database, [earlier.id for earlier in successors.values()])


def _trial_rows(database: Database, study: Study, observer_id: int, new: NewObserver) -> Iterator[dict[str, Any]]:
    own = new.trials.select(_STORED)
    if new.earlier:
        with database.read() as connection:
            earlier = load_trials(connection, study.id, _STORED, where=[trials.c.observer_id == new.earlier.id])
        own = pl.concat([earlier.sort("position"), own], how="vertical_relaxed")
    if new.earlier or not own["position"].is_unique().all():
        # Each of a person's files, or each phase, may count from 1.
        own = own.with_columns(position=pl.int_range(1, pl.len() + 1))
    return own.with_columns(study_id=pl.lit(study.id), observer_id=pl.lit(observer_id)).iter_rows(named=True)
