"""Looking at an import before it is stored, and what it is joined with."""

import tomllib

import pytest
import sqlalchemy as sa
from playwright.sync_api import expect

from app.reports.service import study_estimates
from app.store.tables.trials import observers
from app.studies.study import find_study, latest_studies
from tests.collection.axe import assert_accessible
from tests.collection.play import play_over_http
from tests.imports.test_imports import HEADER, IMPORT, PLAIN, PROLIFIC_ID, stored
from tests.studies.samples import folders, post, post_images, post_trials, zipped

SESSION = "trial_type,trial_index,part,shown,<i>key</i>,rt\n" + "".join(
    f"x,{number},{row}\n"
    for number, row in enumerate(["welcome,,f,9000", "warm,dog,f,900", "main,cat,f,500", "main,dog,f,700"])
)


def chosen(**files):
    return [{"name": name, "mimeType": "text/plain", "buffer": text.encode()} for name, text in files.items()]


def test_choices_are_seen_at_once_and_nothing_is_stored_until_they_are_confirmed(
    dashboard_page, database, cli, tmp_path
):
    page = dashboard_page
    page.goto("/studies/new")
    form, create = page.locator("#trials"), page.get_by_role("button", name="Create from trials")
    form.get_by_label("Title").fill("Lab")
    form.get_by_label("Trial files").set_input_files(chosen(p1=SESSION, aborted=""))
    expect(form.get_by_role("region", name="First rows")).to_contain_text("<i>key</i>")
    expect(create).to_be_disabled()
    form.locator("[name=category]").select_option("shown")
    form.locator("[name=response]").select_option("<i>key</i>")
    expect(form.get_by_role("alert")).to_contain_text("Say which category each stands for")
    form.get_by_label("f (3 rows)").fill("cat")
    form.get_by_label("f (3 rows)").press("Enter")
    accuracy = form.get_by_role("region", name="Each observer's accuracy")
    expect(accuracy).to_contain_text("33.3%")
    expect(form.locator("[aria-invalid]")).to_have_count(0)
    form.get_by_label("Column of filter 1").select_option("part")
    form.get_by_label("Value of filter 1").fill("main")
    expect(accuracy).to_contain_text("50.0%")
    expect(form.get_by_label("What became of each row")).to_contain_text("2left out: part is not main")
    expect(form.get_by_text("Skipped 1 file, empty")).to_be_visible()
    with database.read() as connection:
        assert latest_studies(connection) == []
    with page.expect_download() as download:
        form.get_by_role("link", name="Save this mapping").click()
    download.value.save_as(tmp_path / "mapping.toml")
    assert tomllib.loads((tmp_path / "mapping.toml").read_text())["only"] == ["part=main"]
    (tmp_path / "p1.csv").write_text(SESSION)
    assert "50.0%" in cli("analyse", "p1.csv", "--mapping", "mapping.toml").stdout
    create.click()
    expect(page.get_by_text("Imported 1 observer.")).to_be_visible()
    assert stored(database, "lab").select("category", "response").rows() == [("cat", "cat"), ("dog", "cat")]

    form = page.locator("#import")
    form.get_by_label("Trial files").set_input_files(chosen(p2=SESSION.replace("dog,f", "dog,dog")))
    form.get_by_label("Use a saved mapping").set_input_files(tmp_path / "mapping.toml")
    expect(form.get_by_role("region", name="Each observer's accuracy")).to_contain_text("100.0%")
    assert_accessible(page)
    form.get_by_role("button", name="Import", exact=True).click()
    expect(page.get_by_text("1 observer, 2 trials")).to_have_count(2)
    with page.expect_download() as download:
        page.get_by_role("link", name="Excel").click()
    assert download.value.suggested_filename == "lab-v1-trials.xlsx"
    page.get_by_role("link", name="model-vs-human", exact=True).click()
    expect(page.get_by_role("alert")).to_contain_text("needs test trials with stimulus ids")


def test_a_draft_serves_further_choices_and_goes_with_the_import(dashboard, database, web_app, study):
    first = post_trials(dashboard, f"{IMPORT}/preview", {"a.csv": PLAIN})
    assert first["is_ready"] and "Ready to add 2 observers" in first["html"]
    again = {"draft": first["draft"], "only_column": "participant", "only_test": "is", "only_value": "007"}
    assert "Ready to add 1 observer." in post(dashboard, f"{IMPORT}/preview", None, **again)["html"]
    with database.read() as connection:
        assert not connection.execute(sa.select(observers)).all()
    folder = web_app.state.drafts.find(1, first["draft"]).parent
    assert web_app.state.drafts.find(2, first["draft"]) is None
    post_trials(dashboard, IMPORT, {"a.csv": PLAIN}, draft=first["draft"])
    assert not folder.exists() and post(dashboard, f"{IMPORT}/preview", None, **again) == {"is_gone": True}
    assert "already has all" in post_trials(dashboard, f"{IMPORT}/preview", {"a.csv": PLAIN})["html"]


def test_a_zip_of_a_thousand_files_is_one_import_with_its_times(dashboard, database):
    files = {f"data/{n}.csv": f"subject,category,response,rt\ns{n},a,a,0.5\ns{n},b,a,0.75\n" for n in range(1000)}
    answer = post_trials(dashboard, "/studies/new/trials", {"all.zip": zipped(files | {"data/a.log": ""})}, title="Big")
    assert answer["go"].endswith("imported=1000")
    assert "1,000 observers, 2,000 trials" in dashboard.get("/studies/big/data").text
    assert [each["rt_ms"] for each in dashboard.get("/api/v1/trials?limit=2").json()["items"]] == [500, 750]


def test_more_files_than_the_benchmark_has_can_be_chosen_at_once(dashboard):
    files = {f"{n}.csv": f"subject,category,response\ns{n},a,a\ns{n},b,a\n" for n in range(300)}
    assert post_trials(dashboard, "/studies/new/trials", files, title="Many")["go"].endswith("imported=300")


def test_a_recruiters_id_in_a_second_import_is_the_same_person(dashboard, database, study):
    first, second = HEADER + f"{PROLIFIC_ID},base,1,1\np2,base,1,1\n", HEADER + f"{PROLIFIC_ID},base,3,3\n"
    post_trials(dashboard, IMPORT, {"a.csv": first})
    post_trials(dashboard, IMPORT, {"b.csv": second})
    assert stored(database).select("observer", "position", "category", "excluded").sort(
        "observer", "position"
    ).rows() == [
        ("imported-001", 1, "1", False),
        ("imported-001", 2, "3", False),
        ("p2 (imported)", 1, "1", False),
    ]
    assert "2 observers, 3 trials" in dashboard.get("/studies/polygons/data").text
    for again in (first, second, second.replace(",", ";")):
        assert post_trials(dashboard, IMPORT, {"c.csv": again})["go"].endswith("imported=0")
    dashboard.post(f"{IMPORT}/2/remove")
    assert stored(database).is_empty()


@pytest.mark.parametrize(("namesakes", "people"), [("join", 1), ("separate", 2)])
def test_another_name_that_comes_again_is_asked_about(dashboard, database, study, namesakes, people):
    post_trials(dashboard, IMPORT, {"a.csv": HEADER + "lab-a,base,1,1\n"})
    second = {"b.csv": HEADER + "lab-a,base,3,3\n"}
    assert "is the same person" in post_trials(dashboard, IMPORT, second)["detail"]
    post_trials(dashboard, IMPORT, second, namesakes=namesakes)
    assert (len(stored(database)), stored(database)["observer"].n_unique()) == (2, people)


def test_a_replaced_version_takes_no_imports(dashboard, database, study, add_study):
    play_over_http(dashboard, database, study, trials=1)
    add_study(protocol={"exposure_ms": 120})
    assert "has been replaced" in post_trials(dashboard, "/studies/polygons@1/imports", {"a.csv": PLAIN})["detail"]
    assert 'name="trials"' not in dashboard.get("/studies/polygons@1/data").text


def theirs(stimulus_set, observer):
    rows = "".join(f"{observer},cat,{kind},{kind}{n}.png\n" for kind in ("cat", "dog") for n in range(6))
    return {f"{stimulus_set}_{observer}_session_1.csv": "subj,object_response,category,imagename\n" + rows}


def test_a_second_set_with_the_same_file_names_is_not_taken_for_the_studys_images(dashboard, database):
    post_images(dashboard, {f"{path[:3]}/{path.replace('/', '')}": None for path in folders("cat", "dog", count=6)})
    path = "/studies/pets/imports"
    assert "go" in post_trials(dashboard, path, theirs("edge", "subject-01"))
    assert "The sets edge, silhouette" in post_trials(dashboard, path, theirs("silhouette", "subject-02"))["detail"]
    post_trials(dashboard, path, theirs("silhouette", "subject-02"), sets="separate")
    assert stored(database, "pets")["stimulus_set"].unique().sort().to_list() == ["images", "silhouette"]


def test_networks_imported_later_join_the_people_who_saw_their_images(dashboard, database):
    post_trials(dashboard, "/studies/new/trials", theirs("colour-experiment", "subject-01"), title="Lab")
    post_trials(dashboard, "/studies/lab/imports", theirs("colour", "resnet"))
    with database.read() as connection:
        estimates = study_estimates(database, find_study(connection, "lab"))
    assert [each.value for each in estimates if (each.metric, each.other) == ("error_consistency", "humans")] == [1]


def test_notes_name_people_and_files_in_the_preview_and_are_kept_without_them(dashboard, study):
    header = "participant,condition,category,response,rt_ms\n"
    first, second = (header + f"{PROLIFIC_ID},base,{each}\n" for each in ("1,1,slow", "3,3,500"))
    files = {
        f"{PROLIFIC_ID}-a.csv": first,
        f"{PROLIFIC_ID}-b.csv": second,
        f"{PROLIFIC_ID}-c.csv": second,
        f"{PROLIFIC_ID}-d.csv": "",
    }
    assert f"one observer each: {PROLIFIC_ID}" in post_trials(dashboard, f"{IMPORT}/preview", files)["html"]
    post_trials(dashboard, IMPORT, files)
    page = dashboard.get("/studies/polygons/data").text
    assert all(note in page for note in ("one observer each", "counted once", "not a plain number", "1 file skipped"))
    assert PROLIFIC_ID not in page
