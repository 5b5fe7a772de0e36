"""The same sums on a Dask cluster. Parts are loaded once and stay on the workers; only kernels and sums travel."""

import asyncio
import logging
import threading
import time
from collections.abc import Callable, Coroutine, Sequence
from concurrent.futures import CancelledError, Future, wait
from dataclasses import dataclass, replace
from functools import cache, partial
from importlib.metadata import version
from typing import Any, Generic, cast

from estimators.control import Control, controlled, current
from estimators.engine.frame import Frame
from estimators.engine.rows import Rows
from estimators.engine.sums import add
from estimators.engine.threads import Job, Sum, computing
from estimators.errors import FitwireError

ANSWER_SECONDS = 4
"""How long a new request waits for the scheduler."""
PATIENCE_SECONDS = 10
"""How long running work waits for a silent scheduler, or for lost workers to be replaced."""
_POLL_SECONDS = 0.05
_GATHERED_AT_ONCE = 16

_SILENT = "its scheduler does not answer"
_OTHER_SOFTWARE = "its scheduler and workers do not all have this release of fitwire installed"

_connections: dict[str, Future[Any]] = {}
_connecting = threading.Lock()


class Cluster:
    def __init__(self, scheduler: str) -> None:
        try:
            import distributed
        except ImportError:
            raise _unavailable("Dask is not installed; install fitwire with its `dask` extra") from None
        self._distributed: Any = distributed
        with _connecting:
            connection = _connections.get(scheduler)
            if connection is None or (connection.done() and not _is_open(connection.result())):
                connection = _connections[scheduler] = _begin(self._connect(scheduler))
        if not (_finishes(connection, ANSWER_SECONDS) and _is_open(connection.result())):
            raise _unavailable(_SILENT)
        self._client = connection.result()
        try:
            self._require_workers(patience=0)
        except OSError:
            raise _unavailable(_SILENT) from None

    async def _connect(self, scheduler: str) -> Any:
        try:
            return await self._distributed.Client(
                scheduler, timeout=ANSWER_SECONDS / 2, set_as_default=False, asynchronous=True
            )
        except Exception as error:
            logging.getLogger(__name__).error("Connecting to the Dask scheduler failed: %s", error)
            return None

    def start(self, work: Callable[[Any], Any], jobs: Sequence[Any], name: str) -> list[Any]:
        """Futures of `work` on each job. Dask recomputes those that a lost worker held."""
        control = Control(current().limits, threads=1, block_rows=current().block_rows)
        task = partial(_run_on_worker, _release(), control, work)
        # Dask learns how long tasks take, and so where to run them, by their name.
        return list(self._client.map(task, list(jobs), key=f"fitwire-{name}", pure=False))

    def sum_over(self, jobs: Sequence[Any], work: Callable[[Any], Sum], held: Sequence[Any] = ()) -> Sum:
        """Add up `work` over the jobs. On any failure this work and the `held` futures are cancelled."""
        futures: list[Any] = []
        total = None
        try:
            futures = self.start(work, jobs, "sum" if held else "scan")
            for first in range(0, len(futures), _GATHERED_AT_ONCE):
                for result in self._gather(futures[first : first + _GATHERED_AT_ONCE]):
                    if isinstance(result, FitwireError):
                        raise result
                    total = add(total, result)
        except BaseException as error:
            if not _is_open(self._client):
                raise _unavailable(_SILENT) from None
            _begin(self._client.cancel([*futures, *held], asynchronous=True))
            if isinstance(error, CancelledError | OSError | self._distributed.KilledWorker):
                raise _unavailable("it lost the work, perhaps for lack of memory") from None
            if isinstance(error, ImportError) or "deserialization of the task graph" in str(error):
                raise _unavailable(_OTHER_SOFTWARE) from None
            raise
        return cast(Sum, total)

    def _gather(self, futures: list[Any]) -> Any:
        results = _begin(self._client.gather(futures, asynchronous=True))
        while not _finishes(results, ANSWER_SECONDS):
            self._require_workers(PATIENCE_SECONDS)
        return results.result()

    def _require_workers(self, patience: float) -> None:
        give_up = time.monotonic() + patience
        while True:
            threads = _begin(self._client.nthreads(asynchronous=True))
            if not _finishes(threads, max(patience, ANSWER_SECONDS)):
                raise _unavailable(_SILENT)
            if threads.result():
                return
            if time.monotonic() >= give_up:
                raise _unavailable("it has no workers")
            time.sleep(_POLL_SECONDS)


@cache
def _event_loop() -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="dask", daemon=True).start()
    return loop


def _begin(call: Coroutine[Any, Any, Any]) -> Future[Any]:
    # Dask's blocking calls would wait for a stalled cluster for ever, past any deadline.
    return asyncio.run_coroutine_threadsafe(call, _event_loop())


def _is_open(client: Any) -> bool:
    return client is not None and bool(client.status == "running")


def _finishes(future: Future[Any], seconds: float) -> bool:
    give_up = time.monotonic() + seconds
    while time.monotonic() < give_up:
        current().checkpoint()
        if wait([future], _POLL_SECONDS).done:
            return True
    return False


@dataclass(frozen=True)
class _HeldFrame:
    """Tells Dask the true size of a frame, so that it brings work to the rows and spills them when memory is short."""

    frame: Frame

    def __sizeof__(self) -> int:
        frame = self.frame
        arrays = [*frame.values.values(), *frame.keys.values(), frame.positions, frame.weights]
        return sum(getattr(array, "nbytes", 0) for array in arrays)


class ClusterRows(Rows, Generic[Job]):
    def __init__(self, cluster: Cluster, parts: Sequence[Job], load: Callable[[Job], Frame], size: int) -> None:
        self._cluster, self.size = cluster, size
        self._frames = cluster.start(lambda part: _HeldFrame(load(part)), parts, "load")

    def over_frames(self, work: Callable[[Frame], Sum]) -> Sum:
        return self._cluster.sum_over(self._frames, lambda held: work(held.frame), held=self._frames)


def _run_on_worker(release: str, control: Control, work: Callable[[Any], Sum], job: Any) -> Sum | FitwireError:
    """A refusal is returned, not raised, since Dask would log it and it may quote the caller's data."""
    import distributed

    dask: Any = distributed
    worker = dask.get_worker()
    task = worker.state.tasks[worker.get_current_task()]

    def checkpoint() -> None:
        # Dask only marks a running task as cancelled. It is for the task to stop.
        if task.state == "cancelled":
            raise dask.Reschedule

    if release != _release():
        return _unavailable(_OTHER_SOFTWARE)
    if isinstance(job, FitwireError):
        return job
    try:
        with controlled(replace(control, checkpoint=checkpoint)), computing():
            return work(job)
    except FitwireError as error:
        return error.with_traceback(None)


@cache
def _release() -> str:
    return version("fitwire")


def _unavailable(cause: str) -> FitwireError:
    return FitwireError("busy", f"The Dask cluster (FITWIRE_DASK_SCHEDULER) cannot be used: {cause}. Try again later.")
