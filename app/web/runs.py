"""The dashboard's pages about network runs."""

from collections.abc import Mapping

import sqlalchemy as sa
from fastapi import APIRouter, Request, Response
from starlette.datastructures import UploadFile

from app.analysis.intervals import Interval
from app.design.network_plan import plan_from
from app.design.observers.catalogue import OBSERVERS
from app.design.options import choices_of
from app.errors import NotFoundError
from app.runs import queue
from app.runs.describe import checked_on, progress_line
from app.runs.heartbeats import live_workers
from app.runs.rows import Run
from app.runs.scores import run_scores
from app.runs.weight_files import MAX_WEIGHTS_BYTES, store_weights, weight_names
from app.settings import Settings
from app.store.connection import Database
from app.store.tables.runs import ACTIVE
from app.studies.study import Study
from app.web.dependencies import Config, CurrentStudy, Db, Login, PostedForm, RowId
from app.web.pages import redirect, render
from ml.errors import RefusedError

router = APIRouter(prefix="/studies/{ref}")


@router.get("/runs")
def runs_page(request: Request, settings: Config, database: Db, study: CurrentStudy) -> Response:
    return _runs_page(request, settings, database, study, {}, None)


def _runs_page(
    request: Request,
    settings: Settings,
    database: Database,
    study: Study,
    typed: Mapping[str, str],
    problem: str | None,
) -> Response:
    with database.read() as connection:
        runs = queue.study_runs(connection, study.id)[::-1]
        workers = live_workers(connection, settings)
    return render(
        request,
        "runs/runs.html",
        status=422 if problem else 200,
        study=study,
        runs=runs,
        waiting=any(run.status in ACTIVE for run in runs),
        workers=workers,
        progress_line=progress_line,
        checked_on=checked_on,
        weight_options=[(name, name) for name in weight_names(settings)],
        defaults=plan_from({}),
        tasks=[(each.name, each.title or each.name) for each in OBSERVERS.values()],
        own_options={option.name: option for each in OBSERVERS.values() for option in each.options}.values(),
        choices_of=choices_of,
        typed=typed,
        problem=problem,
    )


@router.post("/runs")
def start_runs(
    request: Request, settings: Config, database: Db, account: Login, study: CurrentStudy, form: PostedForm
) -> Response:
    typed = {field: value.strip() for field, value in form.items() if isinstance(value, str) and value.strip()}
    try:
        queue.queue_new_runs(settings, database, study, plan_from(typed), by=account.name)
    except RefusedError as error:
        return _runs_page(request, settings, database, study, typed, str(error))
    return redirect(f"{study.path}/runs")


@router.post("/runs/planned")
def start_planned(settings: Config, database: Db, account: Login, study: CurrentStudy) -> Response:
    queue.queue_planned(settings, database, study, by=account.name)
    return redirect(f"{study.path}/runs")


@router.post("/weights", max_body_size=MAX_WEIGHTS_BYTES)
def upload_weights(settings: Config, study: CurrentStudy, form: PostedForm) -> Response:
    upload = form.get("file")
    if not isinstance(upload, UploadFile) or not upload.filename:
        raise RefusedError("Choose a .safetensors file.")
    store_weights(settings, upload.filename, upload.file)
    return redirect(f"{study.path}/runs")


@router.get("/runs/{run_id}")
def run_page(request: Request, database: Db, study: CurrentStudy, run_id: RowId) -> Response:
    with database.read() as connection:
        run = _run_of(connection, study, run_id)
    return render(
        request,
        "runs/run.html",
        study=study,
        run=run,
        plan=run.network_plan,
        name=queue.run_name(run),
        active=run.status in ACTIVE,
        line=progress_line(run),
        checked_on=checked_on(run),
        accuracies=_accuracies(database, study, run) if run.status == "done" else {},
    )


def _accuracies(database: Database, study: Study, run: Run) -> dict[str, list[Interval | None]]:
    """Give each tested condition's accuracy on the images that people see, and with the run's further images too."""
    scores = run_scores(database, run.id)
    found = {condition: [each.accuracy(run.label, condition) for each in scores] for condition in study.conditions}
    return {condition: both for condition, both in found.items() if any(both)}


@router.post("/runs/{run_id}/cancel")
def cancel(database: Db, account: Login, study: CurrentStudy, run_id: RowId) -> Response:
    with database.write() as connection:
        queue.cancel_run(connection, _run_of(connection, study, run_id).id, by=account.name)
    return redirect(f"{study.path}/runs")


@router.post("/runs/{run_id}/delete")
def delete(settings: Config, database: Db, account: Login, study: CurrentStudy, run_id: RowId) -> Response:
    with database.read() as connection:
        run = _run_of(connection, study, run_id)
    queue.delete_run(settings, database, run.id, by=account.name)
    return redirect(f"{study.path}/runs")


def _run_of(connection: sa.Connection, study: Study, run_id: int) -> Run:
    run = queue.find_run(connection, run_id)
    if run.study_id != study.id:
        raise NotFoundError(f"This study has no run {run_id}.")
    return run
