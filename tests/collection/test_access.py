"""Keyboards, touch screens, small windows, other languages and screen readers."""

import re

import pytest
from playwright.sync_api import expect

from app.design.words import Words
from app.store.tables.participants import departures, participants
from app.store.tables.trials import observers
from tests.collection.axe import assert_accessible
from tests.collection.play import (
    PROLIFIC,
    Player,
    all_rows,
    exclusions,
    never,
    play_over_http,
    prolific_id,
    prolific_query,
    stored_trials,
)
from tests.support import wait_for

QUESTIONS = [
    {"name": "age", "prompt": "How old are you?", "kind": "number"},
    {"name": "vision", "prompt": "Is your vision normal?", "options": ["Yes", "No"]},
]
SHORT = {"training": {"block_trials": 4}, "test": {"block_trials": 20}}


@pytest.fixture
def touch_page(browser, server):
    context = browser.new_context(
        base_url=server.url, viewport={"width": 820, "height": 1180}, has_touch=True, is_mobile=True
    )
    yield context.new_page()
    context.close()


def test_the_whole_study_by_keyboard_alone(page, database, add_study):
    add_study(questions=QUESTIONS, protocol=SHORT)
    page.goto("/s/polygons")
    player = Player(page, database, by="keyboard")
    player.play(until=["questions"])
    for key in ("Tab", "4", "2", "Tab", "Space"):
        page.keyboard.press(key)
    player.play(trials=4)
    # Tab and Enter reach the buttons too, which matters past the tenth.
    player.play(until=["choices"])
    player.press("#buttons button:nth-child(3)")
    player.given[5] = "5"
    page.evaluate("() => new Promise(requestAnimationFrame)")
    assert player.play() == "finished"
    assert {row.position: (row.response, row.input) for row in stored_trials(database)} == {
        position: (response, "keyboard") for position, response in player.given.items()
    }
    assert all_rows(database, participants)[0].answers == {"age": "42", "vision": "Yes"}


def test_the_whole_study_by_touch_alone(touch_page, database, add_study):
    add_study(questions=QUESTIONS, protocol=SHORT)
    touch_page.goto("/s/polygons")
    assert Player(touch_page, database, by="touch").play() == "finished"
    assert [(row.input, row.correct) for row in stored_trials(database)] == [("touch", True)] * 24


def test_shortcuts_go_by_the_keys_place_and_ignore_repeats(page, context, database, add_study):
    add_study(protocol=SHORT)
    page.goto("/s/polygons")
    player, keyboard = Player(page, database), context.new_cdp_session(page)
    # AZERTY, AZERTY with Caps Lock, Russian with Shift, and the keypad without Num Lock.
    for code, key, modifiers in [
        ("Digit1", "&", 0),
        ("Digit2", "É", 0),
        ("Digit3", "№", 8),
        ("Numpad4", "ArrowLeft", 0),
    ]:
        player.play(until=["choices"])
        keyboard.send("Input.dispatchKeyEvent", {"type": "keyDown", "code": "Digit4", "key": "4", "autoRepeat": True})
        keyboard.send("Input.dispatchKeyEvent", {"type": "keyDown", "code": "Digit9", "key": "9"})
        keyboard.send("Input.dispatchKeyEvent", {"type": "keyDown", "code": code, "key": key, "modifiers": modifiers})
        page.evaluate("() => new Promise(requestAnimationFrame)")
    player.play(until=["block"])
    assert [row.response for row in stored_trials(database)] == ["1", "3", "5", "7"]
    player.play(until=["choices"])
    page.evaluate("document.querySelector('#buttons button').click()")
    assert wait_for(lambda: stored_trials(database)[4:])[0].input == "script"


def test_each_early_exit_stays_up_with_its_own_code(page, touch_page, database, add_study):
    add_study(recruitment=PROLIFIC, device={"allow_touch": False})
    link = f"/s/polygons?{prolific_query(1)}"
    touch_page.goto(link)
    expect(touch_page.locator("#page")).to_contain_text("needs a mouse")
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto(link)
    expect(page.locator("#page")).to_contain_text("too small")
    expect(page.locator("#code")).to_have_text("SMALL4")
    wait_for(lambda: len(all_rows(database, departures)) == 2)
    page.set_viewport_size({"width": 1280, "height": 800})
    page.get_by_role("button", name="Try again").click()
    page.get_by_role("button", name="I do not agree").click()
    expect(page.locator("#code")).to_have_text("NO3")
    wait_for(lambda: len(all_rows(database, departures)) == 3)
    assert not exclusions(database)

    page.reload()
    player = Player(page, database)
    player.play(trials=8)
    player.play(until=["block"])
    page.locator("#withdraw").click()
    page.get_by_role("button", name="Keep my data").click()
    assert len(stored_trials(database)) == 8
    page.locator("#withdraw").click()
    page.locator("#erase").click()
    for _ in range(2):
        expect(page.locator("#code")).to_have_text("GONE5")
        page.reload()
    assert not exclusions(database)


def test_a_full_study_leads_back_and_a_recruiters_preview_says_what_it_is(page, client, database, add_study):
    study = add_study(recruitment=PROLIFIC | {"target": 1})
    play_over_http(client, database, study, query=prolific_query(1))
    player = Player(page, database)
    page.goto(f"/s/polygons?{prolific_query(2)}")
    assert player.waiting() == "refused"
    assert not page.locator("#leave").is_visible()
    page.get_by_text("If you cannot take part").click()
    assert page.locator("#code").all_inner_texts() == ["SMALL4"]
    page.goto(f"/s/polygons?PROLIFIC_PID={prolific_id(2)}&SESSION_ID=035orbpf1pk3")
    assert player.waiting() == "unpaid_preview"
    expect(page.locator("#page")).to_contain_text("neither counted nor paid")
    assert player.play(until=["instructions"]) == "instructions"


def test_every_word_can_be_replaced_and_markup_stays_text(page, database, add_study):
    words = dict.fromkeys(Words.model_fields, "слово <b>")
    hostile = "**текст** <img src=x onerror=alert(1)> </template></script> [я](javascript:alert(1))"
    texts = {"title": "я", "consent": hostile, "instructions": "я", "missed_criterion": "я", "language": "ru"}
    labels = {"1": "<b>а", "3": "б", "5": "в", "7": "г"}
    add_study(
        text=texts | {"words": words}, protocol={"labels": labels, "training": {"block_trials": 4, "max_blocks": 1}}
    )
    page.goto("/s/polygons")
    player = Player(page, database, never)
    player.waiting()
    expect(page.locator("#page strong")).to_have_text("текст")
    expect(page.locator("#page")).to_contain_text("<img src=x onerror=alert(1)> </template>")
    assert page.locator("img, a").count() == 0
    for name in ("instructions", "block", "choices", "criterion"):
        assert player.play(until=[name]) == name
        link = page.locator("#personal-url").text_content()
        assert not re.search("[A-Za-z]{2}", page.locator("body").text_content().replace(link, ""))
        assert page.locator("b").count() == 0
    assert page.locator("html").get_attribute("lang") == "ru"


def test_a_preview_jumps_repeats_and_leaves_the_real_link_alone(dashboard_page, database, study):
    page, player = dashboard_page, Player(dashboard_page, database)
    for _ in range(2):
        page.goto("/s/polygons?preview=test")
        expect(page.locator("#page h2")).to_have_text("Test: block 1 of 2")
        expect(page.locator("#preview")).to_be_visible()
        player.play(trials=1)
        page.reload()
        expect(page.locator("#page")).to_contain_text("Welcome back")
        page.goto("/healthz")
    page.goto("/s/polygons")
    assert player.waiting() == "consent"
    assert [row.source for row in all_rows(database, observers)] == ["preview"] * 2


def test_axe_finds_nothing_serious(dashboard_page, client, dashboard, database, add_study):
    page, study = dashboard_page, add_study(recruitment=PROLIFIC, questions=QUESTIONS, protocol=SHORT)
    page.goto(f"/s/polygons?{prolific_query(1)}")
    player = Player(page, database)
    for name in ("consent", "questions", "instructions", "block", "choices"):
        assert player.play(until=[name]) == name
        assert_accessible(page)
    page.goto("/s/polygons?preview=debrief")
    assert player.waiting() == "finished"
    page.locator("#withdraw").click()
    assert_accessible(page)
    page.keyboard.press("Escape")
    assert_accessible(page)

    for person in (2, 3):
        dashboard.post(f"{study.path}/payments/batches")
        play_over_http(client, database, study, query=prolific_query(person))
    export = f"Participant id,Status\n{prolific_id(1)},APPROVED\n"
    dashboard.post(f"{study.path}/payments/export", files={"export": ("export.csv", export)}).raise_for_status()
    for path in ("/participants", f"/participants/{all_rows(database, observers)[-1].id}", "/payments"):
        assert page.goto(study.path + path).ok
        assert_accessible(page)
