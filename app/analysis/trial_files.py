"""Trial files in, the trials table out: our exports, model-vs-human's files, plain tables and mapped ones."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import PurePath

import polars as pl

from app.analysis.labels import check_spelling, decimal, flag, refuse_where, resolve_responses, whole_number
from app.analysis.table import LINE, read_table
from app.analysis.trials import HUMANS, NO_CONDITION, SCHEMA, SIMULATED
from ml.errors import RefusedError

# In model-vs-human's layout, our exports put this mark before a label that pandas would take for a number, a truth
# value or a missing value.
TEXT_MARK = "~"
NOT_TEXT_TO_PANDAS = (
    r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?|(?i:[+-]?inf(?:inity)?|-?nan|true|false|null|n/a)|NA|None"
)

_OURS = ("observer", "group", "kind", "source", "phase", "category", "response", "correct")
_MODEL_VS_HUMAN = ("subj", "object_response", "category", "imagename")
_PLAIN_OBSERVER = ("participant", "observer", "subject")
_PLAIN = [*(name for name in SCHEMA if name not in {"observer", "position"}), "rt_ms"]
_KNOWN = (*SCHEMA, *_MODEL_VS_HUMAN, *_PLAIN_OBSERVER, "study", "study_version", "rt", "rt_ms")
_PHASES = dict.fromkeys(["test", "testing", "main"], "test")
_PHASES |= dict.fromkeys(["training", "train", "practice"], "training")


@dataclass(frozen=True)
class ColumnMapping:
    """Which of a file's columns holds what, for tables such as jsPsych's and PsychoPy's."""

    category: str
    response: str
    observer: str | None = None
    """Without it the file is one observer, named after the file."""
    condition: str | None = None
    stimulus: str | None = None
    expected: str | None = None
    """The right response, where it is not the category itself."""
    only: Mapping[str, str] = field(default_factory=dict)
    """Keep the rows that have these values in these columns. Rows with no category are never trials."""
    responses: Mapping[str, str] = field(default_factory=dict)
    """The category that each recorded response, such as a key or a button's index, stands for."""
    is_network: bool = False


@dataclass(frozen=True)
class TrialFile:
    trials: pl.DataFrame
    """The columns of `SCHEMA`, then `rt_ms`, `study` and `study_version`."""
    notes: list[str]
    """What was left out or assumed, for showing to the user."""


def file_columns(data: bytes, filename: str) -> dict[str, list[str]]:
    """A file's columns, each with its first few distinct values, for choosing a mapping."""
    table = read_table(data, filename).drop(LINE)
    return {column.name: column.drop_nulls().unique(maintain_order=True).head(8).to_list() for column in table}


def read_trials(data: bytes, filename: str, mapping: ColumnMapping | None = None) -> TrialFile:
    notes: list[str] = []
    if mapping:
        table = _mapped(data, filename, mapping, notes)
    else:
        table = read_table(data, filename, optional=_KNOWN)
        if set(_OURS) <= set(table.columns):
            return TrialFile(_finish(_ours(table, filename), filename), notes)
        is_theirs = set(_MODEL_VS_HUMAN) <= set(table.columns)
        table = _model_vs_human(table, filename) if is_theirs else _plain(table, filename, notes)
    table = _with_defaults(table, filename)
    for column in ("observer", "condition", "category"):
        check_spelling(table, column, filename)
    table = resolve_responses(table, filename, notes)
    scored = pl.col("response").eq_missing(pl.col("expected"))
    claimed = flag(table, "correct", filename)
    refuse_where(table, claimed != scored, filename, "`correct` disagrees with the category and the response")
    # Another tool's `source` or `group` means something else, but a cut-down export of ours keeps its marks.
    source, test_set = pl.col("source").str.to_lowercase(), pl.col("test_set").str.to_lowercase()
    is_network = pl.col("kind") == "network"
    table = table.with_columns(
        correct=scored,
        group=pl.when(is_network).then(pl.coalesce("group", "observer")).otherwise(pl.lit(HUMANS)),
        source=pl.when(source.is_in(["simulated", "preview"])).then(source).otherwise(pl.lit("imported")),
        test_set=pl.when(test_set == "extended").then(test_set).when(pl.col("phase") == "test").then(pl.lit("shared")),
    )
    return TrialFile(_finish(table, filename), notes)


def read_trial_files(files: Iterable[tuple[bytes, str]], mapping: ColumnMapping | None = None) -> TrialFile:
    """Several files as one table. Trials that an earlier file already gave are not counted again."""
    frames: list[pl.DataFrame] = []
    notes: list[str] = []
    for data, filename in files:
        read = read_trials(data, filename, mapping)
        frames.append(read.trials.with_columns(file=len(frames)))
        notes += read.notes
    trials = pl.concat(frames)
    if len(frames) > 1:
        # Sessions of one observer can share a row by chance, so only an observer's whole file counts as a repeat.
        rows = trials.with_columns(row=pl.struct(pl.exclude("file")).hash() // 2**32)
        sittings = rows.group_by("observer", "file", maintain_order=True).agg(pl.col("row").sum(), pl.len())
        first = sittings.unique(["observer", "row", "len"], keep="first").select("observer", "file")
        kept = trials.join(first, on=["observer", "file"], how="semi", maintain_order="left")
        if len(kept) < len(trials):
            notes.append(f"{len(trials) - len(kept):,} trials were given twice, and are counted once.")
        # Each file counts from 1, and a person's second session must come after their first.
        in_turn = pl.struct("file", "position").rank("ordinal").over("observer").cast(pl.Int64)
        trials = kept.with_columns(position=pl.when(source="imported").then(in_turn).otherwise("position"))
        place = pl.struct("study", "observer", "phase", "test_set", "position")
        if trials.filter(pl.col("source") != "imported").select(place.is_duplicated().any()).item():
            raise RefusedError("Two exports hold different trials for the same observer. Give only the later one.")
        if split := first.filter(pl.col("observer").is_duplicated())["observer"].unique().sort().to_list():
            notes.append(f"Names found in several files are taken as one observer each: {', '.join(split[:5])}.")
    if len(studies := trials["study"].drop_nulls().unique().sort()) > 1:
        raise RefusedError(f"The trials are from several studies ({', '.join(studies)}). Analyse one at a time.")
    _check_observers(trials, "The files")
    return TrialFile(trials.drop("file"), notes)


def _ours(table: pl.DataFrame, filename: str) -> pl.DataFrame:
    # Exports put an apostrophe before text that a spreadsheet would run as a formula.
    table = _with_defaults(table.with_columns(pl.col(pl.String).str.replace(r"^'([=+@\t\r-])", "$1")), filename)
    table = table.with_columns(
        pl.col("source", "test_set").str.to_lowercase(), correct=flag(table, "correct", filename)
    )
    sources = ["collected", "trained", "simulated", "preview", "imported"]
    refuse_where(table, ~pl.col("source").is_in(sources), filename, f"`source` is not one of {', '.join(sources)}")
    refuse_where(
        table, ~pl.col("test_set").is_in(["shared", "extended"]), filename, "`test_set` is not shared or extended"
    )
    for column in ("group", "source", "correct"):
        refuse_where(table, pl.col(column).is_null(), filename, f"`{column}` is empty")
    return table


def _model_vs_human(table: pl.DataFrame, filename: str) -> pl.DataFrame:
    condition = pl.col("condition") if "condition" in table.columns else pl.lit(None, pl.String)
    # People's files and networks' spell one level differently: 0.90 and 0.9, true and True, and 0 and NaN for none.
    level = condition.str.replace(r"^(-?\d+),(\d+)$", "${1}.${2}").str.replace(
        r"^(-?\d+)(?:\.0+|(\.\d*?)0+)$", "${1}${2}"
    )
    level = level.str.replace("(?i)^true$", "True").str.replace("(?i)^false$", "False")
    has_levels = (~level.fill_null("0").str.to_lowercase().is_in(["0", "nan", "na"])).any()
    dataset = re.fullmatch(r"(.+?)_.+_session[-_]\d+", PurePath(filename).stem)
    # Times here are in seconds, where 1,234 can only have a decimal comma.
    table = table.with_columns(rt=pl.col("rt").str.replace(",", ".") if "rt" in table.columns else pl.lit("NaN"))
    marked = f"^{TEXT_MARK}({NOT_TEXT_TO_PANDAS})$"
    return table.select(
        LINE,
        category=pl.col("category").str.replace(marked, "${1}"),
        observer="subj",
        kind=pl.when(pl.col("subj").str.contains("(?i)^subject-")).then(pl.lit("human")).otherwise(pl.lit("network")),
        response=pl.col("object_response").str.replace(marked, "${1}"),
        condition=pl.when(has_levels).then(level).otherwise(pl.lit(NO_CONDITION)),
        # A person's image name starts with the trial and the observer. ImageNet's names have an underscore inside.
        stimulus=pl.col("imagename").str.extract(r"(?:^|_)((?:n0[^_]*_)?[^_]+)$"),
        stimulus_set=pl.lit(dataset[1] if dataset else None, pl.String),
        rt_ms=(decimal(table, "rt", filename) * 1000).cast(pl.String),
    )


def _plain(table: pl.DataFrame, filename: str, notes: list[str]) -> pl.DataFrame:
    observer = next((name for name in _PLAIN_OBSERVER if name in table.columns), "participant")
    if missing := [name for name in (observer, "category", "response") if name not in table.columns]:
        raise RefusedError(
            f"{filename} has no column named {' or '.join(missing)}. Name its columns participant, condition, category "
            f"and response, or map them. Its columns are: {', '.join(table.drop(LINE).columns[:30])}."
        )
    if "condition" not in table.columns:
        notes.append(f"{filename} has no column named condition, so its trials are taken as one condition.")
    return table.select(LINE, *(name for name in _PLAIN if name in table.columns), observer=observer)


def _mapped(data: bytes, filename: str, mapping: ColumnMapping, notes: list[str]) -> pl.DataFrame:
    roles = ("observer", "category", "response", "condition", "stimulus", "expected")
    columns: dict[str, str] = {role: name for role in roles if (name := getattr(mapping, role))}
    table = read_table(data, filename, required=[*columns.values(), *mapping.only])
    is_trial = [pl.nth(table.columns.index(name)) == value for name, value in mapping.only.items()]
    trials = table.filter(True, *is_trial).select(
        LINE, **{role: pl.nth(table.columns.index(name)) for role, name in columns.items()}
    )
    trials = trials.filter(pl.col("category").is_not_null())
    if skipped := len(table) - len(trials):
        notes.append(f"{filename}: {skipped:,} of {len(table):,} rows are not trials, and were left out.")
    recode = dict(mapping.responses)
    return trials.with_columns(
        *(pl.col(role).replace(recode) for role in ("response", "expected") if role in columns and recode),
        observer=pl.col("observer") if mapping.observer else pl.lit(PurePath(filename).stem),
        kind=pl.lit("network" if mapping.is_network else "human"),
    )


def _with_defaults(table: pl.DataFrame, filename: str) -> pl.DataFrame:
    """Add the columns that a file may lack, and check those that it has."""
    if table.is_empty():
        raise RefusedError(f"{filename} has no trials.")
    defaults = {"kind": "human", "phase": "test", "condition": NO_CONDITION}
    absent = [name for name in (*SCHEMA, "rt_ms", "study", "study_version") if name not in table.columns]
    table = table.with_columns(pl.lit(defaults.get(name), pl.String).alias(name) for name in absent)
    for column in ("observer", "category", "condition", "kind", "phase"):
        refuse_where(table, pl.col(column).is_null(), filename, f"the {column} is empty")
    # No page or chart can show one, and PostgreSQL cannot store a NUL.
    for column in (name for name, kind in SCHEMA.items() if kind == pl.String):
        has_control = pl.col(column).cast(pl.String).str.contains(r"\p{Cc}")
        refuse_where(table, has_control, filename, f"the {column} has a control character")
    phase, kind = pl.col("phase").str.to_lowercase(), pl.col("kind").str.to_lowercase()
    refuse_where(table, ~phase.is_in(list(_PHASES)), filename, "the phase is neither training nor test")
    refuse_where(table, ~kind.is_in(["human", "network"]), filename, "the kind is neither human nor network")
    return table.with_columns(kind, phase.replace(_PHASES), expected=pl.coalesce("expected", "category"))


def _finish(table: pl.DataFrame, filename: str) -> pl.DataFrame:
    table = table.with_columns(
        position=whole_number(table, "position", filename).fill_null(pl.col(LINE).cum_count().over("observer")),
        study_version=whole_number(table, "study_version", filename),
        block=whole_number(table, "block", filename),
        excluded=flag(table, "excluded", filename).fill_null(False),
        rt_ms=decimal(table, "rt_ms", filename),
    )
    _check_observers(table, filename)
    return table.select(*(pl.col(name).cast(kind) for name, kind in SCHEMA.items()), "rt_ms", "study", "study_version")


def _check_observers(trials: pl.DataFrame, where: str) -> None:
    """Results are looked up by name, so a name must mean one thing."""
    observers = trials.select("observer", "group", "kind").unique()
    others_groups = observers.filter(pl.col("observer") != pl.col("group"))["group"].to_list()
    unclear = observers.filter(
        pl.col("observer").is_duplicated() | pl.col("observer").is_in([HUMANS, SIMULATED, *others_groups])
    )
    if len(unclear):
        raise RefusedError(f"{where}: {unclear['observer'][0]} names more than one observer or group. Rename one.")
