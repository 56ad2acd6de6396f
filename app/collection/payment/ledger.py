"""Batches of bonuses. Nobody is ever in two, and a batch's total is always that of its list.

A list is fixed when it is first downloaded. Someone who leaves before then is left out of both the list and the total.
Someone who leaves afterwards stays in the total, and takes their id with them, so that list cannot be made again.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

import sqlalchemy as sa

from app.collection.payment.payments import Destination, Owed, bonuses_owed, by_destination
from app.collection.payment.submissions import has_export, version_ids
from app.design.texts import major_units
from app.errors import ConflictError, NotFoundError
from app.store.connection import Database
from app.store.rows import read_rows, select_fields
from app.store.schema import now
from app.store.tables.participants import participants, recruits
from app.store.tables.payments import bonus_batches, bonuses
from app.studies.changes import lock_study, log_change
from app.studies.study import Study

# The most that Prolific pays in one request. It also keeps each transaction short.
MAX_BATCH_PEOPLE = 200

SOMEONE_HAS_LEFT = (
    "Someone on its list has since withdrawn or been deleted, so the list cannot be made again. If you paid that list, "
    "mark the batch as paid. If not, cancel it and make a new one."
)
NEEDS_REMAKING = (
    "It holds people from more than one Prolific study, or someone whose trials are impossible. "
    "Unless you have paid it, cancel it and make new ones."
)
NEEDS_EXPORT = (
    "It holds someone who is in none of the uploaded exports. Upload the latest export of its Prolific study. "
    "If that lacks them too, and you have not paid the batch, cancel it and make another."
)


@dataclass
class BatchRow:
    id: int
    platform: str
    recruiter_study_id: str | None
    currency: str
    created_at: datetime
    created_by: str
    listed_at: datetime | None
    paid_at: datetime | None


@dataclass
class Line:
    """One person's bonus. Their own columns are None once they have withdrawn or been deleted."""

    id: int
    batch_id: int
    participant_id: int | None
    pence: int
    left_out: bool
    recruiter_id: str | None
    recruiter_study_id: str | None
    submission_status: str | None
    impossible: str | None


class Batch(NamedTuple):
    row: BatchRow
    # The bonuses in its total.
    lines: list[Line]
    # Those of people who left before the list was fixed.
    left_out: list[Line]
    # Why its list cannot be downloaded, though it has not been paid.
    problem: str | None

    @property
    def pence(self) -> int:
        return sum(line.pence for line in self.lines)


class BonusList(NamedTuple):
    suffix: str
    media_type: str
    text: str


def add_batches(database: Database, study: Study, by: str) -> None:
    """Put everyone who is owed a bonus and can be listed into batches, apart for each of the recruiter's studies."""
    with database.read() as connection:
        groups = by_destination(bonuses_owed(connection, study))
    added = 0
    for destination, owed in groups.items():
        for start in range(0, len(owed), MAX_BATCH_PEOPLE):
            with database.write() as connection:
                added += _add_batch(connection, study, destination, owed[start : start + MAX_BATCH_PEOPLE], by)
    if not added:
        raise ConflictError("Everyone who is owed a bonus and can be listed is already in a batch.")


def _add_batch(connection: sa.Connection, study: Study, destination: Destination, owed: Sequence[Owed], by: str) -> int:
    """Make a batch of those who have not left or joined another since `owed` was read, and give their number."""
    lock_study(connection, study.name)
    pence = {each.participant_id: each.pence for each in owed}
    in_a_batch = sa.exists().where(bonuses.c.participant_id == participants.c.id)
    waiting = sa.select(participants.c.id).where(participants.c.id.in_(pence), ~in_a_batch).order_by(participants.c.id)
    if not (ids := connection.scalars(waiting.with_for_update(read=True, key_share=True)).all()):
        return 0
    batch = bonus_batches.insert().values(study_id=study.id, created_by=by, **destination._asdict())
    batch_id = connection.execute(batch.returning(bonus_batches.c.id)).scalar_one()
    connection.execute(bonuses.insert(), [{"batch_id": batch_id, "participant_id": i, "pence": pence[i]} for i in ids])
    log_change(connection, study.id, by, f"Bonus batch {batch_id} made, for {len(ids)}")
    return len(ids)


def batches(connection: sa.Connection, study: Study, *where: sa.ColumnElement[bool]) -> list[Batch]:
    """List the batches of every version of the study, the latest first."""
    chosen = (bonus_batches.c.study_id.in_(version_ids(study)), *where)
    query = (
        select_fields(Line, bonuses, recruits, participants)
        .select_from(bonuses.join(bonus_batches).outerjoin(participants).outerjoin(recruits))
        .where(*chosen)
        .order_by(bonuses.c.id)
    )
    lines = defaultdict(list)
    for line in read_rows(Line, connection.execute(query)):
        lines[line.batch_id].append(line)
    exported = has_export(connection, study)
    latest_first = select_fields(BatchRow, bonus_batches).where(*chosen).order_by(bonus_batches.c.id.desc())
    rows = read_rows(BatchRow, connection.execute(latest_first))
    return [_batch(row, lines[row.id], exported=exported) for row in rows]


def _batch(row: BatchRow, all_lines: list[Line], *, exported: bool) -> Batch:
    is_fixed = row.listed_at or row.paid_at
    lines: list[Line] = []
    left_out: list[Line] = []
    for line in all_lines:
        is_left_out = line.left_out if is_fixed else line.recruiter_id is None
        (left_out if is_left_out else lines).append(line)
    needs_status = exported and row.platform == "prolific"
    if row.paid_at:
        problem = None
    elif not lines:
        problem = "Everyone in it has withdrawn or been deleted. Cancel it."
    elif any(line.recruiter_id is None for line in lines):
        problem = SOMEONE_HAS_LEFT
    elif needs_status and any(line.submission_status is None for line in lines):
        problem = NEEDS_EXPORT
    elif len({line.recruiter_study_id for line in lines}) > 1 or any(line.impossible for line in lines):
        problem = NEEDS_REMAKING
    else:
        problem = None
    return Batch(row, lines, left_out, problem)


def _unpaid_batch(connection: sa.Connection, study: Study, batch_id: int) -> Batch:
    lock_study(connection, study.name)
    if not (found := batches(connection, study, bonus_batches.c.id == batch_id)):
        raise NotFoundError(f"There is no bonus batch {batch_id}.")
    if found[0].row.paid_at:
        raise ConflictError(f"Batch {batch_id} has been paid. Using it again would pay everyone in it twice.")
    return found[0]


def _fix(connection: sa.Connection, batch: Batch, **times: Any) -> None:
    gone = bonuses.c.id.in_([line.id for line in batch.left_out])
    connection.execute(bonuses.update().where(gone).values(left_out=True))
    connection.execute(bonus_batches.update().where(bonus_batches.c.id == batch.row.id).values(**times))


def take_list(connection: sa.Connection, study: Study, batch_id: int, by: str) -> BonusList:
    """Write a batch's list in its recruiter's form, with amounts in major units. It holds ids, so this is logged."""
    batch = _unpaid_batch(connection, study, batch_id)
    if batch.problem:
        raise ConflictError(f"Batch {batch_id}: {batch.problem}")
    _fix(connection, batch, listed_at=batch.row.listed_at or now())
    log_change(connection, study.id, by, f"Bonus batch {batch_id} downloaded: {_total(batch)}")
    text = "".join(f"{line.recruiter_id},{major_units(line.pence)}\n" for line in batch.lines)
    # Connect takes a file with a header. Prolific takes pasted lines with none.
    if batch.row.platform == "connect":
        return BonusList("csv", "text/csv", f"Participant,Amount\n{text}")
    return BonusList("txt", "text/plain", text)


def mark_paid(connection: sa.Connection, study: Study, batch_id: int, by: str) -> None:
    batch = _unpaid_batch(connection, study, batch_id)
    _fix(connection, batch, paid_at=now())
    log_change(connection, study.id, by, f"Bonus batch {batch_id} marked as paid: {_total(batch)}")


def cancel_batch(connection: sa.Connection, study: Study, batch_id: int, by: str) -> None:
    """Delete an unpaid batch, so that its people are owed again."""
    _unpaid_batch(connection, study, batch_id)
    connection.execute(bonus_batches.delete().where(bonus_batches.c.id == batch_id))
    log_change(connection, study.id, by, f"Bonus batch {batch_id} cancelled")


def _total(batch: Batch) -> str:
    return f"{major_units(batch.pence)} {batch.row.currency} for {len(batch.lines)}"
