"""The paper's figures, by their numbers there, from one network's runs."""

from collections.abc import Callable
from contextlib import suppress

from app.papers.paper import PaperFigure
from app.papers.shape.evidence import Evidence
from app.papers.shape.stimulus_figures import POLYGONS, line_objects, polygons, teaching_sets
from app.reports.drawing import Drawing
from app.reports.representations import figures as views
from app.reports.results import View
from app.reports.service import chart_results
from app.reports.verdicts import NotRunError
from ml.stimuli.line_objects import PAIRED_OBJECTS

PLACEMENTS = {"fixed": "Fixed", "translated": "Translated", "transformed": "Translated, scaled and rotated"}
TEACHING_SETS = {f"teaching-{number}": f"Set {number}" for number in PAIRED_OBJECTS}


def _panels[Measured](titles: dict[str, str], measure: Callable[[str], Measured]) -> dict[str, Measured]:
    """Measure those of the regimes that have been run, by their panels' titles."""
    found = {}
    for regime, title in titles.items():
        with suppress(NotRunError):
            found[title] = measure(regime)
    if not found:
        raise NotRunError
    return found


def figures(evidence: Evidence) -> list[PaperFigure]:
    def naming() -> Drawing:
        study, _ = next(iter(_panels(PLACEMENTS, evidence.trained).values()))
        return views.naming_figure(_panels(PLACEMENTS, evidence.naming), study)

    def layers(titles: dict[str, str]) -> Drawing:
        return views.similarity_figure(_panels(titles, evidence.similarity))

    def accuracy(regime: str) -> Drawing:
        return views.accuracy_figure(evidence.landscape(regime), evidence.trained(regime)[0])

    def confusions(regime: str) -> Drawing:
        return views.confusion_figure(evidence.landscape(regime), evidence.trained(regime)[0])

    def beside_people(regime: str) -> Drawing:
        landscape, (study, run) = evidence.landscape(regime), evidence.trained(regime)
        people_study = evidence.people_study("polygons") or study
        people = chart_results(evidence.database, people_study, View(), for_page=evidence.for_page)
        return views.deformation_figure(landscape, study, run.label, people)

    # The name, the paper's number for VGG-16 and for AlexNet, the title, and how to make it.
    listed: list[tuple[str, str, str, str, Callable[[], Drawing]]] = [
        ("line-objects", "1", "1", "The line objects", line_objects),
        ("placements", "2", "13", "Images called their basis", naming),
        ("line-layers", "3", "14", "Line objects, layer by layer", lambda: layers({"transformed": ""})),
        ("teaching-sets", "4", "4", "The teaching sets", teaching_sets),
        ("teaching-layers", "5", "15", "After teaching, layer by layer", lambda: layers(TEACHING_SETS)),
        ("polygons", "6a", "6a", "The polygons", polygons),
        ("grid", "6b", "6b", "The polygons' grid", lambda: views.grid_figure(POLYGONS.grid, "2")),
        ("predicted", "6c", "6c", "The two predicted patterns", views.predicted_figure),
        ("upright-accuracy", "7", "16", "Upright training: accuracy", lambda: accuracy("upright")),
        ("upright-confusions", "7", "16", "Upright training: confusions", lambda: confusions("upright")),
        ("polygon-layers", "8", "17", "Polygons, layer by layer", lambda: layers({"upright": ""})),
        ("upright-people", "9", "18", "Upright training, beside people", lambda: beside_people("upright")),
        ("opposite-accuracy", "10a", "19a", "Opposite rotations", lambda: accuracy("opposite")),
        ("opposite-people", "10b", "19b", "Opposite rotations, beside people", lambda: beside_people("opposite")),
        ("all-but-one-accuracy", "11a", "20a", "All but category 3 rotated", lambda: accuracy("all-but-one")),
        ("all-but-one-people", "11b", "20b", "Category 3, beside people", lambda: beside_people("all-but-one")),
    ]
    return [
        PaperFigure(name, f"Figure {for_alexnet if evidence.network == 'alexnet' else for_vgg}. {title}", make)
        for name, for_vgg, for_alexnet, title, make in listed
    ]
