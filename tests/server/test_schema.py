"""Schemathesis sends what the OpenAPI document allows, and what it does not."""

import pytest
import schemathesis
from hypothesis import HealthCheck, given, settings
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi import checks

TOKEN = "s3cret"
CHECKS = [
    not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_schema_conformance,
]


@pytest.fixture(scope="module")
def schema(launch, trained):
    return schemathesis.openapi.from_url(f"{launch(trained, token=TOKEN).url}/openapi.json")


@pytest.mark.parametrize("mode", schemathesis.GenerationMode)
@pytest.mark.parametrize("route", ["/predict", "/model/parse"])
def test_no_body_gives_a_server_error_or_an_undocumented_answer(schema, route, mode):
    @given(schema[route]["POST"].as_strategy(generation_mode=mode))
    @settings(max_examples=50, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
    def send(case):
        case.call_and_validate(headers={"Authorization": f"Bearer {TOKEN}"}, checks=CHECKS)

    send()


@pytest.mark.parametrize("route", ["/health", "/model", "/metrics", "/status", "/version"])
@pytest.mark.parametrize("token", [TOKEN, "wrong"])
def test_the_other_routes_answer_as_documented(schema, route, token):
    schema[route]["GET"].Case().call_and_validate(params={"token": token}, checks=CHECKS)
