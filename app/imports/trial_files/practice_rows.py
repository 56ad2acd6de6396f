"""Whether rows that are marked as practice lie where practice does. A condition can be called training too."""

import polars as pl

from app.files.labels import distinct
from app.files.table import FILE, LINE
from app.imports.trial_files.answers import IS_TELLING
from app.imports.trial_files.candidates import PRACTICE, PRACTICE_HINT
from app.imports.trial_files.tally import Tally, listed

# Practice comes in blocks. Two conditions that are shuffled together take turns every other trial or so.
MIN_BLOCK_TRIALS = 3

_SITTING = (FILE, "observer")


def without_practice(rows: pl.DataFrame, tally: Tally) -> pl.DataFrame:
    answered = rows.filter(IS_TELLING).select(*_SITTING, LINE, PRACTICE, PRACTICE_HINT)
    if _hinted_rows_come_first(answered.filter(pl.col(PRACTICE).is_null())):
        rows, answered = (each.with_columns(pl.coalesce(PRACTICE, PRACTICE_HINT)) for each in (rows, answered))
    if not (signs := distinct(rows, PRACTICE)):
        return rows
    if not answered[PRACTICE].has_nulls():
        # Some studies call their whole task training.
        tally.note(f"Every answer looks like practice ({listed(signs)}), so none was left out for that.")
        return rows
    if conditions := [sign for sign in signs if _is_a_condition(answered, sign)]:
        tally.note(
            f"Rows that look like practice ({listed(conditions)}) count as trials, since they are mixed with the "
            "others or are all that someone did. If they are practice, filter them out."
        )
    return tally.leave_out(
        rows, pl.when(~pl.col(PRACTICE).is_in(conditions)).then("practice (" + pl.col(PRACTICE) + ")")
    )


def _is_a_condition(answered: pl.DataFrame, sign: str) -> bool:
    is_marked = pl.col(PRACTICE).is_not_null()
    rows = answered.filter(pl.col(PRACTICE).fill_null(sign) == sign).with_columns(is_marked=is_marked)
    # Someone who stopped after the practice has fewer trials than the others.
    people = rows.group_by("observer").agg(marked=is_marked.sum(), others=(~is_marked).sum())
    usual_trials = pl.col("others").filter(pl.col("others") > 0).median()
    if people.select(((pl.col("others") == 0) & (pl.col("marked") >= usual_trials)).any()).item():
        return True
    blocks = rows.group_by(*_SITTING, "is_marked", block=pl.col("is_marked").rle_id().over(_SITTING)).len()
    marked_blocks = blocks.filter("is_marked")
    comes_again = len(marked_blocks) > marked_blocks.n_unique(_SITTING)
    usual_lengths = blocks.group_by("is_marked").agg(pl.col("len").mean())["len"]
    return comes_again and (usual_lengths < MIN_BLOCK_TRIALS).any()


def _hinted_rows_come_first(answered: pl.DataFrame) -> bool:
    is_hinted = pl.col(PRACTICE_HINT).is_not_null()
    if not answered.select(is_hinted.any()).item():
        return False
    sittings = (
        answered.group_by(_SITTING)
        .agg(last_hinted=pl.col(LINE).filter(is_hinted).max(), first_other=pl.col(LINE).filter(~is_hinted).min())
        .drop_nulls("last_hinted")
    )
    # It is null for those who stopped before the test.
    comes_first = sittings["last_hinted"] < sittings["first_other"]
    return comes_first.all() and 2 * comes_first.null_count() < len(comes_first)
