"""Joining a study, coming back to it, and leaving it."""

import re
import secrets
from collections.abc import Mapping
from itertools import count
from typing import Any, Literal, NamedTuple, get_args

import sqlalchemy as sa

from app.accounts.tokens import new_secret, secret_hash
from app.collection.messages import Enrolment, Opening, Phase
from app.collection.places import emptiest_cell, has_lost_place, is_full
from app.collection.records import find_participant
from app.collection.recruiters import UNGUESSABLE_SHAPE, Arrival, id_hash, parameters_of, read_arrival
from app.design.course import Progress
from app.design.people import Question
from app.design.texts import consent_version, text_html
from app.errors import ConflictError, ForbiddenError, NotFoundError, NotLoggedInError
from app.phrases import duration
from app.store.connection import Database, insert_new
from app.store.observers import remove_observers, start_removing
from app.store.participants import Participant, log_browser_events, log_event
from app.store.schema import now
from app.store.tables.participants import consents, departures, participants, recruits, simulation_passes
from app.store.tables.payments import stray_submissions
from app.store.tables.trials import observers
from app.studies.changes import lock_study
from app.studies.study import Study, find_study, study_by_id
from ml.errors import RefusedError

MAX_SUBMISSION_IDS = 20

# For each source: the observers' group, and how their names begin.
NAMING = {"collected": ("humans", "p"), "preview": ("previews", "preview"), "simulated": ("simulated", "sim")}


class Admission(NamedTuple):
    source: str
    arrival: Arrival = Arrival()
    phase: str = "consent"


def admit(
    connection: sa.Connection, study: Study, parameters: Mapping[str, str], *, logged_in: bool, signed: bool = False
) -> Admission:
    """Decide whether a newcomer with this link would be a participant or a preview, or refuse them. Nothing changes.

    `signed` says that the link has passed `signed_links.ticket_for`.
    """
    if not study.has_stimuli:
        raise NotFoundError("This study has no images, so nobody can take it.")
    if (phase := parameters.get("preview")) is not None:
        if not logged_in:
            raise NotLoggedInError("Log in to preview the study.")
        if phase not in get_args(Phase):
            raise NotFoundError(f"A preview can begin at: {', '.join(get_args(Phase))}.")
        return Admission("preview", phase=phase)
    if study.status == "preview" or (study.status == "draft" and logged_in):
        return Admission("preview")
    closed = ForbiddenError(study.definition.text.words.closed)
    if study.status != "open":
        raise closed
    arrival = read_arrival(study, parameters)
    if arrival.is_mock:
        return Admission("preview")
    if is_full(connection, study):
        raise closed
    if study.definition.recruitment.signed_links and not signed:
        raise ForbiddenError(study.definition.text.words.unsigned_link)
    return Admission("collected", arrival)


def enrol(
    connection: sa.Connection, name: str, secret: str, request: Enrolment, *, logged_in: bool, signed: bool = False
) -> None:
    """Add a participant. The browser makes up the secret, so asking twice, after a lost reply, enrols once."""
    lock_study(connection, find_study(connection, name).name)
    study = find_study(connection, name)
    if find_participant(connection, secret):
        return
    words = study.definition.text.words
    if request.simulation_pass is None:
        admission = admit(connection, study, parameters_of(request.query), logged_in=logged_in, signed=signed)
    else:
        admission = _admit_simulated(connection, study, request.simulation_pass)
    consent = text_html(study.definition, "consent")
    if request.consent_version != consent_version(consent) or request.preview != (admission.source == "preview"):
        raise ConflictError(words.changed)
    recruiter_id, submission_id, _, recruiter_study_id = admission.arrival
    if recruiter_id and _has_taken_part(connection, id_hash(study, recruiter_id)):
        raise ConflictError(words.already_taken)

    connection.execute(insert_new(connection, consents), {"version": request.consent_version, "html": consent})
    participant_id = _add_participant(connection, study, admission, secret, request)
    if recruiter_id:
        ids = {
            "recruiter_id": recruiter_id,
            "submission_ids": [submission_id] if submission_id else [],
            "recruiter_study_id": recruiter_study_id,
        }
        connection.execute(recruits.insert().values(id=participant_id, id_hash=id_hash(study, recruiter_id), **ids))
    log_event(connection, participant_id, "consented", 0, f"Version {request.consent_version}")


def _admit_simulated(connection: sa.Connection, study: Study, secret: str) -> Admission:
    valid = sa.exists().where(simulation_passes.c.hash == secret_hash(secret), simulation_passes.c.study_id == study.id)
    if not connection.scalar(sa.select(valid)):
        raise ForbiddenError("This server does not know the simulation. Is it using the same database?")
    return Admission("simulated")


def _has_taken_part(connection: sa.Connection, hashed_id: str) -> bool:
    present, gone = (sa.exists().where(table.c.id_hash == hashed_id) for table in (recruits, departures))
    return bool(connection.scalar(sa.select(present | gone)))


def _add_participant(
    connection: sa.Connection, study: Study, admission: Admission, secret: str, request: Enrolment
) -> int:
    progress = _starting_progress(study, admission.phase)
    number, name = _next_name(connection, study, admission.source)
    observer = observers.insert().values(
        study_id=study.id,
        name=name,
        group=NAMING[admission.source][0],
        kind="human",
        source=admission.source,
        exclusion="unfinished",
    )
    participant_id: int = connection.execute(observer.returning(observers.c.id)).scalar_one()
    connection.execute(
        participants.insert().values(
            id=participant_id,
            study_id=study.id,
            number=number,
            secret_hash=secret_hash(secret),
            seed=secrets.token_hex(16),
            cell=emptiest_cell(connection, study, admission.source),
            consent_version=request.consent_version,
            consented_at=now(),
            seen_at=now(),
            device=request.screen.model_dump(),
            answers=None if admission.phase in ("consent", "questions") else {},
            **progress._asdict(),
        )
    )
    return participant_id


def _starting_progress(study: Study, start: str) -> Progress:
    """Give the place at which someone starts. A preview can skip to the last phase, or to either ending."""
    trained = Progress(phase_index=len(study.procedure.phases) - 1, passed_after=0)
    later = {
        "test": trained,
        "debrief": trained._replace(outcome="finished"),
        "criterion": Progress(outcome="criterion"),
    }
    return later.get(start, Progress())


def _next_name(connection: sa.Connection, study: Study, source: str) -> tuple[int, str]:
    alike = (observers.c.study_id == study.id, observers.c.source == source)
    last = connection.scalar(sa.select(sa.func.max(participants.c.number)).join(observers).where(*alike)) or 0
    if source == "collected":
        gone = sa.select(sa.func.max(departures.c.number)).where(departures.c.study_id == study.id)
        last = max(last, connection.scalar(gone) or 0)
    # An imported observer can have any name.
    names = ((number, f"{NAMING[source][1]}{number:03}") for number in count(last + 1))
    in_study = sa.select(observers.c.id).where(observers.c.study_id == study.id)
    return next(each for each in names if connection.scalar(in_study.where(observers.c.name == each[1])) is None)


def open_tab(connection: sa.Connection, participant: Participant, request: Opening) -> None:
    """Make this the one tab that may write."""
    study = study_by_id(connection, participant.study_id)
    if has_lost_place(connection, study, participant):
        raise ForbiddenError(study.definition.text.words.closed)
    if participant.tab not in (None, request.tab):
        gap = duration((now() - participant.seen_at).total_seconds())
        event = {"key": request.tab, "kind": "reloaded", "answered": participant.answered, "detail": f"After {gap}"}
        log_browser_events(connection, participant.id, [event])
    connection.execute(_update(participant.id, tab=request.tab, seen_at=now()))
    _note_submission(connection, study, participant.id, request.query)


def _note_submission(connection: sa.Connection, study: Study, participant_id: int, query: str) -> None:
    """Add the link's submission id to theirs. A recruiter can send one person several times, each under a new one."""
    try:
        submission_id = read_arrival(study, parameters_of(query)).submission_id
    except RefusedError:
        # They are already enrolled, so what their link lacks no longer matters.
        return
    theirs = recruits.c.id == participant_id
    known = connection.scalar(sa.select(recruits.c.submission_ids).where(theirs))
    if submission_id and known is not None and submission_id not in known and len(known) < MAX_SUBMISSION_IDS:
        connection.execute(recruits.update().where(theirs).values(submission_ids=[*known, submission_id]))


def store_answers(connection: sa.Connection, participant: Participant, given: Mapping[str, str]) -> None:
    """Store a participant's answers to the questions, unless they have answered before."""
    if participant.answers is None:
        questions = study_by_id(connection, participant.study_id).definition.questions
        answers = {each.name: _checked(each, given.get(each.name, "").strip()) for each in questions}
        connection.execute(_update(participant.id, answers=answers, seen_at=now()))


def _checked(question: Question, answer: str) -> str | None:
    if not answer and not question.required:
        return None
    in_range = re.fullmatch(r"-?[0-9]{1,10}", answer) and question.min <= int(answer) <= question.max
    if not {"choice": answer in question.options, "number": in_range, "text": answer}[question.kind]:
        raise RefusedError(f"{question.name}: That is not a possible answer.")
    return answer


def reissue_secret(connection: sa.Connection, participant: Participant, by: str) -> str:
    """Give a new secret to someone who has lost their browser's storage. The old one stops working."""
    secret = new_secret()
    connection.execute(_update(participant.id, secret_hash=secret_hash(secret)))
    log_event(connection, participant.id, "link_issued", participant.answered, f"By {by}")
    return secret


def erase(connection: sa.Connection, participant: Participant, outcome: str) -> None:
    """Delete all that is known of a participant, but for the fact that there was one.

    Call `Database.erase_log` after the commit.
    """
    if participant.source == "collected":
        trace = {"number": participant.number, "secret_hash": participant.secret_hash}
        if recruit := connection.execute(sa.select(recruits).where(recruits.c.id == participant.id)).first():
            connection.execute(stray_submissions.delete().where(stray_submissions.c.id_hash == recruit.id_hash))
            if UNGUESSABLE_SHAPE.fullmatch(recruit.recruiter_id):
                trace["id_hash"] = recruit.id_hash
        connection.execute(departures.insert().values(study_id=participant.study_id, outcome=outcome, **trace))
    connection.execute(observers.delete().where(observers.c.id == participant.id))


def remove_rehearsals(database: Database, study: Study, source: Literal["preview", "simulated"]) -> int:
    """Delete a study's previews or its simulated participants, and give their number."""
    people = (observers.c.study_id == study.id, observers.c.source == source, observers.c.kind == "human")
    with database.write() as connection:
        observer_ids = start_removing(connection, *people)
    remove_observers(database, observer_ids)
    return len(observer_ids)


def was_erased(connection: sa.Connection, secret: str) -> bool:
    return bool(connection.scalar(sa.select(sa.exists().where(departures.c.secret_hash == secret_hash(secret)))))


def _update(participant_id: int, **values: Any) -> sa.Update:
    return participants.update().where(participants.c.id == participant_id).values(**values)
