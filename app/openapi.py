"""Completes the generated schema with what the gate and the error handlers add to every endpoint."""

from typing import Any

from app.auth import bearer
from app.gate import PROTECTED_PATHS
from app.problems import MEDIA_TYPE
from app.schemas.problems import Problem

_REFUSALS = {
    "4XX": "Refused: 400 malformed JSON, 401 no valid key, 404 not found, 413 past a limit, 422 faulty data or options",
    "5XX": "Not done: 503 busy (see Retry-After), 504 past the time limit, 507 storage full",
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
    return schema
