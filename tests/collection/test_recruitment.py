"""Who is let in, as what, and where they go afterwards."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from app.collection.recruiters import entry_path
from app.collection.simulation import Visitor
from app.store.schema import now
from app.store.tables.participants import consents, departures, participants, recruits
from app.store.tables.studies import study_changes
from app.store.tables.trials import observers
from app.studies.changes import set_status
from tests.collection.play import (
    PROLIFIC,
    all_rows,
    always,
    chooser,
    everything_stored,
    exclusions,
    never,
    play_over_http,
    prolific_id,
    prolific_query,
    stored_trials,
)


def try_to_enrol(client, database, study, **more):
    visitor = Visitor(client, database, study)
    return visitor.request(f"/s/{study.name}/enrol", visitor.enrolment(**more))


def sources(database):
    return [(row.name, row.group, row.source) for row in all_rows(database, observers)]


def test_a_get_creates_nothing(client, dashboard, database, add_study):
    add_study(recruitment=PROLIFIC)
    before = everything_stored(database)
    assert client.get(f"/s/polygons?{prolific_query(1)}").status_code == 200
    assert dashboard.get("/s/polygons?preview=test").status_code == 200
    assert everything_stored(database) == before


def test_a_draft_is_for_experimenters_and_a_preview_for_anyone(client, dashboard, database, add_study):
    study = add_study("draft")
    page = client.get("/s/polygons")
    assert page.status_code == 403 and "Taking part" not in page.text
    assert try_to_enrol(client, database, study, preview=True).status_code == 403
    assert try_to_enrol(dashboard, database, study, preview=True).status_code == 200
    study = add_study("preview")
    assert try_to_enrol(client, database, study, preview=True).status_code == 200
    assert try_to_enrol(client, database, study, query="preview=test", preview=True).status_code == 401
    # Their page, loaded while the study was open, did not say that they would not count.
    assert try_to_enrol(client, database, study).status_code == 409
    assert sources(database) == [("preview001", "previews", "preview"), ("preview002", "previews", "preview")]


@pytest.mark.parametrize(
    ("phase", "expected"),
    [("training", "training_block"), ("test", "test_block"), ("debrief", "finished"), ("criterion", "criterion")],
)
def test_a_preview_can_begin_anywhere(dashboard, database, study, phase, expected):
    visitor = play_over_http(dashboard, database, study, query=f"preview={phase}", preview=True, trials=0)
    step = visitor.ask("/p/next").json()
    assert (step["heading"]["word"] if step["kind"] == "block" else step["outcome"]) == expected
    assert visitor.play(chooser(always))["kind"] == "ending"


def test_those_under_way_finish_after_closing_and_after_a_new_version(client, database, add_study):
    study = add_study(recruitment=PROLIFIC)
    visitor = play_over_http(client, database, study, query=prolific_query(1), trials=3)
    with database.write() as connection:
        set_status(connection, study, "closed", by="test")
    assert try_to_enrol(client, database, study, query=prolific_query(2)).status_code == 403
    visitor.play(chooser(always), limit=3)
    second = add_study(recruitment=PROLIFIC, protocol={"training": {"block_trials": 12}})
    assert second.version == 2
    assert visitor.play(chooser(always))["code"] == "DONE1"
    assert len(stored_trials(database)) == 28
    assert try_to_enrol(client, database, second, query=prolific_query(1)).status_code == 409


def fall_silent(database, *numbers):
    with database.write() as connection:
        long_ago = participants.update().values(seen_at=now() - timedelta(hours=1))
        connection.execute(long_ago.where(participants.c.number.in_(numbers)))


def test_of_40_who_arrive_at_once_only_the_target_get_in(client, database, add_study):
    study = add_study(recruitment={"target": 5})
    with ThreadPoolExecutor(8) as pool:
        statuses = list(pool.map(lambda _: try_to_enrol(client, database, study).status_code, range(40)))
    assert sorted(statuses) == [200] * 5 + [403] * 35


def test_a_place_comes_back_from_whoever_cannot_be_usable(client, dashboard, database, add_study):
    study = add_study(recruitment={"target": 1})
    play_over_http(client, database, study, never)
    play_over_http(client, database, study, trials=0).ask("/p/withdraw", {})
    play_over_http(client, database, study, trials=1)
    assert "not taking new participants" in try_to_enrol(client, database, study).json()["detail"]
    dashboard.post(f"{study.path}/participants/{all_rows(database, observers)[-1].id}/exclude", data={"reason": "Me"})
    script = Visitor(client, database, study)
    script.enrol()
    script.ask("/p/trials", {"tab": script.tab, "trials": [script.trial(1, 0)]})
    play_over_http(client, database, study)
    assert list(exclusions(database).values()) == ["criterion", "by hand", "impossible", None]
    assert try_to_enrol(client, database, study).status_code == 403


def test_a_drop_out_who_began_may_finish_and_one_who_did_not_needs_a_place(client, database, add_study):
    study = add_study(recruitment={"target": 2})
    began, only_consented = (play_over_http(client, database, study, trials=trials) for trials in (1, 0))
    fall_silent(database, 1, 2)
    newcomer = play_over_http(client, database, study, trials=0)
    play_over_http(client, database, study)
    assert only_consented.request("/p/open", {"tab": "later"}).status_code == 403
    began.ask("/p/open", {"tab": began.tab})
    assert began.play(chooser(always))["outcome"] == "finished"

    newcomer.ask("/p/withdraw", {})
    began.ask("/p/withdraw", {})
    only_consented.ask("/p/open", {"tab": "later"})
    assert try_to_enrol(client, database, study).status_code == 403


def test_one_participation_each_and_an_id_opens_nothing(client, database, add_study):
    study = add_study(recruitment=PROLIFIC)
    visitor = play_over_http(client, database, study, query=prolific_query(1), trials=2)
    before = everything_stored(database)
    for query in (prolific_query(1), f"PROLIFIC_PID={prolific_id(1).upper()}"):
        assert "already been used" in try_to_enrol(client, database, study, query=query).json()["detail"]
    # As after a lost reply.
    visitor.ask("/s/polygons/enrol", visitor.enrolment(query=prolific_query(1)))
    assert everything_stored(database) == before
    visitor.ask("/p/open", {"tab": "new", "query": f"PROLIFIC_PID={prolific_id(1)}&SESSION_ID={'c' * 24}"})
    assert all_rows(database, recruits)[0].submission_ids == [f"b{1:023x}", "c" * 24]


@pytest.mark.parametrize("value", ["", "{{%25PROLIFIC_PID%25}}", "=1+1", "a,9.99", "a%00", "a%0Ab", "x" * 101])
def test_a_missing_or_garbled_id_is_refused(client, database, add_study, value):
    study = add_study(recruitment=PROLIFIC)
    response = try_to_enrol(client, database, study, query=f"PROLIFIC_PID={value}")
    assert response.status_code == 422 and "lacks your participant id" in response.text


@pytest.mark.parametrize("value", ["x", prolific_id(1)[:-1]])
@pytest.mark.parametrize("target", [None, 1])
def test_an_id_that_is_cut_short_is_refused_and_opens_no_preview(client, database, add_study, value, target):
    study = add_study(recruitment=PROLIFIC | {"target": target})
    play_over_http(client, database, study, query=prolific_query(2), trials=0)
    assert "Taking part" not in client.get(f"/s/polygons?PROLIFIC_PID={value}").text
    for preview in (False, True):
        assert try_to_enrol(client, database, study, query=f"PROLIFIC_PID={value}", preview=preview).status_code == 422


def test_a_person_whose_link_lost_its_end_still_counts(client, database, add_study):
    study = add_study(recruitment=PROLIFIC)
    visitor = play_over_http(client, database, study, query=prolific_query(1)[:-5])
    assert visitor.ask("/p/next").json()["code"] == "DONE1"
    assert exclusions(database) == {"p001": None}
    assert all_rows(database, recruits)[0].submission_ids == []


def test_a_preview_of_an_open_study_is_sent_no_code(client, add_study):
    link = f"/s/polygons?PROLIFIC_PID={prolific_id(1)}&SESSION_ID=035orbpf1pk3"
    for status, expected in [("preview", {"NO3", "SMALL4", "GONE5"}), ("open", set())]:
        add_study(status, recruitment=PROLIFIC)
        page = client.get(link).text
        assert {code for code in PROLIFIC["exits"].values() if code in page} == expected


def test_prolifics_preview_is_repeatable_and_never_counts(client, dashboard, database, add_study):
    study = add_study(recruitment=PROLIFIC, protocol={"counterbalance": True})
    query = f"PROLIFIC_PID={prolific_id(1)}&SESSION_ID=035orbpf1pk3"
    for _ in range(2):
        play_over_http(client, database, study, query=query, preview=True)
    play_over_http(client, database, study, query=prolific_query(1), trials=0)
    assert [source for *_, source in sources(database)] == ["preview", "preview", "collected"]
    assert all_rows(database, participants)[-1].cell == 0
    assert dashboard.post(f"{study.path}/payments/batches").status_code == 409


SONA = "https://school.example/webstudy_credit.aspx?experiment_id=1&credit_token=t&survey_code="


@pytest.mark.parametrize(
    ("recruitment", "path", "query", "way_out"),
    [
        ({}, "", "", {"code": "", "url": ""}),
        (
            {"platform": "prolific", "exits": {"finished": "https://app.prolific.com/submissions/complete?cc=AB1"}},
            "?PROLIFIC_PID={{%PROLIFIC_PID%}}&STUDY_ID={{%STUDY_ID%}}&SESSION_ID={{%SESSION_ID%}}",
            prolific_query(1),
            {"code": "AB1", "url": "https://app.prolific.com/submissions/complete?cc=AB1"},
        ),
        (
            {"platform": "sona", "exits": {"finished": f"{SONA}XXXX"}},
            "?id=%SURVEY_CODE%",
            "id=007",
            {"code": "", "url": f"{SONA}007"},
        ),
        (
            {"platform": "connect", "exits": {"finished": "C9"}},
            "",
            "participantId=A1&assignmentId=B2",
            {"code": "C9", "url": ""},
        ),
    ],
)
def test_each_recruiter_leads_back_and_pays_those_who_miss_the_criterion(
    client, database, add_study, recruitment, path, query, way_out
):
    study = add_study(recruitment=recruitment)
    assert entry_path(study) == f"/s/polygons{path}"
    assert way_out.items() <= play_over_http(client, database, study, never, query=query).ask("/p/next").json().items()


def test_consent_is_stored_with_its_version_and_time(client, database, add_study):
    first = add_study(text={"consent": "First, {categories} kinds"})
    play_over_http(client, database, first, trials=0)
    second = add_study(text={"consent": "Second"})
    assert "has changed" in try_to_enrol(client, database, first).text
    play_over_http(client, database, second, trials=0)
    texts, people = dict(all_rows(database, consents)), all_rows(database, participants)
    assert [texts[row.consent_version] for row in people] == ["<p>First, 4 kinds</p>\n", "<p>Second</p>\n"]
    assert people[0].consented_at < people[1].consented_at < now()


def test_drop_outs_and_exclusions_give_up_their_counterbalancing_slots(client, database, add_study):
    study = add_study(protocol={"counterbalance": True})
    play_over_http(client, database, study)
    play_over_http(client, database, study, trials=1)
    play_over_http(client, database, study, trials=1)
    play_over_http(client, database, study, never)
    fall_silent(database, 1, 2)
    for _ in range(3):
        play_over_http(client, database, study, trials=0)
    assert [row.cell for row in all_rows(database, participants)] == [0, 1, 2, 3, 1, 3, 0]
    assert [(row.choices, row.correct) for row in stored_trials(database, "p002")] == [("3|5|7|1", True)]


def test_a_class_behind_one_address_gets_in_at_once_and_is_balanced(web_app, client, database, add_study):
    study = add_study(protocol={"counterbalance": True})
    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(lambda _: try_to_enrol(client, database, study).status_code, range(200))) == {200}
    assert sorted(row.cell for row in all_rows(database, participants)) == sorted([0, 1, 2, 3] * 50)
    web_app.state.arrivals.limit = 0
    assert try_to_enrol(client, database, study).status_code == 429


def test_withdrawing_deletes_everything_but_the_fact(client, database, add_study):
    study = add_study(recruitment=PROLIFIC)
    before = everything_stored(database)
    visitor = play_over_http(client, database, study, query=prolific_query(1))
    with database.write() as connection:
        learner = {"name": "learner", "group": "matched", "kind": "network", "source": "trained"}
        person = all_rows(database, observers)[0]
        connection.execute(observers.insert().values(study_id=study.id, matched_to_id=person.id, **learner))
    for _ in range(2):
        visitor.ask("/p/withdraw", {})
    after = everything_stored(database)
    assert {name for name in after if after[name] != before[name]} == {"consents", "texts", "departures"}
    assert prolific_id(1) not in str(after)
    assert [row.outcome for row in all_rows(database, departures)] == ["withdrew"]
    assert visitor.ask("/p/open", {"tab": "later"}).json() == {"erased": True, "outdated": False}
    assert try_to_enrol(client, database, study, query=prolific_query(1)).status_code == 409
    play_over_http(client, database, study, query=prolific_query(2), trials=0)
    assert sources(database) == [("p002", "humans", "collected")]


def test_a_recruiters_id_is_in_one_table_and_no_address_in_any(client, dashboard, database, add_study):
    study = add_study(recruitment=PROLIFIC)
    play_over_http(client, database, study, query=prolific_query(1))
    stored = {name: str(rows) for name, rows in everything_stored(database).items()}
    assert [name for name, text in stored.items() if prolific_id(1) in text] == ["recruits"]
    # The test client's address and user agent.
    assert not [name for name, text in stored.items() if "testclient" in text]
    for path in ("/api/v1/trials", "/api/v1/observers", f"{study.path}/participants.csv"):
        text = dashboard.get(path).text
        assert "p001" in text and prolific_id(1) not in text
    assert f"p001,{prolific_id(1)},b{1:023x}" in dashboard.post(f"{study.path}/participants/recruiter-ids").text
    assert client.post(f"{study.path}/participants/recruiter-ids").status_code == 401


def test_a_persons_page_shows_their_id_only_after_a_logged_request(client, dashboard, database, add_study):
    study = add_study(recruitment=PROLIFIC)
    play_over_http(client, database, study, query=prolific_query(1), trials=0)
    path = f"{study.path}/participants/{all_rows(database, observers)[0].id}"
    for action in ("recruiter-id", "link"):
        assert prolific_id(1) not in dashboard.get(path).text
        assert prolific_id(1) in dashboard.post(f"{path}/{action}").text
    assert [(row.by, row.change) for row in all_rows(database, study_changes)[-2:]] == [
        ("experimenter", "p001's recruiter's id shown"),
        ("experimenter", "p001 given a new link, which holds their recruiter's id"),
    ]
