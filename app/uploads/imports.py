"""Trials from elsewhere, added to a study as observers of their own."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, count
from typing import Any, NamedTuple

import polars as pl
import sqlalchemy as sa

from app.analysis.trial_files import ColumnMapping, read_trial_files
from app.analysis.trials import HUMANS, NO_CONDITION, OUTCOME_EXCLUSIONS, SIMULATED, in_order
from app.database.bulk import write_in_slices
from app.database.connection import Database
from app.database.observers import IS_WHOLE, add_observers, add_trials, let_count, remove_observers
from app.database.tables import observers, trials
from app.errors import ConflictError
from app.processes.progress import Report
from app.runs.plan import RESERVED_LABELS
from app.studies.changes import log_change
from app.studies.stimuli import own_images
from app.studies.study import Study
from app.uploads.import_records import remove_import
from app.uploads.layouts import some
from app.uploads.tables import imported_observers, imports
from app.uploads.withdrawn import without_withdrawn
from ml.errors import RefusedError

MAX_UPLOAD_BYTES = 200_000_000
MAX_OBSERVERS = 5000

# Any other name for a person may be a recruiter's id or a real name.
_ANONYMOUS = re.compile(r"(subject|subj|sub|participant|pp|p|s)?[-_ ]?\d{1,3}", re.IGNORECASE)
_SAME_TRIAL = ("phase", "stimulus", "category", "condition", "response")
_STORED = (*_SAME_TRIAL, "position", "block", "stimulus_set", "test_set", "expected", "correct", "rt_ms")
_OVERTAKEN = "Another import or a removal changed this study in the meantime. Nothing was added; try again."

# A row for `observers`, and that observer's trials.
NewObserver = tuple[dict[str, Any], pl.DataFrame]


class File(NamedTuple):
    data: bytes
    name: str


class Upload(NamedTuple):
    trials: pl.DataFrame
    notes: list[str]
    files: dict[str, str]
    """Names by SHA-256."""


def unseen(files: Sequence[File], known: set[str]) -> dict[str, File]:
    """By content: a copy under another name would otherwise be an observer of that name."""
    by_hash = {hashlib.sha256(file.data).hexdigest(): file for file in files}
    return {key: file for key, file in by_hash.items() if key not in known}


def read_upload(files: dict[str, File], mapping: ColumnMapping | None, report: Report) -> Upload:
    def each() -> Iterator[File]:
        for number, file in enumerate(files.values()):
            report("Reading files", number, len(files))
            yield file

    read = read_trial_files(each(), mapping)
    found, notes = read.trials.filter(pl.col("source") != "preview"), read.notes
    if found.is_empty():
        raise RefusedError("These are all previews' trials, which never count.")
    if len(found) < len(read.trials):
        notes.append("Previews' trials were left out.")
    if (number := found["observer"].n_unique()) > MAX_OBSERVERS:
        raise RefusedError(f"There are {number:,} observers in these files. The limit is {MAX_OBSERVERS:,}.")
    return Upload(found, notes, {key: file.name for key, file in files.items()})


def import_trials(database: Database, study: Study, upload: Upload, *, by: str, report: Report) -> int:
    """Add the observers that the study does not have yet, and return how many those are. All of them count, or none."""
    notes = list(upload.notes)
    with database.read() as connection:
        found = without_withdrawn(connection, upload.trials, notes)
    if found.is_empty():
        raise RefusedError("These are all trials of people who withdrew, or whose data were deleted.")
    by_observer = _in_terms_of(database, study, found, notes).partition_by("observer")
    for import_id in _earlier_attempts(database, study, upload):
        remove_import(database, study, import_id, by=by, report=report)
    new: list[pl.DataFrame] = []
    groups: dict[str, str] = {}
    with database.read() as connection:
        for done, own in enumerate(by_observer):
            report("Checking observers", done, len(by_observer))
            if (stored := _stored_copy(connection, study, own)) is None:
                new.append(own)
            elif stored.kind == "network" and stored.source != "trained":
                # Its further seeds join it.
                groups[own["group"][0]] = stored.group
        rows = connection.execute(
            sa.select(observers.c.name, observers.c.group).where(observers.c.study_id == study.id)
        )
        taken = {*RESERVED_LABELS, *chain.from_iterable(rows)}
    if not new:
        return 0
    if len(new) < len(by_observer):
        notes.append(f"{len(by_observer) - len(new):,} of the {len(by_observer):,} observers were already here.")
    planned = list(zip(_observer_rows(study, new, taken, groups, notes), new, strict=True))
    with database.write() as connection:
        row = imports.insert().values(study_id=study.id, files=upload.files, notes=notes, by=by)
        import_id = connection.execute(row.returning(imports.c.id)).scalar_one()
    _store(database, study, import_id, planned, by, report)
    return len(new)


def _earlier_attempts(database: Database, study: Study, upload: Upload) -> list[int]:
    """Find imports that were cut short, and that have one of these files or observers."""
    names = set(upload.trials["observer"].unique())
    with database.read() as connection:
        unfinished = connection.execute(imports.select().where(imports.c.study_id == study.id, ~imports.c.is_whole))
        theirs = sa.select(imported_observers.c.name_in_file)
        return [
            each.id
            for each in unfinished.all()
            if each.files.keys() & upload.files.keys()
            or names & set(connection.scalars(theirs.where(imported_observers.c.import_id == each.id)))
        ]


def _in_terms_of(database: Database, study: Study, found: pl.DataFrame, notes: list[str]) -> pl.DataFrame:
    if len(study.conditions) == 1:
        found = found.with_columns(pl.col("condition").replace(NO_CONDITION, study.conditions[0]))
    tested = found.filter(pl.col("phase") == "test")
    for field, used, known in (
        ("categories", found["category"], study.categories),
        ("conditions", tested["condition"], study.conditions),
    ):
        if unknown := in_order(set(used.unique()) - set(known)):
            raise RefusedError(
                f"These trials have the {field} {some(unknown)}, and this study has {some(known, 50)}. To look at "
                "them on their own, choose New study, then From trial files."
            )
    if image_set := own_images(database, study.definition.stimuli):
        # Each file by its path and by every ending of it, unless that could be another file too.
        hashes: dict[str, set[str]] = {}
        for picture in image_set.pictures:
            parts = picture.file.split("/")
            for start in range(len(parts)):
                hashes.setdefault("/".join(parts[start:]), set()).add(picture.hash)
        named = {}
        for stimulus in found["stimulus"].drop_nulls().unique():
            parts = re.split(r"[/\\]", stimulus)[-10:]
            endings = ("/".join(parts[start:]) for start in range(len(parts)))
            if len(matches := next((hashes[each] for each in endings if each in hashes), set())) == 1:
                named[stimulus] = min(matches)
        if named:
            notes.append(f"{len(named):,} stimuli were recognised by their file names as this study's images.")
            found = found.with_columns(pl.col("stimulus").replace(named))
    return found


def _stored_copy(connection: sa.Connection, study: Study, own: pl.DataFrame) -> sa.Row[Any] | None:
    """Find the observer of that name that has these trials, in any order, or begins with them."""
    name = own["observer"][0]
    namesakes = (
        sa.select(observers)
        .outerjoin(imported_observers)
        .where(
            observers.c.study_id == study.id, (observers.c.name == name) | (imported_observers.c.name_in_file == name)
        )
    )
    for namesake in connection.execute(namesakes.where(IS_WHOLE)).all():
        query = sa.select(*(trials.c[field] for field in _SAME_TRIAL)).where(trials.c.observer_id == namesake.id)
        old = [tuple(row) for row in connection.execute(query.order_by(trials.c.position))]
        new = own.select(_SAME_TRIAL).rows()
        if Counter(old[: len(new)]) == Counter(new):
            return namesake
        if old and old in (new[: len(old)], new[-len(old) :]):
            raise ConflictError(
                f"{name} is already here with {len(old):,} of these {len(new):,} trials. Remove the earlier import "
                "first, so that no trial counts twice."
            )
    return None


def _observer_rows(
    study: Study, new: list[pl.DataFrame], taken: set[str], groups: dict[str, str], notes: list[str]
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
            name = like(name) if _ANONYMOUS.fullmatch(name) else claim(pseudonyms)
            group = SIMULATED if is_simulated else HUMANS
        yield {
            "study_id": study.id,
            "name": name,
            "group": group,
            "kind": first["kind"],
            "source": "simulated" if is_simulated else "imported",
            "exclusion": _exclusion(own),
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
        added = add_observers(connection, [row for row, _ in piece])
        links = [
            {"observer_id": observer_id, "import_id": import_id, "name_in_file": own["observer"][0]}
            for observer_id, (_, own) in zip(added, piece, strict=True)
        ]
        connection.execute(imported_observers.insert(), links)
        observer_ids.extend(added)

    try:
        write_in_slices(database, planned, add)
        stored = dict(zip(observer_ids, planned, strict=True))
        rows = chain.from_iterable(_trial_rows(study, observer_id, own) for observer_id, (_, own) in stored.items())
        add_trials(database, rows, sum(len(own) for _, own in planned), report)
        with database.write() as connection:
            if let_count(connection, {key: row["exclusion"] for key, (row, _) in stored.items()}) < len(stored):
                raise ConflictError(_OVERTAKEN)
            connection.execute(imports.update().where(imports.c.id == import_id).values(is_whole=True))
            log_change(connection, study.id, by, f"Imported trials (import {import_id})")
    except (sa.exc.IntegrityError, ConflictError):
        remove_observers(database, observer_ids)
        with database.write() as connection:
            connection.execute(imports.delete().where(imports.c.id == import_id))
        raise ConflictError(_OVERTAKEN) from None


def _trial_rows(study: Study, observer_id: int, own: pl.DataFrame) -> Iterator[dict[str, Any]]:
    if not own["position"].is_unique().all():
        # Each of a person's files, or each phase, may count from 1.
        own = own.with_columns(position=pl.int_range(1, pl.len() + 1))
    return own.select(*_STORED, study_id=pl.lit(study.id), observer_id=pl.lit(observer_id)).iter_rows(named=True)
