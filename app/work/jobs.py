"""One request's work, from admission to the thread that computes it.

A job starts out quick and runs at once. It becomes long when its body or its data is large, or when it has used a
quarter of a second of processor time. Long jobs take turns, so quick ones never queue behind them.
"""

import math
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

from starlette.responses import Response

from app.problems import ProblemResponse, problem_for
from app.settings import Settings
from app.siblings import LongWork
from app.work.instant import MOST_REQUESTS, Instant
from app.work.lanes import Places, Turns, busy
from app.work.memory import Tidier, return_freed_memory
from estimators.control import Control
from estimators.errors import FitwireError

LARGE_BODY_BYTES = 4_000_000
LARGE_ROWS = 100_000
QUICK_SECONDS = 0.25


class Workload:
    """The room that all jobs of one worker share."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.pool = ThreadPoolExecutor(settings.max_requests, "job")
        self.requests = Places(settings.max_requests, "requests (FITWIRE_MAX_REQUESTS)")
        self.long_requests = Places(
            settings.max_long_running + settings.max_long_queued, "long requests (FITWIRE_MAX_LONG_QUEUED)"
        )
        self.large_bodies = Places(
            max(settings.max_memory, settings.max_body_bytes), "memory for large bodies (FITWIRE_MAX_MEMORY)"
        )
        self.turns = Turns(settings.max_long_running)
        self.long_work = LongWork()
        self.tidier = Tidier()
        self.instant = Instant(settings)

    def is_calm(self) -> bool:
        """Beside a long job, an instant attempt would spend its time waiting for the GIL."""
        return self.requests.taken <= MOST_REQUESTS and not self.long_requests.taken


class Stopped(Exception):
    """Unwinds a computation. It is no `FitwireError`, which a bootstrap would count as a failed replicate."""


class Job:
    def __init__(self, workload: Workload) -> None:
        self.refusal: ProblemResponse | None = None
        """Set once the job has been told to stop."""
        self.progress: dict[str, tuple[int, int | None]] = {}
        """The latest steps done and total of each stage."""
        self._workload = workload
        self._settings = workload.settings
        self._held = ExitStack()
        self._held.enter_context(workload.requests.place())
        self._body_bytes = 0
        self._is_long = self._has_turn = False
        self._deadline = math.inf

    def expect_body(self, size: int) -> None:
        """Make room for a body of this size before it is read, or refuse it."""
        if size > (limit := self._settings.max_body_bytes):
            detail = f"The body is past the limit of {limit:,} bytes (FITWIRE_MAX_BODY_BYTES)."
            raise FitwireError("too_large", f"{detail} Upload the data to /v1/datasets and send its id as `data`.")
        if size > max(LARGE_BODY_BYTES, self._body_bytes):
            self._become_long()
            self._held.enter_context(self._workload.large_bodies.place(size - self._body_bytes))
            self._body_bytes = size

    def control(self, rows: int) -> Control:
        """The terms on which the engine may work through this many rows."""
        if rows >= LARGE_ROWS:
            self._take_turn()
        threads = 1
        if rows > 1 or self._has_turn:  # Scoring one row is spared the look at the other workers.
            sharing = self._workload.long_work.count() + (not self._has_turn)
            threads = max(1, self._settings.threads // max(sharing, 1))
        return Control(self._settings, threads, checkpoint=self.checkpoint, progress=self._report)

    def run(self, work: Callable[[], Response]) -> Response:
        """Do the work in this thread. Errors become responses here, so that no traceback keeps its arrays alive."""
        self._thread = threading.get_ident()
        self._quick_until = time.monotonic() + QUICK_SECONDS
        self._modules, self._processor_start = len(sys.modules), time.thread_time()
        self._deadline = time.monotonic() + self._settings.timeout
        try:
            if self._is_long:
                self._take_turn()
            return work()
        except Exception as error:
            return self.refusal or problem_for(error)
        finally:
            self._deadline = math.inf
            if self.refusal and self._has_turn:
                return_freed_memory()
            self.release()

    def release(self) -> None:
        self._held.close()

    def stop(self, reason: Exception) -> None:
        self.refusal = self.refusal or problem_for(reason)

    def check_deadline(self) -> None:
        if time.monotonic() > self._deadline:
            detail = f"The work ran past the limit of {self._settings.timeout:g} seconds (FITWIRE_TIMEOUT)."
            self.stop(FitwireError("timeout", f"{detail} Use fewer rows, terms or replicates, or raise the limit."))

    def checkpoint(self) -> None:
        self.check_deadline()
        # Only the job's own thread waits for a turn: a block thread may be needed by the jobs ahead.
        if not (self.refusal or self._has_turn) and threading.get_ident() == self._thread and self._has_run_long():
            try:
                self._take_turn()
            except FitwireError as error:
                self.stop(error)
        if self.refusal:
            raise Stopped

    def _has_run_long(self) -> bool:
        # Neither waiting on a crowded machine nor loading a library for the first time is the request's doing.
        if len(sys.modules) != self._modules:
            self._modules, self._processor_start = len(sys.modules), time.thread_time()
        return time.monotonic() > self._quick_until and time.thread_time() - self._processor_start > QUICK_SECONDS

    def _become_long(self) -> None:
        if not self._is_long:
            self._held.enter_context(self._workload.long_requests.place())
            self._held.callback(self._workload.tidier.job_ended)
            self._is_long = True

    def _take_turn(self) -> None:
        if self._has_turn:
            return
        self._become_long()
        joined = time.monotonic()

        def while_waiting(position: int) -> None:
            self._report("queued", position, None)
            if self.refusal:
                raise Stopped
            if time.monotonic() > joined + self._settings.queue_timeout:
                raise busy("waiting time (FITWIRE_QUEUE_TIMEOUT)")

        remaining, self._deadline = self._deadline - joined, math.inf
        self._held.enter_context(self._workload.turns.turn(while_waiting))
        self._held.enter_context(self._workload.long_work.counting(id(self)))
        self._has_turn = True
        self._deadline = time.monotonic() + remaining

    def _report(self, stage: str, done: int, total: int | None) -> None:
        self.progress[stage] = done, total
