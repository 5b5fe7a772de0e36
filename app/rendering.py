"""The one place where a reply becomes a response. It runs under the job's limits."""

import base64
from typing import Any

import msgspec
from fastapi import Request, Response

from app import reports
from app.reports.document import Reply
from app.reports.json_text import to_json
from estimators.control import current
from estimators.errors import FitwireError

_SLICE_ROWS = 2_000
_INERT = {
    "X-Content-Type-Options": "nosniff",
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'",
}


def format_asked(request: Request, endpoint: str) -> str:
    if not request.scope["query_string"]:
        return "json"
    format, *others = request.query_params.getlist("format") or ["json"]
    if others:
        raise FitwireError("invalid_request", "`format` is given more than once. Ask for one at a time.")
    reports.check_format(endpoint, format)
    return format


def wants_events(request: Request) -> bool:
    return "text/event-stream" in request.headers.get("accept", "")


def render(request: Request, endpoint: str, format: str, reply: Reply, at_means: bool) -> Response:
    """`endpoint` names the kind of reply, such as `fit`; `request` holds what the caller asked for."""
    media_type = reports.MEDIA_TYPES[format]
    if format == "json":
        return Response(to_json({name: _in_slices(part) for name, part in reply.items()}), media_type=media_type)
    content = reports.write(endpoint, reply, format, at_means)
    if wants_events(request):  # An event holds one line of JSON.
        text = (base64.b64encode(content) if format == "png" else content).decode()
        return Response(to_json({"media_type": media_type, "content": text}))
    return Response(content, headers=_INERT, media_type=media_type)


def _in_slices(part: Any) -> Any:
    """Encode a long list of rows bit by bit. The encoder holds the GIL, and between slices other requests get it."""
    if not isinstance(part, list) or len(part) <= _SLICE_ROWS:
        return part
    text = bytearray()
    for start in range(0, len(part), _SLICE_ROWS):
        current().checkpoint()
        text[-1:] = b"," if start else b"["
        text += to_json(part[start : start + _SLICE_ROWS])[1:]
    return msgspec.Raw(text)


def describe_formats(operation: dict[str, Any]) -> None:
    """Add `format` and its media types to an endpoint's OpenAPI operation."""
    formats = reports.formats_for(operation["operationId"])
    description = f"The result as a table{' or a plot' if 'svg' in formats else ''} instead of JSON."
    schema = {"type": "string", "enum": formats, "default": "json"}
    operation["parameters"] = [{"name": "format", "in": "query", "description": description, "schema": schema}]
    for format in formats:
        schema = {"type": "string", "format": "binary"} if format == "png" else {"type": "string"}
        operation["responses"]["200"]["content"].setdefault(reports.MEDIA_TYPES[format], {"schema": schema})
