"""Malhotra, Dujmovic, Hummel and Bowers, on the shape representations of people and of networks."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from app.papers.paper import Paper, PaperFigure, Scale
from ml.errors import RefusedError
lazy from app.papers.attempts import Attempt, Experiment, with_weights
lazy from app.papers.shape.claims import NETWORK_CLAIMS, PEOPLE_CLAIMS
lazy from app.papers.shape.evidence import Evidence
lazy from app.papers.shape.figures import figures
lazy from app.papers.shape.regimes import REGIMES
lazy from app.reports.verdicts import Section, judged
lazy from app.store.connection import Database

NETWORKS = {"vgg16": "VGG-16", "alexnet": "AlexNet"}

type ByNetwork = dict[str, Evidence]


@dataclass(frozen=True)
class Shape(Paper[ByNetwork]):
    """Malhotra et al.'s nine training regimes. What is done is skipped. Prints the claims and verdicts as Markdown."""

    name, short_title, cites = "shape", "Shape", "Figure"
    page_options, pretrained = ("network",), NETWORKS

    scale: Annotated[
        Scale, Option(help="quick stops at convergence and tests on fewer images; paper runs all five epochs.")
    ] = "quick"
    chosen: Annotated[list[str] | None, Option("--network", help="vgg16 or alexnet.", show_default="both")] = None
    weights: Annotated[
        list[str] | None,
        Option(metavar="NETWORK=FILE", help="Pretrained weights as a .safetensors file, in place of a download."),
    ] = None
    # The one whose figures the page shows.
    network: Literal["vgg16", "alexnet"] = "vgg16"

    @property
    def networks(self) -> list[str]:
        return list(dict.fromkeys(self.chosen or NETWORKS))

    def experiments(self) -> list[Experiment]:
        files = {}
        for name, _, file in (each.partition("=") for each in self.weights or []):
            if not file:
                raise RefusedError(f"Name the network with its weights, as in --weights alexnet={name}.")
            files[name] = str(Path(file).expanduser().resolve(strict=True))
        if unknown := [name for name in (*self.networks, *files) if name not in NETWORKS]:
            raise RefusedError(f"The paper's networks are {' and '.join(NETWORKS)}, not {unknown[0]!r}.")
        turns = list(enumerate(self.networks))
        wanted = [regime.experiment(name, self.scale, turn) for regime in REGIMES.values() for turn, name in turns]
        return with_weights(wanted, files)

    def evidence(self, database: Database, attempts: Sequence[Attempt], *, for_page: bool = False) -> ByNetwork:
        return {name: Evidence(database, attempts, name, for_page=for_page) for name in self.networks}

    def verdicts(self, evidence: ByNetwork) -> list[Section]:
        titled = {NETWORKS[name]: own for name, own in evidence.items()}
        people = judged("Your participants", PEOPLE_CLAIMS, {"People": evidence[self.networks[0]]})
        return [*(judged(title, claims, titled) for title, claims in NETWORK_CLAIMS.items()), people]

    def figures(self, evidence: ByNetwork) -> list[PaperFigure]:
        return figures(evidence[self.network])

    def figure_files(self, evidence: ByNetwork) -> dict[str, list[PaperFigure]]:
        return {name: figures(own) for name, own in evidence.items()}

    @property
    def download_prefix(self) -> str:
        return f"{self.name}-{self.scale}-{self.network}"

    def notes(self, evidence: ByNetwork) -> list[str]:
        return [f"{NETWORKS[name]}: {note}" for name, own in evidence.items() for note in own.notes]

    def has_succeeded(self, attempts: Sequence[Attempt]) -> bool:
        """One network whose weights cannot be had is "not run", which is a result. Nothing at all is a failure."""
        unfinished = {each.experiment.plan.network for each in attempts if each.status != "done"}
        return len(unfinished) < len(self.networks)
