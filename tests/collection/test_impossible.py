"""What no person can have done never counts, and no person is ever taken for a script."""

import time
from datetime import timedelta

import pytest

from app.collection import impossible, steps
from app.collection.impossible import ClockReading, least_block_ms
from app.collection.simulation import Visitor
from app.design.protocol import Protocol
from app.store.schema import now
from app.studies.changes import set_status
from tests.collection.play import (
    PROLIFIC,
    always,
    chooser,
    exclusions,
    never,
    play_over_http,
    prolific_query,
    stored_trials,
)
from tests.design.arms import arm_of, stimuli

USUAL_TIMES = {"fixation_ms": 750, "exposure_ms": 500, "correct_feedback_ms": 1000, "incorrect_feedback_ms": 1500}
REQUIRED = [{"name": "vision", "prompt": "Vision?", "options": ["Normal", "Other"], "required": True}]


class Clocks:
    """The server's two clocks, which move only when they are told to."""

    def __init__(self):
        self.at, self.uptime_s = now(), time.monotonic()

    def wait(self, seconds):
        self.at += timedelta(seconds=seconds)
        self.uptime_s += seconds


@pytest.fixture
def clocks(monkeypatch):
    clocks = Clocks()
    monkeypatch.setattr(impossible, "read_clocks", lambda: ClockReading(clocks.at, clocks.uptime_s))
    return clocks


@pytest.fixture
def study(add_study):
    return add_study(protocol=USUAL_TIMES, recruitment=PROLIFIC | {"target": 1})


def enrolled(client, database, study, number=1):
    visitor = Visitor(client, database, study)
    visitor.enrol(query=prolific_query(number))
    return visitor


def deliver(visitor, first, last):
    trials = [visitor.trial(position, 0) for position in range(first, last + 1)]
    assert visitor.ask("/p/trials", {"tab": visitor.tab, "trials": trials}).json() == {"stored": last}


def test_invented_ids_that_finish_at_once_get_no_code_place_or_bonus(client, dashboard, database, study):
    for number, right in enumerate((always, never, always)):
        ending = enrolled(client, database, study, number).play(chooser(right))
        assert (ending["code"], ending["url"]) == ("", "") and "no completion code" in ending["html"]
    assert set(exclusions(database).values()) == {"impossible"}
    assert dashboard.post(f"{study.path}/payments/batches").status_code == 409
    assert dashboard.get(f"{study.path}/participants").text.count(">impossibly quick<") == 3
    assert play_over_http(client, database, study, query=prolific_query(9)).ask("/p/next").json()["code"] == "DONE1"
    assert exclusions(database)["p004"] is None


def test_waiting_before_a_block_or_after_it_does_not_help(client, database, study, clocks):
    visitor = enrolled(client, database, study)
    clocks.wait(3600)
    visitor.load_images([1])
    clocks.wait(1)
    deliver(visitor, 1, 3)
    clocks.wait(3600)
    deliver(visitor, 4, 8)
    assert exclusions(database) == {"p001": "impossible"}


@pytest.mark.parametrize(("fetched", "answered"), [([], 1), ([8], 1), ([1], 9)])
def test_an_answer_to_an_image_that_was_never_fetched_is_impossible(client, database, study, clocks, fetched, answered):
    visitor = enrolled(client, database, study)
    visitor.load_images(fetched)
    clocks.wait(3600)
    deliver(visitor, 1, answered)
    assert exclusions(database) == {"p001": "impossible"} and len(stored_trials(database)) == answered


def test_a_problem_that_ends_early_leaves_no_images_for_the_next(client, database, add_study):
    study = add_study(protocol={"streak": {"correct": 2, "max_images": 6}}, payment={"max_bonus_pence": 0})
    visitor = play_over_http(client, database, study, trials=2)
    assert exclusions(database) == {"p001": "unfinished"}
    deliver(visitor, 3, 3)
    assert exclusions(database) == {"p001": "impossible"}


def test_a_required_question_cannot_be_skipped_but_can_be_added_too_late(client, database, add_study, clocks):
    early = enrolled(client, database, add_study())
    early.load_images([1])
    study = add_study(questions=REQUIRED)
    skipping = enrolled(client, database, study, 2)
    skipping.load_images([1])
    play_over_http(client, database, study)
    clocks.wait(60)
    for visitor in (early, skipping):
        deliver(visitor, 1, 1)
    assert exclusions(database) == {"p001": "unfinished", "p002": "impossible", "p003": None}


def reload_and_retry(visitor, clocks):
    visitor.load_images([1])
    deliver(visitor, 1, 3)
    visitor.load_images([4])
    deliver(visitor, 1, 4)


def restart_the_machine(visitor, clocks):
    visitor.client.app.state.courses.__init__()
    clocks.uptime_s, clocks.at = 5, clocks.at - timedelta(seconds=17)


def set_the_calendar_back(seconds):
    return lambda visitor, clocks: setattr(clocks, "at", clocks.at - timedelta(seconds=seconds))


def let_the_machine_sleep(visitor, clocks):
    clocks.uptime_s -= 17


@pytest.mark.parametrize(
    "mishap",
    [
        reload_and_retry,
        restart_the_machine,
        set_the_calendar_back(17),
        set_the_calendar_back(3600),
        let_the_machine_sleep,
    ],
)
def test_the_quickest_person_counts_whatever_happens_while_they_are_offline(
    client, database, study, clocks, monkeypatch, mishap
):
    # One image a request, as with large photographs.
    monkeypatch.setattr(steps, "IMAGE_BYTES_PER_REQUEST", 1)
    visitor = enrolled(client, database, study)
    visitor.load_images(range(1, 9))
    # Eight trials and seven feedbacks, with no time to respond.
    clocks.wait(8 * 1.25 + 7)
    mishap(visitor, clocks)
    deliver(visitor, 1, 8)
    assert exclusions(database) == {"p001": "unfinished"}


# The page's own frame loop through a block of training, with answers that take no time.
QUICKEST_BLOCK = """async ([hz, fixationMs, exposureMs, feedbackMs]) => {
  const { Frames } = await import("/static/participant/frames.js");
  let frame = 0;
  const frames = new Frames(async () => Math.round((++frame * 1000) / hz));
  await frames.calibrate();
  const startMs = frames.nowMs, answeredMs = [];
  while (answeredMs.length < 20) {
    await frames.hold(fixationMs);
    await frames.hold(exposureMs);
    answeredMs.push(frames.nowMs - startMs);
    await frames.begin();
    await frames.hold(feedbackMs);
  }
  return answeredMs;
}"""


def test_no_display_is_quicker_than_the_server_allows(page):
    page.goto("/healthz")
    for hz in (5, 24, 30, 60, 144, 360):
        for fixation_ms, exposure_ms, feedback_ms in ((750, 500, 1000), (0, 10, 0), (48, 48, 48), (280, 280, 280)):
            protocol = Protocol(fixation_ms=fixation_ms, exposure_ms=exposure_ms, correct_feedback_ms=feedback_ms)
            training, _ = arm_of(protocol, stimuli(2, 1, 1))
            answered_ms = page.evaluate(QUICKEST_BLOCK, [hz, fixation_ms, exposure_ms, feedback_ms])
            assert all(ms >= least_block_ms(protocol, training, n) for n, ms in enumerate(answered_ms, 1)), hz


def test_a_preview_may_hurry_and_shows_the_paid_code_only_until_the_study_opens(client, dashboard, database, add_study):
    study = add_study("preview", protocol=USUAL_TIMES, recruitment=PROLIFIC)
    preview = Visitor(client, database, study)
    preview.enrol(preview=True)
    assert preview.play(chooser(always))["code"] == "DONE1"
    assert exclusions(database) == {"preview001": None}

    study = add_study("open", protocol=USUAL_TIMES, recruitment=PROLIFIC)
    jump = play_over_http(dashboard, database, study, query="preview=criterion", preview=True)
    assert [each.ask("/p/next").json()["code"] for each in (preview, jump)] == ["", ""]
    with database.write() as connection:
        set_status(connection, study, "preview", by="test")
    assert preview.ask("/p/next").json()["url"] == ""
