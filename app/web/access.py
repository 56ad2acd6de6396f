"""The only place where routes look studies up, so that a rule about who may open which has one home.

Today every account may open every study.
"""

import sqlalchemy as sa

from app.accounts.tokens import Account
from app.store.connection import Database
from app.studies.study import Study, find_study, select_studies, study_by_id


def study_for(database: Database, account: Account, ref_or_id: str | int) -> Study:
    """Open a study for an experimenter."""
    with database.read() as connection:
        return _look_up(connection, ref_or_id)


def studies_for(
    database: Database, account: Account, *where: sa.ColumnElement[bool], limit: int | None = None
) -> list[Study]:
    """List the studies that an experimenter may open, with every version, oldest first."""
    with database.read() as connection:
        return select_studies(connection, *where, limit=limit)


def study_for_participant(connection: sa.Connection, ref_or_id: str | int) -> Study:
    """Open a study for a visitor, who has no account. Enrolment decides whether they may take it."""
    return _look_up(connection, ref_or_id)


def _look_up(connection: sa.Connection, ref_or_id: str | int) -> Study:
    return find_study(connection, ref_or_id) if isinstance(ref_or_id, str) else study_by_id(connection, ref_or_id)
