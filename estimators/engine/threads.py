"""The only place that starts threads."""

import contextvars
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from typing import Any, TypeVar, cast

import numpy as np
import scipy.linalg  # noqa: F401  (Its BLAS must be loaded before the controller looks for libraries.)
from threadpoolctl import ThreadpoolController

from estimators.control import controlled, current
from estimators.engine.sums import add

Job = TypeVar("Job")
Sum = TypeVar("Sum")

# Once it has freed one large block, glibc keeps smaller ones for reuse instead of faulting them in for every block.
np.empty(30 * 2**20, np.uint8)


class _SerialBlas:
    """Holds BLAS to one thread while any computation runs. Blocks are too small for its threads to pay."""

    def __init__(self) -> None:
        self._libraries = ThreadpoolController().select(user_api="blas").lib_controllers
        self._lock = threading.Lock()
        self._users = 0
        self._before: list[tuple[Any, int]] = []

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                self._before = [(each, threads) for each in self._libraries if (threads := each.num_threads) > 1]
                for library, _ in self._before:
                    library.set_num_threads(1)
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                for library, threads in self._before:
                    library.set_num_threads(threads)


_SERIAL_BLAS = _SerialBlas()


@contextmanager
def computing() -> Iterator[None]:
    """The setting for all arithmetic. Floating-point warnings are off because results are checked instead."""
    with _SERIAL_BLAS, np.errstate(all="ignore"):
        yield


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """Starting a thread takes as long as a short pass, so idle ones are kept. A forked process needs its own."""
    return ThreadPoolExecutor(1024, "block")


def sum_over(jobs: Sequence[Job], work: Callable[[Job], Sum], *, threaded: bool) -> Sum:
    """Add up `work` over the jobs. Each thread takes a fixed run of them, so that rounding is repeatable."""
    control = current()
    failed = threading.Event() if threaded and control.threads > 1 and len(jobs) > 1 else None

    def run(share: Sequence[Job]) -> Any:
        total = None
        for job in share:
            control.checkpoint()
            if failed and failed.is_set():
                break
            total = add(total, work(job))
        return total

    if failed is None:
        return cast(Sum, run(jobs))

    def run_alone(share: Sequence[Job]) -> Any:
        try:
            with controlled(replace(control, threads=1)):
                return run(share)
        except BaseException:
            failed.set()
            raise

    threads = min(control.threads, len(jobs))
    shares = [jobs[len(jobs) * i // threads : len(jobs) * (i + 1) // threads] for i in range(threads)]
    others = [_pool(os.getpid()).submit(contextvars.copy_context().run, run_alone, share) for share in shares[1:]]
    try:
        total = run_alone(shares[0])
    except BaseException:
        wait(others)
        raise
    for other in others:
        total = add(total, other.result())
    return cast(Sum, total)
