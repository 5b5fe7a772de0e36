"""Returns the memory of long jobs to the system once they stop coming."""

import ctypes
import gc
import platform
import threading

import pyarrow as pa

_REST_SECONDS = 2


def return_freed_memory() -> None:
    """Allocators keep freed memory for reuse. That is quicker under load, but leaves an idle worker at its peak."""
    pa.default_memory_pool().release_unused()
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


def _give_back() -> None:
    gc.collect()
    return_freed_memory()


class Tidier:
    def __init__(self) -> None:
        self._timer: threading.Timer | None = None

    def job_ended(self) -> None:
        timer = threading.Timer(_REST_SECONDS, _give_back)
        timer.daemon = True
        earlier, self._timer = self._timer, timer
        timer.start()
        if earlier:
            earlier.cancel()
