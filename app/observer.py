"""Gives each request an id, a line in the log and a count in the metrics."""

import logging
import random
import re
import time
from http import HTTPMethod

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app import metrics
from app.logs import logger
from app.problems import OUTCOME, problem_for

_USABLE_ID = re.compile(rb"[A-Za-z0-9._:-]{1,64}")
_METHODS = frozenset(HTTPMethod)
_PROBES = ("/healthz", "/metrics")


class Observer:
    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        started = time.perf_counter()
        request_id = _request_id(scope)
        status = 0

        async def send_with_id(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message["headers"], (b"x-request-id", request_id)]
            await send(message)

        try:
            await self.app(scope, receive, send_with_id)
        except Exception as error:
            problem = problem_for(error)
            if status:
                problem.leave_outcome(scope)
                raise
            await problem(scope, receive, send_with_id)
        finally:
            _record(scope, request_id.decode(), status, time.perf_counter() - started)


def _request_id(scope: Scope) -> bytes:
    for name, value in scope["headers"]:
        if name == b"x-request-id" and _USABLE_ID.fullmatch(value):
            return bytes(value)
    return b"%016x" % random.getrandbits(64)


def _record(scope: Scope, request_id: str, status: int, seconds: float) -> None:
    # The route's pattern stands for the path, which may hold a dataset's id.
    route = getattr(scope.get("route"), "path", "other")
    method = scope["method"] if scope["method"] in _METHODS else "other"
    fields = {"request_id": request_id, "method": method, "route": route, "status": status, **scope.get(OUTCOME, {})}
    metrics.record(method, route, fields["status"], fields.get("code", ""), seconds)
    fields["milliseconds"] = round(seconds * 1000, 2)
    usual = logging.DEBUG if route in _PROBES and status == 200 else logging.INFO
    level = logging.ERROR if fields["status"] == 500 else usual
    if logger.isEnabledFor(level):
        # Unlike `logger.log`, this does not walk the stack to find its own line number.
        logger.handle(logger.makeRecord(logger.name, level, "", 0, "request", (), None, extra={"fields": fields}))
