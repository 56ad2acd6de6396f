"""Scoring one tool's rows, and holding the scores against the file's own."""

from collections.abc import Sequence

import polars as pl

from app.files.labels import (
    as_flag,
    check_spelling,
    distinct,
    first_place,
    loosely,
    non_flags,
    one_spelling_of_codes,
    recoded,
    refuse_where,
)
from app.files.table import SPACE
from app.imports.trial_files import answers
from app.imports.trial_files.answers import IS_BLANK, IS_TELLING
from app.imports.trial_files.keys import NO_KEY, Keys
from app.imports.trial_files.mapping import Mapping, UndecidedError
from app.imports.trial_files.practice_rows import without_practice
from app.imports.trial_files.roles import Roles
from app.imports.trial_files.tally import Tally, listed
from app.imports.trial_files.tools import Tool
from app.phrases import counted

WRONG = "a wrong answer"
"""The response of a trial of which only that is known. It is not the same as no answer."""

_LABEL = "_label"
_FEWEST_TELLING_ROWS = 10
_MAX_STRAY_SHARE = 0.1


def scored_trials(
    rows: pl.DataFrame, tool: Tool, roles: Roles, mapping: Mapping, names: Sequence[str], tally: Tally
) -> pl.DataFrame:
    """Keep the rows that are trials, with `expected`, `response` and `correct` as the trials table has them."""
    keys = Keys(tool, has_codes=tool.key_codes in [name.lower() for name in roles.columns["response"]])
    rows = _with_own_scores(rows.with_columns(pl.col("response").fill_null(NO_KEY)), tool, roles, mapping, names, tally)
    rows = one_spelling_of_codes(answers.with_category(rows, tool, mapping, tally), ["category", "expected"])
    tally.responses.update(dict(rows["response"].value_counts().sort("response").iter_rows()))
    tally.right_responses.update(distinct(rows, "expected"))
    rows = _with_labels(rows, keys, mapping)
    # With nothing to say what the keys mean, the file's own scores are all there is.
    is_named = rows[_LABEL].is_not_null()
    goes_by_file = rows["correct"].is_not_null().any() and not is_named.any() and not mapping.responses
    if not roles.columns["response"]:
        rows = rows.with_columns(pl.col("correct").is_null().alias(IS_BLANK))
    is_scored = pl.col("correct").is_not_null() & ~pl.col(IS_BLANK) if goes_by_file else pl.lit(False)
    rows = rows.with_columns((is_named | pl.col("correct").fill_null(False) | is_scored).alias(IS_TELLING))
    if not rows[IS_TELLING].any():
        _refuse_unmapped(rows)

    rows = answers.from_answering_screens(without_practice(rows, tally), tool, tally)
    if goes_by_file:
        rows = _with_unscored_answers_decided(rows, roles, tally)
    rows = answers.with_time_outs_decided(rows, tool, roles, mapping, tally)
    answers.note_mixed_screens(rows, tally)
    check_spelling(rows, "category", names)
    if goes_by_file:
        return _by_own_scores(rows, keys, roles, mapping, tally)
    if mapping.responses:
        _refuse_half_mapped(rows)
    rows = _by_labels(rows, roles, names, tally)
    return _keys_as_categories(rows) if "expected" in mapping.columns else rows


def _with_own_scores(
    rows: pl.DataFrame, tool: Tool, roles: Roles, mapping: Mapping, names: Sequence[str], tally: Tally
) -> pl.DataFrame:
    """Turn `correct` into true and false. A column that we chose by its name may turn out to hold something else."""
    with_category = rows.filter(pl.col("category").is_not_null())
    scored = rows.with_columns(correct=as_flag(rows, "correct"))
    if "correct" in mapping.columns or mapping.every_row_is_a_trial(tool):
        if others := non_flags(with_category, "correct"):
            problem = f"`{listed(roles.columns['correct'])}` is neither true nor false ({listed(others)})"
            refuse_where(with_category, pl.col("correct").is_in(others), names, problem)
        return scored
    is_never_right = scored["correct"].is_not_null().any() and not scored["correct"].any()
    if non_flags(with_category, "correct") or is_never_right or _is_the_right_button(scored):
        column = listed(roles.columns["correct"])
        tally.note(f"{column} holds {listed(distinct(with_category, 'correct'))}, so it is not taken as a score.")
        tally.columns["correct"] = []
        return rows.with_columns(correct=pl.lit(None, pl.Boolean))
    return scored


def _is_the_right_button(rows: pl.DataFrame) -> bool:
    """Say whether `correct` is 0 for every cat and 1 for every dog, and so does not say how anyone did."""
    scored = rows.drop_nulls(["category", "correct"])
    has_one_value_each = len(scored.select("category", "correct").unique()) == scored["category"].n_unique()
    varies = scored["correct"].n_unique() > 1 and scored["response"].n_unique() > 1
    return has_one_value_each and varies and len(scored) >= _FEWEST_TELLING_ROWS


def _with_labels(rows: pl.DataFrame, keys: Keys, mapping: Mapping) -> pl.DataFrame:
    """Add the category or right response that each response names, and whether there was none."""
    rows = rows.with_columns(
        _meant=keys.translated(rows, "response", mapping), expected=keys.translated(rows, "expected", mapping)
    )
    categories = distinct(rows, "category")
    respelled = keys.as_labels(distinct(rows, "expected"), categories)
    # PsychoPy's None is the right answer in a no-go trial. Other such words are gaps.
    gaps = {text: None for text in distinct(rows, "expected") if keys.name(text) == NO_KEY and loosely(text) != "none"}
    rows = rows.with_columns(
        expected=recoded("expected", gaps | {SPACE: "space"} | respelled).fill_null(pl.col("category"))
    )
    meant = distinct(rows, "_meant")
    labels = keys.as_labels(meant, {*categories, *distinct(rows, "expected")})
    # A space is a key where it has a meaning or a tool wrote it, and otherwise a cell that looks empty.
    is_space_a_key = rows.filter(response=SPACE)["correct"].any()
    blank = [t for t in meant if t not in labels and (keys.name(t) == NO_KEY or (t == SPACE and not is_space_a_key))]
    return rows.with_columns(
        pl.when(pl.col("_meant").is_in(list(labels))).then(recoded("_meant", labels)).alias(_LABEL),
        pl.col("_meant").is_in(blank).alias(IS_BLANK),
    )


def _refuse_unmapped(rows: pl.DataFrame) -> None:
    if strange := distinct(rows.filter(~pl.col(IS_BLANK)), "_meant"):
        categories = listed(distinct(rows, "expected"), 8)
        raise UndecidedError(
            f"In these trials no response ({listed(strange, 8)}) is a category ({categories}). "
            "Say which category each stands for, or which column says whether an answer was right.",
            "responses",
            "--response KEY=CATEGORY, or --column correct=COLUMN",
        )


def _refuse_half_mapped(rows: pl.DataFrame) -> None:
    """Refuse a common key with no meaning beside a category with no key: it is an oversight, not wrong answers."""
    strange = rows.filter(pl.col(_LABEL).is_null() & ~pl.col(IS_BLANK))
    never_named = sorted(set(distinct(rows, "expected")) - set(distinct(rows, _LABEL)))
    if never_named and len(strange) > _MAX_STRAY_SHARE * len(rows):
        raise UndecidedError(
            f"No response stands for {listed(never_named)}, and {listed(distinct(strange, '_meant'))} stands for "
            "nothing. Say which category each response stands for.",
            "responses",
            "--response KEY=CATEGORY",
        )


def _with_unscored_answers_decided(rows: pl.DataFrame, roles: Roles, tally: Tally) -> pl.DataFrame:
    """Leave out answers with no score, unless the file marks only right ones, so that these are the wrong ones."""
    scores = rows.filter(~pl.col(IS_BLANK))["correct"]
    if not scores.all():
        is_unscored = pl.col("correct").is_null() & ~pl.col(IS_BLANK)
        return tally.leave_out(rows, pl.when(is_unscored).then(pl.lit("answers that the file does not score")))
    if scores.has_nulls():
        tally.note(
            f"The column {listed(roles.columns['correct'])} never says wrong, so an empty cell is taken to mean that "
            f"({counted(scores.null_count(), 'answer')})."
        )
    return rows


def _by_labels(rows: pl.DataFrame, roles: Roles, names: Sequence[str], tally: Tally) -> pl.DataFrame:
    is_strange = pl.col(_LABEL).is_null() & ~pl.col(IS_BLANK)
    strange, labels = distinct(rows.filter(is_strange), "_meant"), distinct(rows, "expected")
    are_numbers = all(label.isdecimal() and len(label) < 10 for label in labels)
    if "0" in strange and are_numbers and max(labels, key=int) not in rows[_LABEL]:
        raise UndecidedError(
            f"The responses seem to count from 0 and the categories ({listed(labels, 8)}) from 1. "
            "Say which category each response stands for.",
            "responses",
            "--response 0=1 --response 1=2, and so on",
        )
    ours = pl.col(_LABEL).eq_missing(pl.col("expected"))
    if place := first_place(rows, pl.col("correct") != ours, names):
        theirs = rows.filter(pl.col("correct") != ours)
        who = distinct(theirs, "observer")
        raise UndecidedError(
            f"{place}: `{listed(roles.columns['correct'])}` disagrees with the category and the response, for "
            f"{listed(who)} ({len(who):,} of {counted(rows['observer'].n_unique(), 'observer')}). If keys meant "
            "different things to different people, say nothing about the keys, and they are worked out from that "
            "column. If the column is wrong, choose none.",
            "correct",
            "no --response; --response-for OBSERVER:KEY=CATEGORY; or --column correct=",
        )
    if strange:
        count = rows.select(is_strange.sum()).item()
        tally.note(f"Counted as wrong: {counted(count, 'response')} naming no category ({listed(strange, 8)}).")
    return rows.with_columns(response=pl.when(~pl.col(IS_BLANK)).then(pl.coalesce(_LABEL, "_meant")), correct=ours)


def _by_own_scores(rows: pl.DataFrame, keys: Keys, roles: Roles, mapping: Mapping, tally: Tally) -> pl.DataFrame:
    key_names = {text: keys.name(text) for text in distinct(rows, "response")}
    rows = rows.with_columns(pl.col("correct").fill_null(False), recoded("response", key_names))
    scores = f"the column {listed(roles.columns['correct'])}"
    meanings = _learned_meanings(rows) if roles.columns["response"] else None
    is_never_wrong = rows.filter(~pl.col(IS_BLANK))["correct"].all()
    if meanings is None and is_never_wrong and roles.columns["response"] and "correct" not in mapping.columns:
        # Gorilla does this where no scoring was set up.
        raise UndecidedError(
            f"Every answer is right by {scores}, though the same response was given to different categories. "
            "Say which category each response stands for, and that there is no column of scores.",
            "responses",
            "--response KEY=CATEGORY --column correct=",
        )
    if meanings is None or not roles.columns["category"]:
        rows = rows.with_columns(meaning=pl.lit(None, pl.String))
        tally.note(f"Trials are scored by {scores} alone, so which category a wrong answer named is not known.")
    else:
        rows = rows.join(meanings, ["observer", "response"], "left", maintain_order="left")
        layout = (pl.col("response").replace(NO_KEY, "no key") + "=" + pl.col("meaning")).sort().str.join(" ")
        layouts = meanings.group_by("observer").agg(layout=layout)["layout"].value_counts()
        found = (
            f"{keys} ({counted(n, 'observer')})" for keys, n in layouts.sort("count", "layout", descending=True).rows()
        )
        tally.note(f"What the keys mean was worked out from {scores}: {listed(found, 4)}.")
    wrong_answer = pl.coalesce("meaning", pl.when(~pl.col(IS_BLANK)).then(pl.lit(WRONG)))
    return rows.with_columns(response=pl.when("correct").then("expected").otherwise(wrong_answer))


def _learned_meanings(rows: pl.DataFrame) -> pl.DataFrame | None:
    """Learn from each person's right answers what their keys meant. Give None unless that fits every trial."""
    meanings = rows.filter("correct").select("observer", "response", meaning="expected").unique()
    if meanings.select("observer", "response").is_duplicated().any():
        return None
    wrong = rows.filter(~pl.col("correct")).select("observer", "response", meaning="expected")
    return meanings if wrong.join(meanings, meanings.columns, "semi").is_empty() else None


def _keys_as_categories(rows: pl.DataFrame) -> pl.DataFrame:
    """Where the right response is a key that always goes with one category, answers can name categories too."""
    pairs = rows.select("observer", "category", response="expected").unique()
    is_one_to_one = not any(pairs.select("observer", side).is_duplicated().any() for side in ("category", "response"))
    if not is_one_to_one or not set(distinct(rows, "expected")).isdisjoint(distinct(rows, "category")):
        return rows
    rows = rows.join(pairs.rename({"category": "meaning"}), ["observer", "response"], "left", maintain_order="left")
    return rows.with_columns(expected="category", response=pl.coalesce("meaning", "response"))
