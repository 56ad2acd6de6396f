"""Tables of text in, the trials table out. Every row becomes a trial, or is counted in the tally with its reason."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from statistics import median

import polars as pl

from app.analysis.trials import SCHEMA
from app.files.headers import columns_like
from app.files.labels import check_spelling, distinct, one_spelling_of_codes
from app.files.table import FILE, LINE, refuse_short_rows, text_columns, with_columns_spelled_as
from app.imports.trial_files import model_vs_human, observers
from app.imports.trial_files.candidates import EXPORT_COLUMNS, candidate_rows, filter_reason, lacking_columns
from app.imports.trial_files.finishing import EXPORT_OPTIONAL, finish_export, finish_scored
from app.imports.trial_files.image_names import with_one_name_each
from app.imports.trial_files.keys import Keys
from app.imports.trial_files.mapping import Mapping, UndecidedError
from app.imports.trial_files.response_times import with_rt_ms
from app.imports.trial_files.roles import Roles, find_roles, in_table
from app.imports.trial_files.scoring import scored_trials
from app.imports.trial_files.sets import with_sets
from app.imports.trial_files.sources import Sources
from app.imports.trial_files.tally import Tally, listed
from app.imports.trial_files.tools import EXPORT, MODEL_VS_HUMAN, PLAIN, Tool, tool_of
from ml.errors import RefusedError

_COMPARED = (*(name for name in SCHEMA if name not in ("observer", "position")), "rt_ms", "study", "study_version")


def read_trials(sources: Sources, mapping: Mapping, tally: Tally) -> pl.DataFrame:
    """Give the columns of `SCHEMA`, then `response_rule`, `rt_ms`, `study`, `study_version` and `FILE`."""
    names = sources.names
    tally.files = len(names) + sum(map(len, sources.skipped.values()))
    tally.rows = sum(map(len, sources.tables))
    tally.skipped_files.update({reason: list(files) for reason, files in sources.skipped.items()})
    _check_named_columns(sources, mapping)
    parts: list[pl.DataFrame] = []
    lacking: dict[int, str] = {}
    by_tool = _by_tool(sources, mapping)
    for tool, tables in by_tool.items():
        if tool is EXPORT:
            parts += (_export(table, mapping, names, tally) for table in tables)
        else:
            parts += _scored(tool, tables, mapping, names, lacking, tally)
    parts = [part for part in parts if len(part)]
    if not parts:
        raise _no_trials(sources, lacking, tally)

    trials = pl.concat(parts)
    # One table is in order already, and sorting would copy it.
    trials = trials.sort(FILE, LINE) if len(sources.tables) > 1 else trials
    trials = one_spelling_of_codes(trials, ["category", "expected", "response"])
    for column in ("condition", "stimulus", "observer"):
        trials = one_spelling_of_codes(trials, [column])
    for column in ("observer", "condition", "category"):
        check_spelling(trials, column, names)
    if len(studies := distinct(trials, "study")) > 1:
        raise RefusedError(f"The trials are from several studies ({', '.join(studies)}). Analyse one at a time.")
    trials = observers.in_turn(observers.without_repeats(trials, _COMPARED, names, tally))
    # An export's images and sets were settled in its study, whose numbers it has to give.
    if mapping.sets or set(by_tool) != {EXPORT}:
        trials, renaming = with_one_name_each(trials)
        if renaming:
            tally.note(renaming)
        trials = with_sets(trials, mapping, names, tally)
    observers.check_names(trials)
    observers.note_guesses(trials, mapping, tally)
    _note_unused_responses(mapping, tally)

    tally.count_trials(trials)
    with_trials = set(trials[FILE].unique())
    for file, name in enumerate(names):
        if file not in with_trials:
            tally.skipped_files[f"with no column {lacking[file]}" if file in lacking else "with no trials"].append(name)
    return trials.drop(LINE, observers.ID)


def _by_tool(sources: Sources, mapping: Mapping) -> dict[Tool, list[pl.DataFrame]]:
    groups = defaultdict(list)
    for table in sources.tables:
        filename = sources.first_name(table)
        if not mapping.columns and (ours := _named(table, EXPORT_COLUMNS, EXPORT_OPTIONAL, filename)) is not None:
            groups[EXPORT].append(ours)
            continue
        theirs = _named(table, model_vs_human.COLUMNS, model_vs_human.OPTIONAL, filename)
        if theirs is not None and not mapping.names_answers:
            refuse_short_rows(theirs, model_vs_human.COLUMNS, sources.names)
            groups[MODEL_VS_HUMAN].append(model_vs_human.as_plain_table(theirs, sources.names))
        else:
            trial_types = [text for column in in_table("trial_type", table) for text in distinct(table, column)]
            groups[tool_of(text_columns(table), trial_types)].append(table)
    return groups


def _named(table: pl.DataFrame, required: Sequence[str], optional: Sequence[str], filename: str) -> pl.DataFrame | None:
    """If the table has the required columns, spell those and the optional ones as we do."""
    if not all(in_table(name, table) for name in required):
        return None
    return with_columns_spelled_as(table, (*required, *optional), filename)


def _export(table: pl.DataFrame, mapping: Mapping, names: Sequence[str], tally: Tally) -> pl.DataFrame:
    refuse_short_rows(table, EXPORT_OPTIONAL, names)
    if EXPORT.name not in tally.tools:
        tally.tools.append(EXPORT.name)
    return finish_export(tally.leave_out(table, filter_reason(table, PLAIN, mapping)), names, tally)


def _scored(
    tool: Tool,
    tables: list[pl.DataFrame],
    mapping: Mapping,
    names: Sequence[str],
    lacking: dict[int, str],
    tally: Tally,
) -> Iterator[pl.DataFrame]:
    """Yield the trials in one tool's tables. The files that lack a column are added to `lacking`."""
    roles = find_roles(tool, tables, mapping)
    whole = []
    for table in tables:
        if missing := " or ".join(lacking_columns(table, roles)):
            tally.left_out[f"in files with no column {missing}"] += len(table)
            lacking |= dict.fromkeys(table[FILE].unique(), missing)
        else:
            whole.append(table)
    if tool is not PLAIN:
        tally.tools.append(tool.name)
    if not whole:
        return
    # The columns of model-vs-human's files have been renamed, and there is no choice about them.
    for role, columns in roles.columns.items() if tool is not MODEL_VS_HUMAN else ():
        tally.columns[role] = list(dict.fromkeys([*tally.columns.get(role, []), *columns]))
    if mapping.every_row_is_a_trial(tool) and not roles.columns["observer"]:
        raise UndecidedError(
            f"{names[whole[0][FILE][0]]} has no column named participant. Say which column tells who answered, or that "
            f"each file is one observer. Its columns are: {listed(text_columns(whole[0]), 30)}.",
            "observer",
            "--column observer=COLUMN, or --column observer=",
        )
    _refuse_renamed_columns(tables, roles, mapping, names)
    _note_unused_conditions(whole, roles, mapping, tally)
    rows = pl.concat(candidate_rows(table, tool, roles, mapping, names, tally) for table in whole)
    if len(rows):
        rows = observers.with_observers(rows, tool, mapping, names, tally)
        rows = scored_trials(rows, tool, roles, mapping, names, tally)
    if len(rows):
        rows = with_rt_ms(rows, names, tally)
        yield finish_scored(rows, mapping, names, tally)


def _refuse_renamed_columns(tables: list[pl.DataFrame], roles: Roles, mapping: Mapping, names: Sequence[str]) -> None:
    """Refuse a file of full length that lacks a column. Unlike an aborted one, it has trials under other names."""
    lengths = [(lacking_columns(table, roles), table[FILE].value_counts().rows()) for table in tables]
    usual_rows = median(rows for missing, files in lengths if not missing for _, rows in files)
    for missing, files in lengths:
        if missing and mapping.no_answer != "skip" and (long := sorted(f for f, rows in files if rows >= usual_rows)):
            raise UndecidedError(
                f"{listed(names[file] for file in long)}: there is no column named {' or '.join(missing)}, though "
                "there are as many rows as in the other files. Name the column that is there instead, as a second one "
                "for that role, or have rows with no answer left out.",
                "no_answer",
                "--column ROLE=COLUMN twice, or --no-answer skip",
            )


def _check_named_columns(sources: Sources, mapping: Mapping) -> None:
    """Refuse a mapping that names a column which no file has, since that is a slip of the keyboard."""
    named = [
        *(name for names in mapping.columns.values() for name in names),
        *(each.column for each in mapping.filters),
    ]
    # These are made from model-vs-human's own columns and file names.
    derived = {"stimulus_set", "kind"} if any(in_table("imagename", table) for table in sources.tables) else set()
    missing = [name for name in named if name not in derived and not any(in_table(name, t) for t in sources.tables)]
    if missing and sources.tables:
        raise _no_column(sources, " or ".join(dict.fromkeys(missing)))


def _no_column(sources: Sources, missing: str) -> UndecidedError:
    widest = max(sources.tables, key=lambda table: table.width)
    columns = text_columns(widest)
    has_no_header = columns == [str(number + 1) for number in range(len(columns))]
    found = "It has no header, so its columns are numbered" if has_no_header else "Its columns are"
    return UndecidedError(
        f"{sources.first_name(widest)} has no column named {missing}. Say which column holds what. "
        f"{found}: {listed(columns, 60)}.",
        "category",
        "--column category=COLUMN, and --column response=COLUMN or --column correct=COLUMN",
    )


def _no_trials(sources: Sources, lacking: dict[int, str], tally: Tally) -> RefusedError:
    if lacking and len(lacking) == len(sources.names):
        return _no_column(sources, min(lacking.values(), key=len))
    reasons = [f"{count:,} left out: {reason}" for reason, count in tally.left_out.most_common()]
    reasons += [f"{reason}: {listed(files)}" for reason, files in sources.skipped.items()]
    return RefusedError(f"There are no trials in these files ({'; '.join(reasons)}).")


def _note_unused_conditions(tables: list[pl.DataFrame], roles: Roles, mapping: Mapping, tally: Tally) -> None:
    used = [name for names in roles.columns.values() for name in names]
    if "condition" in mapping.columns or columns_like("condition", used):
        return
    if len({text for table in tables for name in in_table("condition", table) for text in distinct(table, name)}) > 1:
        tally.note("All trials count as one condition. The column called condition is read only if you choose it.")


def _note_unused_responses(mapping: Mapping, tally: Tally) -> None:
    keys = Keys(PLAIN, has_codes=True)
    given = {keys.name(text) for text in (*tally.responses, *tally.right_responses)}
    mapped = {key for each in (mapping.responses, *mapping.responses_for.values()) for key in each}
    if unused := sorted(f'"{key}"' for key in mapped if keys.name(key) not in given):
        found = listed((f'"{text}"' for text, _ in tally.responses.most_common() if text), 8)
        tally.note(f"Nobody gave the response {listed(unused)}. The commonest are {found}.")
