"""The results pages, and each chart's downloads."""

from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Request
from fastapi.responses import HTMLResponse, Response

from app.analysis.agreement import disagreement
from app.collection.monitor import stage_counts
from app.errors import NotFoundError
from app.reports.exports.privacy import study_without_codes
from app.reports.figures import figures
from app.reports.finding import finding
from app.reports.results import Results, View
from app.reports.service import chart_results, prompt_results
from app.studies.stimuli import stored_stimuli
from app.web.dependencies import CurrentStudy, Db, Login
from app.web.pages import render
from app.web.results.downloads import LIBRARY, ChartKind, ChartWidth, chart_response
lazy from app.reports import charts
lazy from app.reports.theme import browser_library

router = APIRouter()

GALLERY_IMAGES = 48
_PATH = "/studies/{ref}/results"


def _results(database: Db, account: Login, study: CurrentStudy, view: Annotated[View, Depends()]) -> Results:
    return prompt_results(database, study_without_codes(database, study) if account.read_only else study, view)


Shown = Annotated[Results, Depends(_results)]


def _page(request: Request, database: Db, results: Results, name: str, **context: Any) -> HTMLResponse:
    with database.read() as connection:
        stages = stage_counts(connection, results.study)
    context |= {"study": results.study, "r": results, "stages": stages, "library": LIBRARY}
    return render(request, f"results/{name}.html", **context)


def _known(condition: str | None, results: Results) -> str | None:
    if condition and results.is_current and condition not in results.conditions:
        raise NotFoundError(f"This study has no condition called {condition!r}.")
    return condition or None


@router.get(_PATH)
def summary(request: Request, database: Db, results: Shown, condition: str | None = None) -> HTMLResponse:
    drawn = figures(results, _known(condition, results))
    return _page(request, database, results, "summary", figures=drawn, finding=finding(results), condition=condition)


@router.get(_PATH + "/comparison")
def comparison(request: Request, database: Db, results: Shown) -> HTMLResponse:
    return _page(request, database, results, "comparison", figures=figures(results))


@router.get(_PATH + "/images")
def gallery(request: Request, database: Db, results: Shown, network: str | None = None) -> HTMLResponse:
    if network and results.is_current and network not in results.networks:
        raise NotFoundError(f"This study has no results from a network called {network!r}.")
    network = network or next(iter(results.networks), None)
    answers, images = results.analysed.answers, []
    if network and results.people and answers is not None:
        images = disagreement(answers, results.people, network).head(GALLERY_IMAGES).to_dicts()
    with database.read() as connection:
        stored = {stimulus.hash for stimulus in stored_stimuli(connection, results.study.id)}
    return _page(request, database, results, "images", network=network, images=images, stored=stored)


@router.get(_PATH + "/stimuli/{stimulus:path}")
def one_image(request: Request, database: Db, results: Shown, stimulus: str) -> HTMLResponse:
    with database.read() as connection:
        stored = [each for each in stored_stimuli(connection, results.study.id) if each.hash == stimulus]
    answers = results.analysed.answers
    rows = [] if answers is None else answers.filter(stimulus=stimulus).to_dicts()
    if not stored and not rows:
        raise NotFoundError("This study has no such image.")
    # One imported name can stand for an image in several conditions.
    uses = {(each.phase, each.condition, each.category): list[dict[str, Any]]() for each in stored}
    for row in rows:
        uses.setdefault((row["phase"], row["condition"], row["category"]), []).append(row)
    return _page(request, database, results, "stimulus", stimulus=stimulus, is_stored=bool(stored), uses=uses)


@router.get(_PATH + "/charts/{name}.{kind}")
def chart(
    database: Db,
    study: CurrentStudy,
    view: Annotated[View, Depends()],
    name: str,
    kind: ChartKind,
    condition: str | None = None,
    width_px: ChartWidth = 860,
) -> Response:
    results = chart_results(database, study, view, for_page=kind == "json")
    figure = figures(results, _known(condition, results)).get(name)
    if figure is None:
        raise NotFoundError(f"This study has no {name!r} chart yet.")
    return chart_response(figure, partial(charts.spec, figure, results), f"{results.study.name}-{name}", kind, width_px)


@router.get(LIBRARY)
def chart_library() -> Response:
    headers = {"Cache-Control": "private, max-age=31536000, immutable"}
    return Response(browser_library(), media_type="text/javascript", headers=headers)
