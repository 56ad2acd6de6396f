"""A study: one TOML document that names the stimuli, the protocol for people, the networks and the analysis."""

import tomllib
from collections.abc import Mapping
from importlib.resources import files
from typing import Annotated, Any, Literal, Self

import tomli_w
from pydantic import AfterValidator, Field, ValidationError, model_validator

from app.errors import NotFoundError, field_problems
from app.participants.definition import PeopleSections
from app.runs.plan import NetworkPlan
from app.studies.section import Name, Section, distinct
from ml.errors import RefusedError

MAX_FILE_BYTES = 256_000
MAX_CATEGORIES = 32
MAX_CONDITIONS = 50

Proportion = Annotated[float, Field(ge=0, le=1)]


class Stimuli(Section):
    set: str = Field(max_length=40)
    """A generated set, such as "polygons", or "images" for your own."""
    images: str | None = Field(None, max_length=1000)
    """For your own images: a folder or zip beside the study file, or the id of an uploaded set."""
    categories: Annotated[tuple[Name, ...], AfterValidator(distinct)] = Field((), max_length=MAX_CATEGORIES)
    """Those that people learn. By default, all."""
    conditions: Annotated[tuple[Name, ...], AfterValidator(distinct)] = Field((), max_length=MAX_CONDITIONS)
    """Those that are tested. By default, all."""
    seed: int = Field(0, ge=0, lt=2**31)
    size_px: int | None = Field(None, ge=32, le=1024)
    distance: Literal["cosine", "euclidean"] | None = None
    """For polygons: the distance by which shear and rotation are matched."""


class Contrast(Section):
    name: Name
    conditions: tuple[Name, ...] = Field(min_length=1, max_length=MAX_CONDITIONS)
    against: tuple[Name, ...] = Field(min_length=1, max_length=MAX_CONDITIONS)


class Reference(Section):
    """Published human accuracy, shown beside the study's own."""

    label: Name
    credit: str = Field(min_length=1, max_length=500)
    participants: int | None = Field(None, ge=2)
    accuracy: dict[Name, Proportion]
    sd: dict[Name, Proportion] = {}
    """Over participants. With their number, it gives the intervals."""


class Analysis(Section):
    baseline: Name | None = None
    """The condition that the others are tested against."""
    series: dict[Name, tuple[Name, ...]] = {}
    """Lines of the main figure: each a name and its conditions, in order."""
    levels: tuple[Name, ...] = ()
    """What the steps along those lines are called."""
    contrasts: tuple[Contrast, ...] = Field((), max_length=20)
    reference: Reference | None = None

    def named_conditions(self) -> dict[str, list[str]]:
        return {
            "baseline": [self.baseline] if self.baseline else [],
            "series": [condition for series in self.series.values() for condition in series],
            "contrasts": [condition for each in self.contrasts for condition in each.conditions + each.against],
            "reference": [*self.reference.accuracy, *self.reference.sd] if self.reference else [],
        }


class Heading(Section):
    name: str = Field(pattern=r"^[a-z0-9]+(-[a-z0-9]+)*$", max_length=50)
    """Lower-case letters, digits and hyphens. It is part of the study's links."""
    title: str = Field(min_length=1, max_length=200)
    description: str = Field("", max_length=2000)
    stimuli: Stimuli


class Definition(PeopleSections, Heading):
    networks: tuple[NetworkPlan, ...] = Field((), max_length=50)
    analysis: Analysis = Analysis()

    @model_validator(mode="after")
    def runs_no_code(self) -> Self:
        # Study files arrive over the web.
        for number, plan in enumerate(self.networks, 1):
            if plan.factory:
                raise ValueError(f"networks[{number}].factory: A function can only be named with `eyetoeye train`")
        return self


def from_fields(fields: Mapping[str, Any]) -> Definition:
    try:
        return Definition.model_validate(fields)
    except ValidationError as error:
        raise RefusedError("\n".join(field_problems(error))) from None


def from_toml(document: bytes) -> Definition:
    if len(document) > MAX_FILE_BYTES:
        raise RefusedError(f"A study file can be {MAX_FILE_BYTES // 1000} kB at most.")
    try:
        fields = tomllib.loads(document.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise RefusedError("The study file is not UTF-8 text. Save it as UTF-8.") from None
    except (ValueError, RecursionError) as error:
        raise RefusedError(f"The study file is not valid TOML: {error}") from None
    return from_fields(fields)


def to_toml(definition: Definition) -> str:
    return tomli_w.dumps(definition.model_dump(mode="json", exclude_none=True), multiline_strings=True)


def builtin_files() -> dict[str, bytes]:
    folder = files("app.studies") / "builtin"
    return {file.name.removesuffix(".toml"): file.read_bytes() for file in sorted(folder.iterdir(), key=str)}


def builtin(name: str) -> Definition:
    documents = builtin_files()
    if name not in documents:
        raise NotFoundError(f"There is no built-in study called {name!r}. There are: {', '.join(documents)}.")
    return from_toml(documents[name])
