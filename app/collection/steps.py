"""What the browser is told to do next. Nothing here may give away a test's answers or an unearned code."""

from dataclasses import dataclass
from html import escape
from typing import Literal

import sqlalchemy as sa

from app.collection.courses import Courses
from app.collection.records import recruiter_id_of
from app.collection.recruiters import exit_for
from app.collection.sona import is_credit_link
from app.design.course import Course, Place, Progress
from app.design.items import NONE_OF_THESE, Item, Screen
from app.design.people import Question
from app.design.texts import text_html
from app.design.words import Saying
from app.errors import NotFoundError
from app.store.participants import Participant
from app.store.tables.studies import studies
from app.studies.stimuli import leading_pngs
from app.studies.study import Study, study_by_id

# A whole block of drawings, or a few photographs.
IMAGE_BYTES_PER_REQUEST = 1_000_000
ENDING_TEXTS = {"finished": "debrief", "criterion": "missed_criterion"}


@dataclass(frozen=True)
class Ending:
    outcome: str
    html: str
    code: str
    url: str
    grants_credit: bool
    kind: Literal["ending"] = "ending"


@dataclass(frozen=True)
class Questions:
    questions: tuple[Question, ...]
    kind: Literal["questions"] = "questions"


@dataclass(frozen=True)
class Trial:
    position: int
    screens: list[Screen]
    labels: list[str | Saying]
    answer: int | None
    """The right button, where there is feedback: that cannot wait for the network."""


@dataclass(frozen=True)
class Look:
    image_height: float
    background: str
    fullscreen: bool
    correct_feedback_ms: int
    incorrect_feedback_ms: int


@dataclass(frozen=True)
class Block:
    """What is left of a block. static/participant/block.js plays it."""

    instructions: str
    heading: Saying
    introduction: list[Saying]
    prompt: Saying
    look: Look
    trials: list[Trial]
    earlier: list[Trial] | None
    """The block's answered trials, if their images stay in view."""
    streak: int
    """The right answers in a row so far, if `streak_to_end` of them end the block."""
    streak_to_end: int | None
    kind: Literal["block"] = "block"


type Step = Ending | Questions | Block


def next_step(connection: sa.Connection, courses: Courses, participant: Participant) -> Step:
    study = study_by_id(connection, participant.study_id)
    if participant.outcome:
        return _ending(connection, study, participant, participant.outcome)
    if study.definition.questions and participant.answers is None and not participant.answered:
        return Questions(study.definition.questions)
    return _block(study, courses.of(connection, participant), participant.progress)


def _ending(connection: sa.Connection, study: Study, participant: Participant, outcome: str) -> Ending:
    definition = study.definition
    way_out = exit_for(definition.recruitment, outcome, recruiter_id_of(connection, participant.id))
    html, code, url = text_html(definition, ENDING_TEXTS[outcome]), way_out["code"], way_out["url"]
    if (code or url) and not _has_earned_exit(connection, study, participant):
        html, code, url = f"{html}<p>{escape(definition.text.words.no_code)}</p>", "", ""
    return Ending(outcome, html, code, url, is_credit_link(definition.recruitment, url))


def _has_earned_exit(connection: sa.Connection, study: Study, participant: Participant) -> bool:
    """Whether to show the ending's code. Both endings are paid, so a rehearsal sees it only until the study opens."""
    if participant.source == "collected":
        return participant.impossible is None
    has_been_open = sa.exists().where(studies.c.name == study.name, studies.c.opened_at.is_not(None))
    return not connection.scalar(sa.select(has_been_open))


def _block(study: Study, course: Course, progress: Progress) -> Block:
    protocol, place = study.definition.protocol, course.place(progress)
    phase, first_position = place.phase, progress.answered - place.done + 1
    trials = [_trial(study, place, item, position) for position, item in enumerate(place.items, first_position)]
    return Block(
        instructions="" if progress.answered else text_html(study.definition, "instructions"),
        heading=phase.heading(place.block, len(course.blocks[progress.phase_index])),
        introduction=_introduction(course, progress),
        prompt=phase.prompt(),
        look=Look(**protocol.model_dump(include=set(Look.__annotations__))),
        trials=trials[place.done :],
        earlier=trials[: place.done] if phase.keeps_images_in_view else None,
        streak=progress.correct if place.done and phase.streak_to_end_block else 0,
        streak_to_end=phase.streak_to_end_block,
    )


def _introduction(course: Course, progress: Progress) -> list[Saying]:
    phase = course.place(progress).phase
    if progress.answered_in_block:
        return [Saying("resumed"), *phase.reminders()]
    result = []
    if progress.answered:
        phase_of_last_block = phase if progress.block > 1 else course.arm[progress.phase_index - 1].phase
        result = phase_of_last_block.result(progress.correct)
    return [*result, phase.goal(progress.block), *phase.reminders()]


def _trial(study: Study, place: Place, item: Item, position: int) -> Trial:
    def label(choice: str) -> str | Saying:
        if choice == NONE_OF_THESE and choice not in study.categories:
            return Saying("none_of_these")
        return study.definition.protocol.labels.get(choice, choice)

    answer = item.choices.index(item.expected) if place.phase.has_feedback else None
    return Trial(position, place.part.screens[item], [label(choice) for choice in item.choices], answer)


def images_from(connection: sa.Connection, courses: Courses, participant: Participant, position: int) -> list[bytes]:
    """Give this trial's image and the next few of its block. A position means something else for each person."""
    if not participant.outcome:
        place = courses.of(connection, participant).place(participant.progress)
        index = place.done + position - participant.answered - 1
        first_allowed = 0 if place.phase.keeps_images_in_view else place.done
        if first_allowed <= index < len(place.items):
            hashes = [item.stimulus.hash for item in place.items[index:]]
            return leading_pngs(connection, hashes, IMAGE_BYTES_PER_REQUEST)
    raise NotFoundError(f"Trial {position} is not among those left in this block.")
