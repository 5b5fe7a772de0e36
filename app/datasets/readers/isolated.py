"""Running a reader in a process of its own.

Some libraries hold the interpreter lock for as long as they read, and some abort or exhaust memory on a damaged
file. In a child process neither harms the server.
"""

import gc
import os
import pickle
import subprocess
import sys
from collections.abc import Callable
from typing import Any

from app.datasets.readers.reading import Reading
from estimators.errors import FitwireError

Reader = Callable[[Reading], Any]

LONGEST_READ = 900
"""Seconds."""


def isolated(read: Reader, from_size: int = 0) -> Reader:
    """`read`, run in a child process for files of at least `from_size` bytes."""

    def read_in_child(reading: Reading) -> Any:
        if reading.path.stat().st_size < from_size:
            return read(reading)
        command = [sys.executable, "-P", "-c", f"from {__name__} import serve_parent; serve_parent()"]
        environment = {**os.environ, "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
        try:
            child = subprocess.run(
                command, input=pickle.dumps((read, reading)), env=environment, capture_output=True, timeout=LONGEST_READ
            )
        except subprocess.TimeoutExpired:
            raise FitwireError("timeout", f"Reading took over {LONGEST_READ} s. Save the file as Parquet.") from None
        if child.returncode:
            raise RuntimeError("the reader crashed or ran out of memory")
        with (reading.scratch / "outcome").open("rb") as file:
            outcome, reading.findings = pickle.load(file)
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    return read_in_child


def serve_parent() -> None:
    gc.disable()  # Parsers make millions of objects and no cycles.
    read, reading = pickle.load(sys.stdin.buffer)
    if sys.platform == "linux":
        import resource

        allowed = 3_000_000_000 + 16 * reading.limits.max_dataset_cells
        current, _ = resource.getrlimit(resource.RLIMIT_DATA)
        if current == resource.RLIM_INFINITY or allowed < current:
            resource.setrlimit(resource.RLIMIT_DATA, (allowed, allowed))
    try:
        outcome = read(reading)
    except (FitwireError, MemoryError, OSError, UnicodeError) as error:
        outcome = error
    except Exception as error:
        outcome = RuntimeError(str(error))  # A library's own error may not pickle.
    with (reading.scratch / "outcome").open("wb") as file:
        pickle.dump((outcome, reading.findings), file, pickle.HIGHEST_PROTOCOL)
