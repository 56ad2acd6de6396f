"""A table that lists a set's images. What it does not say of them is taken from their folders."""

import posixpath
from collections import defaultdict
from collections.abc import Iterator
from pathlib import PurePosixPath

import polars as pl

from app.files.bundles import Bundle, plain_path, read_member
from app.files.labels import check_spelling
from app.files.table import FILE, LINE, read_table
from app.phrases import some
from app.studies.images.folders import conditions_of, entries_of, folders_of
from app.studies.images.layouts import BASE, SPLITS, Entry, Layout, checked_layout
from ml.errors import RefusedError

TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx")
MAX_TABLES_TRIED = 10
# The column of a downloaded manifest that is there for its reader alone.
MATCHED_BY = "matched_by"

_COLUMNS = {
    "file": ("file", "filename", "image", "path"),
    "category": ("category", "label", "class", "class name"),
    "condition": ("condition",),
    "split": ("split", "train or test", "train/test", "phase", "set"),
    "picture": ("picture",),
    "IterNum": ("IterNum",),
}


def find_manifest(bundle: Bundle, left_out: dict[str, str]) -> str | None:
    """Find the table called manifest, or else the one that reads as one. `left_out` is told why others do not."""
    tables = [path for path in bundle if path.lower().endswith(TABLE_SUFFIXES)]
    found = [path for path in tables if PurePosixPath(path).stem.casefold() == "manifest"]
    for path in [] if found else tables[:MAX_TABLES_TRIED]:
        # Under another name, a table may be about something else.
        try:
            _rows(bundle, path, needed=("file", "category"))
            found.append(path)
        except RefusedError as error:
            left_out[path] = f"not a manifest: {str(error).removesuffix('.')}"
    if len(found) > 1:
        raise RefusedError(f"There are several manifests: {some(found)}. Keep one.")
    return found[0] if found else None


def layout_from_manifest(bundle: Bundle, manifest: str, left_out: dict[str, str]) -> Layout:
    table, other_columns = _rows(bundle, manifest, needed=("file",))
    if table.is_empty():
        raise RefusedError(f"{manifest} lists no images.")
    notes = [f"These columns of {manifest} are not used: {some(other_columns)}."] if other_columns else []
    filled = {role for role in _COLUMNS if role in table.columns and table[role].is_not_null().any()}
    for role in sorted(filled & {"category", "condition", "picture"}):
        check_spelling(table.with_columns(pl.lit(0).alias(FILE)), role, [manifest])
    entries = _completed_by_folders(manifest, list(_listed_entries(bundle, manifest, table, filled)), filled, notes)
    used = {manifest, *(entry.file for entry in entries)}
    unlisted = {path: left_out.get(path, f"not listed in {manifest}") for path in bundle if path not in used}
    try:
        return checked_layout(entries, notes, unlisted)._replace(made_from_one=_made_from_one(entries, table))
    except RefusedError as error:
        if "condition" in filled or len({entry.condition for entry in entries}) == 1:
            raise
        raise RefusedError(
            f"{error} The conditions are the folders' names, since {manifest} gives none. If those folders are not "
            f"conditions, add a column named condition that says {BASE}."
        ) from None


def _made_from_one(entries: list[Entry], table: pl.DataFrame) -> dict[str, str]:
    """Pair each file with the first one that MindSet: Vision's table shows to be made from the same picture.

    Some of its generators number their source pictures in IterNum, and others number their samples. The first kind
    also keep a picture's file name in every condition, so the two must agree.
    """
    if "IterNum" not in table.columns:
        return {}
    firsts: dict[tuple[str, str, str], str] = {}
    numbers = zip(entries, table["IterNum"], strict=True)
    numbered = sorted((entry.file, entry.category, number) for entry, number in numbers if number)
    return {
        file: firsts.setdefault((category, posixpath.basename(file), number), file)
        for file, category, number in numbered
    }


def _completed_by_folders(manifest: str, entries: list[Entry], filled: set[str], notes: list[str]) -> list[Entry]:
    """Ask the folders only for what the manifest lacks, so that nothing else about them can be refused."""
    if not (lacking := {"category", "condition", "split"} - filled):
        return entries
    said = _said_by_folders(manifest, entries, filled, notes)
    return [entry._replace(**{field: getattr(said[entry.file], field) for field in lacking}) for entry in entries]


def _said_by_folders(manifest: str, entries: list[Entry], filled: set[str], notes: list[str]) -> dict[str, Entry]:
    folders = folders_of(entry.file for entry in entries)
    if "split" in filled:
        folders = {file: each._replace(split=None) for file, each in folders.items()}
    if "category" not in filled:
        if loose := [file for file, each in folders.items() if not each.names]:
            raise RefusedError(
                f"{manifest} gives no categories, and {loose[0]} is in no category's folder. "
                "Fill in a column named category."
            )
        return {entry.file: entry for entry in entries_of(folders)}
    categories = {entry.file: entry.category for entry in entries}
    if len({each.split is None for each in folders.values()}) > 1:
        # Such as train beside car and boat. The manifest has given the categories, so the folders can be anything.
        notes.append("Only some images are in a train or test folder, so all are split at random.")
        folders = {file: each._replace(split=None) for file, each in folders.items()}
    conditions = {} if "condition" in filled else conditions_of(folders, categories, notes)
    return {
        file: Entry(file, categories[file], conditions.get(file, BASE), each.split) for file, each in folders.items()
    }


def _rows(bundle: Bundle, manifest: str, needed: tuple[str, ...]) -> tuple[pl.DataFrame, list[str]]:
    """Read the manifest's known columns under our names for them, and list the other columns' names."""
    known = [name for names in _COLUMNS.values() for name in names]
    table = read_table(read_member(bundle, manifest), manifest, optional=known)
    present = {role: [name for name in names if name in table.columns] for role, names in _COLUMNS.items()}
    if not all(present[role] for role in needed):
        missing = " or ".join(role for role in ("file", "category") if not present[role])
        columns = some(table.drop(LINE).columns, 20)
        raise RefusedError(f"{manifest} has no column named {missing}. Its columns are: {columns}.")
    chosen = {role: names[0] for role, names in present.items() if names}
    # An archive's manifest has an apostrophe before text that a spreadsheet would run as a formula.
    table = table.with_columns(pl.col(pl.String).str.replace(r"^'([=+@-])", "$1").str.normalize("NFC"))
    return table.select(LINE, **chosen), table.drop(LINE, MATCHED_BY, *chosen.values(), strict=False).columns


def _listed_entries(bundle: Bundle, manifest: str, table: pl.DataFrame, filled: set[str]) -> Iterator[Entry]:
    """Check each row, and find its file in the bundle. What the manifest does not say is left for the folders."""
    by_ending = defaultdict(list)
    for path in bundle:
        for ending in {path.casefold(), posixpath.basename(path).casefold()}:
            by_ending[ending].append(path)
    for row in table.iter_rows(named=True):
        where = f"{manifest}, line {row[LINE]}"
        split = SPLITS.get((row.get("split") or "").casefold())
        # A training image's condition goes without saying, and a picture that is not named is worked out.
        needed = {"file", *filled} - {"picture", "IterNum"} - ({"condition"} if split == "training" else set())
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
        yield Entry(matches[0], row.get("category") or "", row.get("condition") or BASE, split, row.get("picture"))
