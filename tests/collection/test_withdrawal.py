"""Withdrawal deletes or says that it could not, from any browser, and only for the person who is there."""

import hashlib

import pytest
from playwright.sync_api import expect

from app.store.tables.participants import departures
from app.store.tables.trials import observers
from tests.collection.play import PROLIFIC, Player, all_rows, exclusions, play_over_http, prolific_query, stored_trials
from tests.support import wait_for

SHORT = {"training": {"block_trials": 4, "max_blocks": 1}}
BLOCK_STORAGE = """for (const area of ["localStorage", "sessionStorage"]) {
  Object.defineProperty(window, area, { get() { throw new DOMException("Access is denied", "SecurityError") } });
}"""


def arrive(context, database, link="/s/polygons"):
    page = context.new_page()
    page.goto(link)
    return Player(page, database)


def arrive_again(page, personal_link):
    """Only the fragment changes, and the page then reloads itself."""
    with page.expect_event("load"):
        page.goto(personal_link)


def press_withdraw(page):
    page.locator("#withdraw").click()
    page.locator("#erase").click()


def test_a_page_that_a_new_link_has_replaced_says_that_it_could_not_delete(context, dashboard, database, study):
    player = arrive(context, database)
    player.play(until=["block"])
    dashboard.post(f"{study.path}/participants/{all_rows(database, observers)[0].id}/link")
    press_withdraw(player.page)
    assert player.waiting() == "not_withdrawn"
    expect(player.page.locator("#page")).to_contain_text("could not be deleted")
    assert list(exclusions(database)) == ["p001"]

    # Enrolled anew, they could withdraw that, and be told "deleted" while p001 stayed.
    link = player.page.locator("#personal-url").text_content()
    for come_back in (player.page.reload, lambda: arrive_again(player.page, link)):
        come_back()
        assert player.waiting() == "refused"
        expect(player.page.locator("#page")).to_contain_text("no longer works")

    player.page.get_by_role("button", name="Someone else's turn?").click()
    player.page.get_by_role("button", name="No, I am someone else").click()
    assert player.waiting() == "consent"


def test_a_withdrawal_made_offline_outlasts_its_tab(context, database, add_study):
    add_study(recruitment=PROLIFIC)
    link = f"/s/polygons?{prolific_query(1)}"
    player = arrive(context, database, link)
    player.play(until=["block"])
    context.set_offline(True)
    press_withdraw(player.page)
    expect(player.page.locator("#offline")).to_be_visible()
    said = player.page.locator("#page").inner_text()
    player.page.close()
    context.set_offline(False)
    assert list(exclusions(database)) == ["p001"]

    assert arrive(context, database, link).waiting() == "withdrew"
    assert exclusions(database) == {}
    assert "have not been deleted yet" in said


def test_people_take_turns_at_one_computer(context, database, add_study):
    add_study(protocol=SHORT)
    first = arrive(context, database)
    first.play(trials=1)
    wait_for(lambda: stored_trials(database))
    context.set_offline(True)
    first.play(trials=2)
    first.page.close()
    context.set_offline(False)

    second = arrive(context, database)
    page = second.page
    assert second.waiting() == "who"
    assert not page.locator("#withdraw").is_visible() and "resume=" not in page.content()
    page.get_by_role("button", name="No, I am someone else").click()
    second.play(until=["instructions"])
    # What the first left unsent is stored as theirs.
    assert (len(stored_trials(database)), len(stored_trials(database, "p002"))) == (3, 0)
    page.reload()
    assert second.waiting() == "instructions"
    press_withdraw(page)
    assert second.waiting() == "withdrew"

    # The third reloads that last page.
    page.reload()
    assert second.waiting() == "who"
    page.get_by_role("button", name="No, I am someone else").click()
    second.play(until=["instructions"])

    # The fourth finds the third's page open, and the fifth follows the link in that tab. Both reload at the consent.
    for come in (page.get_by_role("button", name="Someone else's turn?").click, lambda: page.goto("/s/polygons")):
        come()
        page.get_by_role("button", name="No, I am someone else").click()
        page.reload()
        assert second.waiting() == "who"
        page.get_by_role("button", name="No, I am someone else").click()
        assert second.play(until=["instructions"]) == "instructions"
    assert list(exclusions(database)) == ["p001", "p003", "p004", "p005"]


def test_with_storage_blocked_a_reload_goes_on_and_the_personal_link_works_anywhere(
    browser, context, database, add_study
):
    add_study(recruitment=PROLIFIC, protocol=SHORT)
    with browser.new_context(base_url=context.request.get("/healthz").url) as blocked:
        blocked.add_init_script(BLOCK_STORAGE)
        player = arrive(blocked, database, f"/s/polygons?{prolific_query(1)}")
        player.play(until=["choices"])
        player.page.keyboard.press("Digit1")
        wait_for(lambda: stored_trials(database))
        player.page.reload()
        assert player.waiting() == "block"
        expect(player.page.locator("#personal-url")).to_be_visible()
        link = player.page.locator("#personal-url").inner_text()

    elsewhere = arrive(context, database, link)
    assert elsewhere.waiting() == "block"
    press_withdraw(elsewhere.page)
    expect(elsewhere.page.locator("#code")).to_have_text("GONE5")
    assert exclusions(database) == {}


def test_the_server_never_reports_a_deletion_that_it_did_not_make(client, dashboard, database, study):
    replaced, deleted = (play_over_http(client, database, study, trials=1) for _ in range(2))
    for action, row in zip(("link", "delete"), all_rows(database, observers), strict=True):
        dashboard.post(f"{study.path}/participants/{row.id}/{action}")
    assert [each.request("/p/withdraw", {}).status_code for each in (replaced, deleted)] == [401, 200]


def test_deleting_someone_who_is_owed_a_bonus_says_so_first(client, dashboard, database, add_study):
    study = add_study(recruitment=PROLIFIC)
    play_over_http(client, database, study, query=prolific_query(1))
    page = dashboard.get(f"{study.path}/participants/{all_rows(database, observers)[0].id}").text
    assert "2.00 GBP is owed" in page and "Their bonus has not been paid" in page


@pytest.mark.parametrize("by_experimenter", [False, True])
def test_a_short_id_is_left_in_no_file_and_in_no_hash(
    client, dashboard, database, add_study, settings, by_experimenter
):
    study = add_study()
    visitor = play_over_http(client, database, study, query="participant=zq48213")
    play_over_http(client, database, study, query="participant=zq11111", trials=1)
    if by_experimenter:
        dashboard.post(f"{study.path}/participants/{all_rows(database, observers)[0].id}/delete")
    else:
        visitor.ask("/p/withdraw", {})

    assert [(row.number, row.id_hash) for row in all_rows(database, departures)] == [(1, None)]
    if database.url.startswith("sqlite"):
        stored = b"".join(path.read_bytes() for path in settings.data_dir.rglob("*") if path.is_file())
        assert b"zq11111" in stored
        assert b"zq48213" not in stored
        assert hashlib.sha256(b"polygons:zq48213").hexdigest().encode() not in stored
