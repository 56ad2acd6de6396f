"""What a read-only token can learn, from every route that there is."""

import re

from fastapi.routing import iter_route_contexts

from app.accounts.tokens import issue_token
from app.store.tables.accounts import accounts
from tests.collection.play import play_over_http
from tests.studies.samples import post_trials

CODE, PROLIFIC_ID, IMPORTED_ID = "C0DE1234", "5f3a9c0b7d2e4f6a8b1c3d5e", "6a1b2c3d4e5f6a7b8c9d0e1f"


def test_a_read_only_token_finds_no_recruiters_id_or_code(web_app, client, dashboard, database, add_study):
    recruitment = {"platform": "prolific", "exits": {"finished": CODE}}
    study = add_study(recruitment=recruitment, description=f"Pays by {CODE}", text={"debrief": f"Your code is {CODE}."})
    play_over_http(client, database, study, query=f"PROLIFIC_PID={PROLIFIC_ID}")
    rows = f"participant,condition,category,response\n{IMPORTED_ID},base,1,1\n"
    assert "go" in post_trials(dashboard, "/studies/polygons/imports", {f"{IMPORTED_ID}.csv": rows})
    with database.write() as connection:
        token = issue_token(connection, "api", connection.scalar(accounts.select()), read_only=True)

    values = {"ref": "polygons", "name": "polygons", "format_name": "csv"}
    opened = []
    for route in iter_route_contexts(web_app.routes):
        if "GET" in route.methods and not route.path.endswith(".js"):
            path = re.sub(r"{(\w+)[^}]*}", lambda found: values.get(found[1], "1"), route.path)
            response = client.get(path, headers={"Authorization": f"Bearer {token}"})
            assert not re.search(f"{CODE}|{PROLIFIC_ID}|{IMPORTED_ID}", response.text), path
            opened += [path] * response.is_success
    assert {"/api/v1/studies/polygons", "/studies/polygons/results", "/studies/polygons/data/csv"} <= set(opened)
    assert dashboard.get("/api/v1/studies/polygons").json()["definition"]["recruitment"]["exits"]["finished"] == CODE


def test_names_in_imported_files_leave_only_in_a_logged_download(dashboard, study):
    rows = f"participant,condition,category,response\n{IMPORTED_ID},base,1,1\n"
    post_trials(dashboard, "/studies/polygons/imports", {f"{PROLIFIC_ID}.csv": rows})
    assert not re.search(f"{PROLIFIC_ID}|{IMPORTED_ID}", dashboard.get("/studies/polygons/data").text)
    assert dashboard.post("/studies/polygons/imports/1/names").text.splitlines()[1:] == [
        f"observer,imported-001,{IMPORTED_ID}",
        f"file,,{PROLIFIC_ID}.csv",
    ]
    assert "Original names in import 1 downloaded" in dashboard.get("/studies/polygons").text
