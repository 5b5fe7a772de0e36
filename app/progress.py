"""A progress bar for the client and the command line."""

import math
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

Progress = Callable[[str, int, int | None], None]
"""Called with the stage, the steps done and, where it is known, their total."""

QUIET_SECONDS = 0.5


@contextmanager
def progress_bar(shown: bool | None = None) -> Iterator[Progress]:
    """Shows on standard error once the work has proved long, by default only in a terminal or a notebook."""
    if shown is None:
        shown = "ipykernel" in sys.modules or bool(sys.stderr and sys.stderr.isatty())
    start = time.monotonic() + QUIET_SECONDS if shown else math.inf
    lock = threading.Lock()
    bar: Any = None
    current = None

    def report(stage: str, done: int, total: int | None) -> None:
        nonlocal bar, current
        if time.monotonic() < start:
            return
        from tqdm.auto import tqdm

        with lock:  # Bootstrap replicates report from several threads.
            if stage != current:
                close()
                layout = None if total else "{desc}: {n} [{elapsed}]" if done else "{desc} [{elapsed}]"
                bar = tqdm(desc=stage, total=total, initial=done, leave=False, unit="", bar_format=layout)
                current = stage
            bar.update(done - bar.n)

    def close() -> None:
        if bar is not None:
            bar.close()

    try:
        yield report
    finally:
        close()
