"""What a participant's browser talks to, from arriving to leaving."""

from typing import Any

from fastapi import APIRouter, Request, Response
from markupsafe import Markup
from starlette.datastructures import QueryParams

from app.errors import NotFoundError, NotLoggedInError
from app.participants import enrolment, steps
from app.participants.definition import UNPAID_EXITS
from app.participants.messages import Answers, Enrolment, Opening, Refusal
from app.participants.records import find_participant, require_participant
from app.participants.recruiters import exit_for, id_parameter
from app.participants.secret_header import Secret
from app.participants.tables import departures
from app.participants.texts import consent_version, text_html
from app.studies.study import Study, find_study
from app.web.dependencies import Db, MaybeLogin
from app.web.pages import render
from app.web.throttle import Throttle
from ml.errors import RefusedError

# A lecture hall can sit behind one address.
MAX_ARRIVALS_PER_MINUTE = 600
arrivals = Throttle(MAX_ARRIVALS_PER_MINUTE, 60, "arrivals")

router = APIRouter()


@router.get("/p/next")
def next_step(secret: Secret, database: Db) -> dict[str, Any]:
    with database.read() as connection:
        return steps.next_step(connection, require_participant(connection, secret))


@router.post("/p/open")
def open_tab(opening: Opening, secret: Secret, database: Db) -> dict[str, Any]:
    with database.write() as connection:
        if not find_participant(connection, secret) and enrolment.was_erased(connection, secret):
            return {"erased": True}
        enrolment.open_tab(connection, require_participant(connection, secret, lock=True), opening)
    return {"erased": False}


@router.post("/p/answers")
def answer(given: Answers, secret: Secret, database: Db) -> dict[str, Any]:
    with database.write() as connection:
        enrolment.store_answers(connection, require_participant(connection, secret, lock=True), given.answers)
    return {}


@router.post("/p/withdraw")
def withdraw(secret: Secret, database: Db) -> dict[str, Any]:
    with database.write() as connection:
        if participant := find_participant(connection, secret, lock=True):
            enrolment.erase(connection, participant, "withdrew")
    return {}


@router.post("/s/{name}/enrol")
def enrol(
    name: str, body: Enrolment, secret: Secret, request: Request, database: Db, account: MaybeLogin
) -> dict[str, Any]:
    arrivals.count(request)
    with database.write() as connection:
        enrolment.enrol(connection, name, secret, body, logged_in=account is not None and not account.read_only)
    if body.simulation_pass is not None:
        arrivals.count(request, -1)
    return {}


@router.post("/s/{name}/leave")
def leave(name: str, body: Refusal, request: Request, database: Db, account: MaybeLogin) -> dict[str, Any]:
    """Count a visit that ended before consent. Nothing about the visitor is kept."""
    arrivals.count(request)
    with database.write() as connection:
        study = find_study(connection, name)
        if enrolment.admit(connection, study, QueryParams(body.query), logged_in=bool(account)).source == "collected":
            connection.execute(departures.insert().values(study_id=study.id, outcome=body.outcome))
    return {}


@router.get("/s/{name}")
def study_page(name: str, request: Request, database: Db, account: MaybeLogin) -> Response:
    """Even a closed study sends its page, since the browser may hold the secret of someone under way."""
    admission, refusal, status = None, "", 200
    with database.read() as connection:
        study = find_study(connection, name)
        try:
            admission = enrolment.admit(connection, study, request.query_params, logged_in=account is not None)
        except (NotLoggedInError, NotFoundError):
            raise
        except RefusedError as error:
            refusal, status = str(error), getattr(error, "status", 422)
    consent = text_html(study.definition, "consent") if admission else ""
    return render(
        request,
        "participant/study.html",
        status=status,
        text=study.definition.text,
        contact=study.definition.recruitment.contact,
        consent=Markup(consent),
        setup=_setup(study, request, admission) | {"refusal": refusal, "consent_version": consent_version(consent)},
    )


def _setup(study: Study, request: Request, admission: enrolment.Admission | None) -> dict[str, Any]:
    recruitment = study.definition.recruitment
    recruiter_id = request.query_params.get(id_parameter(recruitment), "").strip()
    return {
        "study": study.name,
        "person": recruiter_id.casefold(),
        "preview": admission is not None and admission.source == "preview",
        "jump": admission.phase if admission and "preview" in request.query_params else None,
        "words": study.definition.text.words.model_dump(),
        "device": study.definition.device.model_dump(),
        "exits": {each: exit_for(recruitment, each, recruiter_id) for each in UNPAID_EXITS},
    }
