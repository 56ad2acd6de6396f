"""The page of SVRT's tables, claims and charts, and the button that queues its runs."""

from functools import partial
from typing import Annotated

import numpy as np
import polars as pl
from fastapi import APIRouter, Path, Query, Request, Response

from app.errors import NotFoundError
from app.files.csv_writing import as_csv
from app.papers.shape.attempts import time_left_line
from app.papers.svrt.attempts import find_attempts, queue_replication, time_left
from app.papers.svrt.claims import CLAIMS
from app.papers.svrt.comparison import tables
from app.papers.svrt.evidence import Evidence
from app.papers.svrt.experiments import Scale
from app.papers.svrt.figures import TARGETS_PERCENT, figures
from app.papers.svrt.published import CREDIT
from app.runs.heartbeats import live_workers
from app.web.dependencies import Config, Db, Login
from app.web.links import Links
from app.web.pages import attachment, redirect, render
from app.web.results.downloads import LIBRARY, ChartKind, ChartWidth, chart_response
from ml.stimuli.pixels import to_png
from ml.stimuli.svrt.images import Svrt
from ml.stimuli.svrt.names import RULES
lazy from app.papers.svrt import charts

router = APIRouter()

PATH = "/replications/svrt"
TargetPercent = Annotated[int, Query(ge=51, le=100)]


def _evidence(database: Db, scale: Scale) -> Evidence:
    with database.read() as connection:
        attempts = find_attempts(connection, scale)
    return Evidence(database, scale, attempts)


@router.get(PATH)
def svrt(
    request: Request, settings: Config, database: Db, scale: Scale = "quick", target: TargetPercent = 90
) -> Response:
    evidence = _evidence(database, scale)
    with database.read() as connection:
        workers = live_workers(connection, settings)
    left = time_left(evidence.attempts, len(workers))
    return render(
        request,
        "papers/svrt.html",
        r=Links(PATH, {"scale": scale, "target": target}),
        scale=scale,
        attempts=evidence.attempts,
        studies=evidence.studies,
        findings={name: [(claim, claim.finding(evidence)) for claim in claims] for name, claims in CLAIMS.items()},
        tables=tables(evidence),
        figures=figures(evidence, target / 100),
        targets={percent: f"{percent}%" for percent in TARGETS_PERCENT},
        rules=RULES,
        credit=CREDIT,
        time_left=left and time_left_line(left),
        has_worker=bool(workers),
        library=LIBRARY,
    )


@router.post(PATH)
def start(settings: Config, database: Db, account: Login, scale: Scale = "quick") -> Response:
    queue_replication(settings, database, scale, by=account.name)
    return redirect(Links(PATH, {"scale": scale}).link())


@router.get(PATH + "/charts/{name}.{kind}")
def chart(
    database: Db,
    name: str,
    kind: ChartKind,
    scale: Scale = "quick",
    target: TargetPercent = 90,
    width_px: ChartWidth = 860,
) -> Response:
    figure = figures(_evidence(database, scale), target / 100).get(name)
    if figure is None:
        raise NotFoundError(f"There is no {name!r} chart yet.")

    return chart_response(figure, partial(charts.spec, figure), f"svrt-{name}", kind, width_px)


@router.get(PATH + "/accuracy.csv")
def accuracy_file(database: Db, scale: Scale = "quick") -> Response:
    columns = {id(column): column for table in tables(_evidence(database, scale)) for column in table.columns}
    rows = [
        {"observer": column.title, "setting": column.subtitle, "published": column.published, "problem": problem}
        | {"variant": variant, "value": cell.value, "interval": cell.detail}
        for column in columns.values()
        for (problem, variant), cell in sorted(column.cells.items())
    ]
    content = b"".join(as_csv([pl.DataFrame(rows)]))
    return Response(content, media_type="text/csv", headers=attachment("svrt-accuracy.csv"))


@router.get(PATH + "/examples/{problem}.png")
def example(problem: Annotated[int, Path(ge=1, le=len(RULES))]) -> Response:
    """Category 0 and category 1, side by side."""
    first, second = (Svrt(problem).draw("test", category, "base", 0) for category in "01")
    pixels = np.hstack([first, np.full((len(first), 2), 200, np.uint8), second])
    return Response(to_png(pixels), media_type="image/png", headers={"Cache-Control": "private, max-age=86400"})
