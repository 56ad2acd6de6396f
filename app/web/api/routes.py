"""The REST API."""

from functools import partial
from typing import Annotated, Any, Literal

import sqlalchemy as sa
from fastapi import APIRouter, Depends, Query, Request, Response
from pydantic_core import to_json

from app.accounts.tokens import Account
from app.analysis.estimate import Estimate
from app.analysis.measures import all_metrics
from app.design.definition import Definition
from app.design.network_plan import NetworkPlan
from app.errors import NotFoundError
from app.reports.exports.formats import csv_chunks
from app.reports.exports.privacy import study_without_codes
from app.reports.service import study_estimates
from app.runs.queue import cancel_run, queue_new_runs
from app.store.connection import Database
from app.store.tables.runs import runs
from app.store.tables.studies import studies
from app.store.tables.trials import observers, trials
from app.store.trials import FIELDS, select_trials
from app.studies.changes import save_study, set_status
from app.studies.study import Study
from app.web.access import studies_for, study_for
from app.web.api import schemas
from app.web.api.paging import Cursor, Limit, Page, after_cursor, fetch_page, page_of, whole_after_cursor
from app.web.dependencies import Config, CurrentStudy, Db, Login, RowId
from app.web.pages import attachment
from app.web.streams import Stream
from ml.errors import RefusedError


async def _refuse_unknown_parameters(request: Request) -> None:
    """A misspelt filter would otherwise be ignored, and the answer would look like the one that was asked for."""
    operation = request.app.openapi()["paths"][request.scope["route"].path][request.method.lower()]
    known = [each["name"] for each in operation.get("parameters", []) if each["in"] == "query"]
    for name in request.query_params:
        if name not in known:
            raise RefusedError(f"{name}: There is no such parameter here. There are: {', '.join(known) or 'none'}.")
        if len(request.query_params.getlist(name)) > 1:
            raise RefusedError(f"{name}: Give this parameter once.")


router = APIRouter(
    prefix="/api/v1",
    dependencies=[Depends(_refuse_unknown_parameters)],
    responses={"4XX": {"model": schemas.Problem, "description": "Refused."}},
)

# No control characters: PostgreSQL refuses a NUL.
_text_query = partial(Query, max_length=200, pattern=r"^[^\x00-\x1f]*$")
Text = Annotated[str | None, _text_query()]
MetricName = Annotated[str | None, _text_query(description=f"One of `{'`, `'.join(all_metrics())}`.")]
Ref = Annotated[str, Query(description="A study's name, or `name@1` for an earlier version.")]
Where = list[sa.ColumnElement[bool]]

_STUDY_COLUMNS = (studies.c.name.label("study"), studies.c.version.label("study_version"))
_TRIAL_COUNT = sa.select(sa.func.count()).where(trials.c.observer_id == observers.c.id).scalar_subquery()
_OBSERVERS = sa.select(observers, *_STUDY_COLUMNS, _TRIAL_COUNT.label("trials")).join(studies)
_RUNS = sa.select(runs, *_STUDY_COLUMNS).join(studies)


def _equal(*pairs: tuple[sa.ColumnElement[Any], object]) -> Where:
    return [column == value for column, value in pairs if value is not None]


def _study_id(database: Db, account: Login, study: Ref = "") -> int | None:
    return study_for(database, account, study).id if study else None


StudyId = Annotated[int | None, Depends(_study_id)]


async def _observer_filters(
    observer: Text = None,
    group: Text = None,
    kind: schemas.Kind | None = None,
    source: Annotated[schemas.Source | None, Query(description="Previews are left out unless asked for.")] = None,
    excluded: bool | None = None,
) -> Where:
    named = {"observer": observer, "group": group, "kind": kind, "source": source, "excluded": excluded}
    where = _equal(*((FIELDS[name].column, value) for name, value in named.items()))
    return where if source else [*where, observers.c.source != "preview"]


ObserverFilters = Annotated[Where, Depends(_observer_filters)]


def _study_record(database: Database, study: Study, account: Account) -> dict[str, Any]:
    shown = study_without_codes(database, study) if account.read_only else study
    return {field: getattr(shown, field) for field in schemas.Study.model_fields}


@router.get("/studies", response_model=Page[schemas.Study], tags=["Studies"])
def list_studies(database: Db, account: Login, cursor: Cursor = 0, limit: Limit = 100) -> Any:
    """Every version of every study."""
    found = studies_for(database, account, after_cursor(database, studies, cursor), limit=limit + 1)
    return page_of([_study_record(database, study, account) for study in found], limit)


@router.post("/studies", response_model=schemas.Study, status_code=201, tags=["Studies"])
def add_study(database: Db, account: Login, definition: Definition) -> Any:
    """Add a study as a draft. The body is a study file, as JSON."""
    return _study_record(database, save_study(database, definition, by=account.name, replace=False), account)


@router.get("/studies/{ref}", response_model=schemas.Study, tags=["Studies"])
def get_study(database: Db, study: CurrentStudy, account: Login) -> Any:
    return _study_record(database, study, account)


@router.patch("/studies/{ref}", response_model=schemas.Study, tags=["Studies"])
def change_status(database: Db, account: Login, study: CurrentStudy, change: schemas.StatusChange) -> Any:
    """Open or close a study."""
    with database.write() as connection:
        set_status(connection, study, change.status, by=account.name)
    return _study_record(database, study_for(database, account, study.id), account)


@router.get("/observers", response_model=Page[schemas.Observer], tags=["Observers"])
def list_observers(
    database: Db, study_id: StudyId, where: ObserverFilters, cursor: Cursor = 0, limit: Limit = 100
) -> Any:
    """Participants, trained networks, and simulated and imported observers."""
    query = _OBSERVERS.where(*where, *_equal((observers.c.study_id, study_id)))
    return fetch_page(database, query.where(whole_after_cursor(database, observers, cursor, study_id)), limit)


@router.get(
    "/trials",
    response_model=Page[schemas.Trial],
    responses={200: {"content": {"text/csv": {}}}},
    tags=["Trials"],
)
def list_trials(
    database: Db,
    study_id: StudyId,
    where: ObserverFilters,
    phase: Literal["training", "test"] | None = None,
    test_set: Literal["shared", "extended"] | None = None,
    condition: Text = None,
    category: Text = None,
    format: Annotated[Literal["json", "csv"], Query(description="CSV has every row after the cursor.")] = "json",
    cursor: Cursor = 0,
    limit: Limit = 1000,
) -> Response:
    """In the order in which they were stored."""
    named = {"study_id": study_id, "phase": phase, "test_set": test_set, "condition": condition, "category": category}
    query = select_trials(*where, *_equal(*((trials.c[name], value) for name, value in named.items())))
    query = query.where(whole_after_cursor(database, trials, cursor, study_id))
    if format == "csv":
        return Stream(csv_chunks(database, query), "text/csv", attachment("trials.csv"))
    # The rows are the schema's own columns, so validating them again would only cost time.
    return Response(to_json(fetch_page(database, query, limit)), media_type="application/json")


@router.get("/runs", response_model=Page[schemas.Run], tags=["Runs"])
def list_runs(
    database: Db, study_id: StudyId, status: schemas.RunStatus | None = None, cursor: Cursor = 0, limit: Limit = 100
) -> Any:
    query = _RUNS.where(*_equal((runs.c.study_id, study_id), (runs.c.status, status)))
    return fetch_page(database, query.where(after_cursor(database, runs, cursor)), limit)


@router.post("/runs", response_model=list[schemas.Run], status_code=201, tags=["Runs"])
def start_runs(settings: Config, database: Db, account: Login, study: Ref, plan: NetworkPlan) -> Any:
    """Queue a network, one run for each seed. The body has the fields of a study file's `[[networks]]`."""
    found = study_for(database, account, study)
    run_ids = queue_new_runs(settings, database, found, plan, by=account.name)
    return [get_run(database, account, run_id) for run_id in run_ids]


@router.get("/runs/{run_id}", response_model=schemas.Run, tags=["Runs"])
def get_run(database: Db, account: Login, run_id: RowId) -> Any:
    with database.read() as connection:
        run = connection.execute(_RUNS.where(runs.c.id == run_id)).mappings().first()
    if run is None:
        raise NotFoundError(f"There is no run {run_id}.")
    # Whoever may not open a study may not see its runs.
    study_for(database, account, run["study_id"])
    return run


@router.post("/runs/{run_id}/cancel", response_model=schemas.Run, tags=["Runs"])
def cancel(database: Db, account: Login, run_id: RowId) -> Any:
    run = get_run(database, account, run_id)
    with database.write() as connection:
        cancel_run(connection, run["id"], by=account.name)
    return get_run(database, account, run_id)


@router.get("/estimates", response_model=list[Estimate], tags=["Estimates"])
def list_estimates(
    database: Db,
    account: Login,
    study: Ref,
    metric: MetricName = None,
    observer: Text = None,
    condition: Text = None,
    extended: Annotated[bool, Query(description="Add networks' extended test images to the shared ones.")] = False,
    with_excluded: Annotated[bool, Query(description="Count excluded participants too.")] = False,
) -> Response:
    """The numbers on the results pages, as the records that `eyetoeye analyse --json` prints."""
    found = study_for(database, account, study)
    named = {"metric": metric, "observer": observer, "condition": condition}
    wanted = {field: value for field, value in named.items() if value is not None}
    records = [
        estimate.record()
        for estimate in study_estimates(database, found, extended=extended, with_excluded=with_excluded)
        if all(getattr(estimate, field) == value for field, value in wanted.items())
    ]
    return Response(to_json(records), media_type="application/json")
