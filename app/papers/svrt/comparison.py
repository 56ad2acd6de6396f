"""The paper's tables, with this database's measurements beside the published ones."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import NamedTuple

from app.analysis.formatting import span
from app.analysis.trials import HUMANS, SIMULATED
from app.papers.svrt.evidence import Evidence, problem_of
from app.papers.svrt.experiments import GOOGLENET, GOOGLENET_PX, LENET, LENET_PX, run_label
from app.papers.svrt.published import LENET_ON_16_AT_128_PX, PAPER_PROBLEMS, TABLE_1, TABLE_2
from app.studies.study import Study
from ml.stimuli.svrt.names import BATTERY, RULES, VARIED

GROUP_NAMES = {HUMANS: "Our participants", SIMULATED: "Simulated participants"}


class Cell(NamedTuple):
    value: float
    detail: str = ""


@dataclass
class Column:
    title: str
    subtitle: str
    published: bool = False
    # By problem and variant.
    cells: dict[tuple[int, str], Cell] = field(default_factory=dict)
    # The paper's own networks are, so that what has not been run can be seen.
    always_shown: bool = False
    # For a network that was trained on images of one size.
    size_px: int | None = None

    def mean(self, keys: Sequence[tuple[int, str]]) -> Cell | None:
        """Only of all of them: a mean of some would not compare with its neighbours."""
        return Cell(fmean(self.cells[key].value for key in keys)) if self.cells.keys() >= set(keys) else None


class Line(NamedTuple):
    title: str
    cells: list[Cell | None]
    problem: int | None = None
    is_mean: bool = False


class Table(NamedTuple):
    name: str
    title: str
    columns: list[Column]
    groups: dict[str, list[Line]]


def learner_title(study: Study, group: str) -> str:
    return GROUP_NAMES.get(group, group) + ("" if study.name == BATTERY else f" in {study.name}")


def tables(evidence: Evidence) -> list[Table]:
    columns = [*_networks(evidence), *_learners(evidence), *_published()]
    varied = [(problem, variant) for problem in VARIED["repaired"] for variant in VARIED if problem in VARIED[variant]]

    def shown(keys: Sequence[tuple[int, str]]) -> list[Column]:
        return [each for each in columns if each.always_shown or each.cells.keys() & set(keys)]

    first, second = shown([(problem, "original") for problem in RULES]), shown(varied)
    groups = {
        "Shapes must be compared": _group(first, [p for p, rule in RULES.items() if rule.compares_shapes]),
        "No comparison of shapes": _group(first, [p for p, rule in RULES.items() if not rule.compares_shapes]),
        "Both kinds": [_mean_line(first, PAPER_PROBLEMS)],
    }
    variants = {
        f"Problem {problem}": [
            Line(title, [column.cells.get((problem, variant)) for column in second])
            for variant, title in {
                "original": "Original",
                "identical": "Identical shapes",
                "repaired": "Leaks removed",
            }.items()
            if variant == "original" or (problem, variant) in varied
        ]
        for problem in VARIED["repaired"]
    }
    third = [each for each in shown([(16, "original")]) if each.size_px]
    third.insert(-1, Column("LeNet", "128 px", True, {(16, "original"): Cell(LENET_ON_16_AT_128_PX)}))
    on_16 = [Line("Problem 16", [column.cells.get((16, "original")) for column in third])]
    return [
        Table("table-1", "Table 1: accuracy on the original problems", first, groups),
        Table("table-2", "Table 2: the controls, and the problems with their leaks removed", second, variants),
        Table("problem-16", "Problem 16, original, at each size", third, {"": on_16}),
    ]


def _group(columns: list[Column], problems: list[int]) -> list[Line]:
    lines = [Line(str(p), [column.cells.get((p, "original")) for column in columns], p) for p in problems]
    return [*lines, _mean_line(columns, [problem for problem in problems if problem in PAPER_PROBLEMS])]


def _mean_line(columns: list[Column], problems: Sequence[int]) -> Line:
    keys = [(problem, "original") for problem in problems]
    return Line(f"Mean of the paper's {len(problems)}", [column.mean(keys) for column in columns], is_mean=True)


def _networks(evidence: Evidence) -> list[Column]:
    """One column for each label, recipe, image size and number of images. Of a sweep, only its largest size."""
    columns: dict[tuple[str, int, int, str], Column] = {}
    for study, problem, size_px, sweep in evidence.trained:
        images, found = [*sweep.accuracy.items()][-1]
        column = Column(sweep.label, f"{size_px} px, {images:,} images", size_px=size_px)
        column = columns.setdefault((sweep.label, size_px, images, sweep.recipe), column)
        detail = f"{span('accuracy', found.low, found.high)} over {found.n:,} {found.over}"
        column.cells[problem, study.variant] = Cell(found.value, detail)
    for network, size_px in ((LENET, LENET_PX), (GOOGLENET, GOOGLENET_PX)):
        label = run_label(network, evidence.scale if network == LENET else "paper")
        if not any(key[:2] == (label, size_px) for key in columns):
            columns[label, size_px, 0, ""] = Column(label, f"{size_px} px, not run", size_px=size_px)
        for key, column in columns.items():
            column.always_shown |= key[:2] == (label, size_px)
    order = sorted(columns, key=lambda key: (not key[0].startswith("LeNet"), not key[0].startswith("GoogLeNet"), key))
    return [columns[key] for key in order]


def _learners(evidence: Evidence) -> Iterator[Column]:
    for study, _, estimates in evidence.learners:
        columns: dict[str, Column] = {}
        for e in estimates:
            if e.metric == "recoded_solve_rate" and e.value is not None:
                column = columns.setdefault(e.observer, Column(learner_title(study, e.observer), "recoded solve rate"))
                detail = f"{span('accuracy', e.low, e.high)} over {e.n} {e.over}"
                column.cells[problem_of(study, e.condition), study.variant] = Cell(e.value, detail)
        yield from columns.values()


def _published() -> Iterator[Column]:
    headings = (
        ("LeNet", f"{LENET_PX} px", LENET_PX),
        ("GoogLeNet", f"{GOOGLENET_PX} px", GOOGLENET_PX),
        ("Boosting", "Fleuret", None),
        ("People", "recoded solve rate", None),
    )
    for place, (title, subtitle, size_px) in enumerate(headings):
        cells = {(problem, "original"): Cell(row[place]) for problem, row in TABLE_1.items()}
        cells |= {(problem, "identical"): Cell(row[place]) for problem, row in TABLE_2.items() if place < len(row)}
        yield Column(title, subtitle, True, cells, size_px=size_px)


def as_markdown(table: Table) -> str:
    header = ["", *(f"{'Published ' * each.published}{each.title}, {each.subtitle}" for each in table.columns)]
    rows = [header, ["---", *["---:"] * len(table.columns)]]
    for title, lines in table.groups.items():
        rows += [[f"**{title}**", *[""] * len(table.columns)]] * bool(title)
        rows += [[line.title, *(f"{cell.value:.2f}" if cell else "–" for cell in line.cells)] for line in lines]
    return f"{table.title}\n\n" + "\n".join(f"| {' | '.join(row)} |" for row in rows)
