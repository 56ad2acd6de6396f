"""A study's Representations tab: naming, landscapes and layer similarity, for any study that has the data."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Request, Response

from app.errors import NotFoundError
from app.reports.drawing import Drawing
from app.reports.links import Links
from app.reports.representations import figures
from app.reports.representations.landscapes import Landscape
from app.reports.representations.naming import naming_rates
from app.reports.representations.similarity import Similarity
from app.reports.results import View
from app.reports.service import chart_results
from app.runs import evaluations
from app.runs.describe import progress_line
from app.runs.queue import run_name, study_runs
from app.runs.rows import Evaluation, Run
from app.store.connection import Database
from app.store.tables.runs import DONE_OR_UNDER_WAY
from app.studies.study import Study
from app.web.dependencies import CurrentStudy, Db, Login, PostedForm, RowId
from app.web.pages import redirect, render
from app.web.results.downloads import LIBRARY, ChartKind, ChartWidth, chart_response
from ml.errors import RefusedError
from ml.stimuli.grid import CELL_NAMES
from ml.stimuli.pixels import to_png

router = APIRouter(prefix="/studies/{ref}")


@dataclass(frozen=True)
class Shown:
    """One run of the study, and its evaluations."""

    study: Study
    runs: list[Run]
    run: Run | None
    evaluations: list[Evaluation]
    extended: bool
    category: str

    @property
    def links(self) -> Links:
        view = {"run": self.run.id if self.run else None, "extended": self.extended, "category": self.category}
        return Links(f"{self.study.path}/representations", view)

    def done(self, kind: str) -> list[Evaluation]:
        return [each for each in self.evaluations if each.status == "done" and each.plan["kind"] == kind]

    @property
    def landscape(self) -> Landscape | None:
        """Give the landscape with the most images."""
        best = max(self.done("landscape"), key=lambda each: each.plan["exemplars"], default=None)
        return Landscape.of(best.result) if best else None


def _shown(
    database: Db, study: CurrentStudy, run: int | None = None, extended: bool = False, category: str = ""
) -> Shown:
    with database.read() as connection:
        runs = [each for each in study_runs(connection, study.id) if each.status in DONE_OR_UNDER_WAY]
        runs = [each for each in runs if each.network_plan.observer.is_trained]
        chosen = next((each for each in runs if run in (None, each.id)), None)
        if run is not None and chosen is None:
            raise NotFoundError(f"This study has no trained network with the run number {run}.")
        found = evaluations.run_evaluations(connection, chosen.id) if chosen else []
    return Shown(study, runs, chosen, found, extended, category)


Current = Annotated[Shown, Depends(_shown)]


def _drawings(database: Database, shown: Shown, *, for_page: bool) -> dict[str, Callable[[], Drawing]]:
    """Say how to make each figure that has data, so that a request for one chart makes only that."""
    study, found = shown.study, dict[str, Callable[[], Drawing]]()

    def naming() -> Drawing:
        return figures.naming_figure({"": naming_rates(database, study, with_extended=shown.extended)}, study)

    if study.definition.protocol.test.reject:
        found["naming"] = naming
    if grid := evaluations.study_grid(study):
        if shown.category and shown.category not in grid.thumbnails.categories:
            raise RefusedError(f"category: The grid has no category {shown.category!r}")
        found["grid"] = partial(figures.grid_figure, grid, shown.category or grid.example_category)
        found["predicted"] = figures.predicted_figure
    if (landscape := shown.landscape) and (run := shown.run):
        found["landscape"] = partial(figures.accuracy_figure, landscape, study)
        found["confusions"] = partial(figures.confusion_figure, landscape, study)
        found["deformations"] = lambda: figures.deformation_figure(
            landscape, study, run.label, chart_results(database, study, View(), for_page=for_page)
        )
    for each in shown.done("similarity"):
        found[f"layers-{each.id}"] = partial(figures.similarity_figure, {"": Similarity.of(each)})
    return found


def _page(request: Request, database: Database, shown: Shown, problem: str | None = None) -> Response:
    study = shown.study
    context: dict[str, Any] = {"categories": (), "conditions": ()}
    if shown.run:
        source = evaluations.run_stimuli(database, study, shown.run)
        learned = evaluations.learned_categories(study, source, shown.run)
        changed = evaluations.changed_conditions(source)
        context["categories"] = [c for c in learned if any(source.count("test", c, name) != 0 for name in changed)]
        context["conditions"] = [name for name in changed if name in source.conditions]
    return render(
        request,
        "results/representations.html",
        status=422 if problem else 200,
        study=study,
        shown=shown,
        r=shown.links,
        figures={name: replace(make(), name=name) for name, make in _drawings(database, shown, for_page=True).items()},
        library=LIBRARY,
        names=evaluations.NAMES,
        grid=evaluations.study_grid(study),
        progress_line=progress_line,
        run_name=run_name,
        pattern_line=(landscape := shown.landscape) and figures.pattern_line(landscape, figures.left_upright(study)),
        problem=problem,
        **context,
    )


@router.get("/representations")
def representations(request: Request, database: Db, shown: Current) -> Response:
    return _page(request, database, shown)


@router.post("/representations")
def evaluate(request: Request, database: Db, account: Login, shown: Current, form: PostedForm) -> Response:
    typed: dict[str, Any] = {field: value for field, value in form.items() if value}
    if typed.get("kind") == "similarity":
        typed["conditions"] = form.getlist("conditions")
    try:
        if shown.run is None:
            raise RefusedError("Train a network first.")
        plan = evaluations.evaluation_plan(typed)
        if evaluations.queue_evaluation(database, shown.study, shown.run, plan, by=account.name) is None:
            raise RefusedError("This evaluation has already been run or queued.")
    except RefusedError as error:
        return _page(request, database, shown, str(error))
    return redirect(shown.links.link())


@router.post("/representations/{evaluation_id}/delete")
def delete(database: Db, account: Login, shown: Current, evaluation_id: RowId) -> Response:
    with database.write() as connection:
        evaluations.delete_evaluation(connection, shown.study, evaluation_id, by=account.name)
    return redirect(shown.links.link())


@router.get("/representations/charts/{name}.{kind}")
def chart(database: Db, shown: Current, name: str, kind: ChartKind, width_px: ChartWidth = 860) -> Response:
    make = _drawings(database, shown, for_page=kind == "json").get(name)
    if make is None or not (drawing := make()).rows:
        raise NotFoundError(f"This study has no {name!r} chart yet.")
    return chart_response(drawing, drawing.spec, f"{shown.study.name}-{name}", kind, width_px)


@router.get("/shapes/{category}/{cell}.png")
def shape(study: CurrentStudy, category: str, cell: str) -> Response:
    grid, cell_names = evaluations.study_grid(study), CELL_NAMES.values()
    if not grid or category not in grid.thumbnails.categories or cell not in (*cell_names, *grid.condition_cells):
        raise NotFoundError("This study has no such shape.")
    png = to_png(grid.thumbnails.draw("test", category, cell, 0))
    return Response(png, media_type="image/png", headers={"Cache-Control": "private, max-age=3600"})
