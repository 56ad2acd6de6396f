"""Requests generated from the OpenAPI description, valid and invalid."""

import os

import hypothesis
import schemathesis
from schemathesis import GenerationMode

from app.accounts.tokens import issue_token
from tests.collection.play import play_over_http

EXAMPLES = int(os.environ.get("EYETOEYE_TEST_API_EXAMPLES", "5"))


def test_no_request_causes_a_server_error(web_app, client, database, study, login_secret):
    play_over_http(client, database, study)
    with database.write() as connection:
        bearer = {"Authorization": f"Bearer {issue_token(connection, 'api', 1)}"}
    statuses = set()

    @hypothesis.settings(
        max_examples=EXAMPLES, derandomize=True, deadline=None, suppress_health_check=list(hypothesis.HealthCheck)
    )
    @hypothesis.given(data=hypothesis.strategies.data())
    def check(operation, mode, data):
        case = data.draw(operation.as_strategy(generation_mode=mode))
        # A generated name would only ever be answered with 404.
        for place, name in ((case.query, "study"), (case.path_parameters, "ref")):
            if isinstance(place, dict) and name in place and mode == GenerationMode.POSITIVE:
                place[name] = study.name
        statuses.add(status := case.call(headers=bearer).status_code)
        assert status < 500

    for operation in schemathesis.openapi.from_asgi("/openapi.json", web_app).get_all_operations():
        for mode in GenerationMode:
            check(operation.ok(), mode)
    assert {200, 404, 422} <= statuses
