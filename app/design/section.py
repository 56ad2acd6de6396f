"""What the sections of a study file share."""

import unicodedata
from fractions import Fraction
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, StringConstraints

CONFIG = ConfigDict(extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)


class Section(BaseModel):
    model_config = CONFIG | ConfigDict(frozen=True, use_attribute_docstrings=True)


def _printable(text: str) -> str:
    if "|" in text or not text.isprintable():
        raise ValueError("A name cannot hold | or control characters")
    # A folder's name from macOS spells an accent otherwise than a keyboard does.
    return unicodedata.normalize("NFC", text)


def distinct(names: tuple[str, ...]) -> tuple[str, ...]:
    if repeated := sorted({name for name in names if names.count(name) > 1}):
        raise ValueError(f"Listed more than once: {', '.join(repeated)}")
    return names


# A category, a condition or a label. Trials list their choices with | between them.
Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=80), AfterValidator(_printable)]


def exact(share: float) -> Fraction:
    """The decimal that the study file gave. In floats, 0.55 * 100 is more than 55."""
    return Fraction(str(share))
