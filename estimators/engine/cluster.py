"""The same sums on a Dask cluster. Parts are loaded once and stay on the workers; only kernels and sums travel."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from functools import partial
from typing import Any, Generic, cast

from estimators.control import Control, controlled, current
from estimators.engine.frame import Frame
from estimators.engine.rows import Rows
from estimators.engine.sums import add
from estimators.engine.threads import Job, Sum, computing
from estimators.errors import FitwireError

CONNECT_SECONDS = 2
POLL_SECONDS = 0.1
_GATHERED_AT_ONCE = 16

_clients: dict[str, Any] = {}
_connecting = threading.Lock()


class Cluster:
    def __init__(self, scheduler: str) -> None:
        try:
            import distributed
        except ImportError:
            raise _unavailable("Dask is not installed; install fitwire with its `dask` extra") from None
        self._distributed: Any = distributed
        try:
            self._client = self._connect(scheduler)
        except (OSError, ValueError):
            raise _unavailable("its scheduler does not answer") from None

    def _connect(self, scheduler: str) -> Any:
        with _connecting:
            client = _clients.get(scheduler)
        if client is None or client.status != "running":
            client = self._distributed.Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
            with _connecting:
                _clients[scheduler] = client
        if not client.nthreads():
            raise _unavailable("it has no workers")
        return client

    def start(self, work: Callable[[Any], Any], jobs: Sequence[Any]) -> list[Any]:
        """Futures of `work` on each job. Dask recomputes those that a lost worker held."""
        control = Control(current().limits, threads=1, block_rows=current().block_rows)
        return list(self._client.map(partial(_run, control, work), list(jobs), pure=False))

    def sum_over(self, jobs: Sequence[Any], work: Callable[[Any], Sum], held: Sequence[Any] = ()) -> Sum:
        """Add up `work` over the jobs. On any failure this work and the `held` futures are cancelled."""
        futures: list[Any] = []
        total = None
        try:
            futures = self.start(work, jobs)
            for first in range(0, len(futures), _GATHERED_AT_ONCE):
                for result in self._gather(futures[first : first + _GATHERED_AT_ONCE]):
                    total = add(total, result)
        except BaseException as error:
            if self._client.status == "running":
                self._client.cancel([*futures, *held])
            lost = (CancelledError, self._distributed.KilledWorker, self._distributed.comm.CommClosedError)
            if isinstance(error, lost) or self._client.status != "running":
                raise _unavailable("it lost the work") from None
            raise
        return cast(Sum, total)

    def _gather(self, futures: list[Any]) -> Any:
        while True:
            current().checkpoint()
            try:
                self._distributed.wait(futures, timeout=POLL_SECONDS)
            except TimeoutError:
                continue
            return self._client.gather(futures)


class ClusterRows(Rows, Generic[Job]):
    def __init__(self, cluster: Cluster, parts: Sequence[Job], load: Callable[[Job], Frame], size: int) -> None:
        self._cluster, self.size = cluster, size
        self._frames = cluster.start(load, parts)

    def over_frames(self, work: Callable[[Frame], Sum]) -> Sum:
        return self._cluster.sum_over(self._frames, work, held=self._frames)


def _run(control: Control, work: Callable[[Any], Sum], job: Any) -> Sum:
    with controlled(control), computing():
        return work(job)


def _unavailable(cause: str) -> FitwireError:
    return FitwireError("busy", f"The Dask cluster (FITWIRE_DASK_SCHEDULER) cannot be used: {cause}. Try again later.")
