"""One exchange with the server: retries, server-sent events, and problems as exceptions."""

import random
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import httpx
import msgspec

from app.client.errors import Busy, Problem, problem
from app.progress import Progress
from estimators.errors import quoted

LONGEST_WAIT = 60


@dataclass(frozen=True)
class Connection:
    http: httpx.Client
    retries: int

    def send(self, method: str, path: str, progress: Progress | None = None, **request: Any) -> Any:
        """The decoded reply. Only `busy` is retried: the server gives it having stored nothing."""
        for attempt in range(self.retries):
            try:
                return self._exchange(method, path, progress, request)
            except Busy as busy:
                if progress:
                    progress("server busy, retry", attempt + 1, None)
                # Never sooner than asked, later each time, and not in step with other callers.
                time.sleep(min(busy.retry_after * 1.5**attempt * random.uniform(1, 1.25), LONGEST_WAIT))
        return self._exchange(method, path, progress, request)

    def _exchange(self, method: str, path: str, progress: Progress | None, request: dict[str, Any]) -> Any:
        try:
            with self.http.stream(method, path, **request) as response:
                if response.headers.get("content-type", "").startswith("text/event-stream"):
                    return self._follow(response, progress)
                if response.is_success:
                    return msgspec.json.decode(response.read() or b"null")
                raise self._refusal(response, response.read())
        except (httpx.RequestError, msgspec.DecodeError) as error:
            raise self._failure(f"{type(error).__name__}: {error}") from error

    def _follow(self, response: httpx.Response, progress: Progress | None) -> Any:
        result = None
        # Reading to the end, past the result, keeps the connection for the next request.
        for name, data in _events(response):
            if name == b"problem":
                raise self._refusal(response, data)
            if name == b"result":
                result = msgspec.json.decode(data)
            elif name == b"progress" and progress:
                step = msgspec.json.decode(data)
                progress(step["stage"], step["done"], step["total"])
        if result is None:
            raise self._failure("the answer ended before its result")
        return result

    def _refusal(self, response: httpx.Response, body: bytes | bytearray) -> Problem:
        try:
            fields = msgspec.json.decode(body)
            error = problem(fields["code"], fields["detail"], fields["names"])
            error.status = fields["status"]
        except (msgspec.DecodeError, LookupError, TypeError):  # A proxy's own error page, say.
            error = self._failure(f"HTTP {response.status_code}, {quoted(body[:200].decode(errors='replace'))}")
            error.status = response.status_code
        error.request_id = response.headers.get("x-request-id")
        with suppress(KeyError, ValueError):
            error.retry_after = max(0, int(response.headers["retry-after"]))
        return error

    def _failure(self, cause: str) -> Problem:
        address = str(self.http.base_url.copy_with(userinfo=b"")).rstrip("/")
        way_out = "Check the address, or start a server with `fitwire serve`."
        return problem("connection_failed", f"No answer from fitwire at {address} ({cause}). {way_out}")


def _events(response: httpx.Response) -> Iterator[tuple[bytes, bytearray]]:
    """The name and data of each event. A result can be one line of 100 MB, so it stays bytes and is scanned once."""
    name, line = b"", bytearray()
    for chunk in response.iter_bytes():
        *ends, rest = chunk.split(b"\n")
        for end in ends:
            line += end
            if line.startswith(b"event:"):
                name = bytes(line[6:].strip())
            elif line.startswith(b"data:"):
                del line[:5]
                yield name, line
            line = bytearray()
        line += rest
