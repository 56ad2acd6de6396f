"""Who gave each answer: by the id in the file, or else by the file's name."""

from collections.abc import Sequence
from itertools import islice
from pathlib import PurePosixPath

import polars as pl

from app.analysis.labels import distinct, one_spelling_of_codes
from app.analysis.table import FILE, LINE, PART
from app.analysis.trials import HUMANS, SIMULATED
from app.trial_files.candidates import part_of
from app.trial_files.mapping import Mapping
from app.trial_files.tally import Tally, listed
from ml.errors import RefusedError

ID = "_id"
"""The id in the file, whether or not the observer is named by it."""

_MOST_NAMED_COPIES = 10


def with_observers(rows: pl.DataFrame, mapping: Mapping, names: Sequence[str], tally: Tally) -> pl.DataFrame:
    rows = one_spelling_of_codes(rows, ["observer"]).with_columns(pl.col("observer").alias(ID))
    ids_per_file = rows.group_by(FILE).agg(pl.col(ID).drop_nulls().n_unique())[ID]
    # A column that we chose by its name may hold a default that nobody changed, so a file of one person is its own.
    goes_by_id = "observer" in mapping.columns or not mapping.describes_rows or bool((ids_per_file > 1).any())
    by_file = pl.col(FILE).replace_strict(dict(enumerate(_file_labels(names))), return_dtype=pl.String)
    if "observer" in mapping.patterns and not rows[ID].is_not_null().any():
        paths = pl.col(FILE).replace_strict(dict(enumerate(names)), return_dtype=pl.String)
        by_file = part_of(paths, mapping.patterns["observer"], "observer").fill_null(by_file)
    if rows[PART].n_unique() > 1:
        # JATOS and the command `cat` join several people's results in one file.
        place = pl.col(PART).rank("dense").over(FILE)
        by_file = pl.when(place.max().over(FILE) > 1).then(by_file + " #" + place.cast(pl.String)).otherwise(by_file)
    observer = pl.col(ID).fill_null(by_file) if goes_by_id else by_file
    if mapping.namesakes == "separate":
        nth_file = pl.col(FILE).rank("dense").over(observer)
        observer = pl.when(nth_file > 1).then(observer + " (" + nth_file.cast(pl.String) + ")").otherwise(observer)
    rows = rows.with_columns(observer=observer)
    if not goes_by_id:
        tally.columns["observer"] = []
    return rows.with_columns(key_group=pl.coalesce("key_group", ID, "observer"))


def _file_labels(paths: Sequence[str]) -> list[str]:
    """Name files without their folders, unless they are all called alike, as JATOS's data.txt are."""
    stems = [PurePosixPath(path).stem for path in paths]
    if len(set(stems)) == 1:
        for folders in zip(*(PurePosixPath(path).parent.parts for path in paths), strict=False):
            if len(set(folders)) > 1:
                return list(folders)
    return stems


def without_repeats(trials: pl.DataFrame, compared: Sequence[str], names: Sequence[str], tally: Tally) -> pl.DataFrame:
    """Sessions of one observer can share a row by chance, so only all their rows in a file count as a repeat."""
    if trials[FILE].n_unique() == 1:
        return trials
    sittings = (
        trials.with_columns(row=pl.struct(compared).hash() // 2**32)
        .group_by("observer", FILE, maintain_order=True)
        .agg(pl.col("row").sum(), pl.len(), pl.col(ID).first(), has_times=pl.col("rt_ms").is_not_null().any())
    )
    # A copy under another name is known by its id, or by its times, which two people never share.
    who = pl.coalesce(ID, pl.when(~pl.col("has_times")).then("observer"))
    sittings = sittings.with_columns(first=pl.col(FILE).first().over("row", "len", who))
    repeats = sittings.filter(pl.col(FILE) != pl.col("first"))
    if repeats.is_empty():
        return trials
    pairs = repeats.select(FILE, "first").unique(maintain_order=True).rows()
    copies = (f"{PurePosixPath(names[file]).name} repeats {PurePosixPath(names[first]).name}" for file, first in pairs)
    tally.note(f"Trials that were given twice are counted once: {'; '.join(islice(copies, _MOST_NAMED_COPIES))}.")
    repeats = repeats.select("observer", FILE, is_repeat=True)
    marked = trials.join(repeats, ["observer", FILE], "left", maintain_order="left")
    return tally.leave_out(marked, pl.when("is_repeat").then(pl.lit("given twice"))).drop("is_repeat")


def note_guesses(trials: pl.DataFrame, mapping: Mapping, tally: Tally) -> None:
    files = trials.select("observer", "stimulus_set", FILE, ID).unique()
    joined = distinct(files.filter(pl.col(FILE).n_unique().over("observer", "stimulus_set") > 1), "observer")
    if joined and mapping.namesakes is None:
        tally.note(f"Names found in several files are taken as one observer each: {listed(joined)}.")
    split = distinct(files.filter(pl.col("observer").n_unique().over(ID) > 1), ID)
    if split and mapping.namesakes is None:
        tally.note(
            f"Each file is taken as one observer, though several have the same id: {listed(split)}. "
            "To join them, choose that column as the observer."
        )
    nameless = distinct(files.filter(pl.col(ID).is_null()), "observer")
    if nameless and tally.columns.get("observer"):
        tally.note(f"Trials with no id are taken as one observer for each file: {listed(nameless)}.")


def in_turn(trials: pl.DataFrame) -> pl.DataFrame:
    """Number each observer's trials. A second file's come after the first's, and an export keeps its own numbers."""
    order = pl.struct(FILE, pl.col("position").fill_null(pl.col(LINE))).rank("ordinal").over("observer").cast(pl.Int64)
    keeps_its_own = pl.col("position").is_not_null() & (
        (pl.col("source") != "imported") | (pl.col(FILE).n_unique() == 1)
    )
    trials = trials.with_columns(position=pl.when(keeps_its_own).then("position").otherwise(order))
    if trials[FILE].n_unique() > 1:
        place = pl.struct("study", "observer", "phase", "test_set", "position")
        if trials.filter(pl.col("source") != "imported").select(place.is_duplicated().any()).item():
            raise RefusedError("Two exports hold different trials for the same observer. Give only the later one.")
    return trials


def check_names(trials: pl.DataFrame) -> None:
    """Results are looked up by name, so a name must mean one thing."""
    observers = trials.select("observer", "group", "kind").unique()
    others_groups = observers.filter(pl.col("observer") != pl.col("group"))["group"].to_list()
    unclear = observers.filter(
        pl.col("observer").is_duplicated() | pl.col("observer").is_in([HUMANS, SIMULATED, *others_groups])
    )
    if len(unclear):
        raise RefusedError(f"{unclear['observer'][0]} names more than one observer or group. Rename one.")
