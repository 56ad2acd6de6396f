"""Storing trials as they arrive. The server knows what was shown, and does the scoring."""

from datetime import timedelta
from typing import Any

import sqlalchemy as sa

from app.database.schema import now
from app.database.tables import trials
from app.errors import ConflictError
from app.participants.exclusions import apply_exclusions
from app.participants.messages import Delivery, Trial
from app.participants.protocol import Progress
from app.participants.records import Plan, log_browser_events, log_event, plan_of, progress_of, require_participant
from app.participants.tables import participants
from app.studies.study import study_by_id
from ml.errors import RefusedError

# Built once: this path runs for every trial.
_INSERT = trials.insert()
_UPDATE = participants.update().where(participants.c.id == sa.bindparam("participant_id"))


def take_delivery(connection: sa.Connection, secret: str, delivery: Delivery) -> int:
    """Store all of it or none, and give the number of trials now held."""
    participant = require_participant(connection, secret, lock=True)
    if delivery.tab != participant.tab:
        raise ConflictError("The study is open in another tab.")
    plan, progress, at = plan_of(connection, participant), progress_of(participant), now()
    rows = []
    for trial in delivery.trials:
        # A retry, or a second answer. The first one stands.
        if trial.position <= progress.answered:
            continue
        row = _scored(plan, progress, trial)
        rows.append(row | {"study_id": participant.study_id, "observer_id": participant.id, "stored_at": at})
        progress = plan.course.advance(progress, row["correct"])
    if rows:
        connection.execute(_INSERT, rows)
    if delivery.events:
        happened = [
            {**event.model_dump(exclude={"ago_ms"}), "at": at - timedelta(milliseconds=event.ago_ms)}
            for event in delivery.events
        ]
        log_browser_events(connection, participant.id, happened)
    changes = {"participant_id": participant.id, "seen_at": at, **progress._asdict()}
    if progress.passed_after != participant.passed_after:
        passed_at = (progress.passed_after or 0) * plan.course.protocol.training.block_trials
        log_event(connection, participant.id, "passed", passed_at, f"In block {progress.passed_after}")
    if progress.outcome and not participant.outcome:
        changes["ended_at"] = at
        log_event(connection, participant.id, progress.outcome, progress.answered)
    connection.execute(_UPDATE, changes)
    if progress.outcome:
        apply_exclusions(connection, study_by_id(connection, participant.study_id), participant.id)
    return progress.answered


def _scored(plan: Plan, progress: Progress, trial: Trial) -> dict[str, Any]:
    if progress.outcome:
        raise RefusedError(f"Trial {trial.position} comes after the end of the study.")
    if trial.position != progress.answered + 1:
        raise RefusedError(f"Trial {trial.position} is out of order: the next one is {progress.answered + 1}.")
    if trial.button >= len(plan.buttons):
        raise RefusedError(f"Trial {trial.position}: there are only {len(plan.buttons)} buttons.")
    if trial.offset_ms < trial.onset_ms:
        raise RefusedError(f"Trial {trial.position}: the offset comes before the onset.")
    phase, block, stimuli, done = plan.course.place(progress)
    stimulus, response = stimuli[done], plan.buttons[trial.button]
    return {
        **trial.model_dump(exclude={"button"}),
        "exposure_ms": round(trial.offset_ms - trial.onset_ms, 3),
        "phase": phase,
        "block": block,
        "stimulus_set": plan.stimulus_set,
        "variant": plan.variant,
        "test_set": "shared" if phase == "test" else None,
        "stimulus": stimulus.hash,
        "category": stimulus.category,
        "condition": stimulus.condition,
        "choices": "|".join(plan.buttons),
        "expected": stimulus.expected,
        "response": response,
        "correct": response == stimulus.expected,
    }
