"""Prolific's export: reading it, and recording what it says of each person."""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

import sqlalchemy as sa

from app.collection.recruiters import ID_SHAPE, PROLIFIC_SHAPE, id_hash
from app.files.table import LINE, read_table
from app.processes.helpers import isolated
from app.store.bulk import change_in_slices, write_in_slices
from app.store.connection import Database, insert_new
from app.store.rows import read_rows, select_fields
from app.store.tables.participants import departures, participants, recruits
from app.store.tables.payments import stray_submissions
from app.store.tables.studies import studies
from app.store.tables.trials import observers
from app.studies.changes import log_change
from app.studies.exclusions import refresh_exclusions
from app.studies.study import Study, select_studies
from ml.errors import RefusedError

MAX_EXPORT_BYTES = 20_000_000
# Prolific calls the file prolific_export_STUDY.csv.
STUDY_IN_FILE_NAME = re.compile(r"export_([0-9a-f]{24})(?![0-9a-f])")

PAYABLE = ("APPROVED", "PARTIALLY APPROVED", "AWAITING REVIEW")
# Of one person's several submissions, the one that counts is the first in this order.
STATUSES = (*PAYABLE, "ACTIVE", "RESERVED", "SCREENED OUT", "REJECTED", "TIMED-OUT", "RETURNED")
_BY_LETTERS = {re.sub(r"[\W_]", "", status): status for status in STATUSES}


class Submission(NamedTuple):
    recruiter_id: str
    submission_id: str | None
    status: str


@dataclass
class Recruit:
    """A participant whom a recruiter sent."""

    id: int
    name: str
    id_hash: str
    recruiter_id: str
    submission_ids: list[str]
    recruiter_study_id: str | None
    submission_status: str | None
    answered: int
    outcome: str | None
    impossible: str | None
    credited_at: datetime | None
    credit_problem: str | None


@isolated
def read_export(data: bytes, filename: str) -> list[Submission]:
    """Read the ids and statuses in Prolific's export. Demographics are never read, so they are never stored."""
    table = read_table(data, filename, required=("Participant id", "Status"), optional=("Submission id",))
    submissions = []
    for row in table.iter_rows(named=True):
        recruiter_id, written = row["Participant id"] or "", row["Status"] or ""
        if not recruiter_id and not written:
            continue
        if not ID_SHAPE.fullmatch(recruiter_id):
            raise RefusedError(f"{filename}, line {row[LINE]}: {recruiter_id[:40]!r} is not a participant id.")
        if not (status := _BY_LETTERS.get(re.sub(r"[\W_]", "", written.upper()))):
            raise RefusedError(
                f"{filename}, line {row[LINE]}: the status {written[:40]!r} is not one of {', '.join(STATUSES)}."
            )
        submissions.append(Submission(recruiter_id, row.get("Submission id"), status))
    if not submissions:
        raise RefusedError(f"{filename} lists no submissions.")
    return submissions


def version_ids(study: Study) -> sa.Select[int]:
    """Select the ids of all the study's versions, since one study on Prolific can outlast a version here."""
    return sa.select(studies.c.id).where(studies.c.name == study.name)


def versions_of(connection: sa.Connection, study: Study) -> list[Study]:
    return select_studies(connection, studies.c.name == study.name)


def recruited(connection: sa.Connection, version: Study) -> Sequence[Recruit]:
    query = (
        select_fields(Recruit, recruits, participants, observers)
        .select_from(recruits.join(participants).join(observers))
        .where(participants.c.study_id == version.id)
        .order_by(recruits.c.id)
    )
    return read_rows(Recruit, connection.execute(query))


def _with_status(study: Study) -> sa.Select[int]:
    has_status = participants.c.submission_status.is_not(None)
    return sa.select(participants.c.id).where(participants.c.study_id.in_(version_ids(study)), has_status)


def _strays(study: Study) -> sa.Select[str]:
    return sa.select(stray_submissions.c.id_hash).where(stray_submissions.c.study_id.in_(version_ids(study)))


def has_export(connection: sa.Connection, study: Study) -> bool:
    return bool(connection.scalar(sa.select(_with_status(study).exists() | _strays(study).exists())))


def record_export(database: Database, study: Study, submissions: list[Submission], filename: str, by: str) -> None:
    """Store each person's status. Those who are not in the export keep theirs: a study can recruit more than once.

    It is written in slices. If that is cut short, uploading the file again completes it.
    """
    with database.read() as connection:
        versions = versions_of(connection, study)
        known = {person.id_hash: person for version in versions for person in recruited(connection, version)}
    theirs: dict[str, list[Submission]] = defaultdict(list)
    for submission in submissions:
        theirs[id_hash(study, submission.recruiter_id)].append(submission)
    present = {key: known[key] for key in theirs if key in known}
    if known and not any(_includes(theirs[key], person.submission_ids) for key, person in present.items()):
        raise RefusedError("None of these submissions is known here. Is this the export of another study?")

    # Someone whom a second study sends again is in that export too, under a later submission.
    enrolled_by_it = {key: each for key, each in present.items() if _includes(theirs[key], each.submission_ids[:1])}
    recruiter_study_id = _study_of_export(filename, list(enrolled_by_it.values()), submissions)
    best = {key: min(rows, key=lambda each: STATUSES.index(each.status)) for key, rows in theirs.items()}
    updates = [
        {"person": person.id, "status": best[key].status}
        for key, person in present.items()
        if _speaks_for(person, best[key].status, recruiter_study_id, enrolled_by_it=key in enrolled_by_it)
    ]
    write_in_slices(database, updates, lambda connection, some: _set_statuses(connection, some, recruiter_study_id))
    strays = [(key, submission) for key, submission in best.items() if key not in known]
    write_in_slices(database, strays, lambda connection, some: _set_strays(connection, study, dict(some)))
    _changed(database, study, by, f"Prolific's export read: {len(best)} people, {len(present)} of them known here")


def _includes(submissions: list[Submission], submission_ids: list[str]) -> bool:
    """Whether one of a person's rows has one of these ids. If either side has none, the person's id must do."""
    exported = {each.submission_id.casefold() for each in submissions if each.submission_id}
    return not (exported and submission_ids) or not exported.isdisjoint(map(str.casefold, submission_ids))


def _study_of_export(filename: str, people: list[Recruit], submissions: list[Submission]) -> str:
    """Work out which of Prolific's studies an export is of. It has no column for that, and a file can be renamed."""
    if named := STUDY_IN_FILE_NAME.search(filename):
        return named[1]
    recorded: Counter[str] = Counter(person.recruiter_study_id for person in people if person.recruiter_study_id)
    if recorded:
        return max(recorded, key=lambda each: (bool(PROLIFIC_SHAPE.fullmatch(each)), recorded[each]))
    # These people still belong in one list, and apart from those of any other export.
    return f"unnamed-{hashlib.sha256(repr(submissions).encode()).hexdigest()[:6]}"


def _speaks_for(person: Recruit, status: str, recruiter_study_id: str, *, enrolled_by_it: bool) -> bool:
    """Whether this export's status is to be recorded for the person.

    Someone paid for the pilot, who then opens the main study and returns it, has not returned their data.
    """
    study_is_unknown = not PROLIFIC_SHAPE.fullmatch(person.recruiter_study_id or "")
    if person.recruiter_study_id == recruiter_study_id or (study_is_unknown and enrolled_by_it):
        return True
    return status in PAYABLE and person.submission_status not in PAYABLE


def _set_statuses(connection: sa.Connection, updates: list[dict[str, Any]], recruiter_study_id: str) -> None:
    # In the order in which trial intake locks them.
    updates = sorted(updates, key=lambda each: each["person"])
    one_person = participants.update().where(participants.c.id == sa.bindparam("person"))
    connection.execute(one_person.values(submission_status=sa.bindparam("status")), updates)
    these = recruits.c.id.in_([each["person"] for each in updates])
    connection.execute(recruits.update().where(these).values(recruiter_study_id=recruiter_study_id))


def _set_strays(connection: sa.Connection, study: Study, submissions: dict[str, Submission]) -> None:
    connection.execute(stray_submissions.delete().where(stray_submissions.c.id_hash.in_(submissions)))
    # An export must not bring back the id of someone whose data were deleted.
    gone = set(connection.scalars(sa.select(departures.c.id_hash).where(departures.c.id_hash.in_(submissions))))
    rows = [
        {"id_hash": key, "recruiter_id": None if key in gone else each.recruiter_id, "status": each.status}
        for key, each in submissions.items()
        if each.status in PAYABLE
    ]
    if rows:
        connection.execute(insert_new(connection, stray_submissions).values(study_id=study.id), rows)


def forget_export(database: Database, study: Study, by: str) -> None:
    with database.read() as connection:
        ids = connection.scalars(_with_status(study).order_by(participants.c.id)).all()
        hashes = connection.scalars(_strays(study)).all()
    change_in_slices(database, participants.update().values(submission_status=None), participants.c.id, ids)
    change_in_slices(database, stray_submissions.delete(), stray_submissions.c.id_hash, hashes)
    _changed(database, study, by, "Prolific's exports forgotten")


def _changed(database: Database, study: Study, by: str, change: str) -> None:
    with database.write() as connection:
        log_change(connection, study.id, by, change)
        ids = connection.scalars(version_ids(study)).all()
    for version_id in ids:
        refresh_exclusions(database, version_id)
