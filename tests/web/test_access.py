"""Routes get their studies from app.web.access, and from nowhere else."""

import ast
import inspect
import re
from pathlib import Path

import pytest
from fastapi.routing import iter_route_contexts

from app.errors import ForbiddenError
from app.studies import study as stored_studies
from app.web import access

LOOK_UPS = {
    name
    for name, function in inspect.getmembers(stored_studies, inspect.isfunction)
    if "connection" in inspect.signature(function).parameters
}
QUERY_OF_STUDIES = re.compile(r"\bstudies\.select\(|\bselect\(studies\b")


def look_ups_in(source):
    nodes = list(ast.walk(ast.parse(source)))
    names = {node.name for node in nodes if isinstance(node, ast.alias)}
    names |= {node.attr for node in nodes if isinstance(node, ast.Attribute)}
    return sorted(names & LOOK_UPS) + QUERY_OF_STUDIES.findall(source)


def test_no_other_module_of_the_web_layer_looks_a_study_up():
    home = Path(access.__file__)
    found = {path: look_ups_in(path.read_text()) for path in home.parent.rglob("*.py")}
    assert [path for path, names in found.items() if names] == [home]


@pytest.mark.parametrize(
    "source",
    [
        "from app.studies.study import find_study as find",
        "lazy from app.studies.study import latest_studies",
        "study.study_by_id(connection, 1)",
        "sa.select(studies.c.definition)",
    ],
)
def test_each_way_of_looking_up_is_noticed(source):
    assert look_ups_in(source)


def test_a_refusal_there_reaches_every_route_about_one_study(web_app, dashboard, study, monkeypatch):
    run_id = dashboard.post("/api/v1/runs?study=polygons", json={}).json()[0]["id"]
    requests = [("GET", f"/api/v1/{rows}?study=polygons") for rows in ("observers", "trials", "runs", "estimates")]
    requests += [("POST", "/api/v1/runs?study=polygons")]
    requests += [("GET", f"/api/v1/runs/{run_id}"), ("POST", f"/api/v1/runs/{run_id}/cancel")]
    for route in iter_route_contexts(web_app.routes):
        if "{ref}" in route.path:
            path = re.sub(r"\{\w+(:\w+)?\}", "1", route.path.replace("{ref}", study.name))
            requests += [(method, path) for method in route.methods]

    def refuse(connection, ref_or_id):
        raise ForbiddenError("Not this study.")

    with monkeypatch.context() as patches:
        patches.setattr(access, "_look_up", refuse)
        for method, path in requests:
            assert dashboard.request(method, path, json={}).status_code == 403, (method, path)
    assert len(requests) > 40
    assert dashboard.get(f"/api/v1/runs/{run_id}").json()["status"] == "queued"
