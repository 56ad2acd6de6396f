import re

import pytest
import sqlalchemy as sa

from app.accounts.passwords import add_account
from app.accounts.tokens import account_of, api_tokens, issue_token, setup_path
from app.store.tables.accounts import tokens
from tests.support import PASSWORD

HTML = {"accept": "text/html"}


def log_in(client, password=PASSWORD, name="Experimenter", path="/login"):
    return client.post(path, data={"name": name, "password": password}, follow_redirects=False)


def test_the_printed_link_creates_the_first_account_once(server, page):
    link = re.search(r"http\S+/setup\S+", server.process.log.read_text()).group()
    page.goto(link)
    page.get_by_label("User name").fill("first")
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_role("button", name="Create account").click()
    page.get_by_role("button", name="Log out").click()
    assert page.goto(link).status == 403
    page.goto("/account")
    page.get_by_label("User name").fill("first")
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_role("button", name="Log in").click()
    page.wait_for_url("**/account")


def test_reloading_after_create_token_makes_no_second_one(dashboard_page, client, database):
    page = dashboard_page
    page.goto("/account")
    page.get_by_label("Label").fill("Notebook")
    page.get_by_role("button", name="Create token").click()
    secret = page.locator("#secret").inner_text()
    page.reload()
    assert page.get_by_role("button", name="Revoke").count() == 1
    assert secret not in page.content() + page.url + str(page.context.cookies())
    assert client.get("/api/v1/studies", headers={"authorization": f"Bearer {secret}"}).status_code == 200


def test_set_up_needs_the_token_and_survives_a_short_password(client, database):
    with database.write() as connection:
        path = setup_path(connection)
    assert log_in(client, path="/setup?token=guess").status_code == 403
    assert "10 to 1,000 characters" in log_in(client, "short", path=path).text
    assert log_in(client, path=path).status_code == 303


def test_wrong_passwords_are_refused_then_throttled(client, login_secret):
    assert log_in(client, name="nobody").status_code == 401
    assert {log_in(client, "wrong").status_code for _ in range(19)} == {401}
    assert log_in(client).status_code == 429


@pytest.mark.parametrize(
    "target", ["//elsewhere.example", "https://elsewhere.example", "/%5Celsewhere.example", "/%09/x"]
)
def test_a_login_never_leads_to_another_site(client, login_secret, target):
    assert log_in(client, path=f"/login?next={target}").headers["location"] == "/"


@pytest.mark.parametrize(
    "headers",
    [
        {"sec-fetch-site": "cross-site"},
        {"sec-fetch-site": "same-site"},
        {"origin": "http://a.example"},
        {"origin": "null"},
    ],
)
def test_other_sites_cannot_write(dashboard, headers):
    assert dashboard.post("/logout", headers=headers).status_code == 403
    assert dashboard.get("/account").status_code == 200


def test_tokens_are_stored_hashed_and_can_be_read_only_or_revoked(cli, client, database):
    assert cli("user", "add", "analyst", input=f"{PASSWORD}\n").returncode == 0
    secret = cli("user", "token", "analyst", "--read-only").stdout.strip()
    bearer = {"authorization": f"Bearer {secret}"}
    assert client.get("/api/v1/studies", headers=bearer).status_code == 200
    assert client.get("/account", headers=bearer).status_code == 403
    assert client.post("/api/v1/runs/1/cancel", headers=bearer).status_code == 403
    assert client.post("/logout", headers=bearer).status_code == 403
    with database.read() as connection:
        assert secret not in str(connection.execute(sa.select(tokens)).all())
    cli("user", "revoke", re.search(r"token (\d+)", cli("user", "list").stdout).group(1))
    assert client.get("/account", headers=bearer).status_code == 401


def test_a_new_password_ends_every_login(cli, dashboard, client):
    cli("user", "password", "experimenter", input="another long password\n")
    assert dashboard.get("/account", headers=HTML).url.path == "/login"
    assert log_in(client).status_code == 401
    assert log_in(client, "another long password").status_code == 303


def test_the_account_page_shows_a_token_once_and_revokes_only_its_own(dashboard, database, password_hash):
    page = dashboard.post("/account/tokens", data={"label": "Notebook"}).text
    secret = re.search(r'<code id="secret">(.+?)</code>', page).group(1)
    assert secret not in dashboard.get("/account").text
    with database.write() as connection:
        colleague_id = add_account(connection, "colleague", password_hash)
        their_secret = issue_token(connection, "api", colleague_id, "Theirs")
        (theirs,) = api_tokens(connection, colleague_id)
    assert dashboard.post(f"/account/tokens/{theirs.id}/revoke").status_code == 404
    (own_path,) = re.findall(r"/account/tokens/\d+/revoke", dashboard.get("/account").text)
    dashboard.post(own_path)
    with database.read() as connection:
        assert account_of(connection, "api", secret) is None
        assert account_of(connection, "api", their_secret).name == "colleague"
