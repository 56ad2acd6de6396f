"""Prolific's export against the data, both ways: who has worked without pay, and who is paid without having worked."""

from typing import NamedTuple

import sqlalchemy as sa

from app.collection.payment.submissions import PAYABLE, Recruit, has_export, recruited, version_ids, versions_of
from app.store.tables.participants import recruits
from app.store.tables.payments import stray_submissions
from app.studies.study import Study


class Finding(NamedTuple):
    title: str
    advice: str


UNPAID = Finding("Finished, but unpaid", "They did the work, and timed out or returned. Pay them on Prolific.")
NOT_EXPORTED = Finding(
    "Finished, but not in the export",
    "Upload a later export, or that of the study that sent them. If none has them, Prolific did not send them.",
)
NOT_SUBMITTED = Finding("Finished, but not yet submitted", "They have not entered their code. Upload a later export.")
SCREENED_OUT = Finding(
    "Screened out",
    "Prolific pays them the screen-out amount, so do not pay them in full again. "
    "If they are due the full reward, pay the difference as a bonus.",
)
REJECTED = Finding("Finished, but rejected", "You rejected them on Prolific. Low accuracy is not among its grounds.")
WITHOUT_DATA = Finding("Submitted without data", "Prolific will pay them, but they did not reach an end here.")
IMPOSSIBLE = Finding(
    "Submitted with impossible trials", "Prolific will pay them, but they were given no code here. Review them there."
)
FINDINGS = (UNPAID, NOT_EXPORTED, NOT_SUBMITTED, SCREENED_OUT, REJECTED, WITHOUT_DATA, IMPOSSIBLE)

# For someone who reached an end here and has no payable submission.
_BY_STATUS = {
    None: NOT_EXPORTED,
    "ACTIVE": NOT_SUBMITTED,
    "RESERVED": NOT_SUBMITTED,
    "SCREENED OUT": SCREENED_OUT,
    "REJECTED": REJECTED,
    "TIMED-OUT": UNPAID,
    "RETURNED": UNPAID,
}
_ENDS: dict[str | None, str] = {"finished": "Finished", "criterion": "Missed the criterion"}


class Mismatch(NamedTuple):
    # None for someone who has withdrawn or been deleted.
    recruiter_id: str | None
    status: str | None
    data: str
    participant_id: int | None = None
    name: str | None = None
    version: Study | None = None


class Reconciliation(NamedTuple):
    # Those who reached an end here and will be paid there.
    matched: int
    mismatches: dict[Finding, list[Mismatch]]


def reconcile(connection: sa.Connection, study: Study) -> Reconciliation | None:
    """Compare the uploaded exports with the participants of all versions. Give None if no export has been read."""
    if not has_export(connection, study):
        return None
    matched = 0
    mismatches: dict[Finding, list[Mismatch]] = {finding: [] for finding in FINDINGS}
    for version in versions_of(connection, study):
        on_prolific = version.definition.recruitment.platform == "prolific"
        for person in recruited(connection, version):
            if not (on_prolific or person.submission_status):
                continue
            if finding := _finding(person):
                data = person.impossible or _ENDS.get(person.outcome, f"Stopped after {person.answered} trials")
                mismatches[finding].append(
                    Mismatch(person.recruiter_id, person.submission_status, data, person.id, person.name, version)
                )
            elif person.submission_status in PAYABLE:
                matched += 1
    strays = (
        sa.select(stray_submissions)
        .where(stray_submissions.c.study_id.in_(version_ids(study)))
        # Someone can be in the export first and enrol later.
        .where(~sa.exists().where(recruits.c.id_hash == stray_submissions.c.id_hash))
        .order_by(stray_submissions.c.recruiter_id.nulls_first())
    )
    mismatches[WITHOUT_DATA] += [
        Mismatch(each.recruiter_id, each.status, "Never enrolled" if each.recruiter_id else "Withdrew, or was deleted")
        for each in connection.execute(strays)
    ]
    return Reconciliation(matched, {finding: people for finding, people in mismatches.items() if people})


def _finding(person: Recruit) -> Finding | None:
    payable = person.submission_status in PAYABLE
    if person.impossible:
        return IMPOSSIBLE if payable else None
    if person.outcome is None:
        return WITHOUT_DATA if payable else None
    return None if payable else _BY_STATUS[person.submission_status]
