"""How each kind of number is written, in the terminal and on pages."""

from app.analysis.estimate import Estimate

_SHARES = {"accuracy", "block_accuracy", "confusion", "criterion_rate", "solve_rate", "recoded_solve_rate"}
_POINTS = {"drop", "contrast", "contrast_difference", "accuracy_difference"}
_COUNTS = {"rank", "block_at_criterion", "examples_to_criterion"}


def number(metric: str, value: float | None) -> str:
    """Shares as percentages, and their differences as percentage points."""
    if value is None:
        return "–"
    if metric == "p":
        return "< 0.001" if value < 0.001 else f"{value:.3f}"
    if metric in _SHARES:
        return f"{value:.1%}"
    if metric in _COUNTS:
        return f"{value:g}"
    text = f"{value * 100:z.1f}" if metric in _POINTS else f"{value:z.2f}" if metric in {"t", "dz"} else f"{value:z.3f}"
    return text.replace("-", "−")


def span(metric: str, low: float | None, high: float | None) -> str:
    return "" if low is None else f"{number(metric, low).rstrip('%')} to {number(metric, high).rstrip('%')}"


def value_of(estimate: Estimate | None) -> str:
    return number(estimate.metric, estimate.value) if estimate else "–"


def interval_of(estimate: Estimate | None) -> str:
    return span(estimate.metric, estimate.low, estimate.high) if estimate else ""
