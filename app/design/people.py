"""The sections of a study file that are about people."""

import re
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, StringConstraints, field_validator, model_validator

from app.design.protocol import Protocol
from app.design.section import Name, Section, distinct
from app.design.words import Phrase, Text


class Question(Section):
    name: str = Field(pattern=r"^[a-z][a-z0-9_]*$", max_length=40)
    """The answer's column in the list of participants, such as age."""
    prompt: Phrase
    """What is asked."""
    kind: Literal["choice", "number", "text"] = "choice"
    """One of some options, a whole number, or a line of text."""
    options: Annotated[tuple[Name, ...], AfterValidator(distinct)] = Field((), max_length=20)
    """For a choice: what can be chosen."""
    min: int = Field(0, ge=-(10**9), le=10**9)
    """For a number: the least that is accepted."""
    max: int = Field(120, ge=-(10**9), le=10**9)
    """For a number: the most that is accepted."""
    required: bool = False
    """Whether it must be answered."""

    @model_validator(mode="after")
    def can_be_answered(self) -> Self:
        if self.kind == "choice" and len(self.options) < 2:
            raise ValueError('A choice needs two or more options. For other answers, set kind to "number" or "text"')
        if self.kind != "choice" and self.options:
            raise ValueError('Options are only for kind = "choice"')
        if self.min > self.max:
            raise ValueError("min is more than max")
        return self


class Device(Section):
    min_width_px: int = Field(600, ge=0, le=4000)
    """The narrowest window that is let in, in CSS pixels at 100% zoom."""
    min_height_px: int = Field(450, ge=0, le=4000)
    """The lowest window that is let in. With the width, the default keeps phones out."""
    allow_touch: bool = True
    """Whether a device with only a touch screen is let in."""


def _code_or_link(text: str) -> str:
    if not (text.isprintable() and re.fullmatch(r"[\w-]*|https?://[^\s/?#\[\]]+([/?#]\S*)?", text)):
        raise ValueError("Should be a completion code (letters, digits, - and _) or a link that starts with https://")
    # SONA shows its completion link with this in place of the person's code.
    return re.sub(r"(?<=survey_code=)X{3,}", "{id}", text)


Exit = Annotated[str, StringConstraints(strip_whitespace=True, max_length=1000), AfterValidator(_code_or_link)]


# These reach the browser before any trial.
UNPAID_EXITS = ("declined", "unsuitable", "turned_away", "withdrew")


class Exits(Section):
    finished: Exit = ""
    """The completion code or link for those who finish. In a link, {id} becomes the person's id."""
    criterion: Exit = ""
    """For those who miss the criterion, and are paid all the same. By default, as for those who finish."""
    declined: Exit = ""
    """For those who do not consent. On Prolific, a code that requests a return."""
    unsuitable: Exit = ""
    """For those whose device is turned away."""
    turned_away: Exit = ""
    """For those who find the study full or closed, or whose link is refused. By default, as for unsuitable."""
    withdrew: Exit = ""
    """For those who withdraw."""

    @model_validator(mode="after")
    def paid_exits_stay_secret(self) -> Self:
        for name in UNPAID_EXITS:
            if getattr(self, name) and getattr(self, name) in (self.finished, self.criterion):
                raise ValueError(f"{name} needs a code of its own, or anyone could get the paid one without a trial")
        return self


class Recruitment(Section):
    platform: Literal["link", "prolific", "sona", "connect"] = "link"
    """An anonymous link, Prolific, SONA or CloudResearch Connect."""
    target: int | None = Field(None, ge=1, le=1_000_000)
    """The number of usable participants wanted. Those under way hold places too. By default, no limit."""
    contact: str = Field("", max_length=200)
    """How participants can reach you, such as an email address."""
    id_parameter: str | None = Field(None, pattern=r"^[A-Za-z][\w-]*$", max_length=40)
    """The link's parameter that holds a person's id, if it is not the platform's usual one."""
    signed_links: bool = False
    """For Prolific, with its secure external URL turned on: let in only those whose link Prolific has signed."""
    exits: Exits = Exits()
    """Where each outcome leads."""

    @model_validator(mode="after")
    def leads_back(self) -> Self:
        if self.platform != "link" and not self.exits.finished:
            raise ValueError("exits.finished needs the completion code or link, or nobody could be paid or credited")
        if self.platform == "sona" and "{id}" not in self.exits.finished:
            raise ValueError("exits.finished should be SONA's client-side completion link, with survey_code={id}")
        if self.signed_links and self.platform != "prolific":
            raise ValueError('signed_links is only for platform = "prolific"')
        if self.id_parameter == "preview":
            raise ValueError("id_parameter cannot be 'preview', which is how previews are asked for")
        return self


class Payment(Section):
    currency: str = Field("GBP", pattern=r"^[A-Z]{3}$")
    """The currency of your account with the recruiter. Amounts are in its hundredths."""
    max_bonus_pence: int = Field(0, ge=0, le=100_000)
    """The largest bonus, in pence or cents. 0 for none."""
    bonus_starts_at: float = Field(0, ge=0, le=1)
    """The test accuracy above which there is a bonus."""
    bonus_full_at: float = Field(1, ge=0, le=1)
    """The test accuracy that earns the largest bonus. It rises evenly up to there, rounded down."""

    @model_validator(mode="after")
    def rises(self) -> Self:
        if self.bonus_starts_at > self.bonus_full_at:
            raise ValueError("bonus_starts_at is more than bonus_full_at")
        return self


class Exclusions(Section):
    criterion: bool = True
    """Leave out those who miss the criterion."""
    returned: bool = True
    """Leave out those whom Prolific's export shows to have returned their submission."""
    automation: bool = False
    """Leave out those whose browser says that it is automated, or that a script pressed a button."""
    fast_rt_ms: int = Field(100, ge=0, le=10_000)
    """A response quicker than this, from the buttons' appearance, is too fast."""
    max_fast_share: float | None = Field(None, ge=0, le=1)
    """Leave out those with a larger share of trials that are too fast. By default, nobody."""
    exposure_tolerance_ms: int = Field(25, ge=1, le=10_000)
    """An exposure further than this from the one planned is mistimed."""
    max_mistimed_share: float | None = Field(None, ge=0, le=1)
    """Leave out those with a larger share of mistimed exposures. By default, nobody."""
    max_times_hidden: int | None = Field(None, ge=0, le=500)
    """Leave out those who hid the tab during a block more often than this. By default, nobody."""


class PeopleSections(Section):
    protocol: Protocol = Protocol()
    """What a trial and a block are. It freezes with the first real participant."""
    text: Text = Text()
    """What participants read."""
    questions: tuple[Question, ...] = Field((), max_length=20)
    """Short questions, asked after consent."""
    device: Device = Device()
    """Which screens and inputs are let in."""
    recruitment: Recruitment = Recruitment()
    """Where participants come from, and where they go afterwards."""
    payment: Payment = Payment()
    """The bonus for accuracy in the test."""
    exclusions: Exclusions = Exclusions()
    """Who is left out of analysis. Nothing is deleted, and payment is not affected."""

    @field_validator("questions")
    @classmethod
    def named_apart(cls, questions: tuple[Question, ...]) -> tuple[Question, ...]:
        distinct(tuple(question.name for question in questions))
        return questions
