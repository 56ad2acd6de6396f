"""model-vs-human's raw data, as a plain table."""

import re
from collections.abc import Sequence
from pathlib import PurePosixPath

import polars as pl

from app.analysis.trials import NO_CONDITION
from app.files.table import CELLS, FILE, MAX_COLUMNS

COLUMNS = ("subj", "object_response", "category", "imagename")
OPTIONAL = ("condition", "rt")

# Our exports put this mark before a label that pandas would take for a number, a truth value or a missing value.
TEXT_MARK = "~"
NOT_TEXT_TO_PANDAS = (
    r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?|(?i:[+-]?inf(?:inity)?|-?nan|true|false|null|n/a)|NA|None"
)


def as_plain_table(table: pl.DataFrame, names: Sequence[str]) -> pl.DataFrame:
    """Add a plain table's columns. The table's own stay, so that they can be filtered by."""
    condition = pl.col("condition") if "condition" in table.columns else pl.lit(None, pl.String)
    # People's files and networks' spell one level differently: 0.90 and 0.9, true and True, and 0 and NaN for none.
    level = condition.str.replace(r"^(-?\d+),(\d+)$", "${1}.${2}").str.replace(
        r"^(-?\d+)(?:\.0+|(\.\d*?)0+)$", "${1}${2}"
    )
    level = level.str.replace("(?i)^true$", "True").str.replace("(?i)^false$", "False")
    table = table.with_columns(condition=level)
    has_levels = (~pl.col("condition").fill_null("0").str.to_lowercase().is_in(["0", "nan", "na"])).any().over(FILE)
    first_rows = table.select(FILE, "subj").unique(FILE, keep="first").rows()
    sets = {file: _set_name(names[file], subject or "") for file, subject in first_rows}
    marked = f"^{TEXT_MARK}({NOT_TEXT_TO_PANDAS})$"
    return table.with_columns(
        # Its rows have been found whole, and are to stay so with the columns that are added here.
        pl.lit(MAX_COLUMNS, pl.Int64).alias(CELLS),
        category=pl.col("category").str.replace(marked, "${1}"),
        # Its word for no answer is "na", which must not pass for a category called NA.
        response=pl.col("object_response").replace("na", None).str.replace(marked, "${1}"),
        condition=pl.when(has_levels).then("condition").otherwise(pl.lit(NO_CONDITION)),
        participant="subj",
        kind=pl.when(pl.col("subj").str.contains("(?i)^subject-")).then(pl.lit("human")).otherwise(pl.lit("network")),
        # A person's image name starts with the trial and the observer. ImageNet's names have an underscore inside.
        stimulus=pl.col("imagename").str.extract(r"(?:^|_)((?:n0[^_]*_)?[^_]+)$"),
        stimulus_set=pl.col(FILE).replace_strict(sets, return_dtype=pl.String),
    )


def subject_name(name: str, kind: str, source: str) -> str:
    """Name an observer as our exports do. Only a real person's name starts with `subject-`."""
    plain = re.sub(r"[^\w.]+", "-", name).strip("-.")[:100]
    if source == "simulated":
        return f"simulated-{plain}"
    if kind == "human":
        return f"subject-{plain.removeprefix('subject-')}"
    return f"network-{plain}" if not plain or "subject" in plain.lower() else plain


def _set_name(path: str, subject: str) -> str | None:
    """Find the SET in a file's name, SET_OBSERVER_session_N. Both parts may have underscores of their own."""
    if not (found := re.fullmatch(r"(.+_.+)_session[-_]\d+", PurePosixPath(path).stem)):
        return None
    ending = "_" + subject.replace("-", "_").casefold()
    if found[1].replace("-", "_").casefold().endswith(ending) and len(found[1]) > len(ending):
        return found[1][: -len(ending)]
    return found[1].rpartition("_")[0]
