"""The package in examples/gratings is installed, and what it adds works through every interface."""

import csv
import io
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from app.collection.simulation import Visitor
from app.store.tables.studies import studies
from tests.collection.play import play_over_http
from tests.support import Processes

STUDY = """
name = "stripes"
title = "Stripes"
[stimuli]
set = "gratings"
cycles = 2
[protocol.training]
block_trials = 4
criterion = 0
"""


@pytest.fixture(scope="session")
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plug-in")
    source = shutil.copytree(Path(__file__).parents[2] / "examples" / "gratings", folder / "source")
    offline = ["--no-deps", "--no-index", "--no-build-isolation"]
    subprocess.run([sys.executable, "-m", "pip", "install", *offline, "--target", folder / "site", source], check=True)
    return folder / "site"


@pytest.fixture
def processes(processes, installed):
    processes.env["PYTHONPATH"] += f"{os.pathsep}{installed}"
    (processes.folder / "study.toml").write_text(STUDY)
    return processes


def stripes(png):
    pixels = np.array(Image.open(io.BytesIO(png)))
    return np.abs(np.fft.rfft(pixels[0] + pixels[:, 0].astype(float))[1:]).argmax() + 1


def test_on_the_command_line(cli, tmp_path):
    listed = cli("study", "options").stdout
    assert "| set gratings | `cycles` | whole number |" in listed and "| measure bias | `bias_towards` |" in listed
    assert cli("stimuli", "gratings", "--option", "cycles=7", "--per-category", 1, "--out", "drawn").returncode == 0
    assert [stripes(path.read_bytes()) for path in (tmp_path / "drawn").glob("*.png")] == [7, 7]
    assert (
        "cycles: Input should be less than" in cli("stimuli", "gratings", "--option", "cycles=99", "--out", "x").stderr
    )

    (tmp_path / "study.toml").write_text(STUDY + '[analysis]\nbias_towards = "horizontal"')
    assert cli("study", "add", "study.toml").returncode == 0
    assert cli("simulate", "stripes", "-n", 3, "--accuracy", 0.6).returncode == 0
    assert cli("export", "stripes", "--format", "csv", "--out", "trials.csv").returncode == 0
    with (tmp_path / "trials.csv").open() as file:
        responses = [row["response"] for row in csv.DictReader(file) if row["phase"] == "test"]
    analyse = ("analyse", "trials.csv", "--study", "study.toml")
    (found,) = [each for each in json.loads(cli(*analyse, "--json").stdout) if each["metric"] == "bias"]
    assert found["value"] == responses.count("horizontal") / len(responses) != 0.5
    assert "Response bias" in cli(*analyse).stdout

    (tmp_path / "study.toml").write_text(STUDY + '[analysis]\nbias_toward = "horizontal"')
    assert "analysis.bias_toward: There is no such setting" in cli(*analyse).stderr


def test_in_the_form_and_the_api(dashboard_page, cli):
    page, api = dashboard_page, dashboard_page.request
    assert cli("study", "add", "study.toml").returncode == 0
    page.goto("/studies/stripes/edit")
    expect(page.get_by_label("Cycles")).to_have_value("2")
    page.get_by_label("Cycles").fill("99")
    page.get_by_role("button", name="Save", exact=True).click()
    expect(page.locator("small.problem")).to_contain_text("less than or equal to 16")
    page.get_by_label("Cycles").fill("5")
    page.get_by_label("Bias towards").fill("horizontal")
    page.get_by_role("button", name="Save", exact=True).click()
    expect(page.get_by_role("status")).to_contain_text("Saved")

    assert "For gratings: Stripes across the image." in api.get("/docs").text()
    definition = api.get("/api/v1/studies/stripes").json()["definition"]
    assert (definition["stimuli"]["cycles"], definition["analysis"]["bias_towards"]) == (5, "horizontal")
    assert cli("simulate", "stripes", "-n", 2, "--accuracy", 1).returncode == 0
    shown = api.get("/api/v1/trials?study=stripes&limit=1").json()["items"][0]["stimulus"]
    assert stripes(api.get(f"/images/{shown}.png").body()) == 5
    (found,) = api.get("/api/v1/estimates?study=stripes&metric=bias").json()
    assert (found["observer"], found["response"], found["value"]) == ("simulated", "horizontal", 0.5)
    page.goto("/studies/stripes/results")
    expect(page.get_by_role("heading", name="Response bias")).to_be_visible()


def test_its_studies_and_their_trials_outlast_the_package(cli, dashboard, settings, tmp_path):
    (tmp_path / "study.toml").write_text(STUDY + '[analysis]\nbias_towards = "horizontal"')
    assert cli("study", "add", "study.toml").returncode == cli("simulate", "stripes", "-n", 2).returncode == 0
    # Neither this process nor these has the package.
    without = Processes(settings, tmp_path).run
    assert "cycles = 2" in without("study", "show", "stripes").stdout
    assert "no stimulus set called 'gratings'" in without("study", "add", "study.toml").stderr
    for tab in ("", "/participants", "/stimuli", "/runs", "/results", "/data/csv", "/data/archive"):
        assert dashboard.get(f"/studies/stripes{tab}").status_code == 200, tab
    assert "no stimulus set called 'gratings'" in dashboard.get("/studies/stripes/edit").text


def test_a_stored_option_that_its_package_no_longer_takes_stands_in_nobodys_way(client, dashboard, database, study):
    stored = json.loads(study.definition.model_dump_json())
    stored["stimuli"] |= {"distance": "withdrawn", "renamed": 1}
    stored["networks"] = [{"renamed": 1}]
    with database.write() as connection:
        connection.execute(studies.update().values(definition=json.dumps(stored)))
    play_over_http(client, database, study)
    for path in ("/", study.path, f"{study.path}/results", f"{study.path}/data/archive"):
        assert dashboard.get(path).status_code == 200, path


def test_trials_are_asked_for_again_while_their_tasks_package_is_missing(client, database, study):
    visitor = Visitor(client, database, study)
    visitor.enrol()
    stored = json.loads(study.definition.model_dump_json())
    stored["protocol"]["task"] = "uninstalled"
    with database.write() as connection:
        connection.execute(studies.update().values(definition=json.dumps(stored)))
    # A browser drops the trials that get a 422.
    assert visitor.request("/p/trials", {"tab": visitor.tab, "trials": [visitor.trial(1, 0)]}).status_code == 503


def test_a_broken_package_stops_the_server_at_its_start(cli, processes, tmp_path):
    (tmp_path / "gratings.py").write_text("import not_installed")
    processes.env["PYTHONPATH"] = f"{tmp_path}{os.pathsep}{processes.env['PYTHONPATH']}"
    assert "gratings:GRATINGS in eyetoeye.stimulus_sets cannot be loaded" in cli("serve", "--port", 0).stderr
