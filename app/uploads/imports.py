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
from app.analysis.trials import HUMANS, NO_CONDITION, SIMULATED, in_order
from app.database.connection import Database
from app.database.tables import observers, trials
from app.errors import ConflictError, NotFoundError
from app.runs.plan import RESERVED_LABELS
from app.studies.changes import log_change
from app.studies.stimuli import own_images
from app.studies.study import Study
from app.uploads.image_sets import Report
from app.uploads.layouts import some
from app.uploads.tables import imported_observers, imports
from ml.errors import RefusedError

MAX_UPLOAD_BYTES = 200_000_000
MAX_OBSERVERS = 5000
CHUNK_ROWS = 10_000

# Any other name for a person may be a recruiter's id or a real name.
_ANONYMOUS = re.compile(r"(subject|subj|sub|participant|pp|p|s)?[-_ ]?\d{1,3}", re.IGNORECASE)
_SAME_TRIAL = ("phase", "stimulus", "category", "condition", "response")
_STORED = (*_SAME_TRIAL, "position", "block", "stimulus_set", "test_set", "expected", "correct", "rt_ms")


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


def imported_hashes(database: Database, study: Study) -> set[str]:
    with database.read() as connection:
        return set().union(*connection.scalars(sa.select(imports.c.files).where(imports.c.study_id == study.id)))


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
    """Add the observers that the study does not have yet, and return how many those are."""
    notes = list(upload.notes)
    found = _in_terms_of(database, study, upload.trials, notes).partition_by("observer")
    with database.read() as connection:
        new = [own for own in found if not _is_stored(connection, study, own)]
        rows = connection.execute(
            sa.select(observers.c.name, observers.c.group).where(observers.c.study_id == study.id)
        )
        taken = {*RESERVED_LABELS, *chain.from_iterable(rows)}
    if not new:
        return 0
    if len(new) < len(found):
        notes.append(f"{len(found) - len(new):,} of the {len(found):,} observers were already here.")
    planned = list(_observer_rows(study, new, taken, notes))
    import_id = None
    try:
        # One transaction an observer, so that participants are not held up. Importing again finishes a broken import.
        for number, (own, observer) in enumerate(zip(new, planned, strict=True)):
            report("Storing observers", number, len(new))
            with database.write() as connection:
                import_id = import_id or _begin(connection, study, notes, by)
                _store(connection, import_id, observer, own)
    except sa.exc.IntegrityError:
        raise ConflictError("Another import changed this study in the meantime. Try again.") from None
    with database.write() as connection:
        connection.execute(imports.update().where(imports.c.id == import_id).values(files=upload.files))
    return len(new)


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


def _is_stored(connection: sa.Connection, study: Study, own: pl.DataFrame) -> bool:
    """Whether an observer of that name has these trials, in any order, or begins with them."""
    name = own["observer"][0]
    namesakes = (
        sa.select(observers.c.id)
        .outerjoin(imported_observers)
        .where(
            observers.c.study_id == study.id, (observers.c.name == name) | (imported_observers.c.name_in_file == name)
        )
    )
    for observer_id in connection.scalars(namesakes).all():
        query = sa.select(*(trials.c[field] for field in _SAME_TRIAL)).where(trials.c.observer_id == observer_id)
        old = [tuple(row) for row in connection.execute(query.order_by(trials.c.position))]
        new = own.select(_SAME_TRIAL).rows()
        if Counter(old[: len(new)]) == Counter(new):
            return True
        if old and old in (new[: len(old)], new[-len(old) :]):
            raise ConflictError(
                f"{name} is already here with {len(old):,} of these {len(new):,} trials. Remove the earlier import "
                "first, so that no trial counts twice."
            )
    return False


def _observer_rows(
    study: Study, new: list[pl.DataFrame], taken: set[str], notes: list[str]
) -> Iterator[dict[str, Any]]:
    """No name or network's group is shared with one that is here, or that a participant or run could get later."""
    renamed = []
    pseudonyms = (f"imported-{number:03}" for number in count(1))
    groups: dict[str, str] = {}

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
            "exclusion": "excluded in the imported file" if own["excluded"].any() else None,
        }
    if renamed:
        notes.append(f"Kept apart from observers of the same name, whose trials differ: {some(renamed)}.")


def _begin(connection: sa.Connection, study: Study, notes: list[str], by: str) -> int:
    row = imports.insert().values(study_id=study.id, files={}, notes=notes, by=by)
    import_id: int = connection.execute(row.returning(imports.c.id)).scalar_one()
    log_change(connection, study.id, by, f"Imported trials (import {import_id})")
    return import_id


def _store(connection: sa.Connection, import_id: int, observer: dict[str, Any], own: pl.DataFrame) -> None:
    observer_id = connection.execute(observers.insert().values(observer).returning(observers.c.id)).scalar_one()
    link = {"observer_id": observer_id, "import_id": import_id, "name_in_file": own["observer"][0]}
    connection.execute(imported_observers.insert().values(link))
    if not own["position"].is_unique().all():
        # Each of a person's files, or each phase, may count from 1.
        own = own.with_columns(position=pl.int_range(1, pl.len() + 1))
    rows = own.select(*_STORED, study_id=pl.lit(observer["study_id"]), observer_id=pl.lit(observer_id))
    for chunk in rows.iter_slices(CHUNK_ROWS):
        connection.execute(trials.insert(), chunk.to_dicts())


def list_imports(connection: sa.Connection, study: Study) -> list[tuple[sa.Row[Any], list[sa.Row[Any]]]]:
    """Each import with its observers, the latest first."""
    found = connection.execute(imports.select().where(imports.c.study_id == study.id).order_by(imports.c.id.desc()))
    trial_count = sa.select(sa.func.count()).where(trials.c.observer_id == observers.c.id).scalar_subquery()
    people = sa.select(
        observers.c.name, observers.c.kind, imported_observers.c.name_in_file, trial_count.label("trials")
    )
    people = people.join(imported_observers).order_by(observers.c.id)
    return [
        (each, list(connection.execute(people.where(imported_observers.c.import_id == each.id))))
        for each in found.all()
    ]


def remove_import(connection: sa.Connection, study: Study, import_id: int, *, by: str) -> None:
    own = sa.select(imported_observers.c.observer_id).where(imported_observers.c.import_id == import_id)
    connection.execute(observers.delete().where(observers.c.study_id == study.id, observers.c.id.in_(own)))
    if not connection.execute(
        imports.delete().where(imports.c.study_id == study.id, imports.c.id == import_id)
    ).rowcount:
        raise NotFoundError("There is no such import.")
    log_change(connection, study.id, by, f"Removed import {import_id}")
