"""A participant's row, their course and their event log."""

from functools import lru_cache
from operator import attrgetter
from typing import NamedTuple

import sqlalchemy as sa

from app.accounts.tokens import secret_hash
from app.design.course import Course, Progress, button_order, plan_course
from app.design.items import Stimulus
from app.design.people import NONE_OF_THESE
from app.errors import NotLoggedInError
from app.store.participants import Participant
from app.store.tables.participants import participants, recruits
from app.studies.stimuli import stored_stimuli
from app.studies.study import study_by_id

MAX_CACHED_PLANS = 5000
NOT_ENROLLED = "This browser is not enrolled in the study."


_BY_SECRET = sa.select(participants).where(participants.c.secret_hash == sa.bindparam("hash"))
_LOCKED = _BY_SECRET.with_for_update(key_share=True)


class Plan(NamedTuple):
    """What stays the same from a participant's first trial to their last."""

    course: Course
    categories: tuple[str, ...]
    stimulus_set: str
    variant: str

    def buttons(self, phase: str) -> tuple[str, ...]:
        """In their order on the screen. "None of these" is always last, and only in the test."""
        can_reject = phase == "test" and bool(self.course.protocol.test.reject)
        return self.categories + (NONE_OF_THESE,) * can_reject


_plans: dict[str, Plan] = {}
_PROGRESS = attrgetter(*Progress._fields)


def find_participant(connection: sa.Connection, secret: str, *, lock: bool = False) -> Participant | None:
    return connection.execute(_LOCKED if lock else _BY_SECRET, {"hash": secret_hash(secret)}).first()


def require_participant(connection: sa.Connection, secret: str, *, lock: bool = False) -> Participant:
    if participant := find_participant(connection, secret, lock=lock):
        return participant
    raise NotLoggedInError(NOT_ENROLLED)


def progress_of(participant: Participant) -> Progress:
    return Progress(*_PROGRESS(participant))


def plan_of(connection: sa.Connection, participant: Participant) -> Plan:
    """Safe to keep: a change of protocol either makes a new version or deletes the rehearsals under the old one."""
    if plan := _plans.get(participant.seed):
        return plan
    study = study_by_id(connection, participant.study_id)
    stimuli = _one_copy(tuple(stored_stimuli(connection, study.id)))
    course = plan_course(study.definition.protocol, stimuli, participant.seed)
    if len(_plans) >= MAX_CACHED_PLANS:
        _plans.clear()
    plan = Plan(course, button_order(study.categories, participant.cell), study.definition.stimuli.set, study.variant)
    _plans[participant.seed] = plan
    return plan


@lru_cache(maxsize=32)
def _one_copy(stimuli: tuple[Stimulus, ...]) -> tuple[Stimulus, ...]:
    return stimuli


def recruiter_id_of(connection: sa.Connection, participant_id: int) -> str | None:
    found: str | None = connection.scalar(sa.select(recruits.c.recruiter_id).where(recruits.c.id == participant_id))
    return found
