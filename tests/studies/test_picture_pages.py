"""Confirming and correcting, in the dashboard, which images are versions of one picture."""

import csv
import io

import pytest
from playwright.sync_api import expect

from app.studies.stimuli import own_images
from app.studies.study import find_study
from tests.studies.photos import blurred, photos
from tests.studies.samples import post, post_images, zipped

FILES = photos("pets/base/{category}/{number}.png", range(16))
FILES |= photos("pets/blur/{category}/{number}_blur.png", range(16), blurred)


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text)))


def as_manifest(rows):
    text = io.StringIO()
    writer = csv.DictWriter(text, rows[0])
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def section_of(database):
    with database.read() as connection:
        return find_study(connection, "pets").definition.stimuli


def test_the_downloaded_manifest_gives_the_same_set_and_the_list_names_every_other_file(dashboard, database):
    post_images(dashboard, FILES | {"pets/<b>notes.txt": "x"})
    section = section_of(database)
    used = [each.file for each in own_images(database, section).open(section).pictures]
    reasons = dict(row.values() for row in rows_of(dashboard.get("/studies/pets/pictures/left-out.csv").text))
    assert sorted([*used, *reasons]) == sorted([*FILES, "pets/<b>notes.txt"])
    assert reasons["pets/<b>notes.txt"] == "not an image"
    assert "pets/&lt;b&gt;notes.txt" in dashboard.get("/studies/pets/pictures").text

    manifest = {"pets/manifest.csv": dashboard.get("/studies/pets/pictures/manifest.csv").content}
    files = {"images": ("b.zip", zipped(FILES | manifest))}
    assert "go" in post(dashboard, "/studies/pets/edit/images", files, size_px=32)
    assert section_of(database) == section


def test_only_a_study_of_your_own_images_has_the_page_and_only_after_login(dashboard, client, study):
    for path in ("pictures", "pictures/manifest.csv", "pictures/left-out.csv"):
        assert dashboard.get(f"{study.path}/{path}").status_code == 404
        assert client.get(f"{study.path}/{path}").status_code == 401


@pytest.mark.slow
def test_a_grouping_is_checked_corrected_and_uploaded_again(dashboard_page, database, tmp_path):
    page = dashboard_page
    (tmp_path / "pets.zip").write_bytes(zipped(FILES))
    page.goto("/studies/new")
    form = page.locator("form[action='/studies/new/images']")
    form.get_by_label("Title").fill("Pets")
    form.locator("input[type=file]").set_input_files(tmp_path / "pets.zip")
    form.get_by_role("button", name="Create from images").click()
    expect(page.locator("#pictures")).to_contain_text("They show 32 pictures, 32 of them in several versions.")

    page.get_by_role("link", name="Check or correct the grouping").click()
    expect(page.locator("#left-out summary")).to_have_text("24 files: a version of a training image")
    expect(page.locator(".group")).to_have_count(24)
    page.get_by_role("link", name="Next").first.click()
    expect(page.locator(".group")).to_have_count(8)
    with page.expect_download() as download:
        page.get_by_role("link", name="Download manifest.csv").click()
    rows = rows_of(download.value.path().read_text(encoding="utf-8-sig"))

    # The user knows that the blurred dogs are other dogs.
    for row in rows:
        if (row["condition"], row["category"]) == ("blur", "dog"):
            row["picture"] = f"another {row['picture']}"
    (tmp_path / "pets.zip").write_bytes(zipped(FILES | {"manifest.csv": as_manifest(rows)}))
    page.goto("/studies/pets/edit")
    page.get_by_role("heading", name="Replace the images").click()
    page.get_by_label("Zip of images").set_input_files(tmp_path / "pets.zip")
    page.get_by_role("button", name="Replace", exact=True).click()
    expect(page.locator("#pictures")).to_contain_text("They show 48 pictures, 16 of them in several versions.")
    section = section_of(database)
    source = own_images(database, section).open(section)
    assert [source.count("test", category, "blur") for category in ("cat", "dog")] == [4, 16]
