"""Bounds on how much one worker takes on. Safe to use from the event loop and from threads."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from app import metrics
from estimators.errors import FitwireError


def busy(what: str) -> FitwireError:
    return FitwireError("busy", f"The server is at its limit of {what}. Try again shortly.")


class Places:
    """A fixed amount of room. Whoever finds it taken is refused at once."""

    def __init__(self, room: int, what: str) -> None:
        self._room = room
        self._what = what
        self.taken = 0
        self._lock = threading.Lock()

    @contextmanager
    def place(self, size: int = 1) -> Iterator[None]:
        with self._lock:
            if self.taken + size > self._room:
                raise busy(self._what)
            self.taken += size
        try:
            yield
        finally:
            with self._lock:
                self.taken -= size


class Turns:
    """Lets a few threads work at once, and the others in the order that they came."""

    def __init__(self, at_once: int) -> None:
        self._at_once = at_once
        self._line: list[object] = []
        self._moved = threading.Condition()

    @contextmanager
    def turn(self, while_waiting: Callable[[int], None]) -> Iterator[None]:
        """`while_waiting` is told the position in the queue, several times a second, and gives up by raising."""
        ticket = object()
        try:
            with self._moved, metrics.long_requests.labels("queued").track_inprogress():
                self._line.append(ticket)
                while (ahead := self._line.index(ticket)) >= self._at_once:
                    while_waiting(ahead - self._at_once + 1)
                    self._moved.wait(0.1)
            with metrics.long_requests.labels("running").track_inprogress():
                yield
        finally:
            with self._moved:
                self._line.remove(ticket)
                self._moved.notify_all()
