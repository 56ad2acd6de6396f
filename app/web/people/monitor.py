"""The dashboard's pages about participants: the monitor, and one for each person."""

from math import ceil
from typing import Annotated, Literal

import sqlalchemy as sa
from fastapi import APIRouter, Form, Query, Request, Response

from app.collection import enrolment, listings, monitor, places, readings
from app.collection.payment.payments import bonus_of, bonuses_owed
from app.collection.records import recruiter_id_of
from app.collection.recruiters import entry_path, id_hash, person_query
from app.design.arm import button_order
from app.design.texts import major_units
from app.errors import ConflictError, NotFoundError
from app.reports.templating import templates
from app.store.connection import Database
from app.store.tables.participants import participants, recruits
from app.store.tables.trials import observers, trials
from app.studies.changes import log_change
from app.studies.exclusions import exclude_by_hand
from app.studies.study import Study
from app.web.access import study_for
from app.web.dependencies import CurrentStudy, Db, Login, RowId
from app.web.pages import attachment, public_url, redirect, render
from app.web.shown_once import redirect_showing, render_showing
from ml.errors import RefusedError

PAGE_ROWS = 50

Source = Literal["collected", "preview", "simulated", "imported"]
Line = Annotated[str, Form(max_length=300, pattern=r"^\P{Cc}*$")]

router = APIRouter(prefix="/studies/{ref}")
templates.filters.update(entry_path=entry_path, major_units=major_units)


@router.get("/participants")
def monitor_page(
    request: Request,
    study: CurrentStudy,
    database: Db,
    source: Source = "collected",
    page: Annotated[int, Query(ge=1, le=1_000_000)] = 1,
) -> Response:
    with database.read() as connection:
        sources = monitor.source_counts(connection, study)
        under_way, dropped_out = monitor.unfinished_counts(connection, study)
        return render(
            request,
            "people/monitor.html",
            study=study,
            stages=monitor.stage_counts(connection, study),
            full=places.is_full(connection, study),
            under_way=under_way,
            dropped_out=dropped_out,
            departures=monitor.departure_counts(connection, study),
            exclusions=monitor.exclusion_counts(connection, study),
            sources=sources,
            source=source,
            people=monitor.list_people(connection, study, source, limit=PAGE_ROWS, offset=(page - 1) * PAGE_ROWS),
            page=page,
            pages=ceil(sources.get(source, 0) / PAGE_ROWS),
        )


@router.get("/participants.csv")
def download_participants(study: CurrentStudy, database: Db) -> Response:
    with database.read() as connection:
        listing = listings.participants_csv(connection, study)
    return Response(listing, headers=attachment(f"{study.name}-participants.csv"), media_type="text/csv")


@router.post("/participants/recruiter-ids")
def download_recruiter_ids(study: CurrentStudy, database: Db, account: Login) -> Response:
    """Send the list of ids. This is a POST because it is logged, and so that a read-only token cannot ask."""
    with database.read() as connection:
        listing = listings.recruiter_ids_csv(connection, study)
    with database.write() as connection:
        log_change(connection, study.id, account.name, "Recruiters' ids downloaded")
    return Response(listing, headers=attachment(f"{study.name}-recruiter-ids.csv"), media_type="text/csv")


@router.post("/participants/find")
def find_by_recruiter_id(study: CurrentStudy, database: Db, account: Login, recruiter_id: Line) -> Response:
    """Go to a person's page. This is a POST to keep the id out of addresses, and so out of a proxy's log."""
    query = sa.select(participants).join(recruits).where(recruits.c.id_hash == id_hash(study, recruiter_id.strip()))
    with database.read() as connection:
        if (found := connection.execute(query).first()) is None:
            raise NotFoundError("No participant of this study has that id. They may have withdrawn.")
    return redirect(f"{study_for(database, account, found.study_id).path}/participants/{found.id}")


@router.post("/participants/remove")
def remove_rehearsals(
    study: CurrentStudy, database: Db, source: Annotated[Literal["preview", "simulated"], Form()]
) -> Response:
    enrolment.remove_rehearsals(database, study, source)
    return redirect(f"{study.path}/participants")


@router.get("/participants/{observer_id}")
def person_page(request: Request, study: CurrentStudy, database: Db, observer_id: RowId) -> Response:
    labels = study.definition.protocol.labels
    with database.read() as connection:
        person = monitor.find_person(connection, study, observer_id)
        credit = sa.select(*recruits.c["credited_at", "credit_problem"]).where(recruits.c.id == observer_id)
        return render_showing(
            request,
            "people/person.html",
            study=study,
            person=person,
            buttons=[labels.get(each, each) for each in button_order(study.categories, person.row.cell or 0)],
            blocks=connection.execute(_blocks(observer_id)).all(),
            events=monitor.event_log(connection, observer_id),
            texts=readings.texts_read(connection, study, observers.c.id == observer_id),
            recruit=connection.execute(credit).first(),
            bonus=bonus_of(connection, observer_id),
            owed=next(iter(bonuses_owed(connection, study, participants.c.id == observer_id)), None),
        )


def _blocks(observer_id: int) -> sa.Executable:
    return (
        sa.select(
            *trials.c["phase", "block"],
            sa.func.count().label("trials"),
            sa.func.count().filter(trials.c.correct).label("correct"),
            sa.func.avg(trials.c.rt_ms).label("rt_ms"),
            sa.func.min(trials.c.exposure_ms).label("shortest_ms"),
            sa.func.max(trials.c.exposure_ms).label("longest_ms"),
            sa.func.max(trials.c.longest_frame_gap_ms).label("gap_ms"),
        )
        .where(trials.c.observer_id == observer_id)
        .group_by(trials.c.phase, trials.c.block)
        .order_by(sa.func.min(trials.c.position))
    )


@router.post("/participants/{observer_id}/exclude")
def exclude(study: CurrentStudy, database: Db, account: Login, observer_id: RowId, reason: Line) -> Response:
    if not reason.strip():
        raise RefusedError("Give a reason for the exclusion.")
    return _set_by_hand(study, database, observer_id, reason.strip(), account.name)


@router.post("/participants/{observer_id}/include")
def include(study: CurrentStudy, database: Db, account: Login, observer_id: RowId) -> Response:
    return _set_by_hand(study, database, observer_id, None, account.name)


def _set_by_hand(study: Study, database: Database, observer_id: int, reason: str | None, by: str) -> Response:
    with database.write() as connection:
        row = monitor.find_row(connection, study, observer_id)
        exclude_by_hand(connection, study, row, reason, by)
        # The reason is about a person, so it stays with their data and goes when they do.
        log_change(connection, study.id, by, f"{row.name} {'excluded' if reason else 'no longer excluded'} by hand")
    return redirect(f"{study.path}/participants/{observer_id}")


@router.post("/participants/{observer_id}/recruiter-id")
def show_recruiter_id(
    request: Request, study: CurrentStudy, database: Db, account: Login, observer_id: RowId
) -> Response:
    with database.write() as connection:
        row = monitor.find_row(connection, study, observer_id)
        if (recruiter_id := recruiter_id_of(connection, observer_id)) is None:
            raise NotFoundError(f"{row.name} has no recruiter's id.")
        log_change(connection, study.id, account.name, f"{row.name}'s recruiter's id shown")
    return redirect_showing(request, f"{study.path}/participants/{observer_id}", recruiter_id=recruiter_id)


@router.post("/participants/{observer_id}/link")
def issue_link(request: Request, study: CurrentStudy, database: Db, account: Login, observer_id: RowId) -> Response:
    with database.write() as connection:
        row = monitor.find_row(connection, study, observer_id)
        if row.source != "collected":
            raise ConflictError("Only a real participant can be given a link.")
        secret = enrolment.reissue_secret(connection, row, account.name)
        recruiter_id = recruiter_id_of(connection, observer_id)
        holding = ", which holds their recruiter's id" if recruiter_id else ""
        log_change(connection, study.id, account.name, f"{row.name} given a new link{holding}")
    query = person_query(study.definition.recruitment, recruiter_id)
    link = f"{public_url(request)}/s/{study.name}{query}#resume={secret}"
    return redirect_showing(request, f"{study.path}/participants/{observer_id}", link=link)


@router.post("/participants/{observer_id}/delete")
def delete(study: CurrentStudy, database: Db, account: Login, observer_id: RowId) -> Response:
    with database.write() as connection:
        row = monitor.find_row(connection, study, observer_id)
        enrolment.erase(connection, row, "deleted")
        log_change(connection, study.id, account.name, f"{row.name} deleted")
    database.erase_log()
    return redirect(f"{study.path}/participants?source={row.source}")
