"""Finding a participant's row."""

from operator import attrgetter

import sqlalchemy as sa

from app.accounts.tokens import secret_hash
from app.design.course import Progress
from app.errors import NotLoggedInError
from app.store.participants import Participant
from app.store.tables.participants import participants, recruits

NOT_ENROLLED = "This browser is not enrolled in the study."


_BY_SECRET = sa.select(participants).where(participants.c.secret_hash == sa.bindparam("hash"))
_LOCKED = _BY_SECRET.with_for_update(key_share=True)


_PROGRESS = attrgetter(*Progress._fields)


def find_participant(connection: sa.Connection, secret: str, *, lock: bool = False) -> Participant | None:
    return connection.execute(_LOCKED if lock else _BY_SECRET, {"hash": secret_hash(secret)}).first()


def require_participant(connection: sa.Connection, secret: str, *, lock: bool = False) -> Participant:
    if participant := find_participant(connection, secret, lock=lock):
        return participant
    raise NotLoggedInError(NOT_ENROLLED)


def progress_of(participant: Participant) -> Progress:
    return Progress(*_PROGRESS(participant))


def recruiter_id_of(connection: sa.Connection, participant_id: int) -> str | None:
    found: str | None = connection.scalar(sa.select(recruits.c.recruiter_id).where(recruits.c.id == participant_id))
    return found
