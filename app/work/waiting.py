"""The event loop's side of a running job: wait for it, and stop it at the deadline or when the caller leaves."""

import asyncio
import time
from collections.abc import AsyncIterator

import msgspec
from fastapi.sse import KEEPALIVE_COMMENT, EventSourceResponse
from starlette.requests import ClientDisconnect
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from app.problems import ProblemResponse
from app.work.jobs import Job

_POLL_SECONDS = 0.1
_KEEPALIVE_SECONDS = 10

Running = asyncio.Future[Response]


async def _poll(job: Job, running: Running) -> Response | None:
    await asyncio.wait([running], timeout=_POLL_SECONDS)
    if running.done():
        return running.result()
    job.check_deadline()  # The caller hears of it on time, even if the thread is far from a checkpoint.
    return job.refusal


async def response_of(job: Job, running: Running, receive: Receive) -> Response:
    # Most jobs end within the first poll, and are spared the task that listens for a disconnect.
    if response := await _poll(job, running):
        return response
    caller_left = asyncio.ensure_future(receive())
    try:
        while not (response := await _poll(job, running)):
            if caller_left.done():
                raise ClientDisconnect
        return response
    finally:
        caller_left.cancel()
        job.stop(ClientDisconnect())


class EventStream(EventSourceResponse):
    """`progress` events, and then one `result` or `problem` event."""

    def __init__(self, job: Job, running: Running, scope: Scope) -> None:
        self._job = job
        self._finished = False
        headers = {"Cache-Control": "no-cache", "X-Accel-Buffering": "no"}
        super().__init__(self._events(running, scope), headers=headers)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await super().__call__(scope, receive, send)
        finally:
            self._job.stop(ClientDisconnect())
            if not self._finished and self._job.refusal:
                self._job.refusal.leave_outcome(scope)

    async def _events(self, running: Running, scope: Scope) -> AsyncIterator[bytes]:
        sent: dict[str, tuple[int, int | None]] = {}
        quiet_since = time.monotonic()
        response = None
        while not response:
            response = await _poll(self._job, running)
            for stage, (done, total) in self._job.progress.copy().items():
                if sent.get(stage) != (done, total):
                    sent[stage] = done, total
                    yield _event(b"progress", msgspec.json.encode({"stage": stage, "done": done, "total": total}))
            if time.monotonic() > quiet_since + _KEEPALIVE_SECONDS:
                quiet_since = time.monotonic()
                yield KEEPALIVE_COMMENT
        self._finished = True
        if isinstance(response, ProblemResponse):
            response.leave_outcome(scope)
        yield _event(b"problem" if isinstance(response, ProblemResponse) else b"result", response.body)


def _event(name: bytes, json: bytes | memoryview) -> bytes:
    # Compact JSON is a single line, so a large reply need not be decoded and searched for line breaks.
    return b"".join([b"event: ", name, b"\ndata: ", json, b"\n\n"])
