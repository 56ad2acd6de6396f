"""What no person can have done, by the server's own clocks and records. Nothing that a browser reports is used.

A verdict cannot be taken back and costs its participant their pay, so every doubt goes in their favour.
"""

import time
from datetime import datetime
from typing import NamedTuple

import sqlalchemy as sa

from app.design.arm import Part
from app.design.course import Place
from app.design.protocol import Protocol
from app.store.participants import Enrolled
from app.store.schema import now
from app.store.tables.participants import participants
from app.store.tables.studies import study_changes
from app.studies.study import Study

# The values of `participants.impossible`.
TOO_QUICK = "impossibly quick"
UNSEEN_IMAGES = "images never fetched"
SKIPPED_QUESTION = "required question skipped"

# A display rounds the fixation, the exposure and the feedback to whole frames: at 30 Hz, by up to 17 ms each.
ROUNDING_MS = 50
# This leaves room for slower displays, and for a browser whose clock runs fast.
LEAST_SHARE = 0.8


class ClockReading(NamedTuple):
    """One moment on two clocks. The calendar can be set back; the uptime cannot, but stops while a machine sleeps."""

    at: datetime
    uptime_s: float


def read_clocks() -> ClockReading:
    return ClockReading(now(), time.monotonic())


def least_block_ms(protocol: Protocol, part: Part, trials: int) -> float:
    """Give the least time in which a browser can show the first `trials` of a block, if every answer comes at once."""
    feedback_ms = min(protocol.correct_feedback_ms, protocol.incorrect_feedback_ms) if part.phase.has_feedback else 0
    # An answer is sent before its own feedback is shown.
    planned_ms = trials * part.least_trial_ms + (trials - 1) * feedback_ms
    return LEAST_SHARE * planned_ms - trials * ROUNDING_MS


def is_too_quick(protocol: Protocol, place: Place, start: ClockReading, arrival: ClockReading) -> bool:
    """Whether both clocks say that the trial at this place arrived too soon after its block's first image went out.

    Trials that are held up only arrive later, so it does not matter how many come together.
    """
    least_s = least_block_ms(protocol, place.part, place.done + 1) / 1000
    # A clock that has gone backwards was set, or its machine was restarted, and then the time taken is unknown.
    return 0 <= arrival.uptime_s - start.uptime_s < least_s and 0 <= (arrival.at - start.at).total_seconds() < least_s


def skipped_required_question(connection: sa.Connection, study: Study, participant: Enrolled) -> bool:
    """Whether someone who sends their first trial has gone past a question that they had to answer."""
    if not any(question.required for question in study.definition.questions):
        return False
    # Questions can be edited at any time, so this one may have been added after they were given their first block.
    changed_since = sa.exists().where(
        study_changes.c.study_id == study.id, study_changes.c.at >= participants.c.consented_at
    )
    unanswered = sa.exists().where(
        participants.c.id == participant.id, participants.c.answers.is_(None), ~changed_since
    )
    return bool(connection.scalar(sa.select(unanswered)))
