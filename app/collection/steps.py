"""What the browser is told to do next. Nothing here may give away a test's answers or an unearned code."""

from html import escape
from typing import Any

import sqlalchemy as sa

from app.collection.records import plan_of, progress_of, recruiter_id_of
from app.collection.recruiters import exit_for
from app.design.course import correct_needed
from app.design.people import NONE_OF_THESE
from app.design.texts import text_html
from app.errors import NotFoundError
from app.store.participants import Participant
from app.store.tables.studies import studies
from app.store.tables.trials import observers
from app.studies.stimuli import leading_pngs
from app.studies.study import Study, study_by_id

# A whole block of drawings, or a few photographs.
IMAGE_BYTES_PER_REQUEST = 1_000_000
ENDING_TEXTS = {"finished": "debrief", "criterion": "missed_criterion"}
SHOWN_BY_BROWSER = {
    *("fixation_ms", "exposure_ms", "image_height", "background", "fullscreen"),
    *("correct_feedback_ms", "incorrect_feedback_ms"),
}


def next_step(connection: sa.Connection, participant: Participant) -> dict[str, Any]:
    study = study_by_id(connection, participant.study_id)
    definition, protocol = study.definition, study.definition.protocol
    if outcome := participant.outcome:
        way_out = exit_for(definition.recruitment, outcome, recruiter_id_of(connection, participant.id))
        html = text_html(definition, ENDING_TEXTS[outcome])
        if any(way_out.values()) and not _has_earned_exit(connection, study, participant):
            way_out, html = {"code": "", "url": ""}, f"{html}<p>{escape(definition.text.words.no_code)}</p>"
        return {"kind": "ending", "outcome": outcome, "html": html, **way_out}
    if definition.questions and participant.answers is None and not participant.answered:
        return {"kind": "questions", "questions": [question.model_dump() for question in definition.questions]}

    plan = plan_of(connection, participant)
    phase, block, stimuli, done = plan.course.place(progress_of(participant))
    buttons = plan.buttons(phase)
    labels = protocol.labels | ({NONE_OF_THESE: definition.text.words.none_of_these} if protocol.test.reject else {})
    follows_training = participant.answered and not done and (phase == "training" or block == 1)
    earlier = enumerate(stimuli[:done] if protocol.streak else (), participant.answered - done + 1)
    return {
        "kind": "block",
        "instructions": "" if participant.answered else text_html(definition, "instructions"),
        "phase": phase,
        "block": block,
        "blocks": len(plan.course.training if phase == "training" else plan.course.test),
        "resumed": done > 0,
        "last_correct": participant.correct if follows_training else None,
        "needed": correct_needed(protocol),
        "training_trials": len(plan.course.training[0]),
        # The right answers in a row so far, and the problem's images that are to stay in view.
        "streak": (participant.correct if done else 0) if protocol.streak else None,
        "earlier": [{"position": position, "answer": buttons.index(each.expected)} for position, each in earlier],
        "labels": [labels.get(response, response) for response in buttons],
        "can_reject": len(buttons) > len(plan.categories),
        "protocol": protocol.model_dump(include=SHOWN_BY_BROWSER),
        # Feedback cannot wait for the network, so training's answers travel with the block.
        "trials": [
            {"position": position, "answer": buttons.index(stimulus.expected) if phase == "training" else None}
            for position, stimulus in enumerate(stimuli[done:], participant.answered + 1)
        ],
    }


def _has_earned_exit(connection: sa.Connection, study: Study, participant: Participant) -> bool:
    """Both endings are paid. A rehearsal may show their codes only while nobody can be paid for one."""
    if connection.scalar(sa.select(observers.c.source).where(observers.c.id == participant.id)) == "collected":
        return participant.impossible is None
    has_been_open = sa.exists().where(studies.c.name == study.name, studies.c.opened_at.is_not(None))
    return not connection.scalar(sa.select(has_been_open))


def images_from(connection: sa.Connection, participant: Participant, position: int) -> list[bytes]:
    """This trial's image and the next few of its block. By position, which means something else for each person."""
    if not participant.outcome:
        course = plan_of(connection, participant).course
        _, _, stimuli, done = course.place(progress_of(participant))
        index = done + position - participant.answered - 1
        if (0 if course.protocol.streak else done) <= index < len(stimuli):
            return leading_pngs(connection, [each.hash for each in stimuli[index:]], IMAGE_BYTES_PER_REQUEST)
    raise NotFoundError(f"Trial {position} is not among those left in this block.")
