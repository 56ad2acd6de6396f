"""Prolific's export, checked against the data both ways."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa

from app.analysis.table import LINE, read_table
from app.database.tables import observers
from app.participants.exclusions import apply_exclusions
from app.participants.payment_tables import stray_submissions
from app.participants.recruiters import ID_SHAPE, id_hash
from app.participants.tables import departures, participants, recruits
from app.studies.changes import lock_study, log_change
from app.studies.study import Study, select_studies
from app.studies.tables import studies
from ml.errors import RefusedError

MAX_EXPORT_BYTES = 20_000_000

PAYABLE = ("APPROVED", "PARTIALLY APPROVED", "AWAITING REVIEW")
# Of one person's several submissions, the one that counts is the first in this order.
STATUSES = (*PAYABLE, "ACTIVE", "RESERVED", "SCREENED OUT", "REJECTED", "TIMED-OUT", "RETURNED")
_BY_LETTERS = {re.sub(r"[\W_]", "", status): status for status in STATUSES}


class Submission(NamedTuple):
    recruiter_id: str
    submission_id: str | None
    status: str


class Mismatch(NamedTuple):
    recruiter_id: str
    status: str | None
    data: str
    participant_id: int | None = None
    name: str | None = None


class Reconciliation(NamedTuple):
    matched: int
    # Came to an end here, and has no submission that will be paid.
    unpaid: list[Mismatch]
    # Will be paid, and did not come to an end here.
    without_data: list[Mismatch]


def read_export(data: bytes, filename: str) -> list[Submission]:
    """Demographics are never read, so they are never stored."""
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


def _versions(study: Study) -> sa.Select[int]:
    """One study on Prolific can outlast a version here."""
    return sa.select(studies.c.id).where(studies.c.name == study.name)


def record_export(connection: sa.Connection, study: Study, submissions: list[Submission], by: str) -> None:
    """People who are not in it keep their status, since a study can be recruited for more than once."""
    lock_study(connection, study.name)
    query = sa.select(recruits).join(participants).where(participants.c.study_id.in_(_versions(study)))
    known = {row.id_hash: row for row in connection.execute(query)}
    hashed = [(id_hash(study, each.recruiter_id), each) for each in submissions]
    if known and not any(key in known and _is_theirs(each, known[key].submission_ids) for key, each in hashed):
        raise RefusedError("None of these submissions is known here. Is this the export of another study?")

    best = dict(sorted(hashed, key=lambda pair: -STATUSES.index(pair[1].status)))
    if matched := [{"person": known[key].id, "submission_status": best[key].status} for key in best if key in known]:
        connection.execute(participants.update().where(participants.c.id == sa.bindparam("person")), matched)
    earlier = stray_submissions.delete().where(stray_submissions.c.id_hash == sa.bindparam("key"))
    connection.execute(earlier, [{"key": key} for key in best])
    strays = [
        {"id_hash": key, "study_id": study.id, "recruiter_id": each.recruiter_id, "status": each.status}
        for key, each in best.items()
        if key not in known and each.status in PAYABLE
    ]
    if strays:
        connection.execute(stray_submissions.insert(), strays)
    _changed(connection, study, by, f"Prolific's export read: {len(best)} people, {len(matched)} of them known here")


def _is_theirs(submission: Submission, seen: list[str]) -> bool:
    """The same person may well be in another study's export, but not the same submission."""
    return not (submission.submission_id and seen) or submission.submission_id.casefold() in map(str.casefold, seen)


def forget_export(connection: sa.Connection, study: Study, by: str) -> None:
    lock_study(connection, study.name)
    everyone = participants.update().where(participants.c.study_id.in_(_versions(study)))
    connection.execute(everyone.values(submission_status=None))
    connection.execute(stray_submissions.delete().where(stray_submissions.c.study_id.in_(_versions(study))))
    _changed(connection, study, by, "Prolific's exports forgotten")


def _changed(connection: sa.Connection, study: Study, by: str, change: str) -> None:
    for version in select_studies(connection, studies.c.name == study.name):
        apply_exclusions(connection, version)
    log_change(connection, study.id, by, change)


def recruited(connection: sa.Connection, study: Study) -> Sequence[sa.Row[Any]]:
    query = (
        sa.select(recruits, observers.c.name, *participants.c["outcome", "answered", "submission_status"])
        .select_from(recruits.join(participants).join(observers))
        .where(participants.c.study_id == study.id)
        .order_by(recruits.c.id)
    )
    return connection.execute(query).all()


def reconcile(connection: sa.Connection, study: Study) -> Reconciliation | None:
    """None until an export has been read."""
    people = recruited(connection, study)
    deleted = sa.exists().where(departures.c.id_hash == stray_submissions.c.id_hash).label("deleted")
    # Someone can be in the export first and enrol later.
    strays = connection.execute(
        sa.select(stray_submissions, deleted)
        .where(stray_submissions.c.study_id.in_(_versions(study)))
        .where(~sa.exists().where(recruits.c.id_hash == stray_submissions.c.id_hash))
        .order_by(stray_submissions.c.recruiter_id)
    ).all()
    if not strays and not any(person.submission_status for person in people):
        return None
    matched, unpaid, without_data = 0, [], []
    for person in people:
        payable = person.submission_status in PAYABLE
        ends = {"finished": "Finished", "criterion": "Missed the criterion"}
        data = ends.get(person.outcome, f"Stopped after {person.answered} trials")
        mismatch = Mismatch(person.recruiter_id, person.submission_status, data, person.id, person.name)
        if person.outcome and payable:
            matched += 1
        elif person.outcome:
            unpaid.append(mismatch)
        elif payable:
            without_data.append(mismatch)
    without_data += [
        Mismatch(each.recruiter_id, each.status, "Withdrew, or was deleted" if each.deleted else "Never enrolled")
        for each in strays
    ]
    return Reconciliation(matched, unpaid, without_data)
