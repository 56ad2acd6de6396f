from playwright.sync_api import expect

from tests.collection.axe import assert_accessible
from tests.runs.helpers import queue
from tests.support import QUICK_NETWORK


def test_a_run_is_started_watched_and_cancelled(dashboard_page, study, processes):
    page = dashboard_page
    processes.start("worker")
    page.goto("/studies/polygons/runs")
    expect(page.get_by_text("No runs yet")).to_be_visible()
    page.get_by_label("Network").first.fill(QUICK_NETWORK["network"])
    page.locator("select[name=weights]").select_option("scratch")
    page.get_by_text("Recipe and other settings").click()
    page.locator("select[name=stop_at_convergence]").select_option("false")
    page.get_by_label("Epochs at most").fill("many")
    page.get_by_role("button", name="Start", exact=True).click()
    expect(page.get_by_role("alert")).to_contain_text("max_epochs")
    page.get_by_label("Epochs at most").fill("1000")
    page.get_by_role("button", name="Start", exact=True).click()

    page.get_by_role("link", name="test_resnet (scratch)").click()
    expect(page.get_by_role("img", name="Loss by training step").locator("circle").first).to_be_visible()
    expect(page.get_by_text("left")).to_be_visible()
    page.get_by_role("button", name="Cancel").click()
    expect(page.locator(".badge.cancelled")).to_be_visible()
    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Delete").click()
    expect(page.get_by_text("No runs yet")).to_be_visible()


def test_the_gallery_shows_the_stored_images(dashboard_page, study):
    dashboard_page.goto("/studies/polygons/stimuli")
    assert dashboard_page.locator(".gallery img").count() == 16 + 20
    expect(dashboard_page.locator(".gallery img").first).to_have_js_property("naturalWidth", 64)


def test_status_changes_are_logged(dashboard, study):
    page = dashboard.post("/studies/polygons/status", data={"status": "closed"})
    assert "Status: open → closed" in page.text
    assert dashboard.post("/studies/polygons/status", data={"status": "gone"}).status_code == 422


def test_markup_in_a_study_stays_text(dashboard, add_study):
    markup = "<script>alert(1)</script>"
    add_study(title=markup, description=markup, protocol={"labels": {"1": markup}})
    run = dashboard.post("/api/v1/runs?study=polygons", json={"label": markup}).json()[0]
    for path in ("/", *(f"/studies/polygons{tail}" for tail in ("", "/stimuli", "/runs", f"/runs/{run['id']}"))):
        text = dashboard.get(path).text
        assert "&lt;script&gt;" in text
        assert markup not in text


def test_the_pages_are_accessible_and_fit_a_phone(dashboard_page, settings, database, study):
    (run_id,) = queue(settings, database, study)
    dashboard_page.set_viewport_size({"width": 390, "height": 800})
    tabs = (
        f"/studies/polygons{tail}"
        for tail in ("", "/stimuli", "/runs", f"/runs/{run_id}", "/results", "/data", "/edit")
    )
    for path in ("/", "/login", "/account", "/docs", "/studies/new", "/nowhere", *tabs):
        dashboard_page.goto(path)
        assert dashboard_page.evaluate("document.documentElement.scrollWidth") == 390, path
        assert_accessible(dashboard_page)


def test_the_participants_page_is_sent_compressed(client, study):
    for path in ("/s/polygons", "/static/participant/main.js"):
        assert client.get(path).headers["content-encoding"] == "gzip"


def test_static_files_are_revalidated_and_nothing_else_is_served(client):
    etag = client.get("/static/dashboard.css").headers["etag"]
    assert client.get("/static/dashboard.css", headers={"if-none-match": etag}).status_code == 304
    assert client.get("/static/dashboard.js", headers={"if-none-match": etag}).status_code == 200
    assert client.get("/static/__init__.py").status_code == 404
