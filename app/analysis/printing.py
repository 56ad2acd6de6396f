"""The groups' estimates as tables for a terminal."""

from collections.abc import Iterator, Sequence

from rich import box
from rich.console import Console
from rich.table import Column, Table

from app.analysis.estimate import METRICS, Estimate
from app.analysis.formatting import interval_of, span, value_of
from app.analysis.trials import NO_CONDITION, Group

_SECTIONS = {
    "Accuracy": ("accuracy",),
    "Drop from the baseline, in percentage points": ("drop",),
    "Contrasts, in percentage points": ("contrast", "contrast_difference"),
    "Error consistency": ("error_consistency",),
    "Networks ranked by error consistency with people": ("rank",),
    "Learning": ("block_accuracy", "block_at_criterion", "criterion_rate"),
    "Problems solved": ("solve_rate", "recoded_solve_rate", "examples_to_criterion"),
}
_T_TEST = ("t", "p", "dz")


def print_tables(estimates: Sequence[Estimate], groups: Sequence[Group]) -> None:
    # Names come from users' files, so they are not read as Rich's markup.
    console = Console(markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = 160
    order = {group.name: place for place, group in enumerate(groups)}
    shown = sorted(
        (e for e in estimates if e.observer in order and e.other in (None, *order)), key=lambda e: order[e.observer]
    )
    tests = {(e.metric, e.observer, e.condition, e.stimulus_set): e for e in shown if e.metric in _T_TEST}
    several_sets = len({e.stimulus_set for e in shown}) > 1
    for title, metrics in _SECTIONS.items():
        found = [e for e in shown if e.metric in metrics]
        if not found:
            continue
        rows = [
            {
                "Set": e.stimulus_set if several_sets else None,
                "Measure": METRICS[e.metric].title if len(metrics) > 1 else None,
                "Observer": e.observer,
                "With": e.other,
                "Contrast": e.contrast,
                "Condition": e.condition or ("all" if any(other.condition for other in found) else None),
                "Block": e.block,
                "Value": value_of(e),
                "95% interval": interval_of(e),
                "Over": e.over and f"{e.n or ''} {e.over}".strip(),
                "Attainable": span(e.metric, e.minimum, e.maximum),
            }
            | {
                METRICS[name].title: value_of(tests.get((name, e.observer, e.condition, e.stimulus_set)))
                for name in (_T_TEST if e.metric == "drop" else ())
            }
            for e in found
        ]
        headers = [header for header in rows[0] if any(row[header] for row in rows)]
        numeric = {"Value", "95% interval", "Attainable", *(METRICS[name].title for name in _T_TEST)}
        columns = (Column(h, justify="right" if h in numeric else "left", overflow="fold") for h in headers)
        table = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
        for row in rows:
            table.add_row(*(str(row[header] or "") for header in headers))
        console.print(title, style="bold")
        console.print(table)
        for name in dict.fromkeys([*(e.metric for e in found), *(_T_TEST if metrics == ("drop",) else ())]):
            console.print(f"{METRICS[name].title}: {METRICS[name].definition}", style="dim")
        for line in _notes([*found, *(tests.values() if metrics == ("drop",) else ())]):
            console.print(line)
        console.print()
    console.print("--json adds single observers, pairs of observers and confusion matrices.", style="dim")


def _notes(estimates: Sequence[Estimate]) -> Iterator[str]:
    """Give the reason for every missing value and the notes on overall ones, once for all the conditions they fit."""
    places: dict[tuple[str, str], list[str]] = {}
    for e in estimates:
        if e.note and (e.condition is None or e.value is None):
            who = " with ".join(filter(None, (e.observer, e.other)))
            places.setdefault((who, e.note), []).append(e.contrast or e.condition or NO_CONDITION)
    for (who, note), names in places.items():
        where = ", ".join(dict.fromkeys(names))
        yield f"{who}: {note}" if where == NO_CONDITION else f"{who} ({where}): {note}"
