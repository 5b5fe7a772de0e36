"""The requests that Swagger UI offers, in one JSON file per endpoint. The tests post every one."""

import json
from importlib.resources import files
from typing import Any


def examples_for(endpoint: str) -> dict[str, Any]:
    """OpenAPI example objects by name: each has a `summary`, and the request as its `value`."""
    examples: dict[str, Any] = json.loads(files(__name__).joinpath(f"{endpoint}.json").read_bytes())
    return examples
