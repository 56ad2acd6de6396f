"""Exclusions, flags and the monitor."""

import csv
import io
from datetime import timedelta

import pytest

from app.collection.monitor import list_people, unfinished_counts
from app.collection.simulation import SCREEN, Visitor
from app.store.observers import STORING
from app.store.schema import now
from app.store.tables.participants import participants
from app.store.tables.trials import observers, trials
from tests.collection.play import all_rows, always, chooser, exclusions, never, play_over_http, stored_trials


def play_with(client, database, study, *, fault, on_trials, right=always, limit=None):
    visitor = play_over_http(client, database, study, trials=0)
    plain = visitor.trial
    visitor.trial = lambda position, button: plain(position, button) | (fault if position <= on_trials else {})
    visitor.play(chooser(right), limit=limit)
    return visitor


def add_observer(database, study, **values):
    with database.write() as connection:
        row = observers.insert().values(study_id=study.id, group="humans", **values)
        return connection.execute(row.returning(observers.c.id)).scalar_one()


@pytest.mark.parametrize(
    ("rule", "fault", "reason"),
    [
        ("max_fast_share", {"rt_ms": 99}, "too fast"),
        ("max_mistimed_share", {"onset_ms": 0, "offset_ms": 76}, "exposure"),
        ("max_mistimed_share", {"visible": False}, "exposure"),
    ],
)
def test_a_rule_applies_just_past_its_limit_and_can_be_lifted(client, database, add_study, rule, fault, reason):
    study = add_study(exclusions={rule: 0.25})
    for faulty in (7, 8):
        play_with(client, database, study, fault=fault, on_trials=faulty)
    assert exclusions(database) == {"p001": None, "p002": reason}
    add_study()
    assert exclusions(database) == {"p001": None, "p002": None}
    assert len(all_rows(database, trials)) == 56


def test_a_rule_added_later_reaches_people_and_their_matched_learners(client, database, add_study):
    study = add_study()
    visitor = play_over_http(client, database, study)
    hidden = [{"key": f"e{n}", "kind": "hidden", "answered": 3, "ago_ms": 0} for n in range(2)]
    visitor.ask("/p/trials", {"tab": visitor.tab, "events": hidden})
    add_observer(
        database, study, name="m", kind="network", source="trained", matched_to_id=all_rows(database, observers)[0].id
    )
    play_over_http(client, database, study, never)
    play_over_http(client, database, study, trials=10)
    add_study(exclusions={"max_times_hidden": 2})
    assert exclusions(database) == {"p001": None, "m": None, "p002": "criterion", "p003": "unfinished"}
    add_study(exclusions={"max_times_hidden": 1, "criterion": False})
    assert exclusions(database) == {"p001": "hidden tab", "m": "hidden tab", "p002": None, "p003": "unfinished"}


@pytest.mark.parametrize("rule_comes_first", [True, False])
@pytest.mark.parametrize(
    ("rule", "fault", "reason"),
    [
        ({"max_fast_share": 0.25}, {"rt_ms": 99}, "too fast"),
        ({"max_mistimed_share": 0.25}, {"visible": False}, "exposure"),
        ({"automation": True}, {"input": "script"}, "automation"),
    ],
)
def test_a_fault_excludes_those_who_quit_or_fail_as_it_does_those_who_finish(
    client, database, add_study, rule_comes_first, rule, fault, reason
):
    study = add_study(exclusions=rule if rule_comes_first else {})
    for right, limit in ((always, None), (never, None), (always, 5)):
        play_with(client, database, study, fault=fault, on_trials=100, right=right, limit=limit)
    play_over_http(client, database, study, trials=5)
    if not rule_comes_first:
        add_study(exclusions=rule)
    assert exclusions(database) == {"p001": reason, "p002": reason, "p003": reason, "p004": "unfinished"}


def test_the_exclusion_of_someone_under_way_follows_each_delivery(client, database, add_study):
    study = add_study(exclusions={"max_fast_share": 0.25, "max_times_hidden": 0})
    visitor = play_with(client, database, study, fault={"rt_ms": 99}, on_trials=1, limit=3)
    assert exclusions(database) == {"p001": "too fast"}
    visitor.play(chooser(always), limit=1)
    assert exclusions(database) == {"p001": "unfinished"}
    visitor.ask(
        "/p/trials", {"tab": visitor.tab, "events": [{"key": "e", "kind": "hidden", "answered": 4, "ago_ms": 0}]}
    )
    assert exclusions(database) == {"p001": "hidden tab"}


def test_automation_is_flagged_and_erring_like_a_network_is_not(client, database, add_study):
    study = add_study()
    play_over_http(client, database, study, lambda _, stimulus: not stimulus.condition.startswith("rot"))
    play_with(client, database, study, fault={"input": "script"}, on_trials=1)
    robot = Visitor(client, database, study)
    robot.enrol(screen=SCREEN | {"webdriver": True})
    with database.read() as connection:
        signs = [person.signs for person in list_people(connection, study, "collected")][::-1]
    assert signs == [[], ["scripted input"], ["automated browser"]]
    assert "automation" not in exclusions(database).values()
    add_study(exclusions={"automation": True})
    assert exclusions(database) == {"p001": None, "p002": "automation", "p003": "automation"}


@pytest.mark.parametrize("imported", [False, True])
def test_excluding_by_hand_keeps_the_data_and_deleting_does_not(client, dashboard, database, add_study, imported):
    study = add_study()
    if imported:
        add_observer(database, study, name="p001", kind="human", source="imported")
    else:
        play_over_http(client, database, study)
    path, held = f"{study.path}/participants/{all_rows(database, observers)[0].id}", stored_trials(database)
    assert dashboard.post(f"{path}/exclude", data={"reason": " "}).status_code == 422
    assert "&lt;b&gt;Asleep" in dashboard.post(f"{path}/exclude", data={"reason": "<b>Asleep"}).text
    add_study(exclusions={"fast_rt_ms": 50})
    assert exclusions(database)["p001"].startswith("by hand") and stored_trials(database) == held
    assert (
        "excluded: by hand"
        in dashboard.get(f"{study.path}/participants?source={'imported' if imported else 'collected'}").text
    )
    dashboard.post(f"{path}/include")
    assert exclusions(database) == {"p001": None}
    dashboard.post(f"{path}/delete")
    assert exclusions(database) == {} and not all_rows(database, trials)
    assert dashboard.get(path).status_code == 404


def test_a_learner_that_is_being_stored_keeps_its_mark_and_half_an_import_is_not_listed(
    client, dashboard, database, study
):
    play_over_http(client, database, study)
    person = all_rows(database, observers)[0].id
    add_observer(database, study, name="m", kind="network", source="trained", matched_to_id=person, exclusion=STORING)
    add_observer(database, study, name="half", kind="human", source="imported", exclusion=STORING)
    dashboard.post(f"{study.path}/participants/{person}/exclude", data={"reason": "Asleep"})
    assert exclusions(database) == {"p001": "by hand", "m": STORING, "half": STORING}
    assert ">half<" not in dashboard.get(f"{study.path}/participants?source=imported").text


def test_the_monitor_says_who_is_where(client, dashboard, database, study):
    for answered in (0, 3, 9, 19):
        play_over_http(client, database, study, trials=answered)
    with database.write() as connection:
        long_ago = participants.update().values(seen_at=now() - timedelta(hours=1))
        connection.execute(long_ago.where(participants.c.number == 2))
    with database.read() as connection:
        assert unfinished_counts(connection, study) == (
            {"Before the first trial": 1, "Test block 1": 1, "Test block 2": 1},
            {"Training block 1": 1},
        )
    assert dashboard.get(f"{study.path}/participants").text.count(">dropped out<") == 1


def test_the_monitor_says_when_those_under_way_hold_every_place(client, dashboard, database, add_study):
    study = add_study(recruitment={"target": 1})
    assert "nobody new" not in dashboard.get(f"{study.path}/participants").text
    play_over_http(client, database, study, trials=1)
    assert "Those under way would reach the target" in dashboard.get(f"{study.path}/participants").text


def test_the_list_of_participants_keeps_text_as_text(client, dashboard, database, add_study):
    study = add_study(questions=[{"name": "note", "prompt": "Anything?", "kind": "text"}])
    assert dashboard.get(f"{study.path}/participants.csv").text.startswith("observer,outcome")
    for note in ("=1+1", "Всё хорошо"):
        play_over_http(client, database, study, trials=0).ask("/p/answers", {"answers": {"note": note}})
    play_over_http(client, database, study)
    rows = list(csv.DictReader(io.StringIO(dashboard.get(f"{study.path}/participants.csv").text)))
    assert [row["answer_note"] for row in rows[:2]] == ["'=1+1", "Всё хорошо"]
    assert (rows[2]["outcome"], rows[2]["test_correct"], rows[2]["training_blocks_to_criterion"]) == (
        "finished",
        "20",
        "1",
    )
