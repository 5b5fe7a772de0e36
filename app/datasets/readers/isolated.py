"""Running a reader in a process of its own.

Some libraries hold the interpreter lock for as long as they read, and some abort or exhaust memory on a damaged
file. In a child process neither harms the server. Each child is forked from a process that has imported the readers
and never opens a file, so it starts at once and inherits nothing from an earlier upload.
"""

import gc
import multiprocessing
import os
import sys
import tempfile
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import pyarrow as pa

from app.datasets.readers.reading import Reading
from app.datasets.settings import FileLimits
from estimators.errors import FitwireError

Reader = Callable[[Reading], Any]

LONGEST_READ = 900
"""Seconds."""

if sys.platform == "win32":
    _CHILDREN = multiprocessing.get_context("spawn")
else:
    _CHILDREN = multiprocessing.get_context("forkserver")
    _CHILDREN.set_forkserver_preload([__name__, "app.cli", "pandas", "pyreadstat", "python_calamine"])


class _Child:
    """A process that waits for one file to read."""

    def __init__(self) -> None:
        os.environ["PYTHONSAFEPATH"] = "1"  # Or else the fork server would import from the working directory.
        self.pipe, far_end = _CHILDREN.Pipe()
        with far_end:
            self.process = _CHILDREN.Process(target=_read_for_parent, args=[far_end], daemon=True)
            self.process.start()

    def read(self, read: Reader, reading: Reading) -> Any:
        with self.pipe:
            try:
                self.pipe.send((read, reading))
                if self.pipe.poll(LONGEST_READ):
                    return self.pipe.recv()
            except (EOFError, ConnectionError):
                raise RuntimeError("the reader crashed or ran out of memory") from None
        self.process.kill()
        raise FitwireError("timeout", f"Reading took over {LONGEST_READ} s. Save the file as Parquet.")


_spare: deque[_Child] = deque(maxlen=1)
"""Started ahead, since that takes as long as reading a small file."""


def _take_child() -> _Child:
    with suppress(IndexError):
        if (child := _spare.pop()).process.is_alive():
            return child
    return _Child()


def _start_spare() -> None:
    with suppress(OSError):  # The next upload will try again, and report the cause.
        _spare.append(_Child())


def isolated(read: Reader, from_size: int = 0) -> Reader:
    """`read`, run in a child process for files of at least `from_size` bytes."""

    def read_in_child(reading: Reading) -> Any:
        if reading.path.stat().st_size < from_size:
            return read(reading)
        # The limits may be the service's whole settings, which hold its keys and are slow to import.
        limits, scratch = FileLimits.model_validate(dict(reading.limits)), Path(tempfile.mkdtemp(dir=reading.scratch))
        child = _take_child()
        threading.Thread(target=_start_spare).start()
        outcome, findings = child.read(
            read, replace(reading, path=reading.path.absolute(), limits=limits, scratch=scratch)
        )
        reading.findings |= findings
        if isinstance(outcome, Exception):
            raise outcome
        return pa.ipc.open_stream(pa.memory_map(str(scratch / "table"))).read_all() if outcome is None else outcome

    return read_in_child


def _read_for_parent(pipe: Connection) -> None:
    gc.disable()  # Parsers make millions of objects and no cycles.
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # A library's last words may quote the file, and stay out of the log.
    read, reading = pipe.recv()
    if sys.platform == "linux":
        import resource

        allowed = 3_000_000_000 + 16 * reading.limits.max_dataset_cells
        current, _ = resource.getrlimit(resource.RLIMIT_DATA)
        if current == resource.RLIM_INFINITY or allowed < current:
            resource.setrlimit(resource.RLIMIT_DATA, (allowed, allowed))
    try:
        outcome = read(reading)
        if isinstance(outcome, pa.Table):  # In Arrow's own format, the parent can map it instead of copying it.
            with pa.ipc.new_stream(str(reading.scratch / "table"), outcome.schema) as writer:
                writer.write_table(outcome)
            outcome = None
    except (FitwireError, MemoryError, OSError, UnicodeError) as error:
        outcome = error
    except Exception as error:
        outcome = RuntimeError(str(error))  # A library's own error may not pickle.
    pipe.send((outcome, reading.findings))
