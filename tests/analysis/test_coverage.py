"""On simulated observers with a known answer, 95% intervals must cover it 93.5 to 97.5% of the time."""

import pytest

from benchmarks.intervals import DESIGNS, HIGHEST, LOWEST, TYPICAL, coverage

# These are wider than they need be, as docs/measures.md says, and must get no wider. A condition has about four errors.
TOO_WIDE = {
    "3 typical people, 80%, 5 × 20": {"Kappa in one condition: seeds with people": 0.979},
    "12 typical people, 80%, 5 × 20": {
        "Accuracy: one run minus people": 0.977,
        "Kappa in one condition: people with each other": 0.989,
        "Kappa in one condition: seeds with people": 0.984,
    },
}


@pytest.mark.slow
@pytest.mark.parametrize("design", DESIGNS, ids=str)
def test_every_kind_of_interval_covers_the_truth(design):
    rates = coverage(design)
    assert len(rates) == 26
    assert {kind: rate for kind, rate in rates.items() if rate < LOWEST} == {}
    if design.population == TYPICAL and not design.is_near_ceiling:
        highest = TOO_WIDE.get(str(design), {})
        assert {kind: rate for kind, rate in rates.items() if rate > highest.get(kind, HIGHEST)} == {}
