"""The OpenAPI schema: complete, committed, and true to what the service does."""

import json
import re
import subprocess
import sys
from pathlib import Path
from typing import get_args

import jsonschema_rs
import pytest

from estimators.options import Model, ModelType, Scale, Vcov
from openapi_examples import examples_for

ENDPOINTS = ["fit", "effects", "margins", "predictions", "tests", "compare", "tabulate"]
EXAMPLES = {f"{endpoint}/{name}": e["value"] for endpoint in ENDPOINTS for name, e in examples_for(endpoint).items()}


@pytest.fixture(scope="module")
def schema(client):
    return client.get("/openapi.json").json()


def nested(value):
    yield value
    for inner in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from nested(inner)


def test_committed_schema_is_current(schema):
    committed = json.loads((Path(__file__).parents[2] / "docs/openapi.json").read_bytes())
    assert committed == schema, "Run `make schema` and commit docs/openapi.json."


def test_every_field_is_described(schema):
    # Where a field and its type have the same words, the schema keeps them only on the type.
    definitions = {f"#/components/schemas/{name}": part for name, part in schema["components"]["schemas"].items()}
    undescribed = [
        f"{part.get('title')}.{name}"
        for part in nested(schema)
        if isinstance(part, dict) and part.get("type") == "object"
        for name, field in part.get("properties", {}).items()
        if not (field.get("description") or definitions.get(field.get("$ref"), {}).get("description"))
    ]
    assert undescribed == []


def test_names_suit_generated_clients(schema):
    ids = [operation["operationId"] for path in schema["paths"].values() for operation in path.values()]
    assert len(set(ids)) == len(ids)
    assert all(re.fullmatch("[a-z][A-Za-z]+", name) for name in ids)
    assert [name for name in schema["components"]["schemas"] if not re.fullmatch("[A-Z][A-Za-z]+", name)] == []


@pytest.mark.parametrize("name", EXAMPLES)
def test_example_succeeds_and_matches_the_schema(client, schema, name):
    endpoint, example = name.split("/")
    operation = schema["paths"][f"/v1/{endpoint}"]["post"]
    offered = operation["requestBody"]["content"]["application/json"]
    request = offered["examples"][example]["value"]
    response = client.post(f"/v1/{endpoint}", json=request)
    assert request == EXAMPLES[name]
    assert response.status_code == 200, response.text
    answered = operation["responses"]["200"]["content"]["application/json"]
    for content, value in [(offered, request), (answered, response.json())]:
        jsonschema_rs.validate({**content["schema"], "components": schema["components"]}, value)


def test_examples_show_every_option(schema):
    parts = list(nested(EXAMPLES))
    shown = {word for part in parts for word in (part if isinstance(part, dict) else [part]) if isinstance(word, str)}
    requests = [part for name, part in schema["components"]["schemas"].items() if name.endswith("Request")]
    options = {field for request in requests for field in request["properties"]} | Model.model_fields.keys()
    choices = {*get_args(ModelType), *get_args(Vcov), *get_args(Scale), "firth", "nls", "fitted"}
    assert (options | choices | {"frequency", "sampling", "analytic"}) - shown <= {"auto", "difference"}


def test_schemathesis_finds_no_fault(start_server, tmp_path):
    server = start_server(api_keys="schemathesis", timeout=5, workers=2)
    checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
    checks += ",response_headers_conformance,unsupported_method,ignored_auth"
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{server.url}/openapi.json", f"--checks={checks}"]
    command += ["--header=Authorization: Bearer schemathesis", "--seed=1", "--max-examples=20", "--no-shrink"]
    command += ["--phases=examples,coverage,fuzzing", "--suppress-health-check=all", "--generation-database=none"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout[-6000:] + result.stderr[-2000:]
