"""The paper's figures, by their numbers there, from one network's runs."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from app.papers.shape.evidence import Evidence
from app.reports.representations import figures
from app.reports.representations.figures import Drawing
from app.reports.results import View
from app.reports.service import chart_results
from app.reports.verdicts import NotRunError
from ml.stimuli.line_objects import BASIS_OBJECTS, PAIRED_OBJECTS, UNPAIRED_OBJECT
from ml.stimuli.strokes import OBJECTS

PLACEMENTS = {"fixed": "Fixed", "translated": "Translated", "transformed": "Translated, scaled and rotated"}
TEACHING_SETS = {f"teaching-{number}": f"Set {number}" for number in PAIRED_OBJECTS}


class PaperFigure(NamedTuple):
    name: str
    # For VGG-16, then for AlexNet.
    numbers: tuple[str, str]
    title: str
    make: Callable[[Evidence], Drawing]

    def heading(self, network: str) -> str:
        return f"Figure {self.numbers[network == 'alexnet']}. {self.title}"

    def drawing(self, evidence: Evidence, network: str) -> Drawing | None:
        """None until its runs are done."""
        with suppress(NotRunError):
            return replace(self.make(evidence), name=self.name, title=self.heading(network))
        return None


def _panels[Measured](titles: dict[str, str], measure: Callable[[str], Measured]) -> dict[str, Measured]:
    """Those that have been run."""
    found = {}
    for regime, title in titles.items():
        with suppress(NotRunError):
            found[title] = measure(regime)
    if not found:
        raise NotRunError
    return found


def _line_objects(_: Evidence) -> Drawing:
    basis = [(name, OBJECTS[name]) for name in BASIS_OBJECTS]
    rel, cod = [(name, shape.rel()) for name, shape in basis], [(name, shape.cod()) for name, shape in basis]
    caption = "Rel moves the tick across the upper bar. Cod moves the two down together, and keeps every relation."
    return figures.objects_figure(caption, {"Basis": basis, "Rel": rel, "Cod": cod})


def _teaching_sets(_: Evidence) -> Drawing:
    unpaired, panels = OBJECTS[UNPAIRED_OBJECT], {}
    for number, paired in PAIRED_OBJECTS.items():
        pairs = [pair for name in paired for pair in ((name, OBJECTS[name]), (f"{name}-rel", OBJECTS[name].rel()))]
        panels[f"Set {number}"] = [*pairs, (UNPAIRED_OBJECT, unpaired)]
    panels["Tested"] = [("Rel", unpaired.rel()), ("Cod", unpaired.cod())]
    caption = (
        "Each shape of a set is a category. The tested Rel flips a tick at a left end, as two pairs do in set 1, one "
        "in set 2 and none in set 3. The members of set 2 are inferred from the paper's description."
    )
    return figures.objects_figure(caption, panels)


def _naming(evidence: Evidence) -> Drawing:
    panels = _panels(PLACEMENTS, evidence.naming)
    study = next(iter(_panels(PLACEMENTS, evidence.trained).values()))[0]
    return figures.naming_figure(panels, study)


def _layers(titles: dict[str, str], evidence: Evidence) -> Drawing:
    return figures.similarity_figure(_panels(titles, evidence.similarity))


def _accuracy(regime: str, evidence: Evidence) -> Drawing:
    return figures.accuracy_figure(evidence.landscape(regime), evidence.trained(regime)[0])


def _confusions(regime: str, evidence: Evidence) -> Drawing:
    return figures.confusion_figure(evidence.landscape(regime), evidence.trained(regime)[0])


def _beside_people(regime: str, evidence: Evidence) -> Drawing:
    landscape, (study, run) = evidence.landscape(regime), evidence.trained(regime)
    people_study = evidence.people_study("polygons") or study
    people = chart_results(evidence.database, people_study, View(), for_page=evidence.for_page)
    return figures.deformation_figure(landscape, run.label, people, figures.left_upright(study))


PAPER_FIGURES = {
    figure.name: figure
    for figure in (
        PaperFigure("line-objects", ("1", "1"), "The line objects", _line_objects),
        PaperFigure("placements", ("2", "13"), "Images called their basis", _naming),
        PaperFigure("line-layers", ("3", "14"), "Line objects, layer by layer", partial(_layers, {"transformed": ""})),
        PaperFigure("teaching-sets", ("4", "4"), "The teaching sets", _teaching_sets),
        PaperFigure("teaching-layers", ("5", "15"), "After teaching, layer by layer", partial(_layers, TEACHING_SETS)),
        PaperFigure("polygons", ("6a", "6a"), "The polygons", lambda _: figures.polygons_figure()),
        PaperFigure("grid", ("6b", "6b"), "The polygons' grid", lambda _: figures.grid_figure("2", "cosine")),
        PaperFigure("predicted", ("6c", "6c"), "The two predicted patterns", lambda _: figures.predicted_figure()),
        PaperFigure("upright-accuracy", ("7", "16"), "Upright training: accuracy", partial(_accuracy, "upright")),
        PaperFigure("upright-confusions", ("7", "16"), "Upright training: confusions", partial(_confusions, "upright")),
        PaperFigure("polygon-layers", ("8", "17"), "Polygons, layer by layer", partial(_layers, {"upright": ""})),
        PaperFigure(
            "upright-people", ("9", "18"), "Upright training, beside people", partial(_beside_people, "upright")
        ),
        PaperFigure("opposite-accuracy", ("10a", "19a"), "Opposite rotations", partial(_accuracy, "opposite")),
        PaperFigure(
            "opposite-people", ("10b", "19b"), "Opposite rotations, beside people", partial(_beside_people, "opposite")
        ),
        PaperFigure(
            "all-but-one-accuracy", ("11a", "20a"), "All but category 3 rotated", partial(_accuracy, "all-but-one")
        ),
        PaperFigure(
            "all-but-one-people", ("11b", "20b"), "Category 3, beside people", partial(_beside_people, "all-but-one")
        ),
    )
}
