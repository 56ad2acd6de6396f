"""Observers that a package adds, items that a network cannot answer, and the columns that tell networks apart."""

import io
import json
import subprocess
import sys

import polars as pl
import pytest

from app.design.observers.catalogue import OBSERVERS
from app.design.tasks.catalogue import TASKS
from app.reports.exports.methods import methods
from app.reports.service import study_estimates
from app.store.tables.trials import observers
from ml.errors import RefusedError
from tests.collection.play import all_rows, play_over_http
from tests.runs.helpers import queue, trials_of, worked
from tests.support import write_entry_points

ENTRY_POINTS = """
[eyetoeye.observers]
constant = tests.runs.plug_in:CONSTANT
[eyetoeye.tasks]
detect = tests.runs.plug_in:DETECT
"""
BRIEF = {"network": "caffe_lenet", "steps": 1, "batch_size": 2, "validation_images_per_category": 1, "label": "net"}
COLUMNS = ["seed", "problem", "response_rule"]


def read_entry_points_again():
    for registry in (OBSERVERS, TASKS):
        vars(registry).pop("_entries", None)


@pytest.fixture
def uninstall(tmp_path, monkeypatch):
    """Install the package, and give a function that removes it."""
    write_entry_points(tmp_path / "site", ENTRY_POINTS)
    monkeypatch.syspath_prepend(tmp_path / "site")
    read_entry_points_again()

    def remove():
        write_entry_points(tmp_path / "site", "")
        read_entry_points_again()

    yield remove
    remove()


def test_an_installed_observer_works_from_the_form_the_api_and_a_study_file(
    uninstall, settings, database, dashboard, add_study
):
    study = add_study(networks=[{"network": "file", "task": "constant", "button": 2}])
    form = dashboard.get(f"{study.path}/runs").text
    assert "It always presses one button" in form and 'name="button"' in form
    dashboard.post(f"{study.path}/runs/planned")
    typed = {"network": "form", "task": "constant", "button": "1", "mode": "fine-tune", "all_categories": "false"}
    dashboard.post(f"{study.path}/runs", data=typed)
    (started,) = dashboard.post(f"/api/v1/runs?study={study.name}", json={"task": "constant", "button": 3}).json()
    assert started["plan"]["button"] == 3
    done = [worked(settings, database, run_id) for run_id in (1, 2, 3)]
    assert [run.label for run in done] == ["file (constant)", "form (constant)", "vgg16 (constant)"]
    responses = [{each.response for each in trials_of(database, run.id)} for run in done]
    assert responses == [{study.categories[button]} for button in (2, 1, 3)]
    accuracies = {(e.observer, e.value) for e in study_estimates(database, study) if e.metric == "accuracy"}
    assert ("file (constant)", 0.25) in accuracies

    for _ in ("installed", "uninstalled"):
        for tab in ("runs", "runs/1", "representations", "edit"):
            assert dashboard.get(f"{study.path}/{tab}").status_code == 200
        assert "button = 2" in dashboard.get(f"{study.path}/study.toml").text
        with database.read() as connection:
            text = methods(connection, study, [vars(done[0])])["Networks"]
        assert 'was file. It answered as the observer "constant" (seed 0).' in text
        uninstall()
    with pytest.raises(RefusedError, match=r"networks\[1\].task: There is no observer called 'constant'"):
        add_study(name="other", networks=[{"task": "constant"}])


@pytest.mark.parametrize(
    ("plan", "cause"),
    [
        ({"task": "constant", "button": "left"}, "button: Input should be a valid integer"),
        ({"task": "constant", "learning_rate": 0.1}, 'learning_rate does not apply to task = "constant"'),
        ({"button": 1}, "button: Extra inputs are not permitted"),
    ],
)
def test_a_plan_is_checked_against_its_observers_options(uninstall, dashboard, study, plan, cause):
    response = dashboard.post(f"/api/v1/runs?study={study.name}", json=plan)
    assert response.status_code == 422 and cause in response.json()["detail"]


def test_a_response_that_is_no_choice_is_never_stored(uninstall, settings, database, dashboard, study):
    dashboard.post(f"/api/v1/runs?study={study.name}", json={"task": "constant", "say": "maybe"})
    assert "answered 'maybe' to an item whose choices are" in worked(settings, database, 1).error
    assert all_rows(database, observers) == []


@pytest.mark.parametrize("task", ["train", "participant"])
def test_a_network_refuses_choices_that_it_has_no_output_for(uninstall, settings, database, add_study, task):
    (run_id,) = queue(settings, database, add_study(protocol={"task": "detect"}), task=task)
    run = worked(settings, database, run_id)
    assert "cannot answer an item whose choices are yes, no" in run.error
    assert (run.status, run.checks, all_rows(database, observers)) == ("failed", [], [])


def test_checking_a_study_file_and_drawing_the_form_need_no_torch():
    code = "import sys, app.web.runs, app.design.built_in_studies as d; d.builtin('svrt'); "
    code += "sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def exported(dashboard, study):
    return pl.read_csv(io.BytesIO(dashboard.get(f"{study.path}/data/csv").content), infer_schema=False)


def networks(table):
    return set(table.filter(kind="network").select(COLUMNS).rows())


def test_the_runs_of_one_seed_are_one_observer_in_a_new_export_and_in_an_old_one(
    settings, database, dashboard, add_svrt, cli, tmp_path
):
    study = add_svrt()
    for run_id in queue(settings, database, study, seeds=2, **BRIEF):
        assert worked(settings, database, run_id).error is None
    table = exported(dashboard, study)
    assert table.columns[-3:] == COLUMNS
    assert networks(table) == {(seed, problem, None) for seed in "01" for problem in study.conditions}
    shown = {(e.observer, e.condition): e.value for e in study_estimates(database, study) if e.metric == "accuracy"}
    assert {observer for observer, _ in shown} == {"net", "net seed 0", "net seed 1"}

    renamed = table.with_columns(observer=pl.format("run {}", pl.col("observer").rank("dense")))
    stacked = pl.concat([table.filter(seed="0").drop(COLUMNS), table.filter(seed="1")], how="diagonal")
    with_own_column = table.drop(COLUMNS).with_columns(problem=pl.lit("mine"))
    for each in (table, renamed, table.drop(COLUMNS), stacked, with_own_column):
        each.write_csv(tmp_path / "trials.csv")
        found = json.loads(cli("analyse", "trials.csv", "--json").stdout)
        assert {(e["observer"], e["condition"]): e["value"] for e in found if e["metric"] == "accuracy"} == shown


@pytest.mark.parametrize("dropped", [[], COLUMNS], ids=["new", "old"])
def test_importing_an_export_keeps_the_columns(settings, database, dashboard, client, add_study, dropped):
    protocol = {"test": {"reject": ["shear2"]}}
    study, other = add_study(protocol=protocol), add_study(name="other", protocol=protocol)
    play_over_http(client, database, study)
    for task in ("participant", "matched"):
        (run_id,) = queue(settings, database, study, **BRIEF | {"task": task, "label": task, "seed": 4})
        worked(settings, database, run_id)
    table = exported(dashboard, study)
    assert networks(table) == {(seed, None, rule) for seed in ("4", None) for rule in ("threshold", "forced choice")}
    dashboard.post(f"{other.path}/imports", files={"trials": ("trials.csv", table.drop(dropped).write_csv().encode())})
    assert networks(exported(dashboard, other)) == networks(table)
