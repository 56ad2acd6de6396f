"""What each person read is recorded, whatever is edited afterwards."""

import json
import re

import pytest
from playwright.sync_api import expect

from app.collection.readings import texts_read
from app.store.tables.trials import observers
from app.studies.changes import save_study
from tests.collection.play import Player, all_rows, always, chooser, never, play_over_http
from tests.support import quick_definition


def edition(add_study, number):
    texts = {name: f"{name} {number}" for name in ("consent", "instructions", "debrief", "missed_criterion")}
    return add_study(text=texts, questions=[{"name": "mood", "prompt": f"<b>Question {number}", "kind": "text"}])


def test_a_persons_page_shows_what_they_read_and_not_what_it_became(client, dashboard, database, add_study):
    study = edition(add_study, 1)
    play_over_http(client, database, study)
    edition(add_study, 2)
    page = dashboard.get(f"{study.path}/participants/{all_rows(database, observers)[0].id}").text
    for text in ("<p>consent {}", "&lt;b&gt;Question {}", "<p>instructions {}", "<p>debrief {}"):
        assert text.format(1) in page and text.format(2) not in page


def test_a_studys_texts_are_listed_with_their_readers(client, dashboard, database, add_study):
    first = edition(add_study, 1)
    play_over_http(client, database, first)
    halfway = play_over_http(client, database, first, trials=1)
    play_over_http(client, database, first, never).ask("/p/withdraw", {})
    second = edition(add_study, 2)
    halfway.play(chooser(always))
    play_over_http(client, database, second, never)
    play_over_http(dashboard, database, second, query="preview=consent", preview=True)

    with database.read() as connection:
        found = texts_read(connection, second, observers.c.source == "collected")
    question = '<dl class="facts">\n<dt>mood</dt><dd>&lt;b&gt;Question {} (any text; optional)</dd>\n</dl>\n'
    assert [(text.html, text.observers) for text in found] == [
        ("<p>consent 1</p>\n", ("p001", "p002")),
        ("<p>consent 2</p>\n", ("p004",)),
        (question.format(1), ("p001", "p002")),
        (question.format(2), ("p004",)),
        ("<p>instructions 1</p>\n", ("p001", "p002")),
        ("<p>instructions 2</p>\n", ("p004",)),
        ("<p>debrief 1</p>\n", ("p001",)),
        ("<p>debrief 2</p>\n", ("p002",)),
        ("<p>missed_criterion 2</p>\n", ("p004",)),
    ]


def test_the_page_of_an_earlier_version_is_not_sent_to_reload_for_ever(client, database, add_study):
    visitor = play_over_http(client, database, add_study(), trials=1)
    definition = quick_definition(protocol={"exposure_ms": 100}, text={"words": {"start": "Steady"}})
    assert save_study(database, definition, by="test", new_version=True).version == 2
    setup = json.loads(re.findall(r'id="setup">(.*?)</script>', client.get("/s/polygons@1").text)[0])
    assert visitor.ask("/p/open", {"tab": "again", "wording": setup["wording"]}).json() == {
        "erased": False,
        "outdated": False,
    }


@pytest.mark.slow
def test_words_edited_during_consent_are_the_ones_both_shown_and_recorded(page, dashboard, database, add_study):
    study = add_study(text={"words": {"start": "Ready"}})
    page.goto("/s/polygons")
    player = Player(page, database)
    player.waiting()
    add_study(text={"words": {"start": "Steady"}})
    page.get_by_role("button", name="I agree").click()
    page.get_by_role("button", name="Continue").click()
    assert player.waiting() == "block"
    expect(page.locator("#page .primary")).to_have_text("Steady")
    record = dashboard.get(f"{study.path}/participants/{all_rows(database, observers)[0].id}").text
    assert "<dd>Steady</dd>" in record and "<dd>Ready</dd>" not in record
