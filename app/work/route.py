"""The kind of route that computes.

FastAPI would parse the body and validate every cell on the event loop. This route uses the endpoint's signature for
the schema alone: it reads the bytes, and parses, validates, calls the endpoint and renders in one worker thread, or
at once if the request is small.
"""

import asyncio
from collections.abc import Callable, Coroutine
from contextlib import ExitStack
from functools import partial
from typing import Any, get_type_hints

import numpy as np
from fastapi import Request, Response
from fastapi.routing import APIRoute

from app.auth import OWNER
from app.body.parsing import RequestParser
from app.rendering import format_asked, render, wants_events
from app.work import instant
from app.work.jobs import Job, Workload
from app.work.waiting import EventStream, response_of
from estimators.control import Control, controlled
from estimators.data.table import Data
from estimators.errors import FitwireError


class ComputeRoute(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        self._parser = RequestParser(get_type_hints(self.endpoint)["request"])
        return self._answer

    async def _answer(self, request: Request) -> Response:
        format = format_asked(request, self.name)  # A wrong one is refused before any work.
        workload: Workload = request.app.state.workload
        job, streams = Job(workload), wants_events(request)
        with ExitStack() as here:
            here.callback(job.release)
            body = await _read(request, job)
            compute = partial(self._compute, request, format, body)
            if len(body) <= instant.MOST_BYTES and format == "json" and not streams:
                await asyncio.sleep(0)  # Lets the other requests that have arrived take their places.
                if workload.is_calm() and (
                    response := workload.instant.attempt(lambda tight: compute(lambda _: tight, instant.needs_thread))
                ):
                    return response
            here.pop_all()  # From now on the thread releases the job.
        open_dataset = partial(request.app.state.catalog.open, owner=request.scope[OWNER])
        work = partial(compute, job.control, open_dataset)
        running = asyncio.get_running_loop().run_in_executor(workload.pool, job.run, work)
        if streams:
            return EventStream(job, running, request.scope)
        return await response_of(job, running, request.receive)

    def _compute(
        self,
        request: Request,
        format: str,
        body: memoryview,
        control_for: Callable[[int], Control],
        open_dataset: Callable[[str], Data],
    ) -> Response:
        with controlled(control_for(0)):
            parsed, rows = self._parser.parse(body, request.app.state.settings, open_dataset)
        with controlled(control_for(rows)):
            return render(request, self.name, format, self.endpoint(parsed), getattr(parsed, "means", False))


async def _read(request: Request, job: Job) -> memoryview:
    if request.headers.get("content-encoding", "identity") != "identity":
        detail = "The body must be plain JSON, with no Content-Encoding. Upload a compressed file to /v1/datasets."
        raise FitwireError("malformed_json", detail)
    declared = int(request.headers.get("content-length", 0))
    job.expect_body(declared)
    # NumPy asks the system for huge pages, which a large body fills in a fraction of the time.
    body, filled = np.empty(declared, np.uint8), 0
    async for chunk in request.stream():
        job.expect_body(end := filled + len(chunk))
        if end > len(body):
            body = np.append(body[:filled], np.empty(end, np.uint8))
        body.data[filled:end], filled = chunk, end
    return body.data[:filled]
