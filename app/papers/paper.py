"""What a paper's folder gives to the one replication runner, page and command.

`eyetoeye --help` imports this module and each paper's `paper.py`, so whatever is slow to import is lazy in them.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import ClassVar, Literal, NamedTuple

lazy from app.papers.attempts import Attempt, Experiment
lazy from app.reports.drawing import Drawing
lazy from app.reports.verdicts import NotRunError, Section
lazy from app.store.connection import Database
lazy from app.studies.study import Study

Scale = Literal["quick", "paper"]
# An alias is evaluated late. A field's own annotation would import Drawing at once.
type Maker = Callable[[], Drawing]


class PaperFigure(NamedTuple):
    name: str
    title: str
    make: Maker

    def drawing(self) -> Drawing | None:
        """Make the figure, if its runs are done."""
        with suppress(NotRunError):
            return replace(self.make(), name=self.name, title=self.title)
        return None


class File(NamedTuple):
    content: bytes
    media_type: str
    # Without one, the file is shown in place, and browsers may keep it for a day.
    download_name: str | None = None


@dataclass(frozen=True)
class Paper[Measured](ABC):
    """A paper, with the options that were chosen for it.

    A subclass's docstring is the help of its command. Its fields are the command's options, annotated for typer, but
    for those in `page_options`, which come from the page's address. `page.html`, beside it, extends papers/paper.html.
    """

    name: ClassVar[str]
    """Of its folder, its command and its page."""
    short_title: ClassVar[str]
    page_options: ClassVar[tuple[str, ...]] = ()
    pretrained: ClassVar[Mapping[str, str]] = {}
    """The titles of the networks that may start from a file of weights in place of a download."""
    cites: ClassVar[str] = ""
    """The word that goes before each claim's source, if all have the same one."""

    scale: Scale = "quick"

    @abstractmethod
    def experiments(self) -> list[Experiment]: ...

    @abstractmethod
    def evidence(self, database: Database, attempts: Sequence[Attempt], *, for_page: bool = False) -> Measured:
        """Gather what has been measured. A page does not wait for a slow analysis."""

    @abstractmethod
    def verdicts(self, evidence: Measured) -> list[Section]: ...

    @abstractmethod
    def figures(self, evidence: Measured) -> list[PaperFigure]: ...

    def figure_files(self, evidence: Measured) -> dict[str, list[PaperFigure]]:
        """Give the figures that the command writes, by the start of their files' names."""
        return {self.name: self.figures(evidence)}

    @property
    def download_prefix(self) -> str:
        return self.name

    def preface(self, evidence: Measured) -> list[str]:
        """Give the blocks of Markdown that the command prints before the verdicts."""
        return []

    def notes(self, evidence: Measured) -> list[str]:
        """Say what a reader of the verdicts must know."""
        return []

    def file(self, database: Database, path: str) -> File | None:
        """Give any further file that is served under the paper's page."""
        return None

    def has_succeeded(self, attempts: Sequence[Attempt]) -> bool:
        return all(each.status == "done" for each in attempts)

    @staticmethod
    def bears_on(study: Study) -> bool:
        """Say whether the paper's page shows this study's results."""
        return False
