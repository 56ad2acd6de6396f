"""Fleuret's protocol: its rules, its page, and what is reported from it. All participants here are scripted."""

import hashlib
import json
from collections import Counter
from itertools import groupby

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from playwright.sync_api import expect

from app.collection.courses import Courses
from app.collection.monitor import list_people
from app.collection.records import require_participant
from app.design.course import Course, Progress
from app.design.definition import to_toml
from app.design.items import Stimulus
from app.design.protocol import Protocol, Streak
from app.papers.svrt.claims import CLAIMS, COMPARING
from app.papers.svrt.comparison import tables
from app.papers.svrt.evidence import Evidence
from app.papers.svrt.published import PAPER_PROBLEMS
from app.reports.service import study_estimates
from app.studies.exclusions import exclude_by_hand
from ml.errors import RefusedError
from tests.collection.axe import assert_accessible
from tests.collection.play import Player, always, never, play_over_http, stored_trials
from tests.design.arms import arm_of
from tests.support import wait_for

POOL = [Stimulus("test", k, problem, k, f"{problem}{k}{n}") for problem in "abc" for k in "01" for n in range(35)]
FLEURET = arm_of(Protocol(streak=Streak()), POOL)
CANVAS_PIXELS = """canvases => canvases.map(canvas =>
  [...canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data].filter((_, i) => i % 4 == 0))"""


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.lists(st.sampled_from([True, True, True, False]), min_size=105, max_size=105), st.integers(0, 99))
def test_a_problem_ends_at_seven_in_a_row_or_at_35_images(answers, seed):
    course, progress, taken = Course(FLEURET, seed), Progress(), {}
    while not progress.outcome:
        stimulus = course.place(progress).item.stimulus
        taken.setdefault(stimulus.condition, []).append((stimulus.hash, answers[progress.answered]))
        progress = course.advance(progress, answers[progress.answered])
    assert (progress.outcome, sorted(taken)) == ("finished", ["a", "b", "c"])
    for problem in taken.values():
        marks = "".join("+-"[not right] for _, right in problem)
        assert "+" * 7 not in marks[:-1]
        assert marks.endswith("+" * 7) or len(marks) == 35
        assert len({image for image, _ in problem}) == len(problem) <= 35


def test_problems_come_in_any_order_and_categories_by_a_fair_toss():
    courses = [Course(FLEURET, seed).blocks[0] for seed in range(100)]
    assert len({tuple(problem[0].stimulus.condition for problem in course) for course in courses}) == 6
    ones = [sum(each.expected == "1" for each in problem) for course in courses for problem in course]
    assert sum(ones) / len(ones) == pytest.approx(17.5, abs=0.6)
    assert max(ones) - min(ones) > 10


def wrong_at_first(mistakes):
    """The number of mistakes that each problem starts with."""
    seen = Counter()

    def right(phase, stimulus):
        seen[stimulus.condition] += 1
        return seen[stimulus.condition] > mistakes.get(stimulus.condition, 0)

    return right


def test_solve_rates_and_examples_leave_out_the_excluded_and_the_unfinished(
    client, dashboard, database, add_svrt, cli, tmp_path
):
    study = add_svrt()
    play_over_http(client, database, study, wrong_at_first({"svrt-1": 3, "svrt-16": 4}))
    play_over_http(client, database, study, wrong_at_first({"svrt-1": 1, "svrt-4": 2}))
    play_over_http(client, database, study, never)
    play_over_http(client, database, study, always, trials=4)
    with database.write() as connection:
        unfinished, careless, *_ = list_people(connection, study, "collected")
        exclude_by_hand(connection, study, careless.row, "Pressed one key", "test")
    assert (unfinished.where, careless.quality.mistimed) == ("Problem 2", 0)

    found = {(e.metric, e.condition): e for e in study_estimates(database, study) if e.observer == "humans"}
    assert [found["examples_to_criterion", each].value for each in study.conditions] == [2, 1, 0]
    assert [found["solve_rate", each].value for each in study.conditions] == [1, 1, 0.5]
    assert (found["recoded_solve_rate", "svrt-16"].value, found["solve_rate", "svrt-16"].n) == (0.75, 2)
    ours = next(each for each in tables(Evidence(database, "quick", []))[0].columns if each.title == "Our participants")
    assert (ours.subtitle, ours.cells[16, "original"].value) == ("recoded solve rate", 0.75)
    cli("export", "svrt", "--out", "trials.csv")
    (tmp_path / "study.toml").write_text(to_toml(study.definition))
    analysed = json.loads(cli("analyse", "trials.csv", "--study", "study.toml", "--json").stdout)
    assert analysed == [each.record() for each in study_estimates(database, study)]
    assert "Recoded solve rate" in dashboard.get(f"{study.path}/results").text
    for page in ("", "/participants", f"/participants/{careless.row.id}", "/payments", "/results/images"):
        assert dashboard.get(study.path + page).status_code == 200


def test_the_claims_about_people_need_two_who_took_all_the_papers_problems(client, database, add_svrt):
    streak = {"streak": {"correct": 7, "max_images": 35}}
    stimuli = {"conditions": [f"svrt-{problem}" for problem in PAPER_PROBLEMS]}
    study = add_svrt(stimuli=stimuli, protocol=streak)

    def verdicts():
        return [claim.finding(Evidence(database, "quick", [])).verdict for claim in CLAIMS["People"]]

    play_over_http(client, database, study)
    assert verdicts() == ["not run", "not run"]
    play_over_http(client, database, study)
    assert verdicts() == ["replicated", "replicated"]


def test_a_streak_that_guessing_would_reach_gives_no_verdict_about_people(client, database, add_svrt):
    study = add_svrt(stimuli={"conditions": [f"svrt-{problem}" for problem in COMPARING]})
    for _ in range(2):
        play_over_http(client, database, study)
    finding = CLAIMS["People"][0].finding(Evidence(database, "quick", []))
    assert finding == ("not run", ("It needs a streak of 7 within 35 images",))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"protocol": {"streak": None}}, "needs .protocol.streak"),
        ({"protocol": {"streak": {"correct": 9}}}, "more than max_images"),
        ({"payment": {"max_bonus_pence": 100}}, "bonus is for the test"),
        ({"stimuli": {"variant": "identical"}}, "'svrt-1' is not one of svrt-6, svrt-8, svrt-17"),
    ],
)
def test_a_study_that_cannot_work_is_refused(add_svrt, changes, message):
    with pytest.raises(RefusedError, match=message):
        add_svrt(**changes)


def test_in_a_browser_earlier_images_stay_in_view_even_after_a_reload(page, database, add_svrt):
    study = add_svrt(stimuli={"conditions": ["svrt-1", "svrt-4"]})
    page.goto(f"/s/{study.name}")
    player = Player(page, database)

    def hashes(selector):
        drawn = page.eval_on_selector_all(selector, CANVAS_PIXELS)
        return [hashlib.sha256(b"64x64:" + bytes(pixels)).hexdigest() for pixels in drawn]

    def answer(right):
        player.play(until=["choices"])
        expect(page.locator("#image")).to_be_visible()
        with database.read() as connection:
            person = require_participant(connection, player.remembered("secret"))
            _, _, items, done = Courses().of(connection, person).place(person.progress)
        stimuli, choices = [item.stimulus for item in items], items[done].choices
        assert hashes("#image") == [stimuli[done].hash]
        for place, category in enumerate(choices, 1):
            kept = [each.hash for each in stimuli[:done] if each.category == category]
            assert hashes(f"#earlier div:nth-child({place}) canvas") == kept[::-1]
        page.keyboard.press(f"Digit{1 + (choices.index(stimuli[done].category) + (not right)) % 2}")
        wait_for(lambda: len(stored_trials(database)) > person.answered)
        expect(page.locator("#feedback")).to_be_empty()

    for right in (False, True, True):
        answer(right)
    page.reload()
    answer(True)
    expect(page.locator("#page")).to_contain_text("you solved the last puzzle")
    for right in (True, True, False, True, True):
        answer(right)
    assert_accessible(page)
    answer(False)
    assert player.play() == "finished"

    rows = stored_trials(database)
    assert [len([*own]) for _, own in groupby(rows, lambda row: (row.block, row.condition))] == [4, 6]
    assert {(row.phase, row.test_set, row.variant) for row in rows} == {("training", "shared", "original")}
    assert all(0 < row.rt_ms < row.exposure_ms + 500 for row in rows)
