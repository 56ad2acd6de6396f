"""Who is owed a bonus, in integer pence, or SONA's credit. It belongs to the study, whichever version they took."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from fractions import Fraction
from math import floor
from typing import NamedTuple

import sqlalchemy as sa

from app.collection.payment.submissions import has_export, recruited, versions_of
from app.design.people import Payment
from app.design.section import exact
from app.store.rows import first_row, select_fields
from app.store.tables.participants import participants, recruits
from app.store.tables.payments import bonus_batches, bonuses
from app.store.tables.trials import observers, trials
from app.studies.study import Study

NO_ID = "Came without a recruiter's id"
NOT_IN_EXPORT = "Not in Prolific's export"


class Destination(NamedTuple):
    """What all the lines of one list must share, since a recruiter pays it from one of its own studies."""

    platform: str
    recruiter_study_id: str | None
    currency: str


class Owed(NamedTuple):
    participant_id: int
    name: str
    version: Study
    accuracy: float
    pence: int
    submission_status: str | None
    destination: Destination
    # Why they cannot be put in a list. A recruiter refuses a whole list for one person whom it does not know.
    obstacle: str | None


class Uncredited(NamedTuple):
    participant_id: int
    name: str
    version: Study
    problem: str | None


@dataclass
class Bonus:
    """One person's, with the columns of its batch."""

    id: int
    pence: int
    currency: str
    paid_at: datetime | None


def bonus_pence(payment: Payment, correct: int, total: int) -> int:
    accuracy, start, full = Fraction(correct, total), exact(payment.bonus_starts_at), exact(payment.bonus_full_at)
    if accuracy >= full:
        return payment.max_bonus_pence
    return floor(payment.max_bonus_pence * (accuracy - start) / (full - start)) if accuracy > start else 0


def bonuses_owed(connection: sa.Connection, study: Study, *where: sa.ColumnElement[bool]) -> list[Owed]:
    """List all who have earned a bonus, by their own version's rule, and are in no batch. Exclusions do not matter.

    It reads all of their test trials, so it does not belong in a write transaction.
    """
    versions = {version.id: version for version in versions_of(connection, study)}
    exported = has_export(connection, study)
    in_test = (trials.c.observer_id == participants.c.id) & (trials.c.phase == "test")
    person = (
        *participants.c["id", "study_id", "submission_status"],
        observers.c.name,
        *recruits.c["id_hash", "recruiter_study_id"],
    )
    query = (
        sa.select(*person, sa.func.count().filter(trials.c.correct).label("correct"), sa.func.count().label("total"))
        .select_from(participants.join(observers).join(trials, in_test).outerjoin(recruits))
        .where(participants.c.study_id.in_(versions), observers.c.source == "collected")
        .where(participants.c.outcome == "finished", participants.c.impossible.is_(None))
        .where(~sa.exists().where(bonuses.c.participant_id == participants.c.id), *where)
        .group_by(*person)
        .order_by(participants.c.id)
    )
    owed = []
    for row in connection.execute(query):
        version = versions[row.study_id]
        payment, platform = version.definition.payment, version.definition.recruitment.platform
        if pence := bonus_pence(payment, row.correct, row.total):
            unknown_to_prolific = platform == "prolific" and exported and row.submission_status is None
            owed.append(
                Owed(
                    participant_id=row.id,
                    name=row.name,
                    version=version,
                    accuracy=row.correct / row.total,
                    pence=pence,
                    submission_status=row.submission_status,
                    destination=Destination(platform, row.recruiter_study_id, payment.currency),
                    obstacle=NO_ID if row.id_hash is None else NOT_IN_EXPORT if unknown_to_prolific else None,
                )
            )
    return owed


def by_destination(owed: Iterable[Owed]) -> dict[Destination, list[Owed]]:
    """Group those who can be listed by the list that they belong in."""
    groups = defaultdict(list)
    for each in owed:
        if not each.obstacle:
            groups[each.destination].append(each)
    return dict(groups)


def credits_owed(connection: sa.Connection, study: Study) -> list[Uncredited]:
    """List those who reached an end, and whose credit SONA has not confirmed."""
    return [
        Uncredited(person.id, person.name, version, person.credit_problem)
        for version in versions_of(connection, study)
        if version.definition.recruitment.platform == "sona"
        for person in recruited(connection, version)
        if person.outcome and not person.impossible and not person.credited_at
    ]


def bonus_of(connection: sa.Connection, participant_id: int) -> Bonus | None:
    query = select_fields(Bonus, bonus_batches, bonuses).join(bonuses).where(bonuses.c.participant_id == participant_id)
    return first_row(Bonus, connection.execute(query))
