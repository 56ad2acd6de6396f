"""The study from consent to debrief, in a real browser against a real server."""

import gzip

import numpy as np
import pytest
from playwright.sync_api import expect

from app.studies.stimuli import stored_png
from ml.stimuli.pixels import from_png, pixel_hash
from tests.collection.play import PROLIFIC, Player, canvas_pixels, exclusions, never, play_in_browser, stored_trials
from tests.studies.samples import folders, post_images
from tests.support import wait_for

PERSON = "PROLIFIC_PID=5f8d3a1b2c4e6f7a8b9c0d1e"


def test_passing_training_and_finishing_the_test(page, database, add_study, server):
    study = add_study(recruitment=PROLIFIC)
    requested = []
    page.on("request", lambda request: requested.append(request.url))
    player = play_in_browser(page, database, study, lambda _, stimulus: stimulus.condition != "shear2", query=PERSON)

    expect(page.locator("#code")).to_have_text("DONE1")
    assert page.locator("#leave").get_attribute("href") == "https://app.prolific.com/submissions/complete?cc=DONE1"
    rows = stored_trials(database)
    assert {row.position: row.response for row in rows} == player.given
    assert [(row.phase, row.block) for row in rows] == [("training", 1)] * 8 + [("test", 1)] * 10 + [("test", 2)] * 10
    for row in rows:
        assert row.correct == (row.condition != "shear2")
        assert (row.input, row.choices, row.drawn_px) == ("mouse", "1|3|5|7", 400)
        assert (row.visible, row.fullscreen, row.shown_twice) == (True, True, False)
        assert row.exposure_ms == pytest.approx(row.offset_ms - row.onset_ms, abs=0.001)
        assert row.frames >= 1 and row.rt_ms >= 0 and 0 < row.longest_frame_gap_ms <= row.exposure_ms + 0.001
    assert exclusions(database) == {"p001": None}
    assert all(url.startswith(server.url) for url in requested)
    assert PERSON.partition("=")[2] not in server.process.log.read_text()

    page.reload()
    expect(page.locator("#code")).to_have_text("DONE1")


def test_missing_the_criterion_ends_kindly_and_is_paid(page, database, add_study):
    player = play_in_browser(page, database, add_study(recruitment=PROLIFIC), never, query=PERSON)

    expect(page.locator("#page")).to_contain_text("your participation counts as complete")
    expect(page.locator("#code")).to_have_text("TRIED2")
    rows = stored_trials(database)
    assert {row.position: row.response for row in rows} == player.given
    assert [(row.phase, row.correct) for row in rows] == [("training", False)] * 16
    assert exclusions(database) == {"p001": "criterion"}


def test_the_canvas_holds_the_stored_pixels(page, database, add_study):
    study = add_study(stimuli={"size_px": 224})
    page.goto(f"/s/{study.name}")
    player, drawn = Player(page, database), []
    while len(drawn) < 12:
        player.play(until=["choices"])
        drawn.append(canvas_pixels(page))
        player.answer()
    player.play(trials=6)
    player.play(until=["block"])

    with database.read() as connection:
        for rgba, row in zip(drawn, stored_trials(database)[:12], strict=True):
            grey = np.ascontiguousarray(rgba[..., 0])
            assert (rgba == np.dstack([grey, grey, grey, np.full_like(grey, 255)])).all()
            assert pixel_hash(grey) == row.stimulus
            assert np.array_equal(grey, from_png(stored_png(connection, row.stimulus)))


def test_colour_images_in_32_categories_with_long_names(dashboard_page, dashboard, database):
    names = [f"{number:02} long-tailed garden warbler in winter plumage" for number in range(32)]
    assert "go" in post_images(dashboard, folders(*names), title="Birds")
    page, player = dashboard_page, Player(dashboard_page, database)
    page.goto("/s/birds?preview=training")
    player.play(until=["choices"])
    rgba = canvas_pixels(page)
    for button in page.locator("#buttons button").all():
        expect(button).to_be_in_viewport(ratio=1)
    player.answer()
    [row] = wait_for(lambda: stored_trials(database, "preview001"))
    assert pixel_hash(np.ascontiguousarray(rgba[..., :3])) == row.stimulus
    assert (row.correct, row.choices.split("|")) == (True, names)


def test_the_page_is_light(page, study):
    responses = []
    page.on("response", lambda response: responses.append(response))
    page.goto(f"/s/{study.name}")
    expect(page.get_by_role("button", name="I agree")).to_be_visible()
    assert len(responses) > 5
    assert sum(len(gzip.compress(response.body())) for response in responses) <= 30_000
