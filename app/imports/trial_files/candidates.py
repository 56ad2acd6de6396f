"""From a file's own columns to ours, for the rows that could be trials."""

from collections import abc, defaultdict
from collections.abc import Sequence
from itertools import chain

import polars as pl

from app.files.headers import columns_like
from app.files.labels import as_whole_number, distinct, loosely, non_flags, refuse_where
from app.files.table import CELLS, FILE, LINE, PART, SPACE, cut_short, is_cut_short, text_columns
from app.imports.trial_files.mapping import ROLES, Filter, Mapping, Role
from app.imports.trial_files.practice import phase_columns, practice_hint, practice_marks, running_loops
from app.imports.trial_files.response_times import RT_UNIT, unit_of
from app.imports.trial_files.roles import Roles, id_columns, in_table
from app.imports.trial_files.tally import Tally
from app.imports.trial_files.tools import Tool, matching
from ml.errors import RefusedError

# A plain table's further columns, which mean what they do in our exports.
_OBSERVER_EXTRAS = ("kind", "group", "source", "test_set", "excluded", "exclusion")
EXTRAS = (*_OBSERVER_EXTRAS, "phase", "block", "choices")
# Only an export of ours has these. They show who has withdrawn since.
ORIGIN = ("study", "study_version")
EXPORT_COLUMNS = ("observer", "group", "kind", "source", "phase", "category", "response", "correct")
PHASES = dict.fromkeys(["test", "testing", "main"], "test") | dict.fromkeys(
    ["training", "train", "practice"], "training"
)
ANY_CATEGORY = "all"

# What else a candidate row is known by.
SCREEN = "_screen"
"""Its kind of screen in words, or null if the file does not say."""
PRACTICE = "_practice"
"""The sign that it is practice, or null."""
PRACTICE_HINT = "_practice_hint"
"""A weaker sign, which counts only if such rows come before the others."""
BLOCK = "_block"
"""Its numbered block in words, or null."""
ASKED = "_asked"
"""Whether the question was put, or null if the file does not say."""
TRIAL = "_trial"
"""The same for all rows about one trial in a file, or null where each row is one."""

# In these, a tool's word for a missing value may mean more: that no answer came, or that none should.
_WITH_MISSING_WORDS = ("category", "response", "expected", "condition")
# A column with more values than this names stimuli or trials, not kinds of screen.
_MAX_SCREEN_VALUES = 30


def lacking_columns(table: pl.DataFrame, roles: Roles) -> list[str]:
    """List the columns that a file needs in order to have trials, and that this one lacks."""
    needed = [roles.columns["category"], roles.columns["response"] or roles.columns["correct"]]
    return [names[0] for names in needed if names and not any(in_table(name, table) for name in names)]


def filter_reason(table: pl.DataFrame, tool: Tool, mapping: Mapping) -> pl.Expr:
    """Say why each row fails the filters, if it does. Values for one column are alternatives; all else must hold."""
    rules: dict[tuple[str, str], list[Filter]] = defaultdict(list)
    for each in mapping.filters:
        rules[each.column, "" if each.is_equal else str(each)].append(each)
    reasons = [pl.lit(None, pl.String)]
    for (name, _), alternatives in rules.items():
        wanted = {loosely(each.value) for each in alternatives}
        has_value = pl.lit("" in wanted)
        for column in in_table(name, table)[:1]:
            empty = (SPACE, *tool.missing) if "" in wanted else ()
            values = [text for text in distinct(table, column) if text in empty or loosely(text) in wanted]
            has_value = pl.col(column).is_in(values).fill_null("" in wanted)
        # A reason is kept with an import, and an id may be a recruiter's.
        is_id = bool(id_columns(tool, [name]) or columns_like(name, mapping.columns.get("observer", ())))
        values = [("an id in the filter" if is_id else each.value) if each.value else "empty" for each in alternatives]
        described = " or ".join(dict.fromkeys(values))
        if alternatives[0].is_equal:
            reasons.append(pl.when(~has_value).then(pl.lit(f"{name} is not {described}")))
        else:
            reasons.append(pl.when(has_value).then(pl.lit(f"{name} is {described}")))
    return pl.coalesce(reasons)


def candidate_rows(
    table: pl.DataFrame, tool: Tool, roles: Roles, mapping: Mapping, names: Sequence[str], tally: Tally
) -> pl.DataFrame:
    """Give the rows that pass the filters and are of a kind that can be an answer, with a column for each role."""
    where = names[table[FILE][0]]
    sources = {role: _columns_of(role, table, roles, mapping, where) for role in ROLES}
    values = {role: _value(role, columns, tool, mapping) for role, columns in sources.items()}
    if not roles.columns["category"]:
        values["category"] = pl.lit(ANY_CATEGORY)
    if tool.logs_every_screen and sources["observer"]:
        # A script often records the id once, on the row of its first form.
        who = values["observer"]
        only_id = pl.when(who.drop_nulls().n_unique() == 1).then(who.drop_nulls().first()).over(FILE, PART)
        values["observer"] = who.fill_null(only_id)
    extras = _extras(table, tool, mapping, values["category"], sources)
    for timed_out in _rows_with(table, tool.timed_out_rows):
        values["response"], values["correct"] = (
            pl.when(~timed_out).then(values[role]) for role in ("response", "correct")
        )
    if tool.time_out and sources["response"]:
        values["response"] = values["response"].fill_null(
            pl.when(_asked(table, tool, roles)).then(pl.lit(tool.time_out))
        )

    # A column that the user filters by, or reads labels from, is theirs to interpret.
    ignored = {column for each in mapping.filters for column in in_table(each.column, table)}
    ignored |= {*sources["category"], *sources["condition"], *sources["stimulus_set"]}
    ignored |= {extras["phase"]} if "phase" in extras else set()
    says_its_phase = "phase" in extras and not tool.logs_every_screen
    seeks_practice = not (mapping.keep_practice or says_its_phase)
    marks = practice_marks(tool, table, ignored) if seeks_practice else ()
    rows = table.select(
        FILE,
        PART,
        LINE,
        CELLS,
        *(value.alias(role) for role, value in values.items()),
        *(
            (_text(extras[name]) if name in extras else pl.lit(None, pl.String)).alias(name)
            for name in (*EXTRAS, *ORIGIN)
        ),
        pl.lit(mapping.rt_unit or unit_of(sources["rt"], tool), pl.String).alias(RT_UNIT),
        _screen(table, tool, ignored).alias(SCREEN),
        pl.coalesce(pl.lit(None, pl.String), *(pl.when(has).then(pl.lit(sign)) for sign, has in marks)).alias(PRACTICE),
        (practice_hint(table, ignored) if seeks_practice else pl.lit(None, pl.String)).alias(PRACTICE_HINT),
        _numbered_block(table, tool, ignored).alias(BLOCK),
        _asked(table, tool, roles).alias(ASKED),
        _trial_number(table, tool).alias(TRIAL),
        _is_last=pl.col(LINE) == pl.col(LINE).max().over(FILE),
        _unfit=pl.coalesce(_other_row_reason(table, tool), filter_reason(table, tool, mapping)),
    )
    rows = tally.leave_out(rows, pl.col("_unfit"))
    is_short = is_cut_short(table, chain(*sources.values())) & pl.col("category").is_not_null()
    rows = tally.leave_out(rows, pl.when(is_short, "_is_last").then(pl.lit("cut short, at the end of a file")))
    for file, line, cells in rows.filter(is_short).select(FILE, LINE, CELLS).head(1).rows():
        raise cut_short(names[file], line, cells, len(text_columns(table)))
    for role in ("observer", "category", "condition"):
        if sources[role] and mapping.every_row_is_a_trial(tool):
            refuse_where(rows, pl.col(role).is_null() | (pl.col(role) == SPACE), names, f"the {role} is empty")
    return rows.drop(CELLS, "_is_last", "_unfit")


def _columns_of(role: Role, table: pl.DataFrame, roles: Roles, mapping: Mapping, filename: str) -> list[str]:
    columns = []
    for name in roles.columns[role]:
        # An exact name is enough where we chose it from the file's own, and among a tool's hundreds of columns.
        found = in_table(name, table, is_given=role in mapping.columns or name != role)
        if len(found) > 1 and not all(table[found[0]].equals(table[other]) for other in found[1:]):
            raise RefusedError(f"{filename} has two columns named {name}. Rename or remove one.")
        columns += found[:1]
    if role == "observer" and role not in mapping.columns:
        # The others are what other files call it.
        return [name for name in columns if table[name].is_not_null().any()][:1] or columns[:1]
    return columns


def _text(column: str) -> pl.Expr:
    return pl.col(column).replace(SPACE, None)


def _value(role: Role, columns: list[str], tool: Tool, mapping: Mapping) -> pl.Expr:
    cells = [pl.col(column) if role in ("response", "expected", "category") else _text(column) for column in columns]
    if role in ("response", "rt", "correct") and tool.loops:
        # A component that stores all keys writes a list, even of one.
        cells = [cell.str.replace(r"""^\[u?['"]?([^,'"]*[^,'"\]])['"]?\]$""", "${1}") for cell in cells]
    filled = [pl.when(~cell.is_in(tool.missing)).then(cell) for cell in cells] if tool.missing else cells
    value = pl.coalesce(*filled, *(cells if role in _WITH_MISSING_WORDS else ()), pl.lit(None, pl.String))
    if role in mapping.patterns and columns:
        return part_of(value, mapping.patterns[role], role)
    return value


def part_of(text: pl.Expr, pattern: str, role: Role) -> pl.Expr:
    try:
        groups = pl.select(pl.lit("").str.extract_groups(pattern)).to_series().struct.fields
    except pl.exceptions.PolarsError:
        raise RefusedError(f"The pattern for the {role}, {pattern}, is not a regular expression.") from None
    return text.str.extract(pattern, 1 if groups else 0)


def _extras(
    table: pl.DataFrame, tool: Tool, mapping: Mapping, category: pl.Expr, sources: dict[Role, list[str]]
) -> dict[str, str]:
    """Find the table's column for each further one of ours that it has."""
    is_export = all(in_table(name, table) for name in EXPORT_COLUMNS)
    in_other_files = _OBSERVER_EXTRAS if mapping.names_answers else EXTRAS
    wanted = (*EXTRAS, *ORIGIN) if is_export else in_other_files
    taken = {name for columns in sources.values() for name in columns}
    found = {name: column for name in wanted for column in in_table(name, table)[:1] if column not in taken}
    if is_export or not (tool.logs_every_screen or mapping.names_answers):
        return found
    # In any other file these names are the experimenter's, and are ours only if their values are.
    rows = table.filter(category.is_not_null()).select(found.values())
    return {name: column for name, column in found.items() if _has_our_values(name, rows, column, tool)}


def _has_our_values(name: str, rows: pl.DataFrame, column: str, tool: Tool) -> bool:
    text = pl.col(column).str.to_lowercase()
    is_ours = {
        "phase": text.is_in([*PHASES, *tool.missing]),
        "kind": text.is_in(["human", "network"]),
        "block": as_whole_number(column).is_not_null() | text.is_null() | pl.col(column).is_in(tool.missing),
        "choices": text.str.contains("|", literal=True),
    }
    if name == "excluded":
        return not non_flags(rows, column)
    return name not in is_ours or bool(rows.select(is_ours[name].fill_null(False).all()).item())


def _asked(table: pl.DataFrame, tool: Tool, roles: Roles) -> pl.Expr:
    columns = [column for name in roles.asked for column in in_table(name, table)]
    if not columns:
        return pl.lit(None, pl.Boolean)
    return pl.any_horizontal(~pl.col(column).is_in(tool.missing).fill_null(True) for column in columns)


def _other_row_reason(table: pl.DataFrame, tool: Tool) -> pl.Expr:
    is_other = pl.any_horizontal(
        False, *_rows_with(table, tool.other_rows), *(~has for has in _rows_with(table, tool.answer_rows))
    )
    return pl.when(is_other).then(pl.lit(f"instructions and other rows that {tool.name} writes beside answers"))


def _rows_with(table: pl.DataFrame, patterns: abc.Mapping[str, str]) -> list[pl.Expr]:
    return [
        pl.col(column).str.contains(f"^(?i:{pattern})$").fill_null(False)
        for name, pattern in patterns.items()
        for column in matching([name], text_columns(table))
        # Gorilla's Task Builder 1 can have the columns of Task Builder 2 as well, with nothing in them.
        if table[column].is_not_null().any()
    ]


def _screen(table: pl.DataFrame, tool: Tool, ignored: set[str]) -> pl.Expr:
    if not (tool.screen or tool.loops):
        return pl.lit(None, pl.String)
    own = matching(tool.screen, text_columns(table))
    labels = [name for name in _phase_labels(table, ignored) if name not in own and not _is_numbered(table, name, tool)]
    pieces = [pl.lit(f"{name}=") + pl.col(name) for name in sorted([*own, *labels])]
    loops = sorted(running_loops(tool, table).items())
    pieces += [pl.when(pl.col(name).is_not_null()).then(pl.lit(f"the loop {loop}")) for name, loop in loops]
    return pl.concat_str(pieces, separator=" and ", ignore_nulls=True) if pieces else pl.lit(None, pl.String)


def _numbered_block(table: pl.DataFrame, tool: Tool, ignored: set[str]) -> pl.Expr:
    numbered = (name for name in _phase_labels(table, ignored) if _is_numbered(table, name, tool))
    name = next((name for name in numbered if table[name].drop_nulls().n_unique() > 1), None)
    return pl.lit(f"{name}=") + pl.col(name) if name else pl.lit(None, pl.String)


def _phase_labels(table: pl.DataFrame, ignored: set[str]) -> list[str]:
    return [
        name for name in phase_columns(table) if name not in ignored and table[name].n_unique() <= _MAX_SCREEN_VALUES
    ]


def _is_numbered(table: pl.DataFrame, column: str, tool: Tool) -> bool:
    return all(loosely(text).removeprefix("-").isdecimal() or text in tool.missing for text in distinct(table, column))


def _trial_number(table: pl.DataFrame, tool: Tool) -> pl.Expr:
    columns = [matching([name], text_columns(table)) for name in tool.same_trial]
    if not columns or not all(columns):
        return pl.lit(None, pl.UInt32)
    return pl.struct(name for names in columns for name in names).rle_id().cast(pl.UInt32)
