"""A study: one TOML document that names the stimuli, the protocol for people, the networks and the analysis."""

import tomllib
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

import tomli_w
from pydantic import AfterValidator, Field, ValidationError, field_validator, model_validator

from app.design.network_plan import NetworkPlan
from app.design.options import SectionWithChoice, SectionWithOptions
from app.design.people import PeopleSections
from app.design.procedure import Procedure
from app.design.section import Name, Section, distinct
from app.errors import field_problems
from app.files.text import as_text
from ml.errors import RefusedError
from ml.registry import Option
lazy from ml.stimuli.catalogue import STIMULUS_SETS

MAX_FILE_BYTES = 256_000
MAX_CATEGORIES = 32
MAX_CONDITIONS = 50
# Values of `stimuli.set` that are not generators.
OWN_IMAGES, NO_IMAGES = "images", "none"


Proportion = Annotated[float, Field(ge=0, le=1)]


class Stimuli(SectionWithChoice):
    chosen_by = "set"

    set: str = Field(max_length=40)
    """The name of a generated set, "images" for your own, or "none" for a study of imported trials alone."""
    images: str | None = Field(None, pattern=r"^[^\x00]{1,1000}$")
    """For your own images: a folder or zip beside the study file, or the id of an uploaded set."""
    categories: Annotated[tuple[Name, ...], AfterValidator(distinct)] = Field((), max_length=MAX_CATEGORIES)
    """Those that people learn. By default, all."""
    conditions: Annotated[tuple[Name, ...], AfterValidator(distinct)] = Field((), max_length=MAX_CONDITIONS)
    """Those that are tested. By default, all."""
    seed: int = Field(0, ge=0, lt=2**31)
    """Decides which images are drawn, or which of your own are chosen."""
    size_px: int | None = Field(None, ge=32, le=1024)
    """The width and height of the images that people and networks get. By default, 224."""
    fit: Literal["pad", "crop"] | None = None
    """For your own images: show all of each, padded to a square (the default), or crop to its centre."""
    background: Literal["white", "grey", "black"] | None = None
    """For your own images: the colour of padding, and behind transparent parts. By default, white."""
    test_share: float | None = Field(None, gt=0, lt=1)
    """For your own images, where none is marked as test: the share held out. By default, 0.25."""

    @classmethod
    def options_by_entry(cls) -> dict[str, tuple[Option, ...]]:
        return {name: entry.options for name, entry in STIMULUS_SETS.items()} | {OWN_IMAGES: (), NO_IMAGES: ()}

    @model_validator(mode="after")
    def suits_the_set(self) -> Self:
        own = ("images", "fit", "background", "test_share")
        unsuited = {OWN_IMAGES: (), NO_IMAGES: (*own, "size_px")}.get(self.set, own)
        if given := [field for field in unsuited if getattr(self, field) is not None]:
            hint = f'. It is for set = "{OWN_IMAGES}"' if given[0] in own else ""
            raise ValueError(f'{given[0]} does not apply to set = "{self.set}"{hint}')
        return self


class Contrast(Section):
    name: Name
    """What results call it."""
    conditions: tuple[Name, ...] = Field(min_length=1, max_length=MAX_CONDITIONS)
    """The conditions whose mean accuracy is taken."""
    against: tuple[Name, ...] = Field(min_length=1, max_length=MAX_CONDITIONS)
    """The conditions whose mean accuracy is subtracted from it."""

    @model_validator(mode="after")
    def compares_different_conditions(self) -> Self:
        distinct(self.conditions + self.against)
        return self


class Reference(Section):
    """Published human accuracy, shown beside the study's own."""

    label: Name
    """What charts call it."""
    credit: str = Field(min_length=1, max_length=500)
    """Whose data these are."""
    participants: int | None = Field(None, ge=2)
    """How many people there were."""
    accuracy: dict[Name, Proportion]
    """Their mean accuracy in each condition."""
    sd: dict[Name, Proportion] = {}
    """Over participants. With their number, it gives the intervals."""


class NamingReference(Section):
    """Published rates at which people called an image the category that it was made from."""

    label: Name
    """What charts call it."""
    credit: str = Field(min_length=1, max_length=500)
    """Whose data these are."""
    share: dict[Name, Proportion]
    """The rate in each condition."""


class Analysis(SectionWithOptions):
    baseline: Name | None = None
    """The condition that the others are tested against."""
    series: dict[Name, tuple[Name, ...]] = {}
    """Lines of the main figure: each a name and its conditions, in order."""
    levels: tuple[Name, ...] = ()
    """What the steps along those lines are called."""
    contrasts: tuple[Contrast, ...] = Field((), max_length=20)
    """Planned comparisons between groups of conditions."""
    reference: Reference | None = None
    """Published human accuracy, shown beside the study's own."""
    naming_reference: NamingReference | None = None
    """For a test with "none of these": published rates of naming the basis, shown beside the study's own."""

    def named_conditions(self) -> dict[str, list[str]]:
        return {
            "baseline": [self.baseline] if self.baseline else [],
            "series": [condition for series in self.series.values() for condition in series],
            "contrasts": [condition for each in self.contrasts for condition in each.conditions + each.against],
            "reference": [*self.reference.accuracy, *self.reference.sd] if self.reference else [],
            "naming_reference": [*self.naming_reference.share] if self.naming_reference else [],
        }


class Heading(Section):
    name: str = Field(pattern=r"^[a-z0-9]+(-[a-z0-9]+)*$", max_length=50)
    """Lower-case letters, digits and hyphens. It is part of the study's links."""
    title: str = Field(min_length=1, max_length=200)
    """What the study is called."""
    description: str = Field("", max_length=2000)
    """What it asks, for the dashboard and the published archive."""
    stimuli: Stimuli
    """The images. They freeze with the first real participant."""

    @field_validator("name")
    @classmethod
    def is_not_a_page(cls, name: str) -> str:
        if name == "new":
            raise ValueError("'new' is the page that adds studies. Choose another name")
        return name


class Definition(PeopleSections, Heading):
    networks: tuple[NetworkPlan, ...] = Field((), max_length=50)
    """The networks that are planned."""
    analysis: Analysis = Analysis()
    """The planned comparisons."""

    @property
    def procedure(self) -> Procedure:
        return Procedure(self.protocol, self.stimuli.categories, self.stimuli.conditions)

    @model_validator(mode="after")
    def runs_no_code(self) -> Self:
        # Study files arrive over the web.
        for number, plan in enumerate(self.networks, 1):
            if plan.factory:
                raise ValueError(f"networks[{number}].factory: A function can only be named with `eyetoeye train`")
        return self


def from_fields(fields: Mapping[str, Any], context: str | None = None) -> Definition:
    try:
        return Definition.model_validate(fields, context=context)
    except ValidationError as error:
        raise RefusedError("\n".join(field_problems(error))) from None


def stimuli_from(fields: Mapping[str, Any]) -> Stimuli:
    """Check a `[stimuli]` section by itself."""
    return from_fields({"name": "stimuli", "title": "Stimuli", "stimuli": fields}).stimuli


def from_toml(document: bytes) -> Definition:
    if len(document) > MAX_FILE_BYTES:
        raise RefusedError(f"A study file can be {MAX_FILE_BYTES // 1000} kB at most.")
    text = as_text(document, "The study file")
    try:
        fields = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise RefusedError(f"The study file is not valid TOML: {error}") from None
    return from_fields(fields)


def to_toml(definition: Definition) -> str:
    fields = definition.model_dump(mode="json", exclude_none=True)
    # After `questions = []`, TOML would refuse a [[questions]] that someone adds.
    for section, key in ((fields, "questions"), (fields, "networks"), (fields["analysis"], "contrasts")):
        if not section[key]:
            del section[key]
    return tomli_w.dumps(fields, multiline_strings=True)
