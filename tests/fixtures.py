"""A real database, server and browser for each test that asks for one."""

import os
import shutil
import uuid

import pytest
import sqlalchemy as sa
from fastapi.testclient import TestClient
from playwright.sync_api import expect, sync_playwright

from app.accounts.passwords import add_account, hash_password
from app.accounts.tokens import issue_token
from app.design.built_in_studies import builtin
from app.design.definition import from_fields
from app.settings import Settings
from app.store.migrate import open_database
from app.studies.changes import save_study, set_status
from app.studies.study import study_by_id
from app.web.dependencies import LOGIN_COOKIE
from app.web.server import create_app
from tests.support import PASSWORD, Processes, Server, merged, quick_definition

# The limit only ends a hung test; it asserts nothing about speed.
expect.set_options(timeout=120_000)

# No test may reach a real recruiter, in this process or in one that it starts.
os.environ["EYETOEYE_PROLIFIC_KEYS_URL"] = os.environ["EYETOEYE_SONA_SITES"] = "http://127.0.0.1:0"


@pytest.fixture
def settings(tmp_path):
    """On SQLite, or in a new database of the server at EYETOEYE_TEST_POSTGRES_URL."""
    if not (server_url := os.environ.get("EYETOEYE_TEST_POSTGRES_URL")):
        yield Settings(data_dir=tmp_path / "data", database_url=None)
        return
    name = f"test_{uuid.uuid4().hex}"
    admin = sa.create_engine(Settings(database_url=server_url).sqlalchemy_url, isolation_level="AUTOCOMMIT")
    with admin.connect() as connection:
        connection.exec_driver_sql(f"CREATE DATABASE {name}")
        url = admin.url.set(database=name).render_as_string(hide_password=False)
        yield Settings(data_dir=tmp_path / "data", database_url=url)
        connection.exec_driver_sql(f"DROP DATABASE {name} WITH (FORCE)")
    admin.dispose()


@pytest.fixture
def database(settings):
    database = open_database(settings)
    yield database
    database.close()


@pytest.fixture
def add_study(database):
    """Store a small, quick polygon study. Keywords are merged into its study file."""

    def add(status="open", **changes):
        study = save_study(database, quick_definition(**changes), by="test")
        with database.write() as connection:
            set_status(connection, study, status, by="test")
            return study_by_id(connection, study.id)

    return add


@pytest.fixture
def study(add_study):
    return add_study()


@pytest.fixture(scope="session")
def password_hash():
    return hash_password(PASSWORD)


@pytest.fixture
def login_secret(database, password_hash):
    with database.write() as connection:
        return issue_token(connection, "login", add_account(connection, "experimenter", password_hash))


@pytest.fixture
def web_app(settings, database):
    return create_app(settings, database)


@pytest.fixture
def client(web_app):
    """Not logged in."""
    with TestClient(web_app) as client:
        yield client


@pytest.fixture
def dashboard(web_app, login_secret):
    """Logged in."""
    with TestClient(web_app, cookies={LOGIN_COOKIE: login_secret}) as client:
        yield client


@pytest.fixture
def processes(settings, tmp_path):
    processes = Processes(settings, tmp_path)
    yield processes
    processes.kill_all()


@pytest.fixture
def cli(processes):
    """Run `eyetoeye ARGS` to its end, on this test's database."""
    return processes.run


@pytest.fixture
def server(processes, database):
    return Server(processes)


@pytest.fixture(scope="session")
def browser():
    """The system's Chromium, or else the one that `playwright install` fetched."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        yield browser
        browser.close()


@pytest.fixture
def context(browser, server):
    context = browser.new_context(base_url=server.url, viewport={"width": 1280, "height": 800})
    errors = []
    context.on("weberror", lambda error: errors.append(error.error))
    context.on("console", lambda message: "Content Security Policy" in message.text and errors.append(message.text))
    yield context
    context.close()
    assert not errors


@pytest.fixture
def page(context):
    return context.new_page()


@pytest.fixture
def dashboard_page(context, server, login_secret):
    context.add_cookies([{"name": LOGIN_COOKIE, "value": login_secret, "url": server.url}])
    return context.new_page()


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """CI runs these a second time, on PostgreSQL."""
    for item in items:
        if "settings" in item.fixturenames and "browser" not in item.fixturenames:
            item.add_marker("database")


QUICK_SVRT = {
    "stimuli": {"size_px": 64, "conditions": ["svrt-1", "svrt-4", "svrt-16"]},
    "protocol": {"correct_feedback_ms": 20, "incorrect_feedback_ms": 20, "streak": {"correct": 3, "max_images": 6}},
    "networks": [],
}


@pytest.fixture
def add_svrt(database):
    """Store a short SVRT study. Keywords are merged into its study file."""

    def add(status="open", **changes):
        fields = merged(merged(builtin("svrt").model_dump(mode="json"), QUICK_SVRT), changes)
        study = save_study(database, from_fields(fields), by="test")
        with database.write() as connection:
            set_status(connection, study, status, by="test")
            return study_by_id(connection, study.id)

    return add
