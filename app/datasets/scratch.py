"""Temporary folders for files on their way in."""

import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

ABANDONED_AFTER = 3600
"""Seconds after which an untouched temporary file can only be one that a killed worker left."""

_PREFIX = "fitwire-scratch-"


@contextmanager
def scratch_folder() -> Iterator[Path]:
    for old in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*"):
        with suppress(OSError):
            if time.time() - max(path.stat().st_mtime for path in (old, *old.iterdir())) > ABANDONED_AFTER:
                shutil.rmtree(old)
    with tempfile.TemporaryDirectory(prefix=_PREFIX, ignore_cleanup_errors=True) as folder:
        yield Path(folder)
