"""From a zip of images to a participant, a trained network and a published archive, in a real browser."""

import json
import zipfile

from playwright.sync_api import expect

from app.analysis.formatting import number
from app.store.tables.runs import runs
from app.studies.study import find_study
from tests.collection.play import play_in_browser
from tests.runs.helpers import ended

QUICK = {
    "protocol.fixation_ms": 20,
    "protocol.exposure_ms": 50,
    "protocol.correct_feedback_ms": 20,
    "protocol.incorrect_feedback_ms": 20,
    "protocol.training.block_trials": 6,
    "protocol.test.images_per_cell": 4,
}


def test_from_a_zip_to_an_archive(dashboard_page, browser, server, database, processes, cli, tmp_path):
    processes.start("worker")
    page = dashboard_page
    page.goto("/studies/new")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download an example zip").click()
    download.value.save_as(tmp_path / "example.zip")
    form = page.locator("#images")
    form.get_by_label("Title").fill("My shapes")
    form.get_by_label("Zip of images").set_input_files(tmp_path / "example.zip")
    form.get_by_label("Size (px)").fill("48")
    form.get_by_role("button", name="Create from images").click()
    page.wait_for_url("**/edit?done=created")
    expect(page.locator("#preview img")).to_have_count(3 * 4)
    for field, value in QUICK.items():
        page.locator(f'[name="{field}"]').fill(str(value))
    page.get_by_role("button", name="Save", exact=True).click()
    page.wait_for_url("**done=saved")

    page.get_by_role("link", name="Runs").click()
    page.get_by_text("Recipe and other settings").click()
    page.locator("[name=weights]").select_option("scratch")
    recipe = {"network": "test_resnet", "learning_rate": "0.003", "images_per_category": "200", "max_epochs": "1"}
    for field, value in recipe.items():
        page.locator(f"[name={field}]").fill(value)
    page.get_by_role("button", name="Start", exact=True).click()

    page.get_by_role("link", name="Overview").click()
    page.locator("button[value=open]").click()
    expect(page.locator(".heading .badge")).to_have_text("open")
    with database.read() as connection:
        study, run_id = find_study(connection, "my-shapes"), connection.execute(runs.select()).one().id
    with browser.new_context(base_url=server.url) as stranger:
        play_in_browser(
            stranger.new_page(),
            database,
            study,
            lambda phase, each: each.condition != "dots" and (phase == "training" or each.hash < "c"),
        )
    run = ended(database, run_id)
    assert run.status == "done", run.error

    page.get_by_role("link", name="Data").click()
    with page.expect_download() as download:
        page.get_by_role("link", name="Download the archive").click()
    with zipfile.ZipFile(download.value.path()) as archive:
        archive.extractall(tmp_path)
    trials = (tmp_path / "data/study-myshapes_data.csv").read_text()
    # Of the 8 test images in each of 9 cells, the person and the network share 4. The network alone gets the rest.
    assert (trials.count(",shared,"), trials.count(",extended,")) == (2 * 36, 36)
    report = (tmp_path / "results/report.html").read_text()
    assert "1 person, recruited" in report and "trained on 204 images of 3 categories" in report

    command = (tmp_path / "README.md").read_text().splitlines()[-1].split()
    found = json.loads(cli(*command[1:], "--json").stdout)
    assert found == page.request.get("/api/v1/estimates?study=my-shapes").json()
    page.get_by_role("link", name="Results").click()
    overall = [
        e for e in found if e["metric"] == "accuracy" and not e["condition"] and e["observer"] in ("humans", run.label)
    ]
    assert len(overall) == 2
    for estimate in overall:
        expect(page.get_by_role("group", name="Accuracy").get_by_role("row").last).to_contain_text(
            number("accuracy", estimate["value"])
        )
    page.get_by_role("link", name="Trial by trial").click()
    (kappa,) = (
        e
        for e in found
        if (e["metric"], e["observer"], e["other"], e["condition"]) == ("error_consistency", run.label, "humans", None)
    )
    expect(page.get_by_role("row", name=run.label).first).to_contain_text(number("error_consistency", kappa["value"]))
