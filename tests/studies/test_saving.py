"""No save undoes another."""

import re
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from app.design.definition import from_fields, to_toml
from app.errors import ConflictError
from app.reports.exports.methods import methods
from app.studies import changes
from app.studies.changes import save_study, set_status
from app.studies.images import image_sets
from app.studies.study import find_study
from tests.collection.play import play_over_http
from tests.studies.samples import folders, post, post_images, zipped
from tests.support import merged


def current(database, name):
    with database.read() as connection:
        return find_study(connection, name)


def changed(study, **fields):
    return from_fields(merged(study.definition.model_dump(mode="json"), fields))


def test_of_two_saves_from_one_page_version_one_is_refused(dashboard, database, study, monkeypatch):
    seen = re.search(r'name="seen" value="(\w+)"', dashboard.get("/studies/polygons/edit").text)[1]
    both_checked, prepare = threading.Barrier(2, timeout=60), changes.prepare

    def meet_before_writing(*args):
        both_checked.wait()
        return prepare(*args)

    def save(title):
        fields = {"action": "save", "view": "toml", "seen": seen, "document": to_toml(changed(study, title=title))}
        return dashboard.post("/studies/polygons/edit", data=fields, follow_redirects=False).status_code

    monkeypatch.setattr(changes, "prepare", meet_before_writing)
    with ThreadPoolExecutor() as threads:
        statuses = dict(zip("AB", threads.map(save, "AB"), strict=True))
    assert sorted(statuses.values()) == [303, 409]
    assert statuses[current(database, "polygons").definition.title] == 303


def test_replacing_the_images_changes_nothing_else(dashboard, database, monkeypatch):
    def images(*conditions, count):
        return folders(*(f"{each}/{name}" for each in conditions for name in ("cat", "dog", "owl")), count=count)

    assert "go" in post_images(dashboard, images("base", "blurred", "noisy", count=8))
    choices = {"categories": ["cat", "dog"], "conditions": ["base", "noisy"], "test_share": 0.5, "seed": 7}
    protocol = {"training": {"block_trials": 8}}
    before = save_study(database, changed(current(database, "pets"), stimuli=choices, protocol=protocol), by="test")
    read_layout = image_sets.read_layout

    def save_meanwhile(bundle):
        save_study(database, changed(before, text={"consent": "Approved on Monday."}), by="colleague")
        return read_layout(bundle)

    monkeypatch.setattr(image_sets, "read_layout", save_meanwhile)
    upload = {"images": ("b.zip", zipped(images("base", "blurred", "noisy", "small", count=10)))}
    assert "go" in post(dashboard, "/studies/pets/edit/images", upload, size_px=32)
    after = current(database, "pets").definition
    assert after.stimuli.images != before.definition.stimuli.images
    assert after.text.consent == "Approved on Monday."
    assert after.stimuli.model_dump(mode="json", include=set(choices)) == choices | {
        "conditions": ["base", "noisy", "small"]
    }


def test_a_version_that_was_replaced_meanwhile_is_not_opened(database, add_study, dashboard):
    stale = add_study(status="draft")
    post(
        dashboard,
        "/studies/polygons/imports",
        {"trials": ("a.csv", "participant,condition,category,response\np,base,1,1")},
    )
    save_study(database, changed(stale, protocol={"exposure_ms": 99}), by="colleague")
    with pytest.raises(ConflictError, match="has been replaced"), database.write() as connection:
        set_status(connection, stale, "open", by="test")


def test_the_log_has_the_passage_that_changed_in_a_long_text(dashboard, database, add_study):
    start = "Look at the cross in the middle. " * 20
    study = add_study(text={"instructions": start + "Answer quickly. Thank you."})
    save_study(database, changed(study, text={"instructions": start + "Take your time. Thank you."}), by="test")
    page = dashboard.get("/studies/polygons").text.replace("&#39;", "'")
    assert "text.instructions: 'Answer quickly. ' → 'Take your time. '" in page


@pytest.mark.parametrize("lower", [{"max_bonus_pence": 100}, {"bonus_starts_at": 0.5}])
def test_a_bonus_that_was_promised_can_be_raised_but_not_lowered(client, database, add_study, lower):
    study = add_study(payment={"max_bonus_pence": 200, "bonus_starts_at": 0.25})
    play_over_http(client, database, study, trials=1)
    raised = save_study(database, changed(study, payment={"max_bonus_pence": 300}), by="test", new_version=False)
    with pytest.raises(ConflictError, match="lowers the bonus"):
        save_study(database, changed(raised, payment=lower), by="test", new_version=False)
    assert save_study(database, changed(raised, payment=lower), by="test").version == 2
    assert current(database, "polygons@1").definition.payment.max_bonus_pence == 300


def test_people_stay_with_the_platform_that_recruited_them(client, database, study):
    play_over_http(client, database, study, trials=1)
    moved = changed(study, recruitment={"platform": "prolific", "exits": {"finished": "DONE1234"}})
    with pytest.raises(ConflictError, match="changes the platform"):
        save_study(database, moved, by="test", new_version=False)
    assert save_study(database, moved, by="test").version == 2
    with database.read() as connection:
        text = methods(connection, find_study(connection, "polygons@1"), [])["Participants"]
    assert "1 person, recruited through an anonymous link" in text
