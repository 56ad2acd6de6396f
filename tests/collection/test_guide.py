"""docs/recruiting.md, followed step by step in a browser."""

import re
import shlex
import tomllib
from pathlib import Path
from urllib.parse import parse_qsl

from playwright.sync_api import expect

from tests.collection.play import Player, exclusions, play_over_http, prolific_id, prolific_query

GUIDE = (Path(__file__).parents[2] / "docs/recruiting.md").read_text()


def example(language):
    return re.search(rf"```{language}\n(.*?)```", GUIDE, re.DOTALL)[1]


def form_fields(table, prefix=""):
    for key, value in table.items():
        yield from form_fields(value, f"{prefix}{key}.") if isinstance(value, dict) else [(prefix + key, str(value))]


def test_from_preview_to_paid_bonuses(dashboard_page, browser, client, database, add_study, cli):
    page, study = dashboard_page, add_study("draft", protocol={"training": {"block_trials": 4}})
    page.on("dialog", lambda dialog: dialog.accept())

    def tab(name):
        page.get_by_role("navigation", name="Study").get_by_role("link", name=name).click()

    rehearse, remove = (shlex.split(line)[1:] for line in example("sh").splitlines())
    assert "2 simulated participants" in cli(*rehearse, "--participants", 2).stdout
    assert "Removed 2" in cli(*remove).stdout

    page.goto(f"{study.path}/edit")
    page.evaluate("document.querySelectorAll('details').forEach(section => section.open = true)")
    for name, value in form_fields(tomllib.loads(example("toml"))):
        field = page.locator(f'[name="{name}"]')
        field.select_option(value) if name == "recruitment.platform" else field.fill(value)
    page.get_by_role("button", name="Save", exact=True).click()
    page.wait_for_url("**done=saved")
    tab("Overview")
    with page.expect_popup() as preview:
        page.get_by_role("link", name="Missed criterion").click()
    expect(preview.value.locator("#code")).to_have_text("C2TRAINED")
    preview.value.close()
    page.locator("button[value=open]").click()
    expect(page.locator(".band .badge")).to_have_text("open")

    link = page.locator("#study-link").inner_text()
    tab("Participants")
    with browser.new_context() as theirs:
        visit = theirs.new_page()
        ids = dict(parse_qsl(prolific_query(1)))
        visit.goto(re.sub(r"\{\{%(\w+)%\}\}", lambda placeholder: ids[placeholder[1]], link))
        Player(visit, database).play()
        expect(visit.locator("#code")).to_have_text("C1FINISH")
    play_over_http(client, database, study, query=prolific_query(2))
    # With no reload.
    expect(page.locator("#people .badge", has_text="finished")).to_have_count(2)
    assert exclusions(database)["p002"] is None

    tab("Payments")
    export = f"Participant id,Status\n{prolific_id(1)},AWAITING REVIEW\n{prolific_id(2)},TIMED-OUT\n"
    page.get_by_label("Prolific's export").set_input_files(
        {"name": "export.csv", "mimeType": "text/csv", "buffer": export.encode()}
    )
    page.get_by_role("button", name="Upload and check").click()
    expect(page.get_by_role("region", name="Finished, but unpaid")).to_contain_text("p002")
    page.get_by_role("button", name="Put them in a batch").click()
    with page.expect_download() as download:
        page.get_by_role("button", name="Download the list").click()
    assert download.value.path().read_text() == f"{prolific_id(1)},2.00\n{prolific_id(2)},2.00\n"
    page.get_by_role("button", name="Mark as paid").click()
    expect(page.locator(".badge", has_text="paid")).to_be_visible()
