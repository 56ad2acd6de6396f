"""`eyetoeye audit`, and the audit before a study opens."""

import json

import numpy as np
from PIL import Image
from playwright.sync_api import expect


def write_photographs(folder):
    """Cats are redder than dogs, and their files are larger."""
    generator = np.random.default_rng(0)
    for category, side, tint in (("cat", 90, (40, 0, 0)), ("dog", 60, (0, 20, 0))):
        (folder / category).mkdir(parents=True)
        for number in range(40):
            pixels = generator.integers(0, 200, (6, 6, 3)) + tint
            Image.fromarray(pixels.astype(np.uint8)).resize((side, side)).save(folder / category / f"{number}.png")


def test_the_command_prints_records_or_words(cli):
    records = json.loads(cli("audit", "svrt-16", "--images", 200, "--json").stdout)
    assert [each["cue"] for each in records] == ["ink", "position", "extent", "symmetry", "thumbnail"]
    assert records[3]["flagged"] is True
    assert records[3]["variant"] == "original"
    assert 0.5 < records[3]["low"] < records[3]["accuracy"] <= records[3]["high"]
    said = cli("audit", "svrt-16", "--images", 600, "--variant", "repaired").stdout
    assert "svrt-16 (repaired)" in said
    assert "No cue beats chance" in said


def test_what_cannot_be_audited_is_refused(cli):
    refused = cli("audit", "svrt-24")
    assert refused.returncode == 1
    assert "svrt-1 to svrt-23" in refused.stderr


def test_own_images_are_audited_for_colour_and_size_and_still_open(cli, tmp_path):
    write_photographs(tmp_path / "images")
    records = json.loads(cli("audit", "images", "--json", "--size", 64).stdout)
    assert {"colour", "original size"} <= {each["cue"] for each in records if each["flagged"]}
    cli("study", "new", "pets", "--images", "images")
    cli("study", "add", "pets")
    opened = cli("study", "status", "pets", "open")
    assert "Audit of pets: Going only by" in opened.stderr
    assert "original" in opened.stderr
    assert opened.stdout == "pets: open\n"


def test_too_few_images_are_said_to_be_too_few_by_the_command_and_the_panel(cli, dashboard, tmp_path):
    generator = np.random.default_rng(0)
    for category in ("cat", "dog"):
        (tmp_path / "images" / category).mkdir(parents=True)
        for number in range(8):
            pixels = generator.integers(100, 200, (64, 64), np.uint8)
            pixels[:24, :24] *= category == "dog"
            Image.fromarray(pixels).save(tmp_path / "images" / category / f"{number}.png")
    assert "100%  (" in (said := cli("audit", "images").stdout)
    assert "\nToo few images to tell." in said
    cli("study", "new", "pets", "--images", "images")
    cli("study", "add", "pets")
    panel = dashboard.get("/studies/pets/audit").text
    assert "Too few images to tell." in panel
    assert not any(words in panel for words in ("None found", "badge good", "Not above"))


def test_a_draft_shows_the_audit_of_each_problem_unasked(dashboard_page, add_svrt):
    study = add_svrt(status="draft", stimuli={"variant": "repaired", "conditions": ["svrt-8", "svrt-16"]})
    dashboard_page.goto(study.path)
    panel = dashboard_page.locator("#audit")
    expect(panel.get_by_role("status")).to_have_text("Shortcuts in 1 of 2 problems", timeout=120_000)
    expect(panel.locator(".finding").last).to_contain_text("No cue beats chance")
    expect(dashboard_page.get_by_role("button", name="Open")).to_be_enabled()
