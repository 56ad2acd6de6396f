"""The browser plays whatever screens a task makes."""

import os
from itertools import groupby

import pytest
from playwright.sync_api import expect

from app.design.definition import to_toml
from tests.collection.play import Player, stored_trials
from tests.support import quick_definition, wait_for, write_entry_points

WATCH_STAGE = """() => {
  const stage = document.getElementById("stage");
  const isVisible = (id) => getComputedStyle(document.getElementById(id)).visibility === "visible";
  window.seen = [];
  const look = () => stage.hidden || seen.push(["cross", "image", "choices"].filter(isVisible).join(" and "));
  new MutationObserver(look).observe(stage, { attributes: true });
}"""


@pytest.fixture
def processes(processes, tmp_path):
    write_entry_points(tmp_path / "site", "[eyetoeye.tasks]\nmine = tests.collection.yes_no_task:YES_NO")
    processes.env["PYTHONPATH"] += f"{os.pathsep}{tmp_path / 'site'}"
    return processes


def test_a_packages_task_is_shown_and_scored(page, cli, database, tmp_path):
    (tmp_path / "study.toml").write_text(to_toml(quick_definition(protocol={"task": "yes-no", "target": "3"})))
    assert cli("study", "add", "study.toml").returncode == cli("study", "status", "polygons", "preview").returncode == 0
    page.goto("/s/polygons")
    page.evaluate(WATCH_STAGE)
    for answered in range(1, 9):
        Player(page, database).play(until=["choices"])
        expect(page.locator("#buttons button")).to_have_text(["no", "yes"])
        if answered == 1:
            assert [each for each, _ in groupby(page.evaluate("seen"))] == [
                "",
                "cross",
                "image",
                "",
                "cross and choices",
            ]
        page.keyboard.press("Digit2")
        wait_for(lambda: len(stored_trials(database, "preview001")) == answered)  # noqa: B023 (it is called at once)
    rows = stored_trials(database, "preview001")
    assert {(row.choices, row.response) for row in rows} == {("no|yes", "yes")}
    assert {(row.category, row.correct) for row in rows} == {("1", False), ("3", True), ("5", False), ("7", False)}
