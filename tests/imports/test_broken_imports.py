"""Imports that are cut short, refused, or of people who should stay deleted."""

from datetime import timedelta

import pytest
import sqlalchemy as sa

from app.imports.imports import import_trials, read_upload
from app.imports.trial_files.mapping import Mapping
from app.imports.trial_files.sources import File, open_files
from app.imports.trial_files.tally import Tally
from app.imports.trial_uploads import study_from_files
from app.reports.service import study_estimates
from app.store.tables.participants import participants
from app.store.tables.trials import observers
from app.studies.study import latest_studies
from tests.collection.play import play_over_http
from tests.reports.sample import PERSON, add_observer
from tests.reports.test_formats import unzipped
from tests.studies.samples import post_trials

IMPORT = "/studies/polygons/imports"


def seeds(count):
    rows = (
        f"seed{n},network,net0,base,{1 + trial % 2 * 2},1,image{trial}\n" for n in range(count) for trial in range(5)
    )
    return "participant,kind,group,condition,category,response,stimulus\n" + "".join(rows)


def listed(database, column, study):
    with database.read() as connection:
        query = sa.select(observers.c[column]).where(observers.c.study_id == study.id).order_by(observers.c.id)
        return connection.scalars(query).all()


class Killed(BaseException):
    """Nothing catches it, so it leaves the database as `kill -9` would."""


def die_halfway(stage, done, total):
    if stage.startswith("Storing") and done > total / 3:
        raise Killed


@pytest.mark.parametrize("again", [seeds(30), seeds(30).replace(",", ";")], ids=["same file", "saved again"])
def test_a_killed_import_counts_for_nothing_and_a_repeat_gives_one_network(
    dashboard, database, study, again, monkeypatch
):
    upload = read_upload(open_files([File(seeds(30).encode(), "a.csv")]), Mapping(), Tally())
    with pytest.raises(Killed):
        import_trials(database, study, upload, by="test", report=die_halfway)
    assert study_estimates(database, study, with_excluded=True) == []
    monkeypatch.setattr("app.store.observers.CUT_SHORT_AFTER", timedelta(seconds=0.3))
    assert [dashboard.get(f"/api/v1/{name}").json()["items"] for name in ("trials", "observers")] == [[], []]
    assert len(dashboard.get("/studies/polygons/data/csv").text.splitlines()) == 1
    assert "unfinished, and not counted" in dashboard.get("/studies/polygons/data").text

    assert post_trials(dashboard, IMPORT, {"a.csv": again})["go"].endswith("imported=30")
    assert listed(database, "group", study) == ["net0 (imported)"] * 30
    assert listed(database, "exclusion", study) == [None] * 30
    assert "unfinished" not in dashboard.get("/studies/polygons/data").text


def test_a_repeat_uses_the_study_that_a_killed_try_left(dashboard, database):
    files = [File(seeds(30).encode(), "a.csv")]
    with pytest.raises(Killed):
        study_from_files(database, "seeds", "Seeds", files, Mapping(), by="test", report=die_halfway)
    answer = post_trials(dashboard, "/studies/new/trials", {"a.csv": seeds(30)}, title="Seeds")
    assert answer["go"] == "/studies/seeds/data?imported=30"


def test_further_seeds_join_their_network(dashboard, database, study):
    post_trials(dashboard, IMPORT, {"a.csv": seeds(10)})
    assert post_trials(dashboard, IMPORT, {"b.csv": seeds(30)})["go"].endswith("imported=20")
    assert listed(database, "group", study) == ["net0 (imported)"] * 30


@pytest.mark.parametrize("column", ["participant", "group", "response", "expected", "stimulus", "stimulus_set"])
@pytest.mark.parametrize("character", ["\x00", "\x08"])
def test_a_control_character_is_refused_and_leaves_no_study(dashboard, database, column, character):
    fields = {"participant": "a", "kind": "network", "category": "cat", "response": "cat"}
    odd = fields | {column: f"ca{character}t", "category": "dog"}
    rows = [odd.keys(), [fields.get(name, "cat") for name in odd], odd.values()]
    answer = post_trials(dashboard, "/studies/new/trials", {"a.csv": "\n".join(map(",".join, rows))}, title="Odd")
    assert "line 3" in answer["detail"] and "control character" in answer["detail"]
    with database.read() as connection:
        assert latest_studies(connection) == []


@pytest.mark.parametrize("layout", ["csv", "model-vs-human"])
def test_an_earlier_export_does_not_bring_back_someone_who_withdrew(dashboard, database, study, add_study, layout):
    people = [play_over_http(dashboard, database, study) for _ in range(2)]
    with database.read() as connection:
        second = connection.scalar(sa.select(participants.c.id).where(participants.c.number == 2))
    learner = {"group": "learner", "kind": "network", "source": "trained", "matched_to_id": second}
    add_observer(database, study, "learner p002", PERSON, **learner)
    export = dashboard.get(f"/studies/polygons/data/{layout}").content
    files = {"a.csv": export} if layout == "csv" else {name: data for data, name in unzipped(export)}
    people[1].ask("/p/withdraw", {})

    assert "go" in post_trials(dashboard, "/studies/new/trials", files, title="Copy")
    assert "they withdrew" in dashboard.get("/studies/copy/data").text
    post_trials(dashboard, IMPORT, files)
    with database.read() as connection:
        names = connection.scalars(sa.select(observers.c.name)).all()
    assert len(names) > 1 and not any("002" in name for name in names)


def test_another_labs_namesake_is_imported(dashboard, database, study):
    people = [play_over_http(dashboard, database, study) for _ in range(2)]
    export = dashboard.get("/studies/polygons/data/csv").text
    people[1].ask("/p/withdraw", {})
    swapped = export.replace(",p001,", ",x,").replace(",p002,", ",p001,").replace(",x,", ",p002,")
    assert post_trials(dashboard, IMPORT, {"theirs.csv": swapped})["go"].endswith("imported=2")
