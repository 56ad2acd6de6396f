"""Prolific's signed links, against a key server of the tests' own."""

import json
import time
import uuid
from datetime import timedelta

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import rsa

from app.collection import signed_links
from app.collection.simulation import Visitor
from tests.collection.play import PROLIFIC, Player, everything_stored, exclusions, prolific_id, prolific_query
from tests.collection.stand_ins import stand_in
from tests.support import Server

PROLIFICS_KEY, OTHER_KEY = (rsa.generate_private_key(65537, 2048) for _ in range(2))
PUBLISHED = {"keys": [jwt.algorithms.RSAAlgorithm.to_jwk(PROLIFICS_KEY.public_key(), as_dict=True) | {"kid": "one"}]}


@pytest.fixture(autouse=True)
def key_server(settings):
    with stand_in(lambda _: server.reply) as server:
        server.reply = (200, json.dumps(PUBLISHED))
        # Keys are cached by their address, and a port can come round again.
        settings.prolific_keys_url = f"{server.url}/{uuid.uuid4()}/jwks.json"
        yield server


@pytest.fixture
def study(add_study):
    return add_study(recruitment=PROLIFIC | {"signed_links": True})


def token(person=1, *, key=PROLIFICS_KEY, algorithm="RS256", kid="one", age_s=0, **changes):
    ids = dict(pair.split("=") for pair in prolific_query(person).split("&"))
    issued_s = int(time.time()) - age_s
    claims = {
        "iss": "https://www.prolific.com",
        "iat": issued_s,
        "exp": issued_s + 120,
        "aud": "http://testserver/s/polygons?PROLIFIC_PID={{%PROLIFIC_PID%}}",
        "sub": ids["SESSION_ID"],
        "prolific": ids | {"workspace_id": "c" * 24},
    }
    kept = {name: value for name, value in (claims | changes).items() if value is not None}
    return jwt.encode(kept, key and jwt.Key.load(key, algorithm), algorithm, {"kid": kid})


def enrol(client, database, study, query):
    visitor = Visitor(client, database, study)
    return visitor.request("/s/polygons/enrol", visitor.enrolment(query=query)).status_code


def ticket_on_page(client, query):
    setup = client.get(f"/s/polygons?{query}").text.partition('id="setup">')[2].partition("</script>")[0]
    return json.loads(setup)["ticket"]


def test_only_a_link_that_prolific_signed_for_this_person_and_study_gets_in(client, database, study, key_server):
    refused = {
        "none": "",
        "garbled": "a.b.c",
        "another key": token(key=OTHER_KEY),
        "an unknown key": token(key=OTHER_KEY, kid="two"),
        "unsigned": token(key=None, algorithm="none"),
        "another algorithm": token(key="k" * 32, algorithm="HS256"),
        "expired": token(age_s=200),
        "never expires": token(exp=None),
        "another issuer": token(iss="https://lab.example"),
        "another site": token(aud="https://lab.example/s/polygons"),
        "another study": token(aud="http://testserver/s/svrt"),
        "another person": token(2),
        "another submission": token(prolific={"PROLIFIC_PID": prolific_id(1), "SESSION_ID": "d" * 24}),
        "nobody": token(prolific={"workspace_id": "c" * 24}),
    }
    for case, bad in refused.items():
        query = f"{prolific_query(1)}&prolific_token={bad}"
        assert (client.get(f"/s/polygons?{query}").status_code, enrol(client, database, study, query)) == (403, 403), (
            case
        )
    assert exclusions(database) == {}

    for person, audience in enumerate([{}, {"aud": "testserver"}, {"aud": ["http://testserver/"]}], 1):
        query = f"{prolific_query(person)}&prolific_token={token(person, **audience)}"
        assert enrol(client, database, study, query) == 200
    assert len(key_server.asked) == 1


def test_a_ticket_stores_nothing_and_is_for_one_person_for_a_while(client, database, study, monkeypatch):
    before = everything_stored(database)
    ticket = ticket_on_page(client, f"{prolific_query(1)}&prolific_token={token()}")
    assert everything_stored(database) == before
    assert enrol(client, database, study, f"{prolific_query(2)}&eyetoeye_ticket={ticket}") == 403
    assert enrol(client, database, study, f"{prolific_query(1)}&eyetoeye_ticket={ticket}") == 200
    monkeypatch.setattr(signed_links, "TICKET_LIFETIME", timedelta(seconds=-1))
    ticket = ticket_on_page(client, f"{prolific_query(2)}&prolific_token={token(2)}")
    assert enrol(client, database, study, f"{prolific_query(2)}&eyetoeye_ticket={ticket}") == 403


@pytest.mark.parametrize("reply", [(500, ""), (200, "<h1>Maintenance</h1>"), (200, '{"keys": null}')])
def test_nobody_gets_in_while_the_keys_cannot_be_had(client, database, study, key_server, reply):
    query = f"{prolific_query(1)}&prolific_token={token()}"
    working, key_server.reply = key_server.reply, reply
    assert enrol(client, database, study, query) == 403
    key_server.reply = working
    assert enrol(client, database, study, query) == 200


def test_a_study_without_signed_links_asks_for_no_keys(client, database, add_study, key_server):
    study = add_study(recruitment=PROLIFIC)
    assert enrol(client, database, study, f"{prolific_query(1)}&prolific_token={token()}") == 200
    assert key_server.asked == []


def test_the_page_needs_prolifics_token_only_once(browser, processes, database, settings, study):
    processes.env |= {"EYETOEYE_PROLIFIC_KEYS_URL": settings.prolific_keys_url}
    url = Server(processes).url
    with browser.new_context() as context:
        page = context.new_page()
        page.goto(f"{url}/s/polygons?{prolific_query(1)}&prolific_token={token(aud=url)}")
        player = Player(page, database)
        assert player.waiting() == "consent" and "prolific_token" not in page.url
        page.reload()
        assert player.play(until=["instructions"]) == "instructions"
    assert list(exclusions(database)) == ["p001"]
