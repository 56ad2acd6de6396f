"""On simulated observers with a known answer, 95% intervals must cover it 93.5 to 97.5% of the time."""

import pytest

from benchmarks.intervals import DESIGNS, LOWEST, coverage


@pytest.mark.slow
@pytest.mark.parametrize("design", DESIGNS, ids=str)
def test_every_kind_of_interval_covers_the_truth(design):
    rates = coverage(design)
    assert len(rates) == 26
    assert {kind: rate for kind, rate in rates.items() if rate < LOWEST} == {}
