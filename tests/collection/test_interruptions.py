"""No trial is lost or doubled, whatever happens to the page, the network or the server."""

from playwright.sync_api import expect

from app.store.tables.participants import participants
from app.store.tables.trials import observers, trials
from tests.collection.play import (
    PROLIFIC,
    Player,
    all_rows,
    event_kinds,
    exclusions,
    play_over_http,
    prolific_id,
    prolific_query,
    stored_trials,
)
from tests.support import wait_for


def begin(page, database, link="/s/polygons"):
    page.goto(link)
    return Player(page, database)


def assert_stored_once(database, given):
    rows = stored_trials(database)
    assert [(row.position, row.response) for row in rows] == sorted(given.items())
    assert len({row.stimulus for row in rows}) == len(rows) == 28
    assert all(row.correct for row in rows)
    assert exclusions(database) == {"p001": None}


def test_a_reload_a_closed_tab_a_spell_offline_a_second_tab_and_a_killed_server(context, database, add_study, server):
    add_study(recruitment=PROLIFIC | {"contact": "lab@example.org"})
    link = f"/s/polygons?{prolific_query(1)}"
    player = begin(context.new_page(), database, link)
    player.play(trials=2)

    # A reload, with the third image already seen.
    player.waiting()
    player.page.reload()
    expect(player.page.locator("#page")).to_contain_text("Welcome back")
    player.play(trials=1)
    wait_for(lambda: len(stored_trials(database)) == 3)

    # A tab closed with answers unsent.
    context.set_offline(True)
    player.play(trials=2)
    player.page.close()
    assert len(stored_trials(database)) == 3
    context.set_offline(False)
    player.page = context.new_page()
    player.page.goto(link)
    player.play(until=["block"])
    assert len(stored_trials(database)) == 5

    # A whole block offline.
    player.play(trials=3)
    player.play(until=["block"])
    context.set_offline(True)
    player.play(trials=10)
    expect(player.page.locator("#offline")).to_be_visible()
    assert len(stored_trials(database)) == 8
    context.set_offline(False)

    # A second tab.
    player.play(trials=2)
    first, player.page = player.page, context.new_page()
    player.page.goto(link)
    expect(first.locator("#page")).to_contain_text("open in another tab")
    first.keyboard.press("Digit1")
    player.play(trials=2)

    # kill -9. The code is held back until the last trial is safe.
    server.kill()
    player.play(trials=6)
    expect(player.page.locator("#offline")).to_be_visible()
    expect(player.page.get_by_text("lab@example.org")).to_be_visible()
    assert "DONE1" not in player.page.content()
    server.start()
    expect(player.page.locator("#code")).to_have_text("DONE1")

    assert_stored_once(database, player.given)
    twice = {row.position for row in stored_trials(database) if row.shown_twice}
    # The other two images may have come up just before their tabs gave way.
    assert {3} <= twice <= {3, 6, 21}
    assert event_kinds(database).count("reloaded") == 3 and "offline" in event_kinds(database)


def test_slow_and_lost_acknowledgements(page, context, database, study):
    player = begin(page, database)
    player.play(until=["block"])
    network = context.new_cdp_session(page)
    network.send("Network.enable")
    conditions = {"offline": False, "downloadThroughput": -1, "uploadThroughput": -1}
    network.send("Network.emulateNetworkConditions", conditions | {"latency": 5000})
    player.play(trials=7)
    network.send("Network.emulateNetworkConditions", conditions | {"latency": 0})
    player.play(trials=1)
    player.play(until=["block"])

    sent = []

    def lose_some_replies(route):
        response = route.fetch()
        sent.append([trial["position"] for trial in route.request.post_data_json["trials"]])
        route.abort() if len(sent) % 3 == 1 else route.fulfill(response=response)

    page.route("**/p/trials", lose_some_replies)
    assert player.play() == "finished"
    positions = [position for request in sent for position in request]
    assert len(positions) > len(set(positions))
    assert_stored_once(database, player.given)


def test_a_lost_reply_to_enrolment_and_a_proxys_error_page_are_survived(page, database, study):
    page.route("**/enrol", lambda route: (route.fetch(), route.abort()), times=1)
    page.route("**/p/next", lambda route: route.fulfill(status=404, body="<h1>No backend</h1>"), times=1)
    page.route("**/p/images/*", lambda route: route.fulfill(status=200, body="<h1>Hotel wifi</h1>"), times=1)
    assert begin(page, database).play(until=["choices"]) == "choices"
    assert exclusions(database) == {"p001": "unfinished"}


def test_a_gap_is_logged_and_the_missing_trials_are_asked_for_again(page, database, study):
    player = begin(page, database)
    player.play(trials=3)
    wait_for(lambda: len(stored_trials(database)) == 3)
    # As if the database had been restored from an earlier backup.
    with database.write() as connection:
        connection.execute(trials.delete().where(trials.c.position > 1))
        connection.execute(participants.update().values(answered=1, answered_in_block=1, correct=1))
    player.play(trials=1)
    page.get_by_role("button", name="Try again").click()
    player.play(trials=7)
    player.play(until=["block"])
    rows = stored_trials(database)
    assert [row.position for row in rows] == [*range(1, 9)]
    assert [row.shown_twice for row in rows[:4]] == [False, True, True, True]
    assert "refused" in event_kinds(database)


def test_another_browser_needs_a_link_which_outlasts_a_reload_of_its_page(dashboard_page, context, database, add_study):
    study = add_study(recruitment=PROLIFIC)
    page = context.new_page()
    player = begin(page, database, f"/s/polygons?{prolific_query(1)}")
    player.play(trials=2)
    wait_for(lambda: len(stored_trials(database)) == 2)
    page.goto("/healthz")
    page.evaluate("localStorage.clear()")
    page.goto(f"/s/polygons?{prolific_query(1)}")
    assert player.play() == "refused"
    expect(page.locator("#page")).to_contain_text("already been used")

    found = context.request.post(f"{study.path}/participants/find", form={"recruiter_id": prolific_id(1)})
    assert found.url.endswith(f"/{all_rows(database, observers)[0].id}")
    dashboard_page.goto(found.url)
    dashboard_page.on("dialog", lambda dialog: dialog.accept())
    dashboard_page.get_by_role("button", name="Make a link").click()
    link = dashboard_page.locator("#resume-link").inner_text()
    dashboard_page.reload()
    page.goto(link)
    assert player.waiting() == "block"
    expect(page.locator("#page")).to_contain_text("Welcome back")
    assert "resume" not in page.url


def test_what_the_first_release_left_in_a_browser_is_delivered(page, client, database, study):
    visitor = play_over_http(client, database, study, trials=2)
    visitor.load_images([3, 4, 5])
    unsent = [visitor.trial(position, 0) for position in (3, 4)]
    for trial in unsent:
        trial.pop("drawn_screen_px")
    events = [{"key": "old-0", "kind": "hidden", "answered": 4, "at": 1_700_000_000_000}]
    left = {"secret": visitor.secret, "tab": "old", "shown": 5}
    left["unsent"] = {"trials": unsent, "events": events, "answered": 4}
    page.goto("/healthz")
    for name, value in left.items():
        page.evaluate(
            "([key, value]) => localStorage.setItem(key, JSON.stringify(value))", [f"eyetoeye/polygons//{name}", value]
        )

    player = begin(page, database)
    player.play(trials=4)
    player.play(until=["block"])
    rows = stored_trials(database)[2:]
    assert [(row.drawn_screen_px, row.shown_twice) for row in rows] == [(None, False)] * 2 + [(400, True)] + [
        (400, False)
    ] * 3
    assert "hidden" in event_kinds(database)
