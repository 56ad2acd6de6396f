"""Other people's data must give the numbers that they published."""

import csv

import pytest

from tests.reference_data import reference_data


def test_the_polygon_study_gives_the_papers_statistics(run_analyse):
    records = run_analyse(reference_data("polygons/human_trials.csv"), "--baseline", "base", "--json")
    found = {(r["metric"], r["condition"]): r for r in records if r["observer"] == "humans" and not r["category"]}
    assert found["accuracy", "base"]["value"] == pytest.approx(0.676087, abs=1e-6)
    for condition, numbers in {
        "rot1": (0.641304, 0.034783, 1.093273, 0.286101, 0.227963),
        "rot2": (0.643478, 0.032609, 1.102010, 0.282368, 0.229785),
        "shear1": (0.534783, 0.141304, 3.994289, 0.000612, 0.832867),
        "shear2": (0.417391, 0.258696, 8.083328, 4.97e-08, 1.685490),
    }.items():
        ours = [found[metric, condition] for metric in ("accuracy", "drop", "t", "p", "dz")]
        assert [record["value"] for record in ours] == pytest.approx(numbers, abs=1e-6)
        assert {record["n"] for record in ours} == {23}
    shear = found["accuracy", "shear2"]
    assert (shear["low"], shear["high"]) == pytest.approx((0.341, 0.494), abs=1e-3)
    assert found["p", "shear2"]["value"] == pytest.approx(4.97e-08, rel=1e-3)
    assert found["error_consistency", None]["note"].startswith("Unavailable")


def test_the_edge_data_give_model_vs_humans_values(run_analyse):
    records = run_analyse(*sorted(reference_data("edge/trials").glob("*.csv")), "--json")
    found = {(r["metric"], frozenset([r["observer"], r["other"] or ""])): r for r in records}
    fields = {"observed_consistency": "observed", "expected_consistency": "expected"}
    with reference_data("edge/expected.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["metric"] != "squared_accuracy_difference"]
    assert len(rows) > 3 * 78
    for row in rows:
        metric = "accuracy" if "accuracy" in row["metric"] else "error_consistency"
        record = found[metric, frozenset([row["observer_a"], row["observer_b"]])]
        assert record[fields.get(row["metric"], "value")] == pytest.approx(float(row["value"]), abs=1e-9), row

    pair = found["error_consistency", frozenset(["subject-01", "subject-02"])]
    assert (pair["minimum"], pair["maximum"]) == pytest.approx((-0.085427, 0.718593), abs=1e-6)
    # Klein et al.'s percentile intervals, which take no account of skew or bias, and so lie lower among people.
    for names, (low, high) in {("humans",): (0.22, 0.41), ("humans", "resnet50"): (0.02, 0.06)}.items():
        record = found["error_consistency", frozenset(names)]
        assert record["low"] == pytest.approx(low, abs=0.02)
        assert 1 <= (record["high"] - record["low"]) / (high - low) < 1.15
