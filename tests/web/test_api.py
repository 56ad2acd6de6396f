import csv
import io
import random

import pytest

from app.store.tables.trials import observers, trials
from app.store.trials import FIELDS
from tests.support import quick_definition


def add_observer(database, study, name, count, source="collected", group="humans"):
    rng = random.Random(name)
    with database.write() as connection:
        row = observers.insert().values(study_id=study.id, name=name, group=group, kind="human", source=source)
        observer_id = connection.scalar(row.returning(observers.c.id))
        fixed = {"study_id": study.id, "observer_id": observer_id, "phase": "test", "category": "1", "expected": "1"}
        responses = [rng.choice("13") for _ in range(count)]
        rows = [
            fixed | {"position": i, "condition": study.conditions[i % 5], "response": each, "correct": each == "1"}
            for i, each in enumerate(responses, 1)
        ]
        connection.execute(trials.insert(), rows)
    return observer_id, responses


def test_paging_is_stable_while_rows_come_and_go(dashboard, database, study):
    first, _ = add_observer(database, study, "a", 10)
    add_observer(database, study, "b", 10)
    page = dashboard.get("/api/v1/trials?limit=12").json()
    with database.write() as connection:
        connection.execute(observers.delete().where(observers.c.id == first))
    add_observer(database, study, "c", 4)
    rest = dashboard.get("/api/v1/trials", params={"limit": 12, "cursor": page["next_cursor"]}).json()
    seen = [(row["observer"], row["position"]) for row in page["items"] + rest["items"]]
    assert seen == [(name, i + 1) for name, count in [("a", 10), ("b", 10), ("c", 4)] for i in range(count)]
    assert rest["next_cursor"] is None


def test_filters_and_csv_agree_and_previews_stay_out(dashboard, database, add_study):
    study, other = add_study(), add_study(name="other")
    add_observer(database, study, "007", 10)
    add_observer(database, study, "rehearsal", 10, source="preview", group="previews")
    add_observer(database, other, "007", 10)
    query = "/api/v1/trials?study=polygons&condition=rot1"
    items = dashboard.get(query).json()["items"]
    rows = list(csv.DictReader(io.StringIO(dashboard.get(f"{query}&format=csv").text)))
    assert [(row["observer"], row["position"]) for row in items] == [("007", 1), ("007", 6)]
    assert [row["id"] for row in rows] == [str(row["id"]) for row in items]
    assert list(rows[0]) == list(items[0]) == list(FIELDS)
    (preview,) = dashboard.get("/api/v1/observers?source=preview").json()["items"]
    assert (preview["name"], preview["trials"], preview["study"]) == ("rehearsal", 10, "polygons")


def test_estimates_are_those_of_the_trials(dashboard, database, study):
    _, responses = add_observer(database, study, "a", 20)
    found = dashboard.get("/api/v1/estimates?study=polygons&metric=accuracy&observer=a").json()
    assert next(each["value"] for each in found if each["condition"] is None) == responses.count("1") / 20


def test_a_study_can_be_added_and_opened(dashboard):
    body = quick_definition().model_dump(mode="json")
    assert dashboard.post("/api/v1/studies", json=body).json()["status"] == "draft"
    assert dashboard.post("/api/v1/studies", json=body).status_code == 409
    assert dashboard.patch("/api/v1/studies/polygons", json={"status": "open"}).json()["status"] == "open"
    assert [each["ref"] for each in dashboard.get("/api/v1/studies").json()["items"]] == ["polygons"]


def test_bad_requests_name_their_cause(dashboard, study):
    for query, status, cause in [
        ("trials?limit=0", 422, "limit"),
        ("trials?cursor=99999999999999999999", 422, "cursor"),
        ("trials?phase=practice", 422, "phase"),
        ("trials?observer=%00", 422, "observer"),
        ("trials?conditon=base", 422, "conditon"),
        ("trials?study=nonesuch", 404, "nonesuch"),
        ("trials?study=polygons@2", 404, "polygons@2"),
        ("estimates", 422, "study"),
        ("runs/7", 404, "run 7"),
    ]:
        response = dashboard.get(f"/api/v1/{query}")
        assert (response.status_code, cause in response.json()["detail"]) == (status, True), query
    assert dashboard.post("/api/v1/studies", content=b" " * 1_000_001).status_code == 413


@pytest.mark.parametrize("path", ["/healthz", "/openapi.json", "/docs"])
def test_public_pages_need_no_login_and_no_other_site(client, path):
    response = client.get(path)
    assert response.status_code == 200
    assert "https://" not in response.text
