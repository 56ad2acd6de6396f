"""The paper's tables, with this database's measurements beside the published ones.

Each observer is a column that knows its accuracy on some problems. A table is a choice of columns and of lines.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import NamedTuple

import polars as pl

from app.analysis.formatting import span
from app.analysis.trials import HUMANS, SIMULATED
from app.files.csv_writing import as_csv
from app.papers.svrt.evidence import Evidence, problem_of
from app.papers.svrt.experiments import GOOGLENET, GOOGLENET_PX, LENET, LENET_PX, PEOPLE_PX, run_label
from app.papers.svrt.published import CREDIT, LENET_ON_16_AT_128_PX, PAPER_PROBLEMS, TABLE_1, TABLE_2
from app.reports.verdicts import markdown_table
from app.studies.study import Study
from ml.stimuli.svrt.names import BATTERY, RULES, VARIED, Rule, variants_of

GROUP_NAMES = {HUMANS: "Our participants", SIMULATED: "Simulated participants"}
VARIANT_NAMES = {"original": "Original", "identical": "Identical shapes", "repaired": "Leaks removed"}


class Problem(NamedTuple):
    number: int
    variant: str = "original"


class Cell(NamedTuple):
    value: float
    interval: str = ""


@dataclass(eq=False)
class Column:
    title: str
    subtitle: str
    cells: dict[Problem, Cell] = field(default_factory=dict)
    is_published: bool = False
    # The paper's own networks are shown even with no cells, so that what has not been run can be seen.
    always_shown: bool = False


class Line(NamedTuple):
    """One problem, or the mean of several."""

    title: str
    problems: Sequence[Problem]
    # Given where the page shows an example of the problem.
    rule: Rule | None = None

    def cell(self, column: Column) -> Cell | None:
        """Give a mean only if the column has all of the problems, or it would not compare with its neighbours."""
        if not all(problem in column.cells for problem in self.problems):
            return None
        cells = [column.cells[problem] for problem in self.problems]
        return cells[0] if len(cells) == 1 else Cell(fmean(cell.value for cell in cells))


class Table(NamedTuple):
    name: str
    title: str
    columns: list[Column]
    # By their headings.
    groups: dict[str, list[Line]]
    note: str

    @property
    def markdown(self) -> str:
        titles = [f"{'Published ' if each.is_published else ''}{each.title}, {each.subtitle}" for each in self.columns]
        rows = [["", *titles], ["---", *("---:" for _ in titles)]]
        for heading, lines in self.groups.items():
            if heading:
                rows.append([f"**{heading}**", *("" for _ in titles)])
            for line in lines:
                cells = [line.cell(column) for column in self.columns]
                rows.append([line.title, *(f"{cell.value:.2f}" if cell else "–" for cell in cells)])
        return f"{self.title}\n\n{markdown_table(rows)}"


def tables(evidence: Evidence) -> list[Table]:
    networks = _networks(evidence)
    lenet, googlenet, boosting, people = _published()
    everyone = [*networks, *_learners(evidence), lenet, googlenet, boosting, people]
    larger = Column("LeNet", f"{PEOPLE_PX} px", {Problem(16): Cell(LENET_ON_16_AT_128_PX)}, is_published=True)
    return [_originals(everyone), _controls(everyone), _problem_16([*networks, lenet, larger, googlenet])]


def _having_any(columns: list[Column], problems: Sequence[Problem]) -> list[Column]:
    return [column for column in columns if column.always_shown or column.cells.keys() & problems]


def _originals(columns: list[Column]) -> Table:
    def mean(numbers: Sequence[int]) -> Line:
        problems = [Problem(number) for number in numbers if number in PAPER_PROBLEMS]
        return Line(f"Mean of the paper's {len(problems)}", problems)

    def kind(*, compares_shapes: bool) -> list[Line]:
        numbers = [number for number, rule in RULES.items() if rule.compares_shapes == compares_shapes]
        return [*(Line(str(number), [Problem(number)], RULES[number]) for number in numbers), mean(numbers)]

    groups = {
        "Shapes must be compared": kind(compares_shapes=True),
        "No comparison of shapes": kind(compares_shapes=False),
        "Both kinds": [mean(PAPER_PROBLEMS)],
    }
    note = (
        "Chance is 0.50. The recoded solve rate counts a person who solved a problem as 1 and anyone else as 0.5; it "
        f"is not an accuracy over trials. The paper left out 3, 11 and 13, so the means do too. Published: {CREDIT}"
    )
    shown = _having_any(columns, [Problem(number) for number in RULES])
    return Table("table-1", "Table 1: accuracy on the original problems", shown, groups, note)


def _controls(columns: list[Column]) -> Table:
    groups = {
        f"Problem {number}": [Line(VARIANT_NAMES[each], [Problem(number, each)]) for each in variants_of(number)]
        for number in VARIED["repaired"]
    }
    note = (
        "With identical shapes, comparing them cannot help, so whatever accuracy is left comes from elsewhere. "
        "Removing the leaks is our own test, and not the paper's. In problem 8, nesting alone can still give 0.75, "
        "because it is part of the rule."
    )
    shown = _having_any(columns, [Problem(number, each) for each, numbers in VARIED.items() for number in numbers])
    return Table("table-2", "Table 2: the controls, and the problems with their leaks removed", shown, groups, note)


def _problem_16(columns: list[Column]) -> Table:
    groups = {"": [Line("Problem 16", [Problem(16)])]}
    note = "In category 1 the image is its own mirror image, pixel for pixel, at every size."
    return Table("problem-16", "Problem 16, original, at each size", _having_any(columns, [Problem(16)]), groups, note)


class _Setting(NamedTuple):
    """What the runs of one column share."""

    network: str
    label: str
    size_px: int
    images: int = 0
    recipe: str = ""


def _networks(evidence: Evidence) -> list[Column]:
    """Give a column for each setting that has been trained, LeNets first. A sweep has one, for its largest size."""
    columns: dict[_Setting, Column] = {}
    for study, problem, size_px, sweep in evidence.trained:
        images, found = max(sweep.accuracy.items())
        setting = _Setting(sweep.network, sweep.label, size_px, images, sweep.recipe)
        column = columns.setdefault(setting, Column(sweep.label, f"{size_px} px, {images:,} images"))
        interval = f"{span('accuracy', found.low, found.high)} over {found.n:,} {found.over}"
        column.cells[Problem(problem, study.variant)] = Cell(found.value, interval)
    for wanted in (
        _Setting(LENET, run_label(LENET, evidence.scale), LENET_PX),
        _Setting(GOOGLENET, run_label(GOOGLENET, "paper"), GOOGLENET_PX),
    ):
        trained = [each for each in columns if (each.label, each.size_px) == (wanted.label, wanted.size_px)]
        for setting in trained or [wanted]:
            columns.setdefault(setting, Column(wanted.label, f"{wanted.size_px} px, not run")).always_shown = True
    ranks = {LENET: 0, GOOGLENET: 1}
    order = sorted(columns, key=lambda each: (ranks.get(each.network, 2), each))
    return [columns[setting] for setting in order]


def learner_title(study: Study, group: str) -> str:
    return GROUP_NAMES.get(group, group) + ("" if study.name == BATTERY else f" in {study.name}")


def _learners(evidence: Evidence) -> Iterator[Column]:
    """Give a column for each group that took a study's protocol."""
    for study, _, estimates in evidence.learners:
        columns: dict[str, Column] = {}
        for e in estimates:
            if e.metric == "recoded_solve_rate" and e.value is not None:
                column = columns.setdefault(e.observer, Column(learner_title(study, e.observer), "recoded solve rate"))
                interval = f"{span('accuracy', e.low, e.high)} over {e.n} {e.over}"
                column.cells[Problem(problem_of(study, e.condition), study.variant)] = Cell(e.value, interval)
        yield from columns.values()


def _published() -> Iterator[Column]:
    """Give the paper's four columns, in the order of its rows' values. Table 2 has only the first two."""
    headings = {
        "LeNet": f"{LENET_PX} px",
        "GoogLeNet": f"{GOOGLENET_PX} px",
        "Boosting": "Fleuret",
        "People": "recoded solve rate",
    }
    for place, (title, subtitle) in enumerate(headings.items()):
        cells = {Problem(number): Cell(row[place]) for number, row in TABLE_1.items()}
        cells |= {Problem(number, "identical"): Cell(row[place]) for number, row in TABLE_2.items() if place < len(row)}
        yield Column(title, subtitle, cells, is_published=True)


def tables_csv(found: Sequence[Table]) -> bytes:
    rows = [
        {"observer": column.title, "setting": column.subtitle, "published": column.is_published}
        | {"problem": problem.number, "variant": problem.variant, "value": cell.value, "interval": cell.interval}
        for column in dict.fromkeys(column for table in found for column in table.columns)
        for problem, cell in sorted(column.cells.items())
    ]
    return b"".join(as_csv([pl.DataFrame(rows)]))
