"""The account of a reading: what became of every file and every row, and what was assumed."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import takewhile

import polars as pl

from app.imports.trial_files.mapping import Role
from app.phrases import counted, some

MAX_REASONS = 20


def listed(names: Iterable[str], most: int = 5) -> str:
    """List the first few names, and shorten any that is long, since a cell can hold a whole page."""
    return some([name if len(name) <= 60 else name[:59] + "…" for name in names], most)


@dataclass
class Tally:
    """It is filled in as the reading goes, so that after a refusal it still has what was found until then."""

    files: int = 0
    rows: int = 0
    tools: list[str] = field(default_factory=list)
    columns: dict[Role, list[str]] = field(default_factory=dict)
    """The columns that were read, whether the user named them or not."""
    trials: int = 0
    unanswered: int = 0
    """Those of the trials that have no answer."""
    left_out: Counter[str] = field(default_factory=Counter)
    """All the other rows, by reason."""
    skipped_files: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    """The files that gave no trial, by reason."""
    responses: Counter[str] = field(default_factory=Counter)
    """Responses as the files have them."""
    right_responses: set[str] = field(default_factory=set)
    notes: list[str] = field(default_factory=list)
    nameless_notes: list[str] = field(default_factory=list)
    """The same notes for keeping, without the names of people and files, which can be recruiters' ids."""

    def leave_out(self, rows: pl.DataFrame, reason: pl.Expr) -> pl.DataFrame:
        """Count the rows that have a reason, and return the others. No row is dropped in any other way."""
        reasons = rows.with_columns(_reason=reason.cast(pl.String))["_reason"]
        if reasons.null_count() == len(rows):
            return rows
        self.left_out.update(dict(reasons.drop_nulls().value_counts().sort("_reason").iter_rows()))
        return rows.filter(reasons.is_null())

    def count_trials(self, trials: pl.DataFrame) -> None:
        self.trials, self.unanswered = len(trials), trials["response"].null_count()

    def note(self, text: str, names: str = "") -> None:
        """Add a note once. The `names` of people or files follow its text, but not in `nameless_notes`."""
        if (whole := f"{text.removesuffix('.')}: {names}." if names else text) not in self.notes:
            self.notes.append(whole)
            self.nameless_notes.append(text)

    def groups(self) -> list[tuple[int, str]]:
        """Count the trials, and the rows left out for each reason. These add up to `rows` once the reading is done."""
        unanswered = f", of which {self.unanswered:,} with no answer, counted as wrong" if self.unanswered else ""
        reasons = self.left_out.most_common()
        if len(reasons) > MAX_REASONS:
            rest = reasons[MAX_REASONS:]
            reasons[MAX_REASONS:] = [(f"{len(rest):,} rarer reasons, such as {rest[0][0]}", sum(n for _, n in rest))]
        return [
            (self.trials, f"{'trial' if self.trials == 1 else 'trials'}{unanswered}"),
            *((count, f"left out: {reason}") for reason, count in reasons),
        ]

    def heading(self) -> str:
        tools = f" ({', '.join(self.tools)})" if self.tools else ""
        return f"{counted(self.rows, 'row')} in {counted(self.files, 'file')}{tools}"

    def summary(self) -> str:
        """Sum up the reading in one line that names no file."""
        skipped = (f"{counted(len(names), 'file')} skipped, {reason}" for reason, names in self.skipped_files.items())
        return f"{self.heading()}: {'; '.join([*(f'{count:,} {text}' for count, text in self.groups()), *skipped])}."

    def as_text(self) -> str:
        width = len(f"{self.rows:,}") + 2
        used = ", ".join(f"{role}={' or '.join(names)}" for role, names in self.columns.items() if names)
        return "\n".join(
            [
                f"Read {self.heading()}:",
                *(f"{count:{width},}  {text}" for count, text in self.groups()),
                *([f"Columns: {used}."] if used else []),
                *(
                    f"Skipped {counted(len(names), 'file')}, {reason}: {', '.join(without_shared_folder(names))}."
                    for reason, names in self.skipped_files.items()
                ),
                *self.notes,
            ]
        )


def without_shared_folder(paths: list[str]) -> list[str]:
    parts = [path.split("/") for path in paths]
    levels = zip(*(each[:-1] for each in parts), strict=False)
    shared = len(list(takewhile(lambda folders: len(set(folders)) == 1, levels)))
    return ["/".join(each[shared:]) for each in parts]
