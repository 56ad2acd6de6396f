"""What version 0.1.0 stored opens whole. make_released.py says what its made-up data hold."""

import hashlib
import json
import re
import shutil
import tarfile
from contextlib import closing
from pathlib import Path

import pytest
import sqlalchemy as sa

from app.collection.readings import texts_read
from app.design.definition import to_toml
from app.reports.exports.downloads import FORMATS
from app.store.migrate import open_database
from app.store.tables.trials import observers
from app.studies.stimuli import open_stimuli, own_images, prepare, stored_stimuli
from app.studies.study import find_study
from ml.errors import RefusedError
from ml.stimuli.pictures import Picture, split_pictures
from tests.collection.play import PatientVisitor, all_rows, always, chooser, prolific_id
from tests.runs.helpers import ended, trials_of
from tests.studies.photos import study_command, write_files
from tests.support import PASSWORD

STUDIES = ("polygons", "line-objects", "svrt", "patches")
QUEUED_RUN = 2
# All that an upgrade changes in the rows that were there, as (table, column, old value, new value).
CORRECTIONS = {
    # A script.
    ("observers", "exclusion", None, "impossible"),
    # Someone who missed the criterion, with answers that were too fast.
    ("observers", "exclusion", "criterion", "too fast"),
    # The hash of a withdrawn SONA id, which could be found by trying every one.
    ("departures", "id_hash", hashlib.sha256(b"line-objects:10013").hexdigest(), None),
}


# A participant's place in the study is now stored in other columns, which a test of its own checks.
REPLACED = {("participants", "problems_ended"), ("participants", "problem_answered")}


@pytest.fixture(scope="session")
def released(tmp_path_factory):
    folder = tmp_path_factory.mktemp("released")
    with tarfile.open(Path(__file__).with_name("released-0.1.0.tar.xz")) as archive:
        archive.extractall(folder, filter="data")
    return folder


@pytest.fixture
def old_url(settings, released):
    """This test's database, as version 0.1.0 left it."""
    url = settings.sqlalchemy_url
    if url.startswith("sqlite"):
        settings.data_dir.mkdir()
        shutil.copy(released / "eyetoeye.db", settings.data_dir)
    else:
        with closing(sa.create_engine(url, poolclass=sa.NullPool).raw_connection()) as connection:
            connection.cursor().execute((released / "postgresql.sql").read_text())
            connection.commit()
    return url


@pytest.fixture
def database(settings, old_url):
    with closing(open_database(settings)) as database:
        yield database


def stored_rows(url):
    """Every row of every table, by its key. It goes by the database's own schema, and so reads any revision."""
    with sa.create_engine(url, poolclass=sa.NullPool).connect() as connection:
        tables = sa.MetaData()
        tables.reflect(connection)
        return {
            name: {
                tuple(row[each.name] for each in table.primary_key): row
                for row in connection.execute(table.select()).mappings()
            }
            for name, table in tables.tables.items()
        }


def changes(old, new):
    """Fails if a table, a row or a column is gone."""
    return [
        (table, column, value, new[table][key][column])
        for table, rows in old.items()
        for key, row in rows.items()
        if table != "alembic_version"
        for column, value in row.items()
        if (table, column) not in REPLACED and new[table][key][column] != value
    ]


def assert_whole(old, url):
    assert list(old["alembic_version"]) == [("0001",)]
    assert all(old[table] for table in ("trials", "bonuses", "departures", "pictures", "imports", "runs"))
    new = stored_rows(url)
    assert sorted(changes(old, new), key=str) == sorted(CORRECTIONS, key=str)
    assert [len(new[table]) for table in ("observers", "trials")] == [len(old["observers"]), len(old["trials"])]


def test_an_upgrade_keeps_every_row_and_value(settings, old_url):
    old = stored_rows(old_url)
    open_database(settings).close()
    assert_whole(old, old_url)


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        ("polygons", {"answered": 0}, (0, 1, 0)),
        ("polygons", {"answered": 8}, (0, 2, 0)),
        ("polygons", {"answered": 11}, (0, 2, 3)),
        ("polygons", {"answered": 16, "passed_after": 2}, (1, 1, 0)),
        ("polygons", {"answered": 23, "passed_after": 2}, (1, 2, 2)),
        ("polygons", {"answered": 5, "passed_after": 0}, (1, 2, 0)),
        ("svrt", {"answered": 9, "problems_ended": 2, "problem_answered": 1}, (0, 3, 1)),
    ],
)
def test_an_upgrade_finds_each_participants_phase_and_block(settings, old_url, name, before, after):
    with sa.create_engine(old_url, poolclass=sa.NullPool).begin() as connection:
        people, studies = (
            sa.Table(each, sa.MetaData(), autoload_with=connection) for each in ("participants", "studies")
        )
        study = connection.execute(studies.select().where(studies.c.name == name).order_by(studies.c.id)).first()
        definition = json.loads(study.definition)
        definition["protocol"]["training"]["block_trials"], definition["protocol"]["test"]["block_trials"] = 8, 5
        connection.execute(studies.update().where(studies.c.id == study.id).values(definition=json.dumps(definition)))
        connection.execute(people.update().where(people.c.study_id == study.id).values({"passed_after": None} | before))
    open_database(settings).close()
    upgraded = [row for row in stored_rows(old_url)["participants"].values() if row["study_id"] == study.id]
    assert {(row["phase_index"], row["block"], row["answered_in_block"]) for row in upgraded} == {after}


@pytest.mark.parametrize(
    ("label", "plan", "record", "group", "expected"),
    [
        ("net", {}, {}, "net", (3, None, None, None)),
        ("net", {"condition": "svrt-2"}, {}, "net", (3, "svrt-2", None, None)),
        ("net", {}, {"rejection_threshold": 0.9}, "net", (3, None, "threshold", None)),
        ("net", {}, {"rejection_threshold": 0.9}, "net, forced choice", (3, None, "forced choice", None)),
        ("net", {"task": "matched"}, {"rejects": True}, "net", (None, None, "threshold", None)),
        ("a, b, 2,000 per category", {}, {}, "a, b, 2,000 per category", (3, None, None, "a, b")),
    ],
)
def test_an_upgrade_finds_what_only_names_told(settings, old_url, label, plan, record, group, expected):
    with sa.create_engine(old_url, poolclass=sa.NullPool).begin() as connection:
        runs, stored = (sa.Table(each, sa.MetaData(), autoload_with=connection) for each in ("runs", "observers"))
        run = connection.execute(runs.select().where(runs.c.id == 1)).one()
        changed = {"label": label, "seed": 3, "plan": run.plan | plan, "record": run.record | record}
        connection.execute(runs.update().where(runs.c.id == 1).values(changed))
        connection.execute(stored.update().where(stored.c.run_id == 1).values(group=group))
    open_database(settings).close()
    new = stored_rows(old_url)
    found = {(row["run_id"], row["seed"], row["problem"], row["response_rule"]) for row in new["observers"].values()}
    assert found == {(1, *expected[:3]), (None, None, None, None)}
    assert new["runs"][1,]["sweep"] == expected[3]


def test_a_backup_is_restored_with_every_row_and_value(settings, released, cli):
    assert cli("restore", released / "backup.db").returncode == 0
    assert_whole(stored_rows(f"sqlite:///{released / 'backup.db'}"), settings.sqlalchemy_url)


def study_named(database, name):
    with database.read() as connection:
        return find_study(connection, name)


def test_those_in_the_middle_of_a_block_go_on_with_the_same_images_and_count(client, database, released):
    for name, held in json.loads((released / "facts.json").read_text())["mid_block"].items():
        study = study_named(database, name)
        person = PatientVisitor(client, database, study)
        person.secret, person.tab = held["secret"], held["tab"]
        # Their page is still open, and answers to an image that it fetched before the upgrade, in its own form.
        right = person.ask("/p/next").json()["trials"][0]["answer"]
        # A third right answer would end a problem.
        trial = person.trial(3, 1 - right if study.definition.protocol.streak else right)
        del trial["drawn_screen_px"]
        assert person.ask("/p/trials", {"tab": person.tab, "trials": [trial]}).json() == {"stored": 3}
        images = person.ask("/p/images/4").json()["images"]
        assert [hashlib.sha256(image.encode()).hexdigest() for image in images] == held["images"][1:]
        assert person.play(chooser(always))["outcome"] == "finished"
        (row,) = (row for row in all_rows(database, observers) if (row.study_id, row.name) == (study.id, "p004"))
        assert row.exclusion is None


def test_what_was_read_before_the_upgrade_is_unknown_but_for_the_consent(client, database, released):
    study = study_named(database, "line-objects")
    held = json.loads((released / "facts.json").read_text())["mid_block"][study.name]
    person = PatientVisitor(client, database, study)
    person.secret, person.tab = held["secret"], held["tab"]
    person.play(chooser(always))
    with database.read() as connection:
        found = texts_read(connection, study)
    theirs = [(text.name, text.html is not None) for text in found if "p004" in text.observers]
    assert theirs == [("consent", True), ("words", False), ("instructions", False), ("debrief", True)]
    assert [text.version for text in found if text.name == "debrief" and "p001" in text.observers] == [None]


def test_a_stored_set_of_images_keeps_its_id_and_split_even_if_its_folder_is_added_again(
    settings, database, tmp_path, monkeypatch
):
    monkeypatch.setenv("EYETOEYE_DATA_DIR", str(settings.data_dir))
    monkeypatch.setenv("EYETOEYE_DATABASE_URL", settings.sqlalchemy_url)
    study = study_named(database, "patches")
    image_set = own_images(database, study.definition.stimuli)
    with database.read() as connection:
        shown = stored_stimuli(connection, study.id)
    assert study.definition.stimuli.images == "66203d15840d67bf" and not image_set.knows_versions
    assert [stimulus for stimulus, _ in prepare(study.definition, image_set).drawn] == shown

    write_files(tmp_path / "patches", {each.file: image_set.read_png(each.hash) for each in image_set.pictures})
    (tmp_path / "study.toml").write_bytes(to_toml(study.definition).replace(image_set.id, "patches").encode())
    assert "Saved patches, version 1" in study_command("add", tmp_path)
    assert study_named(database, "patches") == study

    (tmp_path / "patches/red/red-0.png").unlink()
    with pytest.raises(RefusedError, match=f'To keep the stored ones, set images = "{image_set.id}"'):
        study_command("add", tmp_path)


def test_a_stored_set_still_tells_versions_by_their_names():
    images = [
        Picture(f"{condition}/cat/{number}{suffix}.png", "cat", condition, None, f"{condition}{number}")
        for condition, suffix in (("base", ""), ("blur", ""), ("noise", "_noise"))
        for number in range(8)
    ]
    tested = {each.hash for each in split_pictures(images, "base", 0.25, 0) if each.split == "test"}
    # As version 0.1.0 splits them.
    assert tested == {"base4", "base6", "blur4", "blur6", *(f"noise{number}" for number in range(8))}


def test_the_queued_run_finishes(database, processes):
    processes.start("worker")
    run = ended(database, QUEUED_RUN)
    assert (run.label, run.status, run.error) == ("test_resnet (scratch)", "done", None)
    shared = [
        [each.stimulus for each in trials_of(database, run) if each.test_set == "shared"] for run in (1, QUEUED_RUN)
    ]
    assert shared[0] == shared[1] and len(shared[0]) == 20


@pytest.mark.slow
def test_weights_give_the_same_answers_and_a_checkpoint_trains_on(database, released):
    from ml.models.networks import Network
    from ml.training import Training

    study = study_named(database, "polygons")
    source = open_stimuli(database, study.definition.stimuli)
    network = Network.load(released / "weights.safetensors")
    answered = [each for each in trials_of(database, 1) if each.test_set == "shared"]
    chances = network.answer([source.draw("test", each.category, each.condition, 0) for each in answered])
    assert chances.max(axis=1) == pytest.approx([each.confidence for each in answered], abs=1e-4)

    training = Training.restore(released / "checkpoint.safetensors", source)
    assert training.step == 2
    assert training.train(600, lambda progress: None, lambda: False) and training.step == training.total_steps


@pytest.fixture
def logged_in(client):
    assert client.post("/login", data={"name": "experimenter", "password": PASSWORD}).status_code == 200
    return client


def test_the_ledger_is_as_it_was_and_can_be_settled(logged_in):
    payments = "/studies/polygons/payments"
    assert re.findall(r"([\d.]+) GBP</td>", logged_in.get(payments).text) == ["2.00", "4.00", "5.46"]
    # Batch 2 may have been downloaded before one of its two people withdrew.
    assert logged_in.post(f"{payments}/batches/2/list").status_code == 409
    logged_in.post(f"{payments}/batches/2/cancel")
    logged_in.post(f"{payments}/batches")
    assert logged_in.post(f"{payments}/batches/4/list").text == f"{prolific_id(6)},2.00\n{prolific_id(8)},2.00\n"
    assert logged_in.post("/studies/patches/payments/batches/3/list").text.startswith("Participant,Amount\n")


def test_a_study_file_and_an_export_are_read(logged_in, database, released):
    fields = (released / "study.toml").read_text().replace('name = "polygons"', 'name = "again"', 1)
    logged_in.post("/studies/new/file", files={"study": ("study.toml", fields.encode())})
    assert study_named(database, "again").definition.protocol == study_named(database, "polygons").definition.protocol
    exported = (released / "trials.csv").read_bytes()
    logged_in.post("/studies/again/imports", files={"trials": ("trials.csv", exported)})
    assert len(logged_in.get("/studies/again/data/csv").content.splitlines()) == len(exported.splitlines())


@pytest.mark.parametrize("name", ["polygons", *(pytest.param(each, marks=pytest.mark.slow) for each in STUDIES[1:])])
def test_the_pages_and_exports_open(logged_in, database, released, name):
    study = study_named(database, name)
    people = [row.id for row in all_rows(database, observers) if (row.study_id, row.kind) == (study.id, "human")]
    tabs = ["", "/stimuli", "/participants", "/participants.csv", "/payments", "/runs", "/data", "/edit", "/study.toml"]
    tabs += ["/results", "/results/comparison", "/results/images", "/representations"]
    tabs += [f"/participants/{each}" for each in people]
    # That format holds test trials, and SVRT's participants have none.
    tabs += [f"/data/{each}" for each in FORMATS if (name, each) != ("svrt", "model-vs-human")]
    tabs += ["/pictures", "/pictures/manifest.csv", "/pictures/left-out.csv"] if name == "patches" else []
    tabs += ["/runs/1", f"/runs/{QUEUED_RUN}"] if name == "polygons" else []
    assert {tab: status for tab in tabs if (status := logged_in.get(study.path + tab).status_code) != 200} == {}
    token = json.loads((released / "facts.json").read_text())["token"]
    logged_in.cookies.clear()
    assert logged_in.get(f"/api/v1/estimates?study={name}", headers={"Authorization": f"Bearer {token}"}).json()
