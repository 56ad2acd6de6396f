"""Adding and editing studies in the dashboard."""

import html
import re

import pytest
import sqlalchemy as sa
from playwright.sync_api import expect

from app.design.built_in_studies import builtin_files
from app.design.definition import to_toml
from app.store.tables.studies import images
from app.studies.stimuli import open_stimuli, stored_stimuli
from app.studies.study import find_study, latest_studies
from app.web.studies.form import typed_from
from ml.stimuli.pixels import pixel_hash
from tests.reports.sample import PERSON, add_observer
from tests.studies.samples import folders, noise, post, post_images, zipped

OWN = 'name = "own"\ntitle = "Own"\n[stimuli]\nset = "images"\nimages = "{}"\nsize_px = 32\n'


def found(database, ref="polygons"):
    with database.read() as connection:
        return find_study(connection, ref)


def submit(dashboard, study, action="save", **changes):
    page = dashboard.get(f"{study.path}/edit").text
    fields = {"view": "form", "action": action, "seen": re.search(r'name="seen" value="(\w+)"', page)[1]}
    fields |= {"document": to_toml(study.definition), **typed_from(study.definition)}
    return dashboard.post(f"{study.path}/edit", data=fields | changes)


def test_a_zip_becomes_a_study_whose_images_any_process_can_draw(dashboard, database):
    answer = post_images(dashboard, folders("cat", "dog", "émeu", count=40), title="Pets & <b>more</b>")
    assert answer == {"go": "/studies/pets-b-more-b/edit?done=created"}
    study = found(database, "pets-b-more-b")
    assert (study.status, study.categories, study.conditions) == ("draft", ("cat", "dog", "émeu"), ("base",))
    source = open_stimuli(database, study.definition.stimuli, 5)
    counts = [source.count(split, "cat", "base") for split in ("training", "validation", "test", "extended")]
    assert counts == [27, 3, 5, 5]
    with database.read() as connection:
        for split, count in (("training", 27), ("test", 5)):
            shown = [each.hash for each in stored_stimuli(connection, study.id) if each[:2] == (split, "cat")]
            assert shown == [pixel_hash(source.draw(split, "cat", "base", index)) for index in range(count)]
    page = dashboard.get(answer["go"]).text
    assert "<b>more" not in page and "images will repeat" in page


@pytest.mark.parametrize(
    ("files", "fields", "message"),
    [
        (folders("cat", "dog") | {"dog/x.png": noise("cat/0.png")}, {}, "two categories"),
        (folders("train/cat", "test/cat", "test/dog"), {}, "no training images of dog"),
        (folders("train/cat", "test/cat"), {}, "stimuli.categories: A study needs 2"),
        (folders("cat", "dog"), {"title": ""}, "title: "),
        (folders("cat", "dog"), {"fit": "stretch"}, "stimuli.fit: "),
    ],
)
def test_a_refused_zip_leaves_nothing(dashboard, database, files, fields, message):
    assert message in post_images(dashboard, files, **fields)["detail"]
    with database.read() as connection:
        assert not latest_studies(connection) and not connection.execute(sa.select(images)).all()


def test_a_builtin_study_can_be_started_twice(dashboard):
    for name in ("polygons", "polygons-2"):
        assert dashboard.post("/studies/new/builtin", data={"builtin": "polygons"}).url.path == f"/studies/{name}/edit"


@pytest.mark.parametrize("name", builtin_files())
def test_every_builtin_study_can_be_edited_and_archived(dashboard, database, name):
    dashboard.post("/studies/new/builtin", data={"builtin": name})
    study = found(database, name)
    assert "Saved." in submit(dashboard, study, **{"protocol.labels": "not a control"}).text
    assert found(database, name) == study
    assert dashboard.get(f"{study.path}/data/archive").content.startswith(b"PK")


def test_a_study_file_never_overwrites_or_reads_the_servers_disk(dashboard, database, study, tmp_path):
    def send(document, **files):
        return post(dashboard, "/studies/new/file", {"study": ("study.toml", document), **files})

    assert "already a study" in send(builtin_files()["polygons"])["detail"]
    (tmp_path / "a.zip").write_bytes(pets := zipped(folders("cat", "dog")))
    assert "is not an uploaded set" in send(OWN.format(tmp_path / "a.zip"))["detail"]
    assert "go" in send(OWN.format("anywhere"), images=("a.zip", pets))
    assert "go" in send(dashboard.get("/studies/own/study.toml").text.replace('name = "own"', 'name = "copy"'))
    assert found(database, "copy").definition.stimuli == found(database, "own").definition.stimuli


def test_an_error_names_its_field_and_keeps_what_was_typed(dashboard, database, study):
    typed = {"protocol.exposure_ms": "soon", "title": 'A "new" <title>', "protocol.labels.3": "Wug"}
    response = submit(dashboard, study, **typed)
    assert response.status_code == 422 and "protocol.exposure_ms: " in response.text
    assert all(f'value="{text}"' in html.unescape(response.text) for text in typed.values())
    broken = submit(dashboard, study, view="toml", document="title = <typed")
    assert "not valid TOML" in broken.text and ">title = &lt;typed</textarea>" in broken.text
    assert "keeps its name" in submit(dashboard, study, view="toml", document=OWN.format("x")).text
    assert found(database) == study


def test_a_new_version_is_made_only_when_asked_for(dashboard, database, study):
    add_observer(database, study, "p001", PERSON)
    assert "Saved." in submit(dashboard, study, **{"recruitment.target": "30"}).text
    change = {"protocol.exposure_ms": "200"}
    asked = submit(dashboard, found(database), **change)
    assert asked.status_code == 409 and "Save as version 2" in asked.text and found(database).version == 1
    assert "Saved as version 2" in submit(dashboard, found(database), "new-version", **change).text
    old = found(database, "polygons@1")
    assert (old.status, old.definition.protocol.exposure_ms) == ("closed", 50)
    assert "cannot be changed" in submit(dashboard, old, title="Other").text


def test_a_colleagues_change_is_not_overwritten_unawares(dashboard, database, study):
    response = submit(dashboard, study, seen="earlier", title="Mine")
    assert response.status_code == 409 and 'value="Mine"' in response.text and found(database) == study


def test_images_can_be_replaced(dashboard, database):
    post_images(dashboard, folders("cat", "dog"))
    refused = submit(dashboard, found(database, "pets"), **{"stimuli.size_px": "64"})
    assert "stimuli.size_px: These images were stored with 32" in refused.text
    files = {"images": ("b.zip", zipped(folders("hen", "owl")))}
    assert "go" in post(dashboard, "/studies/pets/edit/images", files, size_px=48, fit="crop")
    section = found(database, "pets").definition.stimuli
    assert (section.categories, section.size_px, section.fit) == (("hen", "owl"), 48, "crop")


def test_the_form_and_toml_are_one_definition(dashboard_page, database, add_study):
    study = add_study(
        networks=[{"network": "resnet18", "seeds": 3}],
        questions=[{"name": "age", "prompt": "Age?", "kind": "number"}],
        description="Two\n\nparagraphs & <markup>",
    )
    page = dashboard_page
    page.goto(f"{study.path}/edit")
    page.get_by_role("button", name="Save", exact=True).click()
    expect(page.get_by_role("status")).to_have_text("Saved.")
    assert found(database) == study

    page.get_by_label("Exposure (ms)").fill("120")
    page.get_by_label("Fullscreen").first.uncheck()
    page.get_by_role("checkbox", name="7").uncheck()
    page.get_by_role("checkbox", name="2", exact=True).check()
    page.get_by_role("button", name="Edit as TOML").click()
    document = page.get_by_label("Study file")
    assert "exposure_ms = 120" in document.input_value()
    document.fill(document.input_value().replace("seeds = 3", "seeds = 4"))
    page.get_by_role("button", name="Edit in the form").click()
    assert found(database) == study
    add_observer(database, study, "p001", PERSON)
    page.get_by_label("Title").first.press("Enter")
    page.get_by_role("button", name="Save as version 2").click()
    expect(page.get_by_role("status")).to_contain_text("Saved as version 2")
    saved = found(database).definition
    assert (saved.protocol.exposure_ms, saved.protocol.fullscreen, saved.networks[0].seeds) == (120, False, 4)
    assert (saved.stimuli.categories, saved.questions) == (("1", "3", "5", "2"), study.definition.questions)
