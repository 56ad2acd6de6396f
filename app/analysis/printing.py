"""The groups' estimates as tables for a terminal."""

from collections.abc import Iterator, Sequence

from rich import box
from rich.console import Console
from rich.table import Column, Table

from app.analysis.estimate import Estimate
from app.analysis.formatting import interval_of, span, value_of
from app.analysis.measure import PrintedTable
from app.analysis.measures import MEASURES, all_metrics
from app.analysis.trials import NO_CONDITION, Group


def print_tables(estimates: Sequence[Estimate], groups: Sequence[Group]) -> None:
    # Names come from users' files, so they are not read as Rich's markup.
    console = Console(markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = 160
    order = {group.name: place for place, group in enumerate(groups)}
    shown = sorted(
        (e for e in estimates if e.observer in order and e.other in (None, *order)), key=lambda e: order[e.observer]
    )
    for measure in MEASURES.values():
        plain = [PrintedTable(metric.heading, (metric.name,)) for metric in measure.metrics]
        for layout in plain if measure.printed is None else measure.printed:
            _print_table(console, layout, shown)
    console.print("--json adds single observers, pairs of observers and confusion matrices.", style="dim")


def _print_table(console: Console, layout: PrintedTable, estimates: Sequence[Estimate]) -> None:
    found = [e for e in estimates if e.metric in layout.rows]
    if not found:
        return
    metrics = all_metrics()
    beside = {(e.metric, e.observer, e.condition, e.stimulus_set): e for e in estimates if e.metric in layout.columns}
    has_several_sets = len({e.stimulus_set for e in estimates}) > 1
    has_conditions = any(e.condition for e in found)
    rows = [
        {
            "Set": e.stimulus_set if has_several_sets else None,
            "Measure": metrics[e.metric].title if len(layout.rows) > 1 else None,
            "Observer": e.observer,
            "With": e.other,
            "Contrast": e.contrast,
            "Condition": e.condition or ("all" if has_conditions else None),
            "Category": e.category,
            "Response": e.response,
            "Block": e.block,
            "Value": value_of(e),
            "95% interval": interval_of(e),
            "Over": e.over and f"{e.n or ''} {e.over}".strip(),
            "Attainable": span(e.metric, e.minimum, e.maximum),
        }
        | {
            metrics[name].title: value_of(beside.get((name, e.observer, e.condition, e.stimulus_set)))
            for name in layout.columns
        }
        for e in found
    ]
    headers = [header for header in rows[0] if any(row[header] for row in rows)]
    numeric = {"Value", "95% interval", "Attainable", *(metrics[name].title for name in layout.columns)}
    columns = (Column(header, justify="right" if header in numeric else "left", overflow="fold") for header in headers)
    table = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for row in rows:
        table.add_row(*(str(row[header] or "") for header in headers))
    console.print(layout.heading, style="bold")
    console.print(table)
    for name in dict.fromkeys([*(e.metric for e in found), *layout.columns]):
        console.print(f"{metrics[name].title}: {metrics[name].definition}", style="dim")
    for line in _notes([*found, *beside.values()]):
        console.print(line)
    console.print()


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
