"""Turns every error into an `application/problem+json` response."""

import http.client
import json
from collections.abc import Iterable, Mapping
from itertools import islice
from typing import Any

from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from app.body.faults import in_words
from app.logs import failure
from estimators.errors import FitwireError

MEDIA_TYPE = "application/problem+json"
MAX_BYTES = 4000
OUTCOME = "fitwire.outcome"
"""The key in the ASGI scope under which a problem leaves its status and code for the log."""

_STATUS = {
    "malformed_json": 400,
    "unauthorized": 401,
    "not_found": 404,
    "too_large": 413,
    "busy": 503,
    "timeout": 504,
    "storage_full": 507,
}
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "1"}}


class ProblemResponse(Response):
    media_type = MEDIA_TYPE

    def __init__(
        self, status: int, code: str, detail: str, names: Iterable[str] = (), headers: Mapping[str, str] | None = None
    ) -> None:
        self.outcome: dict[str, Any] = {"status": status, "code": code}
        title = http.client.responses.get(status, "Client Closed Request")
        shown = list(islice(names, 500))
        problem = {"type": "about:blank", "title": title, **self.outcome, "detail": detail, "names": shown}
        while len(json.dumps(detail)) > MAX_BYTES * 2 // 3:
            problem["detail"] = detail = f"{detail[: len(detail) // 3]} ... {detail[-len(detail) // 3 :]}"
        while len(body := json.dumps(problem)) > MAX_BYTES:
            del shown[len(shown) * 3 // 4 :]
        super().__init__(body, status, headers or _HEADERS.get(status))

    def leave_outcome(self, scope: Scope) -> None:
        scope[OUTCOME] = self.outcome

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        self.leave_outcome(scope)
        await super().__call__(scope, receive, send)


def problem_for(error: BaseException) -> ProblemResponse:
    match error:
        case FitwireError():
            return ProblemResponse(_STATUS.get(error.code, 422), error.code, error.detail, error.names)
        case RequestValidationError():
            return ProblemResponse(422, "invalid_request", in_words(error.errors()))
        case HTTPException(status_code=404):
            return ProblemResponse(404, "not_found", "There is nothing at this path. /docs lists the endpoints.")
        case HTTPException(status_code=405, headers=headers):
            detail = "This path does not take that method. The Allow header lists those it takes."
            return ProblemResponse(405, "invalid_request", detail, headers=headers)
        case ClientDisconnect():
            return ProblemResponse(499, "disconnected", "The caller left before the answer was ready.")
        case RecursionError():  # The JSON parser's own guard, which data may trip whenever a column is first read.
            detail = "The request is nested far past the limit (FITWIRE_MAX_NESTING). Send flat columns or records."
            return ProblemResponse(413, "too_large", detail)
        case MemoryError():
            detail = "The server ran out of memory short of its limit (FITWIRE_MAX_MEMORY). Use fewer rows or terms."
            return ProblemResponse(413, "too_large", detail)
    detail = "This is a fault in fitwire, not in the request. The server's log has it under the X-Request-ID header."
    problem = ProblemResponse(500, "internal_error", detail)
    problem.outcome |= failure(error)
    return problem


async def handle(_: Request, error: Exception) -> Response:
    return problem_for(error)
