"""Returns the memory of long jobs to the system once they stop coming."""

import ctypes
import gc
import platform
import threading

_REST_SECONDS = 2


def _give_back() -> None:
    gc.collect()
    # glibc keeps freed memory for reuse. That is quicker under load, but would leave an idle worker at its peak.
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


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
