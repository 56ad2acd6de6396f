import re

from fastapi.routing import iter_route_contexts

PUBLIC = {
    *("/healthz", "/openapi.json", "/docs", "/login", "/setup", "/static/{name:path}"),
    *("/s/{name}", "/s/{name}/enrol", "/s/{name}/leave"),
}


def test_every_other_route_needs_a_login(web_app, client, study):
    refused = 0
    for route in iter_route_contexts(web_app.routes):
        if route.path not in PUBLIC:
            path = re.sub(r"\{\w+(:\w+)?\}", "1", route.path.replace("{ref}", study.name))
            for method in route.methods:
                assert client.request(method, path).status_code == 401, (method, route.path)
                refused += 1
    assert refused > 40
