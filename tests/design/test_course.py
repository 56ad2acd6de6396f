from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.collection.payment.payments import bonus_pence
from app.design.arm import button_order
from app.design.course import Course, Progress
from app.design.people import Payment
from app.design.phases.to_criterion import ToCriterion
from app.design.protocol import Protocol
from app.design.shuffling import shuffled
from app.design.texts import major_units
from ml.errors import RefusedError
from tests.design.arms import arm_of, stimuli
from tests.support import quick_definition

quick = settings(derandomize=True, max_examples=60, deadline=None)


def test_the_order_for_a_seed_is_fixed_for_good():
    assert shuffled(range(10), "seed") == [7, 8, 5, 0, 6, 3, 1, 2, 4, 9]


@pytest.mark.parametrize(("criterion", "trials", "needed"), [(0.85, 40, 34), (0.55, 100, 55), (0.85, 8, 7), (0, 8, 0)])
def test_the_criterion_has_no_float_error(criterion, trials, needed):
    phase = ToCriterion(Protocol(training={"criterion": criterion, "block_trials": trials}), categories=2)
    assert phase.needed == needed
    assert phase.is_passed(needed) and not phase.is_passed(needed - 1)


@quick
@given(st.integers(2, 6), st.integers(1, 5), st.integers(1, 4), st.integers(1, 25), st.integers(1, 9), st.integers())
def test_blocks_are_balanced_and_images_repeat_only_when_they_must(categories, each, blocks, pool, test_block, seed):
    training = {"block_trials": categories * each, "max_blocks": blocks}
    stored = stimuli(categories, pool, 3)
    course = Course(arm_of(Protocol(training=training, test={"block_trials": test_block}), stored), seed)
    learned, tested = ([[item.stimulus for item in block] for block in phase] for phase in course.blocks)
    assert [set(Counter(s.category for s in block).values()) for block in learned] == [{each}] * blocks
    uses = Counter(stimulus for block in learned for stimulus in block)
    counts = [uses[stimulus] for stimulus in stored if stimulus.phase == "training"]
    assert max(counts) - min(counts) <= 1
    assert sorted(s for block in tested for s in block) == sorted(s for s in stored if s.phase == "test")


@quick
@given(st.lists(st.booleans(), min_size=30, max_size=30))
def test_progress_agrees_with_an_obvious_loop(answers):
    protocol = Protocol(training={"block_trials": 4, "max_blocks": 3, "criterion": 0.75}, test={"block_trials": 4})
    course, progress = Course(arm_of(protocol, stimuli(2, 6, 5)), 1), Progress()
    while not progress.outcome:
        progress = course.advance(progress, answers[progress.answered])
    passed = next((block + 1 for block in range(3) if sum(answers[4 * block : 4 * block + 4]) >= 3), None)
    expected = (4 * passed + 10, passed, "finished") if passed else (12, None, "criterion")
    assert (progress.answered, progress.passed_after, progress.outcome) == expected


def test_none_of_these_is_the_last_choice_in_every_cell_and_only_in_the_test():
    training, test = arm_of(Protocol(test={"reject": ["base"]}), stimuli(3, 1, 1), cell=1)
    assert {item.choices for item in training.items} == {("1", "2", "0")}
    assert {item.choices for item in test.items} == {("1", "2", "0", "none of these")}


def test_each_category_is_at_each_place_once():
    assert [set(place) for place in zip(*(button_order("abc", cell) for cell in range(3)), strict=True)] == [
        {*"abc"}
    ] * 3


@pytest.mark.parametrize(
    ("rule", "correct", "amount"),
    [
        ({"max_bonus_pence": 200, "bonus_starts_at": 0.25}, 25, "0.00"),
        ({"max_bonus_pence": 200, "bonus_starts_at": 0.25}, 26, "0.02"),
        ({"max_bonus_pence": 200, "bonus_starts_at": 0.25}, 70, "1.20"),
        ({"max_bonus_pence": 100}, 29, "0.29"),
        ({"max_bonus_pence": 150, "bonus_starts_at": 0.7, "bonus_full_at": 0.7}, 70, "1.50"),
        ({"max_bonus_pence": 150, "bonus_starts_at": 0.7, "bonus_full_at": 0.7}, 69, "0.00"),
    ],
)
def test_bonuses_are_exact(rule, correct, amount):
    assert major_units(bonus_pence(Payment(**rule), correct, 100)) == amount


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"recruitment": {"platform": "prolific"}}, "exits.finished needs the completion code"),
        ({"recruitment": {"platform": "sona", "exits": {"finished": "CODE"}}}, "survey_code"),
        ({"recruitment": {"exits": {"finished": "javascript:alert(1)"}}}, "recruitment.exits.finished"),
        ({"recruitment": {"exits": {"finished": "A", "declined": "A"}}}, "a code of its own"),
        ({"text": {"words": {"incorrect": "It was {anser}"}}}, "text.words.incorrect: {anser}"),
        ({"questions": [{"name": "age", "prompt": "Age?"}]}, "two or more options"),
        ({"questions": [{"name": "a", "prompt": "A?", "kind": "text"}] * 2}, "more than once"),
        ({"payment": {"bonus_starts_at": 0.9, "bonus_full_at": 0.5}}, "bonus_starts_at"),
    ],
)
def test_settings_that_would_fail_participants_are_refused(change, message):
    with pytest.raises(RefusedError) as refusal:
        quick_definition(**change)
    assert message in str(refusal.value)


def test_the_share_done_is_of_the_trials_still_possible_or_of_the_problems():
    protocol = Protocol(training={"block_trials": 4, "max_blocks": 3}, test={"block_trials": 4})
    course = Course(arm_of(protocol, stimuli(2, 6, 5)), 1)
    assert course.share_done(Progress(answered=5, block=2, answered_in_block=1)) == 5 / 22
    assert course.share_done(Progress(answered=5, phase_index=1, answered_in_block=1, passed_after=1)) == 5 / 14
    problems = [each._replace(condition=name) for name in "abc" for each in stimuli(2, 0, 5)]
    assert Course(arm_of(Protocol(streak={}), problems), 1).share_done(Progress(answered=14, block=3)) == 2 / 3
