"""Finding a participant's row."""

import sqlalchemy as sa

from app.accounts.tokens import secret_hash
from app.errors import NotLoggedInError
from app.store.participants import Participant
from app.store.rows import first_row, select_fields
from app.store.tables.participants import participants, recruits
from app.store.tables.trials import observers

NOT_ENROLLED = "This browser is not enrolled in the study."

_PARTICIPANTS = select_fields(Participant, participants, observers, seed=participants.c.seed).join(observers)
_BY_SECRET = _PARTICIPANTS.where(participants.c.secret_hash == sa.bindparam("hash"))
_LOCKED = _BY_SECRET.with_for_update(key_share=True, of=participants)


def find_participant(connection: sa.Connection, secret: str, *, lock: bool = False) -> Participant | None:
    return first_row(Participant, connection.execute(_LOCKED if lock else _BY_SECRET, {"hash": secret_hash(secret)}))


def require_participant(connection: sa.Connection, secret: str, *, lock: bool = False) -> Participant:
    if participant := find_participant(connection, secret, lock=lock):
        return participant
    raise NotLoggedInError(NOT_ENROLLED)


def recruiter_id_of(connection: sa.Connection, participant_id: int) -> str | None:
    found: str | None = connection.scalar(sa.select(recruits.c.recruiter_id).where(recruits.c.id == participant_id))
    return found
