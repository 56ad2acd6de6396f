"""The last step for each kind of file: checking its labels, and giving it the columns of the trials table."""

from collections.abc import Sequence
from typing import get_args

import polars as pl

from app.analysis.trials import HUMANS, NO_CONDITION, SCHEMA
from app.design.observers.observations import FORCED_CHOICE, ResponseRule
from app.files.labels import distinct, flag, recoded, refuse_where, whole_number
from app.files.table import FILE, LINE, SPACE
from app.imports.trial_files.candidates import ORIGIN, PHASES
from app.imports.trial_files.mapping import Mapping
from app.imports.trial_files.observers import ID
from app.imports.trial_files.response_times import RT_UNIT, with_rt_ms
from app.imports.trial_files.tally import Tally

EXPORT_OPTIONAL = (*SCHEMA, "response_rule", "rt_ms", *ORIGIN)

_SOURCES = ("collected", "trained", "simulated", "preview", "imported")
_RULES = get_args(ResponseRule.__value__)


def finish_export(table: pl.DataFrame, names: Sequence[str], tally: Tally) -> pl.DataFrame:
    """Our own export says all that there is to say about its rows."""
    # It has an apostrophe before text that a spreadsheet would run as a formula.
    needs_tidying = table.select(pl.col(pl.String).str.contains(r"^(?:'| $)").any()).row(0, named=True)
    # Only those columns, since each is copied.
    untidy = pl.col([name for name, is_untidy in needs_tidying.items() if is_untidy])
    table = table.with_columns(untidy.replace(SPACE, None).str.replace(r"^'([=+@\t\r-])", "$1"))
    table = _with_all_columns(table, {"condition": NO_CONDITION})
    table = table.with_columns(
        pl.col("source", "test_set").str.to_lowercase(),
        pl.col("observer").alias(ID),
        pl.lit("ms").alias(RT_UNIT),
        correct=flag(table, "correct", names),
        expected=pl.coalesce("expected", "category"),
        rt="rt_ms",
    )
    table = _with_columns_from_names(table)
    refuse_where(table, ~pl.col("source").is_in(_SOURCES), names, f"`source` is not one of {', '.join(_SOURCES)}")
    refuse_where(
        table, ~pl.col("test_set").is_in(["shared", "extended"]), names, "`test_set` is not shared or extended"
    )
    refuse_where(table, ~pl.col("response_rule").is_in(_RULES), names, f"`response_rule` is not {' or '.join(_RULES)}")
    for column in ("observer", "category", "group", "source", "correct", "kind", "phase"):
        refuse_where(table, pl.col(column).is_null(), names, f"the {column} is empty")
    return _typed(_checked(with_rt_ms(table, names, tally), names), names)


def _with_columns_from_names(table: pl.DataFrame) -> pl.DataFrame:
    """Find the columns that version 0.1.0 did not export, in names such as "LABEL seed 0, PROBLEM"."""
    # Row by row, since someone may have stacked an old export on a new one.
    is_old = (pl.col("source") == "trained") & pl.col("seed").is_null() & pl.col("response_rule").is_null()
    name, suffix = pl.col("observer"), ", " + pl.col("condition")
    is_forced = pl.col("group").str.ends_with(FORCED_CHOICE)
    has_forced_twin = (pl.col("group") + FORCED_CHOICE).is_in(distinct(table, "group"))
    rule = pl.when(is_forced).then(pl.lit("forced choice")).when(has_forced_twin).then(pl.lit("threshold"))
    return table.with_columns(
        seed=pl.when(is_old).then(name.str.strip_suffix(suffix).str.extract(r" seed (\d+)$")).otherwise("seed"),
        problem=pl.when(is_old).then(pl.when(name.str.ends_with(suffix)).then("condition")).otherwise("problem"),
        response_rule=pl.when(is_old).then(rule).otherwise("response_rule"),
    )


def finish_scored(rows: pl.DataFrame, mapping: Mapping, names: Sequence[str], tally: Tally) -> pl.DataFrame:
    named = {role for role, columns in mapping.columns.items() if columns}
    for column, default in {"kind": mapping.kind or "human", "phase": "test", "condition": NO_CONDITION}.items():
        # A gap is a mistake in a file that has the column.
        is_absent = pl.col(column).is_null().all().over(FILE) & pl.lit(column not in named)
        rows = rows.with_columns(pl.when(is_absent).then(pl.lit(default)).otherwise(column).alias(column))
        refuse_where(rows, pl.col(column).is_null(), names, f"the {column} is empty")
    rows = _checked(_with_all_columns(_with_stimuli(rows, mapping, tally), {}), names)
    # Another tool's `source` or `group` means something else, but a cut-down export of ours keeps its marks.
    source, test_set = pl.col("source").str.to_lowercase(), pl.col("test_set").str.to_lowercase()
    rows = rows.with_columns(
        group=pl.when(kind="network").then(pl.coalesce("group", "observer")).otherwise(pl.lit(HUMANS)),
        source=pl.when(source.is_in(["simulated", "preview"])).then(source).otherwise(pl.lit("imported")),
        test_set=pl.when(test_set == "extended").then(test_set).when(phase="test").then(pl.lit("shared")),
    )
    return _typed(rows, names)


def _with_stimuli(rows: pl.DataFrame, mapping: Mapping, tally: Tally) -> pl.DataFrame:
    # In jsPsych a stimulus can be a page of HTML, and a response a typed text.
    for column in ("stimulus", "response"):
        texts = rows[column].drop_nulls().unique()
        on_one_line = texts.str.replace_all(r"\s*[\t\r\n]\s*", " ")
        rows = rows.with_columns(recoded(column, dict(zip(texts, on_one_line, strict=True))))
    shown = rows.select("stimulus", "category").drop_nulls().unique()
    is_a_prompt = shown["stimulus"].n_unique() == 1 and len(shown) > 1
    if is_a_prompt and "stimulus" not in mapping.columns:
        tally.note("The column called stimulus is the same in every trial, so it is not taken to name the image.")
        tally.columns["stimulus"] = []
        return rows.with_columns(recoded("stimulus", dict.fromkeys(distinct(rows, "stimulus"))))
    return rows


def _with_all_columns(table: pl.DataFrame, defaults: dict[str, str]) -> pl.DataFrame:
    absent = [name for name in EXPORT_OPTIONAL if name not in table.columns]
    return table.with_columns(pl.lit(defaults.get(name), pl.String).alias(name) for name in absent)


def _checked(table: pl.DataFrame, names: Sequence[str]) -> pl.DataFrame:
    # No page or chart can show one, and PostgreSQL cannot store a NUL.
    for column in (name for name, kind in SCHEMA.items() if kind == pl.String):
        if table[column].unique().str.contains(r"\p{Cc}").any():
            refuse_where(table, pl.col(column).str.contains(r"\p{Cc}"), names, f"the {column} has a control character")
    table = table.with_columns(pl.col("phase", "kind").str.to_lowercase())
    refuse_where(table, pl.col("condition").is_null(), names, "the condition is empty")
    refuse_where(table, ~pl.col("phase").is_in(list(PHASES)), names, "the phase is neither training nor test")
    refuse_where(table, ~pl.col("kind").is_in(["human", "network"]), names, "the kind is neither human nor network")
    return table.with_columns(pl.col("phase").replace(PHASES))


def _typed(table: pl.DataFrame, names: Sequence[str]) -> pl.DataFrame:
    table = table.with_columns(
        *(whole_number(table, name, names).cast(pl.Int64) for name in ("position", "study_version", "block", "seed")),
        excluded=flag(table, "excluded", names).fill_null(False),
    )
    typed = (pl.col(name).cast(kind) for name, kind in SCHEMA.items())
    return table.select(*typed, "response_rule", "rt_ms", *ORIGIN, FILE, LINE, ID)
