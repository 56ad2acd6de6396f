"""How each kind of number is written, in the terminal and on pages."""

from app.analysis.estimate import Estimate
from app.analysis.measure import NUMBER
from app.analysis.measures import all_metrics


def number(metric: str, value: float | None) -> str:
    """Write a value in its metric's unit, or as a plain number if no measure has that metric."""
    known = all_metrics().get(metric)
    return "–" if value is None else (known.unit if known else NUMBER).write(value)


def span(metric: str, low: float | None, high: float | None) -> str:
    return "" if low is None else f"{number(metric, low).rstrip('%')} to {number(metric, high).rstrip('%')}"


def value_of(estimate: Estimate | None) -> str:
    return number(estimate.metric, estimate.value) if estimate else "–"


def interval_of(estimate: Estimate | None) -> str:
    return span(estimate.metric, estimate.low, estimate.high) if estimate else ""
