"""SONA's credit, against a stand-in that answers as SONA's documentation shows."""

from datetime import timedelta

import pytest
from fastapi.testclient import TestClient
from playwright.sync_api import expect

from app.collection import sona
from app.collection.simulation import Visitor
from app.settings import Settings
from app.store.schema import now
from app.store.tables.participants import recruits
from app.store.tables.trials import observers
from tests.collection.play import Player, all_rows, always, chooser, never, play_over_http
from tests.collection.stand_ins import stand_in
from tests.support import Server, wait_for

QUERY = "experiment_id=1&credit_token=t&survey_code="
ASKED = f"/services/SonaAPI.svc/WebstudyCredit?{QUERY}"
REPLY = """<WebstudyCreditResponse xmlns="urn:sona"><WebstudyCreditResult xmlns:a="urn:data"
xmlns:i="http://www.w3.org/2001/XMLSchema-instance">{}</WebstudyCreditResult></WebstudyCreditResponse>"""
GRANTED = REPLY.format('<a:Errors i:nil="true"/><a:Result><a:credit_status>G</a:credit_status></a:Result>')
REFUSED = REPLY.format('<a:Errors><string>No sign-up has the code 48213</string></a:Errors><a:Result i:nil="true"/>')


@pytest.fixture
def school(settings):
    with stand_in(lambda _: server.reply) as server:
        server.reply = (200, GRANTED)
        settings.sona_sites = server.url
        yield server


@pytest.fixture
def study(add_study, school):
    link = f"{school.url}/webstudy_credit.aspx?{QUERY}XXXX"
    training = {"block_trials": 4, "max_blocks": 1}
    return add_study(recruitment={"platform": "sona", "exits": {"finished": link}}, protocol={"training": training})


def test_credit_needs_no_click_and_the_page_says_whether_it_was_granted(browser, processes, database, study, school):
    processes.env |= {"EYETOEYE_SONA_SITES": school.url}
    with browser.new_context(base_url=Server(processes).url) as context:
        page = context.new_page()
        page.goto("/s/polygons?id=48213")
        assert Player(page, database, never).play() == "criterion"
        expect(page.locator("#credit")).to_contain_text("has been granted")
        assert school.asked == [f"{ASKED}48213"] and not page.locator("#leave").count()

        school.reply = (503, "Down for maintenance")
        page.goto("/s/polygons?id=7")
        with page.expect_response("**/p/credit"):
            Player(page, database, never).play()
        expect(page.locator("#credit")).to_contain_text("not confirmed")
        assert page.locator("#leave").get_attribute("href") == f"{school.url}/webstudy_credit.aspx?{QUERY}7"


def test_the_running_server_credits_someone_who_closed_the_tab(web_app, database, study, school, monkeypatch):
    monkeypatch.setattr(sona, "FIRST_RETRY", timedelta(milliseconds=20))
    school.reply = (503, "")
    with TestClient(web_app) as client:
        play_over_http(client, database, study, query="id=48213")
        wait_for(lambda: all_rows(database, recruits)[0].credit_problem)
        school.reply = (200, GRANTED)
        wait_for(lambda: all_rows(database, recruits)[0].credited_at)
    assert set(school.asked) == {f"{ASKED}48213"}


def test_a_refusal_is_shown_and_tried_again_later_and_a_credit_never(
    client, dashboard, database, settings, study, school
):
    school.reply = (200, REFUSED)
    visitor = play_over_http(client, database, study, query="id=48213")
    assert [visitor.ask("/p/credit", {}).json()["granted"] for _ in range(2)] == [False, False]
    page = dashboard.get(f"{study.path}/participants/{all_rows(database, observers)[0].id}").text
    assert "SONA refused: No sign-up has the code …" in page and len(school.asked) == 1

    school.reply = (200, GRANTED)
    for _ in range(2):
        with database.write() as connection:
            connection.execute(recruits.update().values(credit_tried_at=now() - timedelta(minutes=2)))
        sona.grant_owed_credits(database, settings)
    assert visitor.ask("/p/credit", {}).json()["granted"] and len(school.asked) == 2


def test_no_credit_for_the_unfinished_a_script_or_a_preview(dashboard, database, settings, study, school):
    unfinished = play_over_http(dashboard, database, study, query="id=1", trials=3)
    preview = play_over_http(dashboard, database, study, query="id=2&preview=debrief", preview=True)
    script = Visitor(dashboard, database, study)
    script.enrol(query="id=3")
    script.ask("/p/trials", {"tab": script.tab, "trials": [script.trial(1, 0)]})
    assert not script.play(chooser(always))["grants_credit"]
    assert not any(each.ask("/p/credit", {}).json()["granted"] for each in (unfinished, preview, script))
    sona.grant_owed_credits(database, settings)
    assert school.asked == []


@pytest.mark.parametrize(
    ("site", "allowed"),
    [
        ("https://school.sona-systems.com", True),
        ("http://school.sona-systems.com", False),
        ("https://school.sona-systems.com:8443", False),
        ("https://school.sona-systems.com.lab.example", False),
        ("https://school.sona-systems.com@lab.example", False),
        ("https://lab.example/school.sona-systems.com", False),
    ],
)
def test_a_study_file_can_name_only_sonas_own_sites(site, allowed):
    """Only the address is worked out. Nothing is requested."""
    url = sona.server_side_url(f"{site}/webstudy_credit.aspx?{QUERY}7", Settings.model_construct())
    assert url == (f"{site}{ASKED}7" if allowed else None)
