"""Bonuses in integer pence, and the ledger that keeps anyone from being listed twice."""

from collections.abc import Sequence
from fractions import Fraction
from math import floor
from typing import Any, NamedTuple

import sqlalchemy as sa

from app.database.schema import now
from app.database.tables import observers, trials
from app.errors import ConflictError, NotFoundError
from app.participants.definition import Payment
from app.participants.payment_tables import bonus_batches, bonuses
from app.participants.protocol import exact
from app.participants.tables import participants, recruits
from app.participants.texts import major_units
from app.studies.changes import lock_study, log_change
from app.studies.study import Study


class Owed(NamedTuple):
    participant_id: int
    name: str
    accuracy: float
    pence: int
    submission_status: str | None


def bonus_pence(payment: Payment, correct: int, total: int) -> int:
    accuracy, start, full = Fraction(correct, total), exact(payment.bonus_starts_at), exact(payment.bonus_full_at)
    if accuracy >= full:
        return payment.max_bonus_pence
    return floor(payment.max_bonus_pence * (accuracy - start) / (full - start)) if accuracy > start else 0


def bonuses_owed(connection: sa.Connection, study: Study) -> list[Owed]:
    """Whatever their exclusion. Previews and simulations have no recruiter's id, and so are never owed."""
    in_test = (trials.c.observer_id == participants.c.id) & (trials.c.phase == "test")
    person = (participants.c.id, observers.c.name, participants.c.submission_status)
    query = (
        sa.select(*person, sa.func.count().filter(trials.c.correct), sa.func.count())
        .select_from(participants.join(observers).join(recruits).join(trials, in_test))
        .where(participants.c.study_id == study.id, participants.c.outcome == "finished")
        .where(participants.c.impossible.is_(None))
        .where(~sa.exists().where(bonuses.c.participant_id == participants.c.id))
        .group_by(*person)
        .order_by(participants.c.id)
    )
    return [
        Owed(participant_id, name, correct / total, pence, status)
        for participant_id, name, status, correct, total in connection.execute(query)
        if (pence := bonus_pence(study.definition.payment, correct, total))
    ]


def add_batch(connection: sa.Connection, study: Study, by: str) -> None:
    """Everyone who is owed a bonus, at today's rule."""
    lock_study(connection, study.name)
    if not (owed := bonuses_owed(connection, study)):
        raise ConflictError("Everyone who is owed a bonus is already in a batch.")
    batch = bonus_batches.insert().values(study_id=study.id, currency=study.definition.payment.currency, created_by=by)
    batch_id = connection.execute(batch.returning(bonus_batches.c.id)).scalar_one()
    rows = [{"batch_id": batch_id, "participant_id": each.participant_id, "pence": each.pence} for each in owed]
    connection.execute(bonuses.insert(), rows)
    log_change(connection, study.id, by, f"Bonus batch {batch_id} made, for {len(owed)}")


def batches(connection: sa.Connection, study: Study) -> Sequence[sa.Row[Any]]:
    query = (
        sa.select(bonus_batches, sa.func.count().label("people"), sa.func.sum(bonuses.c.pence).label("pence"))
        .join(bonuses)
        .where(bonus_batches.c.study_id == study.id)
        .group_by(*bonus_batches.c)
        .order_by(bonus_batches.c.id.desc())
    )
    return connection.execute(query).all()


def _require_unpaid(connection: sa.Connection, study: Study, batch_id: int) -> None:
    query = sa.select(bonus_batches).where(bonus_batches.c.study_id == study.id, bonus_batches.c.id == batch_id)
    batch = connection.execute(query).first()
    if batch is None:
        raise NotFoundError(f"There is no bonus batch {batch_id}.")
    if batch.paid_at:
        raise ConflictError(f"Batch {batch_id} has been paid. Using it again would pay everyone in it twice.")


def bonus_list(connection: sa.Connection, study: Study, batch_id: int) -> str:
    """Prolific's form: `id,amount`, with no header, in major units."""
    _require_unpaid(connection, study, batch_id)
    query = (
        sa.select(recruits.c.recruiter_id, bonuses.c.pence)
        .join_from(bonuses, recruits, recruits.c.id == bonuses.c.participant_id)
        .where(bonuses.c.batch_id == batch_id)
        .order_by(bonuses.c.id)
    )
    return "".join(f"{recruiter_id},{major_units(pence)}\n" for recruiter_id, pence in connection.execute(query))


def mark_paid(connection: sa.Connection, study: Study, batch_id: int, by: str) -> None:
    lock_study(connection, study.name)
    _require_unpaid(connection, study, batch_id)
    connection.execute(bonus_batches.update().where(bonus_batches.c.id == batch_id).values(paid_at=now()))
    log_change(connection, study.id, by, f"Bonus batch {batch_id} marked as paid")


def cancel_batch(connection: sa.Connection, study: Study, batch_id: int, by: str) -> None:
    """Its people are owed again."""
    lock_study(connection, study.name)
    _require_unpaid(connection, study, batch_id)
    connection.execute(bonus_batches.delete().where(bonus_batches.c.id == batch_id))
    log_change(connection, study.id, by, f"Bonus batch {batch_id} cancelled")


def bonus_of(connection: sa.Connection, participant_id: int) -> sa.Row[Any] | None:
    query = sa.select(bonus_batches, bonuses.c.pence).join(bonuses).where(bonuses.c.participant_id == participant_id)
    return connection.execute(query).first()
