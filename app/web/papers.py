"""A paper's page of runs, verdicts and figures, its downloads, and the button that queues its runs."""

from typing import Annotated, Any

from fastapi import APIRouter, Depends, HTTPException, Request, Response
from pydantic import TypeAdapter, ValidationError

from app.errors import NotFoundError, field_problems
from app.papers.attempts import find_attempts, queue_missing, with_weights
from app.papers.catalogue import PAPERS
from app.papers.paper import Paper
from app.papers.time_left import time_left
from app.reports.links import Links
from app.reports.verdicts import tallies
from app.runs.heartbeats import live_workers
from app.runs.weight_files import weight_names
from app.web.dependencies import Config, Db, Login, PostedForm
from app.web.pages import attachment, redirect, render
from app.web.results.downloads import LIBRARY, ChartKind, ChartWidth, chart_response
from ml.errors import RefusedError

router = APIRouter(prefix="/replications/{paper_name}")


def _paper(paper_name: str, request: Request) -> Paper[Any]:
    if paper_name not in PAPERS:
        raise HTTPException(404)
    paper = PAPERS[paper_name]
    # Never the command's options, which can name files on this machine.
    chosen = {name: value for name, value in request.query_params.items() if name in ("scale", *paper.page_options)}
    try:
        return TypeAdapter[Paper[Any]](paper).validate_python(chosen)
    except ValidationError as error:
        raise RefusedError("\n".join(field_problems(error))) from None


Chosen = Annotated[Paper[Any], Depends(_paper)]


def _links(paper: Paper[Any], *options: str) -> Links:
    return Links(f"/replications/{paper.name}", {name: getattr(paper, name) for name in ("scale", *options)})


@router.get("")
def page(request: Request, settings: Config, database: Db, paper: Chosen) -> Response:
    with database.read() as connection:
        workers = live_workers(connection, settings)
    attempts = find_attempts(database, paper.experiments())
    evidence = paper.evidence(database, attempts, for_page=True)
    sections = paper.verdicts(evidence)
    return render(
        request,
        f"{paper.name}/page.html",
        paper=paper,
        r=_links(paper, *paper.page_options),
        attempts=attempts,
        evidence=evidence,
        sections=sections,
        tallies=tallies(sections),
        figures={each.name: each for each in paper.figures(evidence)},
        time_left=time_left(attempts, len(workers)),
        has_worker=bool(workers),
        weight_names=weight_names(settings),
        library=LIBRARY,
    )


@router.post("")
def start(settings: Config, database: Db, account: Login, form: PostedForm, paper: Chosen) -> Response:
    files = {name: file for name in paper.pretrained if isinstance(file := form.get(name), str) and file}
    queue_missing(settings, database, with_weights(paper.experiments(), files), by=account.name)
    return redirect(_links(paper).link())


@router.get("/charts/{name}.{kind}")
def chart(database: Db, paper: Chosen, name: str, kind: ChartKind, width_px: ChartWidth = 860) -> Response:
    evidence = paper.evidence(database, find_attempts(database, paper.experiments()), for_page=kind == "json")
    drawing = next((each.drawing() for each in paper.figures(evidence) if each.name == name), None)
    if drawing is None:
        raise NotFoundError(f"There is no {name!r} chart yet.")
    return chart_response(drawing, drawing.spec, f"{paper.download_prefix}-{name}", kind, width_px)


@router.get("/{path:path}")
def file(database: Db, paper: Chosen, path: str) -> Response:
    if not path:
        return redirect(_links(paper, *paper.page_options).link())
    if (found := paper.file(database, path)) is None:
        raise HTTPException(404)
    headers = attachment(found.download_name) if found.download_name else {"Cache-Control": "private, max-age=86400"}
    return Response(found.content, media_type=found.media_type, headers=headers)
