"""Every measure, in the order in which their estimates are reported."""

from app.analysis.measure import Measure, Metric
from app.analysis.measures import accuracy, confusions, consistency, learning, streaks
from ml.errors import RefusedError
from ml.registry import Registry

MEASURES = Registry(
    "eyetoeye.measures",
    Measure,
    [accuracy.MEASURE, consistency.MEASURE, confusions.MEASURE, learning.MEASURE, streaks.MEASURE],
)


def all_metrics() -> dict[str, Metric]:
    """Give every measure's metrics by name. No two may share one, since an estimate names only its metric."""
    metrics: dict[str, Metric] = {}
    for measure in MEASURES.values():
        for metric in measure.metrics:
            if metric.name in metrics:
                owner = next(each for each in MEASURES.values() if metrics[metric.name] in each.metrics)
                raise RefusedError(
                    f"The measure {measure.name!r} has a metric called {metric.name!r}, and the measure "
                    f"{owner.name!r} has taken that name."
                )
            metrics[metric.name] = metric
    return metrics
