"""A layout says which image is of which category, in which condition, for training or test. These are its rules."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from pydantic import TypeAdapter, ValidationError

from app.analysis.trials import in_order
from app.design.section import Name
from app.errors import field_problems
from app.phrases import some
from ml.errors import RefusedError

BASE = "base"
# What the training condition can be called. The second kind also make good names for other things, so they count
# only where there is none of the first.
UNDISTORTED = ((BASE, "baseline", "original", "clean", "control"), ("whole", "intact", "undistorted"))
SPLITS = {"train": "training", "training": "training", "test": "test", "testing": "test"}
SPLITS |= dict.fromkeys(("val", "valid", "validation"), "validation")


class Entry(NamedTuple):
    file: str
    category: str
    condition: str
    split: str | None
    version_of: str | None = None
    """The picture that a manifest names."""


class Layout(NamedTuple):
    entries: list[Entry]
    training_condition: str
    notes: list[str]
    left_out: dict[str, str]
    """Every other file but the manifest, with the reason."""
    made_from_one: dict[str, str]
    """Files that MindSet: Vision's table shows to be made from one picture, each with the first of them."""


def undistorted(names: Sequence[str]) -> list[str]:
    """Pick out the names that mark a training condition."""
    by_kind = ([name for name in names if name.casefold() in kind] for kind in UNDISTORTED)
    return next(filter(None, by_kind), [])


def checked_layout(entries: list[Entry], notes: list[str], left_out: dict[str, str]) -> Layout:
    for field in ("category", "condition"):
        _check_names(field, {getattr(entry, field) for entry in entries})
    splits = {entry.split for entry in entries}
    if "validation" in splits:
        split = "training" if "test" in splits else "test"
        entries = [entry._replace(split=split) if entry.split == "validation" else entry for entry in entries]
        notes = [*notes, f"The validation images are used as {split} images."]
    return Layout(entries, _training_condition(entries), notes, left_out, {})


def _check_names(field: str, names: Iterable[str]) -> None:
    spellings: dict[str, str] = {}
    adapter = TypeAdapter[str](Name)
    for name in sorted(names):
        try:
            adapter.validate_python(name)
        except ValidationError as error:
            raise RefusedError(f"The {field} {name[:100]!r} cannot be used. {field_problems(error)[0]}.") from None
        if (other := spellings.setdefault(name.casefold(), name)) != name and len(name) > 1:
            raise RefusedError(f"The {field} is spelled both {other} and {name}. Spell it one way.")


def _training_condition(entries: list[Entry]) -> str:
    if entries[0].split:
        trained = in_order(entry.condition for entry in entries if entry.split == "training")
        if not trained:
            raise RefusedError(
                "There are no training images: all are marked as test, by their folder or by the manifest. A study "
                "begins with learning, so add a train folder. To have these images split at random instead, rename "
                "the test folder and leave out the manifest's split column."
            )
        if all(entry.split == "training" for entry in entries):
            raise RefusedError("There are no test images. Mark some, or mark none to have them split at random.")
        if len(trained) > 1:
            raise RefusedError(f"Training images must share one condition, but they are in {some(trained)}.")
        return trained[0]
    conditions = in_order(entry.condition for entry in entries)
    named = undistorted(conditions)
    if len(conditions) > 1 and len(named) != 1:
        raise RefusedError(
            f"It is not clear which of the conditions {some(conditions)} is for training. Call that one {BASE}, "
            "or add a column named split that says train or test."
        )
    return (named or conditions)[0]
