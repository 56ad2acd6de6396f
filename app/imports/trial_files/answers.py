"""Which candidate rows are trials: they have a category, and are from a screen that takes answers."""

import polars as pl

from app.files.labels import NO_VALUE, distinct, loosely, recoded
from app.files.table import FILE, SPACE
from app.imports.trial_files.candidates import ASKED, BLOCK, SCREEN, TRIAL
from app.imports.trial_files.mapping import Mapping, UndecidedError
from app.imports.trial_files.roles import Roles
from app.imports.trial_files.tally import Tally, listed
from app.imports.trial_files.tools import Tool
from app.phrases import counted

IS_BLANK = "_is_blank"
"""No answer came."""
IS_TELLING = "_is_telling"
"""The answer names a category, or the file itself scored it."""

# With more time-outs than this, they are as likely to be fixation crosses or another task's rows.
MAX_UNQUESTIONED_SHARE = 0.25
MAX_UNQUESTIONED_ROWS = 9

_SHOWN_CHARACTERS = 30
# These can be categories: North America, or none of these.
_MAYBE_LABELS = ("na", "n/a", "none", "-")


def with_category(rows: pl.DataFrame, tool: Tool, mapping: Mapping, tally: Tally) -> pl.DataFrame:
    words = [text for text in distinct(rows, "category") if text in tool.missing or loosely(text) in NO_VALUE]
    missing: dict[str, str | None] = {word: None for word in words if not _is_label(word, rows, tool, mapping, tally)}
    is_key = tool.logs_every_screen and rows["response"].eq(SPACE).any()
    rows = rows.with_columns(recoded("category", missing | {SPACE: "space" if is_key else None}))
    reason = pl.when("correct").then(pl.lit("no category, though the file marks them as right"))
    return tally.leave_out(rows, pl.when(pl.col("category").is_null()).then(reason.otherwise(pl.lit("no category"))))


def _is_label(word: str, rows: pl.DataFrame, tool: Tool, mapping: Mapping, tally: Tally) -> bool:
    """Say whether a word for a missing value is the name of a category here."""
    meanings = [meaning for each in (mapping.responses, *mapping.responses_for.values()) for meaning in each.values()]
    own = rows.filter(category=word)
    if word in meanings or own["correct"].any():
        return True
    is_beside_gaps = any(own[role].eq_missing(word).all() for role in ("stimulus", "rt"))
    if word in tool.missing or loosely(word) not in _MAYBE_LABELS or is_beside_gaps:
        return False
    # A file with empty cells has no need of a word for them.
    if loosely(word) in ("none", "-") or rows["category"].has_nulls() or rows["response"].eq("").any():
        return True
    if mapping.every_row_is_a_trial(tool):
        tally.note(f"{word} is taken as a category's name in {counted(len(own), 'row')}, and not as a missing value.")
        return True
    raise UndecidedError(
        f"The category is {word} in {counted(len(own), 'row')}. If that is a category's name, say that the response "
        f"{word} stands for it. If it marks rows that are not trials, keep only the others.",
        "only",
        f"--response {word}={word}, or --only CATEGORY_COLUMN!={word}",
    )


def from_answering_screens(rows: pl.DataFrame, tool: Tool, tally: Tally) -> pl.DataFrame:
    """Leave out screens that nobody answers. A fixation cross can carry a category, and look like a time-out."""
    not_asked = pl.col(IS_BLANK) & ~pl.col(ASKED)
    rows = tally.leave_out(rows, pl.when(not_asked).then(pl.lit("the question was not put")))
    if not (tool.screen or tool.loops):
        return rows
    never_answered = ~pl.col(IS_TELLING).any().over(SCREEN)
    # A script may give its time-outs a label of their own. They are few, and it scores them.
    are_time_outs = (pl.col(IS_BLANK) & pl.col("correct").is_not_null()).all().over(SCREEN) & (
        pl.len().over(SCREEN) < MAX_UNQUESTIONED_SHARE * pl.len()
    )
    # The same text under several categories is a cross or a prompt, not an image that is hard to name.
    is_prompt = ~pl.col(IS_TELLING).any().over("stimulus") & (pl.col("category").n_unique().over("stimulus") > 1)
    screen = (
        pl.when(never_answered & ~are_time_outs)
        .then(SCREEN)
        .when(is_prompt)
        .then("stimulus=" + pl.col("stimulus").str.head(_SHOWN_CHARACTERS).str.replace_all(r"\s+", " "))
    )
    kind = (
        pl.when(IS_BLANK)
        .then(pl.lit("screens with no answer from anyone"))
        .otherwise(pl.lit("screens where nobody's response stands for a category"))
    )
    reason = pl.when(~pl.col(ASKED).fill_null(False)).then(kind + " (" + screen + ")")
    rows = tally.leave_out(rows, reason)
    if tool.same_trial:
        # The first answer is the trial's. A time limit has a row of its own, whether or not an answer came.
        rank = (~pl.col(IS_TELLING)).cast(pl.UInt8) + pl.col(IS_BLANK).cast(pl.UInt8)
        is_further = pl.col(TRIAL).is_not_null() & (rank.rank("ordinal").over(FILE, TRIAL) > 1)
        rows = tally.leave_out(rows, pl.when(is_further).then(pl.lit("further rows about the same trial")))
    return rows


def with_time_outs_decided(
    rows: pl.DataFrame, tool: Tool, roles: Roles, mapping: Mapping, tally: Tally
) -> pl.DataFrame:
    """Keep or drop the rows with no answer, or ask: they may be time-outs, which count, or other screens."""
    is_blank = pl.col(IS_BLANK) & ~pl.col("correct").fill_null(False)
    if mapping.no_answer == "skip":
        return tally.leave_out(rows, pl.when(is_blank).then(pl.lit("no answer")))
    is_marked = pl.col(ASKED).fill_null(False) | pl.col("response").is_in([tool.time_out] if tool.time_out else [])
    unclear = rows.filter(is_blank, ~is_marked)
    are_many = len(unclear) > max(MAX_UNQUESTIONED_ROWS, MAX_UNQUESTIONED_SHARE * len(rows))
    # Where the tool has a word for a time-out, an empty cell in no known loop may have its answer in another column.
    lack_the_mark = bool(tool.time_out) and roles.has_other_responses and unclear[SCREEN].has_nulls()
    if mapping.no_answer is None and not mapping.every_row_is_a_trial(tool) and (are_many or lack_the_mark):
        raise UndecidedError(
            f"{len(unclear):,} of the {len(rows):,} rows with a category have no answer. They may be time-outs, "
            "which count as wrong, or other screens, such as practice or a fixation cross. Say which, or keep only "
            "some rows.",
            "no_answer",
            "--no-answer wrong, --no-answer skip, or --only",
        )
    return rows


def note_mixed_screens(rows: pl.DataFrame, tally: Tally) -> None:
    """Note trials of several kinds, and a short first block. Either may be practice that we did not recognise."""
    screens = rows[SCREEN].drop_nulls().value_counts().sort("count", SCREEN, descending=[True, False]).rows()
    if len(screens) > 1:
        shared = set.intersection(*(set(screen.split(" and ")) for screen, _ in screens))
        own = ((" and ".join(p for p in screen.split(" and ") if p not in shared), n) for screen, n in screens)
        kinds = listed((f"{screen or 'neither'} ({count:,})" for screen, count in own), 6)
        tally.note(f"The trials are of several kinds, so check that all belong to the test: {kinds}.")
    blocks = rows[BLOCK].drop_nulls().to_frame().group_by(BLOCK, maintain_order=True).len().rows()
    if len(blocks) > 1 and 2 * blocks[0][1] <= blocks[1][1]:
        tally.note(
            f"The first block is short, so check that it is not practice: {blocks[0][0]} has {blocks[0][1]:,} trials, "
            f"and the next has {blocks[1][1]:,}."
        )
