"""What a participant's browser talks to, from arriving to leaving."""

from fastapi import APIRouter, Request, Response
from markupsafe import Markup
from starlette.datastructures import QueryParams

from app.accounts.tokens import Account
from app.collection import enrolment, readings, signed_links, sona, steps
from app.collection.messages import Answers, Credit, Done, Enrolment, Opened, Opening, Refusal
from app.collection.records import NOT_ENROLLED, find_participant, require_participant
from app.collection.recruiters import exit_for, id_parameter, person_query
from app.design.people import UNPAID_EXITS
from app.design.texts import text_html, text_version, words_html
from app.errors import NotFoundError, NotLoggedInError
from app.store.connection import Database
from app.store.tables.participants import departures
from app.studies.study import Study
from app.web.access import study_for_participant
from app.web.dependencies import Config, Db, MaybeLogin, Secret
from app.web.pages import public_url, render
from ml.errors import RefusedError

router = APIRouter()


@router.get("/p/next")
def next_step(secret: Secret, database: Db, request: Request) -> steps.Step:
    with database.read() as connection:
        participant = require_participant(connection, secret)
        step = steps.next_step(connection, request.app.state.courses, participant)
        reading = readings.reading_in(step)
        if reading and readings.is_recorded(connection, participant.id, reading):
            reading = None
    if reading:
        with database.write() as connection:
            readings.record(connection, require_participant(connection, secret, lock=True).id, reading)
    return step


@router.post("/p/open")
def open_tab(opening: Opening, secret: Secret, database: Db) -> Opened:
    with database.write() as connection:
        if not find_participant(connection, secret) and enrolment.was_erased(connection, secret):
            return Opened(erased=True)
        participant = require_participant(connection, secret, lock=True)
        if opening.wording:
            words = words_html(study_for_participant(connection, opening.wording.study).definition.text)
            # Its words could no longer be recorded, so the page reloads.
            if opening.wording.version != text_version(words):
                return Opened(outdated=True)
            readings.record(connection, participant.id, readings.Reading("words", words))
        enrolment.open_tab(connection, participant, opening)
    return Opened()


@router.post("/p/answers")
def answer(given: Answers, secret: Secret, database: Db) -> Done:
    with database.write() as connection:
        enrolment.store_answers(connection, require_participant(connection, secret, lock=True), given.answers)
    return Done()


@router.post("/p/credit")
def claim_credit(secret: Secret, database: Db, settings: Config) -> Credit:
    with database.read() as connection:
        participant = require_participant(connection, secret)
    return Credit(granted=sona.grant_credit(database, settings, participant.id))


@router.post("/p/withdraw")
def withdraw(secret: Secret, database: Db) -> Done:
    """Erase a participant. This succeeds only if the data are gone, whether by this request or an earlier one."""
    with database.write() as connection:
        if participant := find_participant(connection, secret, lock=True):
            enrolment.erase(connection, participant, "withdrew")
        elif not enrolment.was_erased(connection, secret):
            raise NotLoggedInError(NOT_ENROLLED)
    database.erase_log()
    return Done()


@router.post("/s/{name}/enrol")
def enrol(name: str, body: Enrolment, secret: Secret, request: Request, database: Db, account: MaybeLogin) -> Done:
    request.app.state.arrivals.count(request)
    _, ticket = _study_and_ticket(request, database, name, QueryParams(body.query))
    with database.write() as connection:
        enrolment.enrol(connection, name, secret, body, logged_in=_may_preview(account), signed=bool(ticket))
    if body.simulation_pass is not None:
        request.app.state.arrivals.count(request, -1)
    return Done()


@router.post("/s/{name}/leave")
def leave(name: str, body: Refusal, request: Request, database: Db, account: MaybeLogin) -> Done:
    """Count a visit that ended before consent. Nothing about the visitor is kept."""
    request.app.state.arrivals.count(request)
    parameters = QueryParams(body.query)
    study, ticket = _study_and_ticket(request, database, name, parameters)
    with database.write() as connection:
        admission = enrolment.admit(connection, study, parameters, logged_in=_may_preview(account), signed=bool(ticket))
        if admission.source == "collected":
            connection.execute(departures.insert().values(study_id=study.id, outcome=body.outcome))
    return Done()


@router.get("/s/{name}")
def study_page(name: str, request: Request, database: Db, account: MaybeLogin) -> Response:
    """Send the study's page, even if it is closed, since the browser may hold the secret of someone under way."""
    admission, refusal, status = None, "", 200
    study, ticket = _study_and_ticket(request, database, name, request.query_params)
    with database.read() as connection:
        try:
            admission = enrolment.admit(
                connection, study, request.query_params, logged_in=_may_preview(account), signed=bool(ticket)
            )
        except NotLoggedInError, NotFoundError:
            raise
        except RefusedError as error:
            refusal, status = str(error), getattr(error, "status", 422)
    consent = text_html(study.definition, "consent") if admission else ""
    about_arrival = {"refusal": refusal, "ticket": ticket, "consent_version": text_version(consent)}
    return render(
        request,
        "participant/study.html",
        status=status,
        text=study.definition.text,
        contact=study.definition.recruitment.contact,
        has_bonus=study.definition.payment.max_bonus_pence > 0,
        consent=Markup(consent),
        setup=_setup(study, request, admission) | about_arrival,
    )


def _may_preview(account: Account | None) -> bool:
    return account is not None and not account.read_only


def _study_and_ticket(
    request: Request, database: Database, name: str, parameters: QueryParams
) -> tuple[Study, str | None]:
    with database.read() as connection:
        study = study_for_participant(connection, name)
    keys_url = request.app.state.settings.prolific_keys_url
    return study, signed_links.ticket_for(database, study, parameters, site_url=public_url(request), keys_url=keys_url)


def _setup(study: Study, request: Request, admission: enrolment.Admission | None) -> dict[str, object]:
    recruitment = study.definition.recruitment
    recruiter_id = request.query_params.get(id_parameter(recruitment), "").strip()
    is_preview = admission is not None and admission.source == "preview"
    # Once real people come, any code may be one that pays, such as a screen-out's.
    withholds_codes = is_preview and study.status in ("open", "closed")
    no_exit = {"code": "", "url": ""}
    return {
        "study": study.name,
        "person": recruiter_id.casefold(),
        "person_query": person_query(recruitment, recruiter_id),
        "preview": is_preview,
        # Someone whom a recruiter seems to have sent expects to be paid, and could overlook a banner.
        "unpaid_preview": is_preview and bool(withholds_codes or recruiter_id),
        "jump": admission.phase if admission and "preview" in request.query_params else None,
        "words": study.definition.text.words.model_dump(),
        "wording": {"study": study.ref, "version": text_version(words_html(study.definition.text))},
        "device": study.definition.device.model_dump(),
        "exits": {
            each: no_exit if withholds_codes else exit_for(recruitment, each, recruiter_id) for each in UNPAID_EXITS
        },
    }
