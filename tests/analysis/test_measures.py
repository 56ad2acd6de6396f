import re
from pathlib import Path

import pytest

from app.analysis.estimates import estimates
from app.analysis.formatting import number
from app.analysis.measures import all_metrics
from app.analysis.plan import Plan
from ml.errors import RefusedError
from tests.analysis.outcomes import scoring
from tests.analysis.plug_in import installed


@pytest.fixture
def trials(trials_of):
    return trials_of({"a": scoring(15, 13), "b": scoring(12, 12), "net/1": scoring(4, 2)}, "xy", stimulus_set="pets")


def test_an_installed_measure_follows_the_built_in_ones_and_gets_its_options(trials, one, tmp_path):
    built_in, plan = estimates(trials), Plan(options=frozendict(favourite="dog"))
    with installed(tmp_path, "FAVOURITES"):
        found, with_option = estimates(trials), estimates(trials, plan)
    assert found[: len(built_in)] == built_in
    assert one(found, "favourite_share", "humans", response="cat", stimulus_set="pets").value == 52 / 80
    assert one(with_option, "favourite_share", "humans", response="dog").value == 28 / 80
    assert len({plan, Plan(options=frozendict(favourite="dog")), Plan()}) == 2


def test_analyse_prints_an_installed_measure(trials, run_analyse, tmp_path):
    trials.write_csv(tmp_path / "trials.csv")
    with installed(tmp_path, "FAVOURITES"):
        printed, records = run_analyse(tmp_path / "trials.csv"), run_analyse(tmp_path / "trials.csv", "--json")
    assert re.search(r"humans +all +cat +65\.0% +54\.1 to 74\.5 +80 images", printed)
    assert "Favourite response: The share of answers that are the favourite." in printed
    assert "Lead, in percentage points" in printed and "humans: Unavailable: <nobody> asked." in printed
    assert [r["value"] for r in records if r["metric"] == "favourite_share"][:3] == [52 / 80, 27 / 40, 25 / 40]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("CLASHING", "'clashing' has a metric called 'accuracy', and the measure 'accuracy' has taken that name"),
        ("FORGETFUL", "'forgetful' must list 'favourite_lead' in its metrics"),
    ],
)
def test_a_metric_belongs_to_exactly_one_measure(trials, tmp_path, name, message):
    with installed(tmp_path, name), pytest.raises(RefusedError, match=message):
        estimates(trials)


@pytest.mark.parametrize(
    ("metric", "value", "written"),
    [
        ("accuracy", 0.4171, "41.7%"),
        ("drop", -0.1234, "−12.3"),
        ("drop", -0.0001, "0.0"),
        ("t", -2.345678, "−2.35"),
        ("p", 0.0009, "< 0.001"),
        ("rank", 2, "2"),
        ("error_consistency", -0.25, "−0.250"),
        ("rank", None, "–"),
    ],
)
def test_a_value_is_written_in_its_metrics_unit(metric, value, written):
    assert number(metric, value) == written


def test_the_manual_has_every_metric():
    manual = (Path(__file__).parents[2] / "docs/measures.md").read_text()
    assert [name for name in all_metrics() if f"`{name}`" not in manual] == []
