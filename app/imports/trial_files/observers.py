"""Who gave each answer: by the id in the file, or else by the file's name."""

import re
from collections.abc import Sequence
from itertools import islice
from pathlib import PurePosixPath

import polars as pl

from app.analysis.trials import HUMANS, SIMULATED
from app.files.headers import columns_like
from app.files.labels import distinct, one_spelling_of_codes
from app.files.table import FILE, LINE, PART
from app.imports.trial_files.candidates import part_of
from app.imports.trial_files.mapping import Mapping, UndecidedError
from app.imports.trial_files.tally import Tally, listed, without_shared_folder
from app.imports.trial_files.tools import Tool
from ml.errors import RefusedError

ID = "_id"
"""The id in the file, whether or not the observer is named by it."""

# Prolific's, CloudResearch's and Mechanical Turk's.
_RECRUITERS_ID = re.compile(r"(?i:[0-9a-f]{24}|[0-9a-f]{32})|A(?=.*\d)[A-Z0-9]{11,20}")
_MOST_NAMED_COPIES = 10
# Two people can make the same mistake or two.
_FEWEST_TELLING_ERRORS = 3
# In JATOS's archives, this folder has one person's results, with a folder in it for each component.
_JATOS_RESULT = re.compile(r"study_result_\d+")


def is_recruiters_id(name: str) -> bool:
    """Say whether a name is a recruiter's id. No two people share one, as two labs' p01 do."""
    return bool(_RECRUITERS_ID.fullmatch(name))


def with_observers(
    rows: pl.DataFrame, tool: Tool, mapping: Mapping, names: Sequence[str], tally: Tally
) -> pl.DataFrame:
    rows = one_spelling_of_codes(rows, ["observer"]).with_columns(pl.col("observer").alias(ID))
    if "observer" not in mapping.columns and mapping.names_answers and _is_who_was_shown(rows, tally):
        rows = rows.with_columns(pl.lit(None, pl.String).alias(ID))
    by_file = _by_file(rows, tool, mapping, names, tally)
    goes_by_id = _goes_by_id(rows, mapping)
    observer = pl.col(ID).fill_null(by_file) if goes_by_id else by_file
    rows = rows.with_columns(observer=observer)
    # Files of one name in two folders, with different ids.
    is_shared = pl.col(ID).drop_nulls().n_unique().over("observer") > 1
    if not goes_by_id:
        with_id = pl.concat_str("observer", ID, separator=" ", ignore_nulls=True)
        rows = rows.with_columns(observer=pl.when(is_shared).then(with_id).otherwise("observer"))
        tally.columns["observer"] = []
    if mapping.namesakes == "separate":
        sitting = pl.struct(FILE, PART) if tool.logs_every_screen else pl.col(FILE)
        nth = sitting.rank("dense").over("observer")
        numbered = pl.col("observer") + " (" + nth.cast(pl.String) + ")"
        rows = rows.with_columns(observer=pl.when(nth > 1).then(numbered).otherwise("observer"))
    return rows.with_columns(key_group=pl.coalesce("key_group", ID, "observer"))


def _goes_by_id(rows: pl.DataFrame, mapping: Mapping) -> bool:
    """Say whether to trust the ids. A column that we chose by its name may hold a default that nobody changed."""
    if "observer" in mapping.columns or not mapping.names_answers or rows["study"].is_not_null().any():
        return True
    has_many_people = (rows.group_by(FILE).agg(pl.col(ID).drop_nulls().n_unique())[ID] > 1).any()
    ids = distinct(rows, ID)
    return has_many_people or (bool(ids) and all(map(is_recruiters_id, ids)))


def _is_who_was_shown(rows: pl.DataFrame, tally: Tally) -> bool:
    """Say whether `subject` changes from trial to trial, as when it names the person in a photograph."""
    if not columns_like("subject", tally.columns.get("observer", [])):
        return False
    ids = pl.col(ID).drop_nulls()
    runs = ids.rle().len()
    takes_turns = rows.group_by(FILE).agg((runs > ids.n_unique()) & (2 * runs > ids.len()))[ID]
    if not takes_turns.any():
        return False
    if len(takes_turns) == 1:
        raise UndecidedError(
            "The column subject changes from row to row. Say whether it tells who answered.",
            "observer",
            "--column observer=subject, or --column observer=",
        )
    tally.note("The column subject changes from row to row, so it is not taken to tell who answered.")
    return True


def _by_file(rows: pl.DataFrame, tool: Tool, mapping: Mapping, names: Sequence[str], tally: Tally) -> pl.Expr:
    """Name an observer who is known only by their file."""
    name = pl.col(FILE).replace_strict(dict(enumerate(_file_labels(names))), return_dtype=pl.String)
    if "observer" in mapping.patterns and not rows[ID].is_not_null().any():
        paths = pl.col(FILE).replace_strict(dict(enumerate(names)), return_dtype=pl.String)
        name = part_of(paths, mapping.patterns["observer"], "observer").fill_null(name)
    # JATOS and the command `cat` join several people's results in one file.
    place = pl.col(PART).rank("dense").over(FILE)
    has_several = ((pl.col(PART).n_unique() > 1) & pl.col(ID).is_null().any()).over(FILE)
    if not tool.logs_every_screen or mapping.namesakes == "join" or not rows.select(has_several.any()).item():
        return name
    tally.note("Results that follow one another in a file, with no id, are taken as one observer each.")
    return pl.when(has_several).then(name + " #" + place.cast(pl.String)).otherwise(name)


def _file_labels(names: Sequence[str]) -> list[str]:
    """Name files without their folders, unless they are all called alike."""
    paths = [PurePosixPath(name) for name in names]
    if len({path.stem for path in paths}) > 1 or len({path.parent for path in paths}) == 1:
        return [path.stem for path in paths]
    folders = without_shared_folder([str(path.parent) for path in paths])
    return [next(iter(_JATOS_RESULT.findall(name)), folder) for name, folder in zip(names, folders, strict=True)]


def without_repeats(trials: pl.DataFrame, compared: Sequence[str], names: Sequence[str], tally: Tally) -> pl.DataFrame:
    """Leave out files that repeat all of an observer's rows in another. Sessions can share a row by chance."""
    if trials[FILE].n_unique() == 1:
        return trials
    sittings = (
        trials.with_columns(row=pl.struct(compared).hash() // 2**32)
        .group_by("observer", FILE, maintain_order=True)
        .agg(
            pl.col("row").sum(),
            pl.len(),
            pl.col(ID).first(),
            has_times=pl.col("rt_ms").drop_nulls().n_unique() > 1,
            errors=(~pl.col("correct")).sum(),
        )
    )
    # A copy under another name is known by its times, which two people never share, or by its id and its errors.
    is_telling = pl.col("errors") >= _FEWEST_TELLING_ERRORS
    who = pl.when("has_times").then(ID).when(is_telling).then(pl.coalesce(ID, "observer")).otherwise("observer")
    sittings = sittings.with_columns(first=pl.col(FILE).first().over("row", "len", who))
    repeats = sittings.filter(pl.col(FILE) != pl.col("first"))
    if repeats.is_empty():
        return trials
    pairs = repeats.select(FILE, "first").unique(maintain_order=True).rows()
    copies = (f"{PurePosixPath(names[file]).name} repeats {PurePosixPath(names[first]).name}" for file, first in pairs)
    tally.note("Trials that were given twice are counted once.", "; ".join(islice(copies, _MOST_NAMED_COPIES)))
    repeats = repeats.select("observer", FILE, is_repeat=True)
    marked = trials.join(repeats, ["observer", FILE], "left", maintain_order="left")
    return tally.leave_out(marked, pl.when("is_repeat").then(pl.lit("given twice"))).drop("is_repeat")


def note_guesses(trials: pl.DataFrame, mapping: Mapping, tally: Tally) -> None:
    files = trials.select("observer", "stimulus_set", FILE, ID).unique()
    joined = distinct(files.filter(pl.col(FILE).n_unique().over("observer", "stimulus_set") > 1), "observer")
    if joined and mapping.namesakes is None:
        tally.note("Names found in several files are taken as one observer each.", listed(joined))
    split = distinct(files.filter(pl.col("observer").n_unique().over(ID) > 1), ID)
    if split and mapping.namesakes is None:
        tally.note(
            "Each file is taken as one observer. To join files with the same id, choose its column as the observer.",
            listed(split),
        )
    nameless = distinct(files.filter(pl.col(ID).is_null()), "observer")
    if nameless and tally.columns.get("observer"):
        tally.note("Trials with no id are taken as one observer for each file.", listed(nameless))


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
    """Refuse a name that means several observers or groups, since results are looked up by name."""
    observers = trials.select("observer", "group", "kind").unique()
    others_groups = observers.filter(pl.col("observer") != pl.col("group"))["group"].to_list()
    unclear = observers.filter(
        pl.col("observer").is_duplicated() | pl.col("observer").is_in([HUMANS, SIMULATED, *others_groups])
    )
    if len(unclear):
        raise RefusedError(f"{unclear['observer'][0]} names more than one observer or group. Rename one.")
