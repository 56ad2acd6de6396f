"""Files, folders and zips in, tables of text out. Nothing here depends on a mapping, so a preview does it once."""

import hashlib
import io
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import polars as pl

from app.files.bundles import Bundle, folder_bundle, read_member, zip_bundle
from app.files.headers import name_key
from app.files.table import FILE, WORKBOOK_SUFFIXES, Frames, Part, check_size, parts_of
from app.files.table_rows import MAX_FILE_BYTES, sheet_rows, text_rows
from app.files.text import as_text
from app.imports.trial_files.eprime_logs import eprime_parts, is_eprime_log
from app.imports.trial_files.json_rows import is_json, json_parts
from app.processes.progress import Report, unreported
from ml.errors import RefusedError

MAX_ALL_CELLS = 150_000_000
MAX_LISTED_PROBLEMS = 20

_ZIP_SUFFIXES = (".zip", ".jzip", ".jrzip")
_UNREAD_SUFFIXES = (".xls", ".ods", ".numbers", ".parquet", ".mat", ".rds", ".rdata", ".sav", ".edat2", ".edat3")
_TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".dat", ".json", ".jsonl", *WORKBOOK_SUFFIXES)
# What lies beside data without being any. JATOS's archives have a metadata.json.
_ABOUT_THE_DATA = re.compile(r"(?:readme|licen[cs]e).*|metadata\.json", re.IGNORECASE)
# These tell a header from a title row.
_USUAL_NAMES = (
    *("participant", "observer", "subject", "subj", "category", "condition", "stimulus", "response", "correct", "rt"),
    *("object_response", "imagename", "session", "trial", "trial_type", "trial_index", "ExperimentName", "expName"),
    *("date", "sender", "sender_type", "Event Index", "Reaction Time", "subject_nr", "response_time"),
)
_USUAL_KEYS = frozenset(map(name_key, _USUAL_NAMES))


class File(NamedTuple):
    data: bytes
    name: str


class _Member(NamedTuple):
    name: str
    read: Callable[[], bytes] | None
    """None for what a folder or zip holds beside its tables."""


@dataclass
class Sources:
    names: list[str] = field(default_factory=list)
    """Each file's path, by its number in the tables' `FILE` column."""
    hashes: list[str] = field(default_factory=list)
    tables: list[pl.DataFrame] = field(default_factory=list)
    """One for each header that any file has."""
    skipped: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    """The files that have no rows, by reason."""

    def first_name(self, table: pl.DataFrame) -> str:
        return self.names[int(table[FILE][0])]


def open_files(files: Sequence[File | Path], report: Report = unreported) -> Sources:
    """Read the files into tables of text. One refusal names every file that cannot be read."""
    sources, frames = Sources(), Frames()
    problems: list[str] = []
    members = [member for file in files for member in _members(file)]
    for done, (name, read) in enumerate(members):
        report("Reading files", done, len(members))
        if read is None:
            sources.skipped["not CSV, text, JSON or xlsx tables"].append(name)
            continue
        try:
            data = read()
            rows = frames.add(_parts(data, name), len(sources.names), name, len(data))
        except RefusedError as error:
            problems.append(str(error))
            if len(problems) == MAX_LISTED_PROBLEMS:
                break
            continue
        if frames.cells > MAX_ALL_CELLS:
            raise RefusedError(f"The files have more than the limit of {MAX_ALL_CELLS:,} cells. Give fewer at a time.")
        if rows:
            sources.names.append(name)
            sources.hashes.append(hashlib.sha256(data).hexdigest())
        else:
            sources.skipped["empty"].append(name)
    if problems:
        raise RefusedError("\n".join(problems))
    sources.tables = [table for table in frames.by_header() if len(table)]
    return sources


def _members(file: File | Path) -> Iterator[_Member]:
    if isinstance(file, Path) and file.is_dir():
        yield from _bundled(folder_bundle(file), file.as_posix())
        return
    name = file.as_posix() if isinstance(file, Path) else file.name
    read: Callable[[], bytes] = partial(read_path, file) if isinstance(file, Path) else lambda: file.data
    if name.lower().endswith(_ZIP_SUFFIXES):
        check_size(data := read(), name)
        yield from _bundled(zip_bundle(io.BytesIO(data), name), name)
    else:
        yield _Member(name, read)


def _bundled(bundle: Bundle, name: str) -> Iterator[_Member]:
    for path in bundle:
        is_table = path.lower().endswith(_TABLE_SUFFIXES) and not _ABOUT_THE_DATA.fullmatch(PurePosixPath(path).name)
        yield _Member(f"{name}/{path}", partial(read_member, bundle, path) if is_table else None)


def read_path(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise RefusedError(f"{path} cannot be read: {error.strerror}.") from None


def _parts(data: bytes, name: str) -> Iterator[Part]:
    check_size(data, name)
    if name.lower().endswith(_UNREAD_SUFFIXES):
        raise RefusedError(f"{name} is not a CSV, text, JSON or xlsx file. Save or export it as one of those.")
    if name.lower().endswith(WORKBOOK_SUFFIXES):
        return parts_of(sheet_rows(data, name, _USUAL_KEYS), _USUAL_KEYS)
    text = as_text(data, name)
    if is_json(text):
        return json_parts(text, name)
    if is_eprime_log(text):
        return eprime_parts(text, name)
    return parts_of(text_rows(text, name, _USUAL_KEYS), _USUAL_KEYS)
