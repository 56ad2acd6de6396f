"""The page of the shape paper's claims and figures, and the button that queues its runs."""

from typing import Literal

from fastapi import APIRouter, Request, Response

from app.errors import NotFoundError
from app.papers.shape.attempts import find_attempts, queue_replication, time_left, time_left_line
from app.papers.shape.claims import NETWORK_CLAIMS, PEOPLE_CLAIMS
from app.papers.shape.evidence import Evidence
from app.papers.shape.paper_figures import PAPER_FIGURES
from app.papers.shape.regimes import NETWORKS, REGIMES, Scale
from app.reports.verdicts import tally
from app.runs.heartbeats import live_workers
from app.runs.weight_files import weight_names
from app.web.dependencies import Config, Db, Login, PostedForm
from app.web.links import Links
from app.web.pages import redirect, render
from app.web.results import representations as study_pages
from app.web.results.downloads import LIBRARY, ChartKind, ChartWidth

router = APIRouter()

PATH = "/replications/shape"
Network = Literal["vgg16", "alexnet"]


@router.get(PATH)
def shape(
    request: Request, settings: Config, database: Db, scale: Scale = "quick", network: Network = "vgg16"
) -> Response:
    with database.read() as connection:
        attempts, workers = find_attempts(connection, scale), live_workers(connection, settings)
    evidence = {name: Evidence(database, attempts, name, for_page=True) for name in NETWORKS}
    findings = {
        section: [(claim, {name: claim.finding(own) for name, own in evidence.items()}) for claim in claims]
        for section, claims in NETWORK_CLAIMS.items()
    }
    left = time_left(attempts, len(workers))
    return render(
        request,
        "papers/shape.html",
        r=Links(PATH, {"scale": scale, "network": network}),
        scale=scale,
        network=network,
        networks=NETWORKS,
        regimes=REGIMES,
        attempts=attempts,
        evidence=evidence,
        findings=findings,
        tallies={name: tally(found[name] for rows in findings.values() for _, found in rows) for name in NETWORKS},
        people_findings=[(claim, claim.finding(evidence[network])) for claim in PEOPLE_CLAIMS],
        figures=[(each.heading(network), each.drawing(evidence[network], network)) for each in PAPER_FIGURES.values()],
        time_left=left and time_left_line(left),
        has_worker=bool(workers),
        weight_names=weight_names(settings),
        library=LIBRARY,
    )


@router.post(PATH)
def start(settings: Config, database: Db, account: Login, form: PostedForm, scale: Scale = "quick") -> Response:
    files = {name: file for name in NETWORKS if isinstance(file := form.get(name), str) and file}
    queue_replication(settings, database, scale, list(NETWORKS), files, by=account.name)
    return redirect(Links(PATH, {"scale": scale}).link())


@router.get(PATH + "/charts/{name}.{kind}")
def chart(
    database: Db,
    name: str,
    kind: ChartKind,
    scale: Scale = "quick",
    network: Network = "vgg16",
    width_px: ChartWidth = 860,
) -> Response:
    with database.read() as connection:
        evidence = Evidence(database, find_attempts(connection, scale), network, for_page=kind == "json")
    drawing = PAPER_FIGURES[name].drawing(evidence, network) if name in PAPER_FIGURES else None
    if drawing is None:
        raise NotFoundError(f"There is no {name!r} chart for {NETWORKS[network]} yet.")
    return study_pages.drawing_response(drawing, f"shape-{scale}-{network}-{name}", kind, width_px)
