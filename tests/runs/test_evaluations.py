"""Landscapes, layer similarity and the rejection threshold, through a real worker and the dashboard."""

import csv
import html
import io
import re

import numpy as np
import pytest
import sqlalchemy as sa
from playwright.sync_api import expect

from app.design.built_in_studies import builtin
from app.design.definition import from_fields
from app.reports.representations.naming import naming_rates
from app.runs.evaluations import LandscapePlan, SimilarityPlan, queue_evaluation, run_evaluations
from app.runs.queue import cancel_run, find_run
from app.store.tables.runs import ACTIVE, evaluations, runs
from app.store.tables.trials import observers, trials
from app.studies.changes import save_study
from ml.errors import RefusedError
from ml.models.networks import Network
from ml.probes.similarity import layer_similarity
from ml.stimuli.svrt.images import Svrt
from tests.collection.axe import assert_accessible
from tests.papers.made_up import by_rotation, landscape_result, line_study, similarity_result
from tests.runs.helpers import ended, queue
from tests.support import merged, wait_for

BRIEF = {"images_per_category": 64, "max_epochs": 1}


def evaluated(database, run_id):
    def look():
        with database.read() as connection:
            found = run_evaluations(connection, run_id)
        return found if all(each.status not in ACTIVE for each in found) else None

    return wait_for(look)


def ask(database, study, run_id, plan):
    with database.read() as connection:
        run = find_run(connection, run_id)
    return queue_evaluation(database, study, run, plan, by="test")


def trials_by_group(database, run_id):
    query = sa.select(observers.c.group, trials).join_from(trials, observers).where(observers.c.run_id == run_id)
    found = {}
    with database.read() as connection:
        for row in connection.execute(query.order_by(trials.c.id)):
            found.setdefault(row.group, []).append(row)
    return found


def test_a_worker_evaluates_kept_weights_and_sets_thresholds(settings, database, study, processes, dashboard):
    page = f"{study.path}/representations"
    (run_id,) = queue(settings, database, study, **BRIEF)
    (cancelled,) = queue(settings, database, study, seed=1, **BRIEF)
    moving, fixed = line_study(database, "moving"), line_study(database, "fixed", placement="fixed")
    (moving_id,), (fixed_id,) = (queue(settings, database, each, label="net", **BRIEF) for each in (moving, fixed))
    for each in (run_id, cancelled):
        assert ask(database, study, each, LandscapePlan(exemplars=1))
    assert ask(database, study, run_id, LandscapePlan(exemplars=1)) is None
    with database.write() as connection:
        cancel_run(connection, cancelled, by="test")
    processes.start("worker")

    (landscape,) = evaluated(database, run_id)
    assert (landscape.status, landscape.result["categories"]) == ("done", ["1", "3", "5", "7"])
    assert "did not finish" in evaluated(database, cancelled)[0].error

    form = {"kind": "similarity", "category": "3", "conditions": ["rot1", "r0c5"], "pairs": "3"}
    assert dashboard.post(page, data=form).status_code == 200
    similarity = evaluated(database, run_id)[1]
    assert (similarity.status, similarity.result["pairs"], len(similarity.result["mean"][0])) == ("done", 3, 4)
    rows = list(csv.DictReader(io.StringIO(dashboard.get(f"{page}/charts/layers-{similarity.id}.csv").text)))
    assert {row["pair"] for row in rows} == {"upper bound", "lower bound", "basis and rot1", "basis and shear 5 (r0c5)"}

    # An evaluation leaves the weights for the next one, and says so when they are gone.
    (settings.runs_dir / ended(database, run_id).key / "weights.safetensors").unlink()
    ask(database, study, run_id, SimilarityPlan(category="1", conditions=["rot1"]))
    assert "does not have the run's weights" in evaluated(database, run_id)[2].error

    threshold = ended(database, moving_id).record["rejection_threshold"]
    found = trials_by_group(database, moving_id)
    assert len(found["net"]) == len(found["net, forced choice"]) == 18 * 7
    for free, forced in zip(found["net"], found["net, forced choice"], strict=True):
        assert (free.choices, forced.choices) == ("1|2|3|4|5|6|none of these", "1|2|3|4|5|6")
        assert free.response == ("none of these" if forced.confidence < threshold else forced.response)
        assert free.expected == (free.category if free.condition == "base" else "none of these")
        assert free.correct == (free.response == free.expected)
    assert 0 < sum(each.response == "none of these" for each in found["net"]) < 30
    rate = naming_rates(database, moving)["net, forced choice"]["rel"]
    shared = [each for each in found["net, forced choice"] if (each.condition, each.test_set) == ("rel", "shared")]
    assert (rate.value, rate.n) == (sum(each.response == each.category for each in shared) / 30, 30)

    assert ended(database, fixed_id).record["rejection_threshold"] is None
    assert list(trials_by_group(database, fixed_id)) == ["net, forced choice"]
    rows = list(csv.DictReader(io.StringIO(dashboard.get(f"{fixed.path}/representations/charts/naming.csv").text)))
    assert {row["low"] for row in rows} == {""}
    assert [row["value"] for row in rows if "published" in row["observer"]] == ["0.1", "0.9"]
    for each in (fixed, moving):
        bars = dashboard.get(f"{each.path}/representations/charts/naming.json").json()["concat"][0]["layer"][0]
        assert bars["encoding"]["color"]["scale"]["domain"][0] == "net, forced choice"


def test_among_separate_problems_a_runs_basis_is_the_problem_that_it_learned(settings, database, processes, dashboard):
    stimuli = {"size_px": 64, "conditions": ["svrt-1", "svrt-4"]}
    fields = merged(builtin("svrt").model_dump(mode="json"), {"stimuli": stimuli, "networks": []})
    study = save_study(database, from_fields(fields), by="test")
    _, run_id = queue(settings, database, study, label="net", **BRIEF)
    page = dashboard.get(f"{study.path}/representations", params={"run": run_id}).text
    assert re.findall(r">(net, seed 0.*?)</option>", page) == ["net, seed 0, svrt-1", "net, seed 0, svrt-4"]
    with pytest.raises(RefusedError, match="'svrt-4' is not a changed condition"):
        ask(database, study, run_id, SimilarityPlan(category="0", conditions=["svrt-4"]))
    ask(database, study, run_id, SimilarityPlan(category="0", conditions=["svrt-1"], pairs=3))
    processes.start("worker")

    (found,) = evaluated(database, run_id)
    network = Network.load(settings.runs_dir / ended(database, run_id).key / "weights.safetensors")
    bounds = layer_similarity(network, Svrt(4, study.definition.stimuli.seed, 64), "0", [], 3)["mean"]
    assert np.array(found.result["mean"])[:, :2] == pytest.approx(np.array(bounds), abs=1e-3)


def test_evaluations_that_cannot_be_done_are_refused_with_the_cause(settings, database, study, dashboard):
    page = f"{study.path}/representations"
    assert "No trained network yet" in dashboard.get(page).text
    assert dashboard.post(page, data={"kind": "landscape"}).status_code == 422
    queue(settings, database, study)
    lines = line_study(database, "lines")
    queue(settings, database, lines)
    similarity = {"kind": "similarity", "category": "1", "conditions": ["rot1"]}
    for path, form, cause in [
        (page, {"kind": "landscape", "exemplars": "0"}, "exemplars: "),
        (page, {"kind": "other"}, "'landscape', 'similarity'"),
        (page, similarity | {"category": "2"}, "did not learn '2'"),
        (page, similarity | {"conditions": ["rel"]}, "'rel' is not a changed condition"),
        (page, similarity | {"conditions": []}, "conditions: "),
        (page, similarity | {"pairs": "10001"}, "pairs: "),
        (f"{lines.path}/representations", {"kind": "landscape"}, "a stimulus set with a grid"),
    ]:
        response = dashboard.post(path, data=form)
        assert response.status_code == 422
        assert cause in html.unescape(response.text)

    assert dashboard.post(page, data=similarity).status_code == 200
    assert "already been run or queued" in dashboard.post(page, data=similarity).text
    assert dashboard.post(f"{lines.path}/representations/1/delete").status_code == 404
    assert dashboard.post(f"{page}/1/delete").status_code == 200
    assert dashboard.post(page, data=similarity).status_code == 200
    for missing in (f"{page}?run=99", f"{page}/charts/landscape.svg", f"{study.path}/shapes/8/r0c0.png"):
        assert dashboard.get(missing).status_code == 404


@pytest.fixture
def evaluated_study(settings, database, study):
    (run_id,) = queue(settings, database, study)
    results = {
        LandscapePlan(): landscape_result(by_rotation, wrong=lambda category: 6),
        SimilarityPlan(category="1", conditions=["rot1", "shear1"]): similarity_result(0.5, 0.8),
    }
    for plan, result in results.items():
        row = evaluations.update().where(evaluations.c.id == ask(database, study, run_id, plan))
        with database.write() as connection:
            times = {"started_at": sa.func.now(), "finished_at": sa.func.now()}
            connection.execute(row.values(status="done", result=result, **times))
            connection.execute(runs.update().values(status="done"))
    return study


def test_another_run_is_chosen_from_a_list_that_fits_a_phone(settings, database, study, dashboard_page):
    page, label = dashboard_page, "A network whose name is wider than a phone"
    queue(settings, database, study, label=label, seeds=2)
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto(f"{study.path}/representations?extended=true&category=5")
    page.get_by_label("Run", exact=True).select_option(label=f"{label}, seed 1")
    page.get_by_role("button", name="Show").click()
    expect(page.get_by_role("heading", name=f"Evaluations of {label}, seed 1")).to_be_visible()
    assert page.url.endswith("&extended=true&category=5")
    assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_pointing_at_a_cell_shows_its_shape(evaluated_study, dashboard_page):
    page = dashboard_page
    page.goto(f"{evaluated_study.path}/representations")
    expect(page.locator(".chart > svg, .chart .chart-wrapper > svg")).to_have_count(6, timeout=60_000)
    expect(page.locator("#landscape")).to_contain_text("Category 7 (biased)")
    page.locator("#landscape .mark-rect.role-mark").nth(1).locator("path").nth(3).hover()
    picture = page.locator("#vg-tooltip-element img")
    assert picture.get_attribute("src").endswith("/shapes/2/r3c0.png")
    expect(picture).to_have_js_property("naturalWidth", 128)
    page.mouse.move(0, 0)
    assert_accessible(page)
