"""What the workers of one server know about each other, through a folder that they share."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psutil

FOLDER_VARIABLE = "PROMETHEUS_MULTIPROC_DIR"
"""The Prometheus client keeps each worker's numbers in this folder. `fitwire serve` makes it and removes it."""


class LongWork:
    """Counts the long computations in all workers, with an empty file for each."""

    def __init__(self) -> None:
        self._here: set[int] = set()
        shared = os.environ.get(FOLDER_VARIABLE)
        self._folder = Path(shared, "long") if shared else None
        if self._folder:
            self._folder.mkdir(exist_ok=True)
            # A killed worker leaves its files behind, and the worker that replaces it comes by here.
            for marker in self._folder.iterdir():
                if not psutil.pid_exists(int(marker.stem)):
                    marker.unlink(missing_ok=True)

    def count(self) -> int:
        return len(os.listdir(self._folder) if self._folder else self._here)

    @contextmanager
    def counting(self, job: int) -> Iterator[None]:
        marker = self._folder and self._folder / f"{os.getpid()}.{job}"
        if marker:
            marker.touch()
        self._here.add(job)
        try:
            yield
        finally:
            self._here.remove(job)
            if marker:
                marker.unlink(missing_ok=True)


def stop_with_parent() -> None:
    """Shut this worker down if the process that supervises it is killed, so that the port comes free."""

    def watch(parent: multiprocessing.process.BaseProcess) -> None:
        parent.join()
        signal.raise_signal(signal.SIGTERM)

    if parent := multiprocessing.parent_process():
        threading.Thread(target=watch, args=[parent], daemon=True).start()
