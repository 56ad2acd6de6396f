import pytest
import sqlalchemy as sa

from app.errors import ConflictError, NotFoundError
from app.store.tables.studies import study_changes
from app.store.trials import load_trials
from app.studies.changes import NewVersionError, save_study, set_status
from app.studies.stimuli import stored_stimuli
from app.studies.study import find_study
from tests.reports.sample import PERSON, add_network, add_observer
from tests.support import quick_definition

SLOWER = {"protocol": {"exposure_ms": 200}}
OTHER_IMAGES = {"stimuli": {"seed": 1}}


def save(database, **changes):
    return save_study(database, quick_definition(**changes), by="ada")


def state(database, ref):
    with database.read() as connection:
        study = find_study(connection, ref)
        return study.definition, stored_stimuli(connection, study.id), load_trials(connection, study.id).rows()


def log(database, study):
    query = sa.select(study_changes.c.change).where(study_changes.c.study_id == study.id, study_changes.c.by == "ada")
    with database.read() as connection:
        return list(connection.scalars(query.order_by(study_changes.c.id)))


def test_before_real_data_a_study_changes_in_place_and_rehearsals_go(database, study):
    add_observer(database, study, "s1", PERSON, source="simulated")
    add_observer(database, study, "try", PERSON, source="preview")
    _, images, _ = state(database, "polygons")
    assert save(database, **OTHER_IMAGES).id == study.id
    _, new_images, trials = state(database, "polygons")
    assert not trials and len(new_images) == len(images) and set(new_images).isdisjoint(images)


@pytest.mark.parametrize("change", [SLOWER, OTHER_IMAGES])
@pytest.mark.parametrize("source", ["collected", "imported"])
def test_what_people_saw_never_changes_under_their_data(database, study, change, source):
    add_observer(database, study, "p1", PERSON, source=source)
    before = state(database, "polygons")
    with pytest.raises(NewVersionError):
        save_study(database, quick_definition(**change), by="ada", new_version=False)
    assert state(database, "polygons") == before
    new = save(database, **change)
    assert (new.version, new.status, state(database, "polygons")[2]) == (2, "draft", [])
    assert state(database, "polygons@1") == before
    with database.write() as connection:
        old = find_study(connection, "polygons@1")
        assert old.status == "closed"
        with pytest.raises(ConflictError, match="stays closed"):
            set_status(connection, old, "open", by="ada")


def test_other_changes_are_made_in_place_and_logged(database, study):
    add_observer(database, study, "p1", PERSON)
    save(database)
    assert log(database, study) == []
    changed = save(database, title="Shapes", recruitment={"target": 30})
    assert (changed.id, changed.status, len(state(database, "polygons")[2])) == (study.id, "open", 20)
    assert log(database, study) == [f"title: {study.definition.title!r} → 'Shapes'", "recruitment.target: None → 30"]


def test_a_trained_network_freezes_the_images_but_not_the_timing(database, study):
    add_network(database, study, "vgg16")
    assert save(database, **SLOWER).version == 1 and len(state(database, "polygons")[2]) == 60
    assert save(database, **OTHER_IMAGES).version == 2


def test_a_name_is_not_taken_twice(database, study):
    with pytest.raises(ConflictError, match="already a study"):
        save_study(database, quick_definition(title="Other"), by="ada", replace=False)


@pytest.mark.parametrize("ref", ["other", "polygons@2", "polygons@x", "polygons\0", ""])
def test_a_study_that_is_not_there(database, study, ref):
    with database.read() as connection, pytest.raises(NotFoundError):
        find_study(connection, ref)
