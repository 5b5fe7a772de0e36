"""Completes the generated schema with what signatures do not show: keys, refusals, events and examples."""

from typing import Any

from app.auth import bearer
from app.gate import PROTECTED_PATHS
from app.problems import MEDIA_TYPE
from app.rendering import describe_formats
from app.schemas.problems import Problem
from openapi_examples import examples_for

_REFUSALS = {
    "4XX": "Refused: 400 malformed JSON, 401 no valid key, 404 not found, 413 past a limit, 422 faulty data or options",
    "5XX": "Not done: 503 busy (see Retry-After), 504 past the time limit, 507 storage full",
}
_EVENTS = {
    "type": "string",
    "description": "With `Accept: text/event-stream`: `progress` events, then one `result` or `problem` event.",
}


def completed(schema: dict[str, Any]) -> dict[str, Any]:
    components = schema["components"]
    for name in ("HTTPValidationError", "ValidationError"):
        components["schemas"].pop(name, None)
    components["schemas"]["Problem"] = Problem.model_json_schema()
    components["securitySchemes"] = {
        bearer.scheme_name: bearer.model.model_dump(mode="json", by_alias=True, exclude_none=True)
    }
    problem = {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
    for path, operations in schema["paths"].items():
        if path.startswith(PROTECTED_PATHS):
            for operation in operations.values():
                operation["security"] = [{bearer.scheme_name: []}]
                operation["responses"].pop("422", None)
                operation["responses"] |= {
                    status: {"description": text, "content": problem} for status, text in _REFUSALS.items()
                }
                if "Estimation" in operation["tags"]:
                    _complete_estimation(operation)
    return schema


def _complete_estimation(operation: dict[str, Any]) -> None:
    operation["responses"]["200"]["content"]["text/event-stream"] = {"schema": _EVENTS}
    describe_formats(operation)
    # FastAPI's own `openapi_examples` drops every null, and a fitted model needs its nulls.
    operation["requestBody"]["content"]["application/json"]["examples"] = examples_for(operation["operationId"])
