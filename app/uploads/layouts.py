"""Which image is of which category, in which condition, for training or test: from a manifest or from folders."""

import posixpath
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import PurePosixPath
from typing import NamedTuple

import polars as pl
from pydantic import TypeAdapter, ValidationError

from app.analysis.labels import check_spelling
from app.analysis.table import LINE, read_table
from app.analysis.trials import in_order
from app.errors import field_problems
from app.studies.section import Name
from app.uploads.bundles import Bundle, plain_path, read_member
from ml.errors import RefusedError

BASE = "base"
IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".jfif", ".webp", ".gif", ".bmp", ".tif", ".tiff")

_TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx")
_UNDISTORTED = (BASE, "baseline", "original", "clean", "control")
_SPLITS = {"train": "training", "training": "training", "test": "test", "testing": "test"}
_SPLITS |= dict.fromkeys(("val", "valid", "validation"), "validation")
_COLUMNS = {
    "file": ("file", "filename", "image", "path"),
    "category": ("category", "label", "class"),
    "condition": ("condition",),
    "split": ("split", "train or test", "train/test", "phase", "set"),
}


class Entry(NamedTuple):
    file: str
    category: str
    condition: str
    split: str | None


class Layout(NamedTuple):
    entries: list[Entry]
    training_condition: str
    notes: list[str]


def some(names: Sequence[str], most: int = 5) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def read_layout(bundle: Bundle) -> Layout:
    notes: list[str] = []
    manifest = _find_manifest(bundle)
    entries = _from_manifest(bundle, manifest, notes) if manifest else _from_folders(bundle)
    used = {manifest, *(entry.file for entry in entries)}
    if unused := [path for path in bundle if path not in used]:
        why = f"not listed in {manifest}" if manifest else "not images in a category's folder"
        notes.append(f"Left out, as {why}: {some(unused)}.")
    for field in ("category", "condition"):
        _check_names(field, {getattr(entry, field) for entry in entries})
    if any(entry.split == "validation" for entry in entries):
        split = "training" if any(entry.split == "test" for entry in entries) else "test"
        entries = [entry._replace(split=split) if entry.split == "validation" else entry for entry in entries]
        notes.append(f"The validation images are used as {split} images.")
    return Layout(entries, _training_condition(entries), notes)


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
        if not trained or all(entry.split == "training" for entry in entries):
            missing = "test" if trained else "training"
            raise RefusedError(f"There are no {missing} images. Mark some, or mark none to have them split at random.")
        if len(trained) > 1:
            raise RefusedError(f"Training images must share one condition, but they are in {some(trained)}.")
        return trained[0]
    conditions = in_order(entry.condition for entry in entries)
    named = [condition for condition in conditions if condition.casefold() in _UNDISTORTED]
    if len(conditions) > 1 and len(named) != 1:
        raise RefusedError(
            f"It is not clear which of the conditions {some(conditions)} is for training. Call that one {BASE}, "
            "or add a column named split that says train or test."
        )
    return (named or conditions)[0]


def _find_manifest(bundle: Bundle) -> str | None:
    tables = [path for path in bundle if path.lower().endswith(_TABLE_SUFFIXES)]
    found = [path for path in tables if PurePosixPath(path).stem.casefold() == "manifest"]
    for path in [] if found else tables[:10]:
        # Under another name, a table may be about something else.
        with suppress(RefusedError):
            _manifest_rows(bundle, path)
            found.append(path)
    if len(found) > 1:
        raise RefusedError(f"There are several manifests: {some(found)}. Keep one.")
    return found[0] if found else None


def _manifest_rows(bundle: Bundle, manifest: str) -> tuple[pl.DataFrame, list[str]]:
    """Those of the four columns that there are, and the names of the others."""
    known = [name for names in _COLUMNS.values() for name in names]
    table = read_table(read_member(bundle, manifest), manifest, optional=known)
    present = {role: [name for name in names if name in table.columns] for role, names in _COLUMNS.items()}
    if missing := [role for role in ("file", "category") if not present[role]]:
        columns = some(table.drop(LINE).columns, 20)
        raise RefusedError(f"{manifest} has no column named {' or '.join(missing)}. Its columns are: {columns}.")
    chosen = {role: names[0] for role, names in present.items() if names}
    # An archive's manifest has an apostrophe before text that a spreadsheet would run as a formula.
    table = table.with_columns(pl.col(pl.String).str.replace(r"^'([=+@-])", "$1").str.normalize("NFC"))
    return table.select(LINE, **chosen), table.drop(LINE, *chosen.values()).columns


def _from_manifest(bundle: Bundle, manifest: str, notes: list[str]) -> list[Entry]:
    table, other_columns = _manifest_rows(bundle, manifest)
    if other_columns:
        notes.append(f"These columns of {manifest} are not used: {some(other_columns)}.")
    filled = [role for role in _COLUMNS if role in table.columns and table[role].is_not_null().any()]
    if table.is_empty():
        raise RefusedError(f"{manifest} lists no images.")
    for role in {"category", "condition"}.intersection(filled):
        check_spelling(table, role, manifest)
    by_ending = defaultdict(list)
    for path in bundle:
        for ending in {path.casefold(), posixpath.basename(path).casefold()}:
            by_ending[ending].append(path)

    entries = []
    for row in table.iter_rows(named=True):
        where = f"{manifest}, line {row[LINE]}"
        split = _SPLITS.get((row.get("split") or "").casefold())
        # A training image's condition goes without saying.
        needed = {"file", "category", *filled} - ({"condition"} if split == "training" else set())
        if empty := [role for role in _COLUMNS if role in needed and row[role] is None]:
            raise RefusedError(f"{where}: the {empty[0]} is empty.")
        if "split" in filled and not split:
            raise RefusedError(f"{where}: the split is {row['split']!r}, where it should be train or test.")
        listed = plain_path(row["file"])
        path = posixpath.normpath(posixpath.join(posixpath.dirname(manifest), listed))
        matches = [path] if path in bundle else by_ending.get(path.casefold()) or by_ending.get(listed.casefold(), [])
        if len(matches) != 1:
            problem = f"could be any of {some(matches)}" if matches else "is not among the files"
            raise RefusedError(f"{where}: {row['file']} {problem}. Give its path from the manifest's folder.")
        entries.append(Entry(matches[0], row["category"], row.get("condition") or BASE, split))
    return entries


def _from_folders(bundle: Bundle) -> list[Entry]:
    """Below any folders that wrap everything, a path has a category, and may have a condition and a split."""
    folders = {
        path: [part.strip() for part in path.split("/")[:-1]]
        for path in bundle
        if path.lower().endswith(IMAGE_SUFFIXES)
    }
    if not folders:
        raise RefusedError("There are no PNG, JPEG, WebP, GIF, BMP or TIFF images.")
    while len(tops := {parts[0] for parts in folders.values() if parts}) == 1:
        folders = {path: parts[1:] for path, parts in folders.items()}
    splits = {
        path: [_SPLITS[part.casefold()] for part in parts if part.casefold() in _SPLITS]
        for path, parts in folders.items()
    }
    names = {path: [part for part in parts if part.casefold() not in _SPLITS] for path, parts in folders.items()}
    names = {path: parts for path, parts in names.items() if parts}
    if not tops or not names:
        raise RefusedError(
            "The images need categories. Put each category's images in a folder of its name, or add a manifest.csv "
            "with the columns file and category."
        )
    has_split = any(splits[path] for path in names)
    for path, parts in names.items():
        if len(parts) > 2 or len(splits[path]) > 1:
            raise RefusedError(f"{path} is too many folders deep to tell its category. Add a manifest.csv.")
        if has_split and not splits[path]:
            raise RefusedError(f"{path} is in neither a train nor a test folder, as other images are.")
    level = _category_level(list(names.values()))
    entries = []
    for path, parts in names.items():
        category, condition = (parts[level], parts[1 - level]) if len(parts) == 2 else (parts[0], BASE)
        entries.append(Entry(path, category, condition, splits[path][0] if has_split else None))
    return entries


def _category_level(paths: list[list[str]]) -> int:
    """Whether two folders are category/condition (0) or condition/category (1)."""
    categories = {parts[0] for parts in paths if len(parts) == 1}
    pairs = {(parts[0], parts[1]) for parts in paths if len(parts) == 2}
    levels = {
        level
        for pair in pairs
        for level in (0, 1)
        if pair[level] in categories or pair[1 - level].casefold() in _UNDISTORTED
    }
    if pairs and len(levels) != 1:
        raise RefusedError(
            f"In {'/'.join(min(pairs))} it is not clear which folder is the category and which the condition. "
            f"Call the training condition's folder {BASE}, or add a manifest.csv."
        )
    return min(levels, default=0)
