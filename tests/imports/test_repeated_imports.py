"""Trials that come again: in a later download, under another name, filtered, or after their person has withdrawn."""

import json
import random

import pytest

from tests.collection.play import play_over_http
from tests.imports.test_broken_imports import unzipped
from tests.imports.test_imports import PROLIFIC_ID, stored
from tests.studies.samples import folders, post_images, post_trials

NEW, AGAIN = "/studies/new/trials", "/studies/lab/imports"


def result(seed, **more):
    """One person's jsPsych session, as JATOS has it."""
    chance = random.Random(seed)
    trial = {"trial_type": "image-keyboard-response", "response": "cat", **more}
    animals = chance.sample(["cat", "dog"] * 5, 10)
    return json.dumps([trial | {"animal": each, "rt": chance.randrange(400, 900)} for each in animals])


def people(database, ref="lab"):
    return stored(database, ref)["observer"].n_unique()


def test_a_later_download_adds_only_its_new_people(dashboard, database):
    first, later = ("\n".join(map(result, range(count))) for count in (2, 4))
    post_trials(dashboard, NEW, {"monday.txt": first}, title="Lab", category="animal")
    assert post_trials(dashboard, AGAIN, {"tuesday.txt": later}, category="animal")["go"].endswith("imported=2")
    reversed_keys = post_trials(dashboard, AGAIN, {"again.txt": result(0)}, category="animal", key="cat", meaning="dog")
    assert "remove the earlier import first" in reversed_keys["detail"]
    assert people(database) == 4


def test_a_recruiters_id_joins_sittings_whose_files_are_named_at_random(dashboard, database):
    post_trials(dashboard, NEW, {"x7k2.json": result(0, PROLIFIC_PID=PROLIFIC_ID)}, title="Lab", category="animal")
    post_trials(dashboard, AGAIN, {"q9z1.json": result(1, PROLIFIC_PID=PROLIFIC_ID)}, category="animal")
    assert (people(database), len(stored(database, "lab"))) == (1, 20)


def test_another_labs_p1_with_the_same_answers_and_other_times_is_someone_else(dashboard, database):
    post_trials(dashboard, NEW, {"p1.json": result(0)}, title="Lab", category="animal")
    post_trials(dashboard, AGAIN, {"p1.json": result(1)}, category="animal")
    assert people(database) == 2


def test_the_rest_of_a_file_can_follow_a_part_of_it(dashboard, database):
    files = {
        "a.csv": "participant,category,response\n" + "".join(f"lab-{n},cat,cat\nlab-{n},dog,cat\n" for n in range(3))
    }
    only = {"only_column": "participant", "only_test": "is", "only_value": "lab-1"}
    post_trials(dashboard, NEW, files, title="Lab", **only)
    assert "lab-1" not in dashboard.get("/studies/lab/data").text
    assert post_trials(dashboard, AGAIN, files)["go"].endswith("imported=2")
    assert len(stored(database, "lab")) == 6


@pytest.mark.parametrize(
    ("layout", "choices"),
    [
        ("csv", {"rt": "rt_ms"}),
        ("csv", {"category": "category", "condition": "condition"}),
        ("model-vs-human", {"only_column": "category", "only_test": "is not", "only_value": "1"}),
    ],
)
def test_no_choice_brings_back_someone_who_withdrew(dashboard, database, add_study, layout, choices):
    study = add_study(name="shapes")
    _, leaver = (play_over_http(dashboard, database, study) for _ in range(2))
    export = dashboard.get(f"/studies/shapes/data/{layout}").content
    files = {"a.csv": export} if layout == "csv" else {name: data for data, name in unzipped(export)}
    leaver.ask("/p/withdraw", {})
    assert post_trials(dashboard, NEW, files, title="Lab", **choices)["go"].endswith("imported=1")
    assert post_trials(dashboard, "/studies/shapes/imports", files, **choices)["go"].endswith("imported=0")


def test_a_network_that_names_images_without_their_folder_pairs_with_earlier_people(dashboard, database):
    header = "participant,kind,stimulus,category,response\n"
    post_trials(
        dashboard, NEW, {"a.csv": header + "p1,human,cat0.jpg,cat,cat\np1,human,img/dog0.jpg,dog,cat\n"}, title="Lab"
    )
    post_trials(dashboard, AGAIN, {"b.csv": header + "net,network,img/cat0.jpg,cat,cat\nnet,network,dog0,dog,cat\n"})
    assert set(stored(database, "lab")["stimulus"]) == {"cat0.jpg", "img/dog0.jpg"}


def test_two_images_of_one_name_are_not_both_the_studys(dashboard, database):
    post_images(dashboard, folders("cat", "dog"))
    shown = ["intact/0.png", "scrambled/0.png", "cat/1.png", "scrambled/1.png"]
    table = "participant,stimulus,category,response\n" + "".join(f"p1,{name},cat,cat\n" for name in shown)
    post_trials(dashboard, "/studies/pets/imports", {"a.csv": table})
    assert [name in shown for name in stored(database, "pets")["stimulus"]] == [True, True, False, True]
