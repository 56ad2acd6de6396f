"""What the server stores, refuses and keeps to itself."""

import json

import pytest
import sqlalchemy as sa

from app.collection.courses import Courses
from app.collection.messages import SECRET_HEADER
from app.store.tables.participants import events, participants
from app.store.trials import frame_chunks, select_trials
from app.studies.stimuli import stored_stimuli
from tests.collection.play import (
    PROLIFIC,
    all_rows,
    always,
    chooser,
    everything_stored,
    never,
    play_over_http,
    prolific_query,
    stored_trials,
)


@pytest.fixture
def visitor(client, database, study):
    return play_over_http(client, database, study, trials=2)


def deliver(visitor, *trials, **more):
    return visitor.request("/p/trials", {"tab": visitor.tab, "trials": list(trials), **more})


def test_every_column_that_applies_is_filled(client, database, study):
    play_over_http(client, database, study)
    rows = stored_trials(database)
    assert {name for name, value in rows[0]._asdict().items() if value is None} == {"test_set", "confidence"}
    assert {name for name, value in rows[-1]._asdict().items() if value is None} == {"confidence"}
    with database.read() as connection:
        test = [(s.hash, s.category, s.condition) for s in stored_stimuli(connection, study.id) if s.phase == "test"]
    assert sorted((row.stimulus, row.category, row.condition) for row in rows[8:]) == sorted(test)
    assert (rows[-1].test_set, rows[-1].stimulus_set, rows[-1].variant) == ("shared", "polygons", study.variant)


def test_a_retry_adds_nothing_and_the_first_answer_stands(visitor, database):
    for button in (0, 0, 1):
        assert deliver(visitor, visitor.trial(2, 3), visitor.trial(3, button)).json() == {"stored": 3}
    assert [(row.position, row.correct) for row in stored_trials(database)][:2] == [(1, True), (2, True)]
    assert [row.response for row in stored_trials(database)][2:] == ["1"]


def test_bad_trials_are_refused_by_name_and_change_nothing(visitor, database):
    before = everything_stored(database)
    for change, message in [
        ({"position": 5}, "out of order: the next one is 4"),
        ({"position": 10**30}, "position"),
        ({"button": 4}, "only 4 buttons"),
        ({"button": -1}, "button"),
        ({"rt_ms": float("nan")}, "rt_ms"),
        ({"rt_ms": 1e300}, "rt_ms"),
        ({"onset_ms": float("inf")}, "onset_ms"),
        ({"offset_ms": 0}, "offset comes before"),
        ({"frames": 2**40}, "frames"),
        ({"input": "mouse\0"}, "input"),
        ({"correct": True}, "correct"),
    ]:
        body = json.dumps({"tab": visitor.tab, "trials": [visitor.trial(3, 0), visitor.trial(4, 0) | change]})
        response = visitor.client.post("/p/trials", content=body, headers={SECRET_HEADER: visitor.secret})
        assert response.status_code == 422 and message in response.json()["detail"], change
    assert everything_stored(database) == before


def test_other_bad_requests_change_nothing(visitor, database, study):
    before, enrolment = everything_stored(database), visitor.enrolment()
    event = {"key": "a", "kind": "hidden", "answered": 0, "ago_ms": 0}
    for path, body in [
        ("/p/trials", "[" * 10_000),
        ("/p/trials", {"tab": visitor.tab, "trials": [visitor.trial(3, 0)] * 501}),
        ("/p/trials", {"tab": visitor.tab, "events": [event | {"kind": "finished"}]}),
        ("/p/trials", {"tab": visitor.tab, "events": [event | {"ago_ms": 1e18}]}),
        ("/p/open", {"tab": "a\0"}),
        ("/p/open", {"tab": "\ud800"}),
        ("/p/answers", {"answers": {"age": "a\0"}}),
        ("/p/answers", {"answers": {"age": "\ud800"}}),
        ("/s/polygons/enrol", enrolment | {"screen": enrolment["screen"] | {"pixel_ratio": float("nan")}}),
        ("/s/polygons/enrol", enrolment | {"query": "x" * 9000}),
        ("/s/polygons/leave", {"outcome": "finished"}),
    ]:
        headers = {SECRET_HEADER: visitor.secret, "Content-Type": "application/json"}
        content = body if isinstance(body, str) else json.dumps(body)
        assert visitor.client.post(path, content=content, headers=headers).status_code == 422, (path, body)
    assert visitor.client.post("/p/trials", content="x" * 1_100_000, headers=headers).status_code == 413
    assert everything_stored(database) == before


def test_only_the_secret_and_the_latest_tab_may_write(visitor, database):
    assert visitor.client.post("/p/trials", json={"tab": visitor.tab}).status_code == 401
    visitor.ask("/p/open", {"tab": "second"})
    assert deliver(visitor, visitor.trial(3, 0)).status_code == 409
    visitor.secret, visitor.tab = "x" * 43, "second"
    assert deliver(visitor, visitor.trial(3, 0)).status_code == 401
    assert visitor.request("/p/next").status_code == visitor.request("/p/images/3").status_code == 401
    assert len(stored_trials(database)) == 2


def test_no_extra_training_can_be_had(client, database, study):
    visitor = play_over_http(client, database, study, never)
    assert "after the end" in deliver(visitor, visitor.trial(17, 0)).json()["detail"]
    assert visitor.request("/p/images/17").status_code == 404


def test_the_order_is_the_same_after_a_restart_and_differs_between_people(visitor, client, database, study):
    images = visitor.ask("/p/images/3").json()
    client.app.state.courses = Courses()
    assert visitor.ask("/p/images/3").json() == images
    assert play_over_http(client, database, study, trials=2).ask("/p/images/3").json() != images
    assert [visitor.request(f"/p/images/{position}").status_code for position in (2, 8, 9)] == [404, 200, 404]


def test_test_answers_and_the_code_never_reach_the_browser_early(client, database, add_study):
    study, seen = add_study(recruitment=PROLIFIC), []
    client.event_hooks["response"].append(seen.append)
    client.get(f"/s/polygons?{prolific_query(1)}")
    visitor = play_over_http(client, database, study, query=prolific_query(1), trials=27)
    with database.read() as connection:
        secrets = {stimulus.hash for stimulus in stored_stimuli(connection, study.id)}
        secrets |= {"shear1", "shear2", "DONE1", "TRIED2", connection.scalar(sa.select(participants.c.seed))}
    for response in seen:
        sent = f"{response.url} {response.headers} {response.text}"
        assert not [secret for secret in secrets if secret in sent]
    steps = [response.json() for response in seen if response.url.path == "/p/next"]
    tested = [step for step in steps if step["heading"]["word"] == "test_block"]
    assert {trial["answer"] for step in tested for trial in step["trials"]} == {None}
    # Nor does a later block say how the last one went.
    scores = [[line["values"]["correct"] for line in step["introduction"] if line["word"] == "score"] for step in steps]
    assert scores == [[], [8], [], []]
    assert {step["streak"] for step in steps} == {0}
    assert {tuple(response.json()) for response in seen if response.url.path == "/p/trials"} == {("stored",)}
    assert visitor.play(chooser(always))["code"] == "DONE1"


def test_events_are_logged_once_and_cannot_fill_the_disk(visitor, database, monkeypatch):
    monkeypatch.setattr("app.store.participants.MAX_EVENTS", 5)
    happened = [{"key": f"e{n}", "kind": "blur", "answered": 2, "ago_ms": 10} for n in range(9)]
    for _ in range(2):
        deliver(visitor, events=happened[:2])
    assert len(all_rows(database, events)) == 3
    assert deliver(visitor, visitor.trial(3, 0), events=happened[2:]).json() == {"stored": 3}
    assert len(all_rows(database, events)) == 5


def test_answers_to_questions_are_checked_and_the_first_stand(client, database, add_study):
    questions = [
        {"name": "age", "prompt": "Age?", "kind": "number", "min": 18},
        {"name": "vision", "prompt": "Vision?", "options": ["Normal", "Other"], "required": True},
    ]
    visitor = play_over_http(client, database, add_study(questions=questions), trials=0)
    for answers in ({}, {"vision": "Odd"}, {"vision": "Normal", "age": "17"}, {"vision": "Normal", "age": "2e1"}):
        assert visitor.request("/p/answers", {"answers": answers}).status_code == 422
    assert visitor.ask("/p/next").json()["kind"] == "questions"
    for vision in ("Normal", "Other"):
        visitor.ask("/p/answers", {"answers": {"vision": vision}})
    assert all_rows(database, participants)[0].answers == {"age": None, "vision": "Normal"}


def test_an_export_under_way_does_not_hold_up_a_trial(visitor, database):
    with database.read() as connection:
        export = frame_chunks(connection, select_trials())
        assert len(next(export)) == 2
        assert deliver(visitor, visitor.trial(3, 0)).json() == {"stored": 3}
        export.close()
