"""Stabinger, Rodríguez-Sánchez and Piater, on the Synthetic Visual Reasoning Test."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

from typer import Option

from app.papers.paper import File, Paper, PaperFigure, Scale
from app.papers.svrt.published import CREDIT
from ml.errors import RefusedError
lazy from app.papers.attempts import Attempt, Experiment
lazy from app.papers.svrt.claims import CLAIMS
lazy from app.papers.svrt.comparison import Table, tables, tables_csv
lazy from app.papers.svrt.evidence import Evidence, is_svrt
lazy from app.papers.svrt.experiments import experiments
lazy from app.papers.svrt.figures import EXAMPLES, example_png, figures
lazy from app.reports.verdicts import Section, judged
lazy from app.store.connection import Database
lazy from app.studies.study import Study


@dataclass(frozen=True)
class Svrt(Paper["Evidence"]):
    """Stabinger et al.'s networks on SVRT. What is done is skipped. Prints the tables and verdicts as Markdown."""

    name, short_title, page_options = "svrt", "SVRT", ("target",)

    scale: Annotated[
        Scale, Option(help="quick trains LeNet for 3,000 iterations; paper trains it and GoogLeNet for 25,000.")
    ] = "quick"
    # The accuracy, in percent, for which the examples that a network needs are counted.
    target: int = 90

    def __post_init__(self) -> None:
        if not 50 < self.target <= 100:
            raise RefusedError("target: Should be from 51 to 100")

    def experiments(self) -> list[Experiment]:
        return experiments(self.scale)

    def evidence(self, database: Database, attempts: Sequence[Attempt], *, for_page: bool = False) -> Evidence:
        return Evidence(database, self.scale, attempts)

    def verdicts(self, evidence: Evidence) -> list[Section]:
        return [judged(observer, claims, {observer: evidence}) for observer, claims in CLAIMS.items()]

    def figures(self, evidence: Evidence) -> list[PaperFigure]:
        return figures(evidence, self.target / 100)

    def tables(self, evidence: Evidence) -> list[Table]:
        return tables(evidence)

    def preface(self, evidence: Evidence) -> list[str]:
        return [*(table.markdown for table in tables(evidence)), f"Published: {CREDIT}"]

    def file(self, database: Database, path: str) -> File | None:
        if path == "accuracy.csv":
            # The tables have every run on SVRT, whether or not it is one of the replication's attempts.
            return File(tables_csv(tables(self.evidence(database, []))), "text/csv", "svrt-accuracy.csv")
        return File(example_png(EXAMPLES[path]), "image/png") if path in EXAMPLES else None

    @staticmethod
    def bears_on(study: Study) -> bool:
        return is_svrt(study)
