"""Who holds a place in a study: the count behind its target and its counterbalancing."""

import sqlalchemy as sa

from app.collection.monitor import DROPPED_OUT_AFTER
from app.store.participants import Participant
from app.store.schema import now
from app.store.tables.participants import participants
from app.store.tables.trials import observers
from app.studies.study import Study

# Finishing cannot undo these, whereas a share of fast or mistimed trials can still fall.
LASTING_EXCLUSIONS = ("impossible", "by hand", "returned")


def _places_by_cell(connection: sa.Connection, study: Study, source: str) -> dict[int, int]:
    """Count the places that are held: by each usable person, and by each who is under way and may yet be usable."""
    under_way = participants.c.outcome.is_(None) & (participants.c.seen_at > now() - DROPPED_OUT_AFTER)
    may_be_usable = under_way & observers.c.exclusion.not_in(LASTING_EXCLUSIONS)
    query = (
        sa.select(participants.c.cell, sa.func.count())
        .join(observers)
        .where(participants.c.study_id == study.id, observers.c.source == source)
        .where(observers.c.exclusion.is_(None) | may_be_usable)
        .group_by(participants.c.cell)
    )
    return {row[0]: row[1] for row in connection.execute(query)}


def is_full(connection: sa.Connection, study: Study) -> bool:
    target = study.definition.recruitment.target
    return target is not None and sum(_places_by_cell(connection, study, "collected").values()) >= target


def emptiest_cell(connection: sa.Connection, study: Study, source: str) -> int:
    if not study.definition.protocol.counterbalance:
        return 0
    places = _places_by_cell(connection, study, source)
    return min(range(len(study.categories)), key=lambda cell: places.get(cell, 0))


def has_lost_place(connection: sa.Connection, study: Study, participant: Participant) -> bool:
    """Whether a drop-out who never began finds the study full. One who began may finish, since that is paid time."""
    began = participant.answered or participant.images_sent_to
    if began or participant.seen_at > now() - DROPPED_OUT_AFTER:
        return False
    return participant.source == "collected" and is_full(connection, study)
