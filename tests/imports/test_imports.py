import csv
import re
from statistics import mean

import polars as pl
import pytest
import sqlalchemy as sa

from app.reports.service import study_estimates
from app.store.tables.trials import observers
from app.store.trials import load_trials
from app.studies.stimuli import own_images
from app.studies.study import find_study
from ml.errors import RefusedError
from tests.reference_data import reference_data
from tests.reports.sample import PERSON, add_network, add_observer
from tests.runs.helpers import ended, queue, trials_of
from tests.studies.samples import folders, post_images, post_trials

IMPORT = "/studies/polygons/imports"
HEADER = "participant,condition,category,response\n"
PLAIN = HEADER + "007,base,1,1\n007,rot1,3,NA\np2,base,1,3\n"
JSPSYCH = (
    "trial_type,task,answer,key,pid\nhtml,,,,{0}\nimage,practice,1,j,{0}\nimage,main,1,f,{0}\nimage,main,3,f,{0}\n"
)
PROLIFIC_ID = "5f3a9c0b7d2e4f6a8b1c3d5e"


def stored(database, ref="polygons"):
    with database.read() as connection:
        return load_trials(connection, find_study(connection, ref).id)


def test_importing_twice_adds_nothing_and_an_import_can_be_removed(dashboard, database, study):
    assert post_trials(dashboard, IMPORT, {"a.csv": PLAIN})["go"].endswith("imported=2")
    first = stored(database)
    assert first.select("observer", "group", "source", "response", "correct").rows() == [
        ("007 (imported)", "humans", "imported", "1", True),
        ("007 (imported)", "humans", "imported", None, False),
        ("p2 (imported)", "humans", "imported", "3", False),
    ]
    resorted = HEADER + "".join(reversed(PLAIN.splitlines(keepends=True)[1:]))
    for again in (PLAIN, PLAIN.replace(",", ";"), resorted):
        assert post_trials(dashboard, IMPORT, {"copy.csv": again})["go"].endswith("imported=0")
    assert stored(database).equals(first)
    assert "2 observers, 3 trials" in dashboard.get("/studies/polygons/data").text

    assert dashboard.post(f"{IMPORT}/1/remove").status_code == 200
    assert stored(database).is_empty()
    assert dashboard.post(f"{IMPORT}/1/remove").status_code == 404
    assert post_trials(dashboard, IMPORT, {"a.csv": PLAIN})["go"].endswith("imported=2")


def test_an_import_is_removed_only_through_its_own_study(dashboard, database, study, add_study):
    add_study(name="other")
    post_trials(dashboard, IMPORT, {"a.csv": PLAIN})
    assert dashboard.post("/studies/other/imports/1/remove").status_code == 404
    assert len(stored(database)) == 3


def test_namesakes_are_kept_apart(dashboard, database, study):
    add_observer(database, study, "p2", PERSON)
    add_network(database, study, "vgg16")
    network = "participant,kind,condition,category,response\nvgg16,network,base,1,1\n"
    post_trials(dashboard, IMPORT, {"a.csv": PLAIN, "n.csv": network})
    post_trials(dashboard, IMPORT, {"b.csv": HEADER + "p2,base,5,5\n"})
    assert set(stored(database).select("observer", "group").rows()) == {
        *((name, "humans") for name in ("p2", "p2 (imported)", "p2 (imported) (2)", "007 (imported)")),
        ("vgg16 seed 0", "vgg16"),
        ("vgg16 (imported)", "vgg16 (imported)"),
    }
    assert "Kept apart from observers of the same name" in dashboard.get("/studies/polygons/data").text


def test_a_file_that_has_grown_is_not_counted_twice(dashboard, database, study):
    post_trials(dashboard, IMPORT, {"a.csv": PLAIN})
    answer = post_trials(dashboard, IMPORT, {"a.csv": PLAIN + "p3,base,1,1\np2,base,7,7\n"})
    assert "p2 is already here with 1 of these 2 trials" in answer["detail"]
    assert len(stored(database)) == 3


def test_an_export_keeps_its_marks_elsewhere_and_adds_nothing_at_home(dashboard, database, study, add_study):
    add_observer(database, study, "p001", PERSON, [0.9])
    add_observer(database, study, "p002", PERSON, exclusion="too fast")
    add_observer(database, study, "s001", PERSON, source="simulated", group="simulated")
    add_network(database, study, "vgg16")
    export = {"trials.csv": dashboard.get("/studies/polygons/data/csv").content}
    assert post_trials(dashboard, IMPORT, export)["go"].endswith("imported=0")
    add_study(name="other")
    post_trials(dashboard, "/studies/other/imports", export)
    copy = stored(database, "other")
    renamed = ("observer", "group", "source", "exclusion")
    assert copy.drop(renamed).equals(stored(database).drop(renamed))
    assert copy["exclusion"].drop_nulls().unique().to_list() == ["excluded in the imported file"]
    assert copy.select("group", "source").unique(maintain_order=True).rows() == [
        ("humans", "imported"),
        ("simulated", "simulated"),
        ("vgg16 (imported)", "imported"),
    ]
    # They are marked as simulated, and still have none of a participant's columns.
    listed = dashboard.get("/studies/other/participants?source=simulated")
    path = re.search(r'href="(/studies/other/participants/\d+)"', listed.text)[1]
    assert "Not wanted" in dashboard.post(f"{path}/exclude", data={"reason": "Not wanted"}).text


def test_unknown_columns_are_asked_about_and_recruiters_ids_are_replaced(dashboard, database):
    files = {f"{PROLIFIC_ID}.csv": JSPSYCH.format(PROLIFIC_ID), "copy (1).csv": JSPSYCH.format(PROLIFIC_ID)}
    asked = post_trials(dashboard, "/studies/new/trials", files, title="Lab")
    assert "no column named" in asked["detail"]
    mapping = {"category": "answer", "response": "key", "only_column": "task", "only_test": "is", "only_value": "main"}
    mapping |= {"key": ["f", "j"], "meaning": ["1", "3"], "observer": "pid"}
    post_trials(dashboard, "/studies/new/trials", files, title="Lab", **mapping)
    assert stored(database, "lab").select("observer", "category", "response").rows() == [
        ("imported-001", "1", "1"),
        ("imported-001", "3", "1"),
    ]
    assert PROLIFIC_ID not in dashboard.get("/studies/lab/data/csv").text


@pytest.mark.parametrize(
    ("content", "message"),
    [(HEADER + "p1,base,2,2\n", "categories 2, and this study has 1, 3, 5, 7"), (HEADER + "p1,x,1,1\n", "conditions x"),
     (HEADER, "no trials"), (b"\x81\x8d", "not text")],
)  # fmt: skip
def test_trials_that_do_not_fit_change_nothing(dashboard, database, study, content, message):
    assert message in post_trials(dashboard, IMPORT, {"a.csv": content})["detail"]
    with database.read() as connection:
        assert not connection.execute(sa.select(observers)).all()


def test_file_names_are_recognised_as_the_studys_images(dashboard, database):
    post_images(dashboard, folders("cat", "dog"))
    table = (
        "participant,category,response,stimulus\np1,cat,cat,C:\\img\\cat\\0.png\np1,dog,dog,1.PNG\np1,dog,dog,9.png\n"
    )
    post_trials(dashboard, "/studies/pets/imports", {"a.csv": table})
    with database.read() as connection:
        pictures = own_images(database, find_study(connection, "pets").definition.stimuli).pictures
    assert stored(database, "pets").select("stimulus", "condition").rows() == [
        (pictures[0].hash, "base"),
        (next(each.hash for each in pictures if each.file == "dog/1.png"), "base"),
        ("9.png", "base"),
    ]


def test_a_study_of_trials_alone_has_pages_but_cannot_be_opened(dashboard, cli, settings, database):
    post_trials(dashboard, "/studies/new/trials", {"a.csv": PLAIN}, title="Lab")
    for tab in ("", "/stimuli", "/participants", "/payments", "/runs", "/results", "/data", "/data/archive", "/edit"):
        assert dashboard.get(f"/studies/lab{tab}").status_code == 200, tab
    with database.read() as connection, pytest.raises(RefusedError):
        queue(settings, database, find_study(connection, "lab"))
    assert dashboard.get("/s/lab").status_code < 500
    assert "no images to show" in cli("study", "status", "lab", "open").stderr


def test_model_vs_humans_edge_files_give_its_numbers(dashboard, database):
    folder = reference_data("edge")
    files = {path.name: path.read_bytes() for path in sorted(folder.glob("trials/*.csv"))}
    assert post_trials(dashboard, "/studies/new/trials", files, title="Edge")["go"].endswith("imported=13")
    with database.read() as connection:
        estimates = study_estimates(database, find_study(connection, "edge"))
    found = {(e.metric, frozenset([e.observer, e.other or e.observer])): e.value for e in estimates if not e.condition}
    with (folder / "expected.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["metric"] in ("accuracy", "error_consistency")]
        assert len(rows) > 90
        for row in rows:
            key = row["metric"], frozenset([row["observer_a"], row["observer_b"] or row["observer_a"]])
            assert found[key] == pytest.approx(float(row["value"]), abs=1e-9)
    assert stored(database, "edge").select(pl.len()).item() == 13 * 160


def test_the_edge_sets_people_are_compared_trial_by_trial_with_a_network_run_here(
    dashboard, database, settings, processes
):
    images = {f"{path.parent.name}/{path.name}": path for path in reference_data("recognition").glob("edges/*/*.png")}
    post_images(dashboard, {name: path.read_bytes() for name, path in images.items()}, title="Edges")
    people = sorted(reference_data("edge").glob("trials/*subject*.csv"))
    answer = post_trials(dashboard, "/studies/edges/imports", {path.name: path.read_bytes() for path in people})
    assert answer["go"].endswith("imported=10")
    with database.read() as connection:
        study = find_study(connection, "edges")
    (run_id,) = queue(settings, database, study)
    processes.start("worker")
    assert ended(database, run_id).status == "done"

    # Cohen's kappa once more, from the published files and the network's answers, paired by the image's file name.
    pictures = own_images(database, study.definition.stimuli).pictures
    file_names = {each.hash: each.file.partition("/")[2] for each in pictures}
    network = {file_names[t.stimulus]: t.correct for t in trials_of(database, run_id) if t.phase == "test"}
    kappas = []
    for path in people:
        with path.open() as file:
            rows = list(csv.DictReader(file))
        person = {row["imagename"].rpartition("_")[2]: row["object_response"] == row["category"] for row in rows}
        own, its = mean(person[name] for name in network), mean(network.values())
        by_chance = own * its + (1 - own) * (1 - its)
        kappas.append((mean(person[name] == network[name] for name in network) - by_chance) / (1 - by_chance))
    found = {
        (each.metric, each.observer, each.other, each.condition): each for each in study_estimates(database, study)
    }["error_consistency", "test_resnet (scratch)", "humans", None]
    assert (found.n, found.value) == (32, pytest.approx(mean(kappas), abs=1e-9))
    assert "Nothing to compare yet" not in dashboard.get("/studies/edges/results").text
