"""Folders and buckets behind one interface."""

import errno
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from estimators.errors import FitwireError

logger = logging.getLogger(__name__)


class Location(NamedTuple):
    filesystem: Any
    root: str
    is_local: bool


@cache
def locate(folder_or_url: str, *, memory_map: bool = False) -> Location:
    from pyarrow import fs  # Loads the S3 client, which a server without datasets never needs.

    if "://" not in folder_or_url:
        root = Path(folder_or_url).expanduser().resolve().as_posix()
        return Location(fs.LocalFileSystem(use_mmap=memory_map), root, True)
    filesystem, root = fs.FileSystem.from_uri(folder_or_url)
    return Location(filesystem, root.rstrip("/"), False)


@contextmanager
def storage_faults(place: str) -> Iterator[None]:
    """Turn a failure of the disk or bucket into a refusal. Paths go to the log, never to the caller."""
    try:
        yield
    except OSError as error:
        logger.error("%s failed: %s", place, error)
        # Buckets have no errno: they name a full disk or quota in the message.
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG) or any(
            sign in str(error) for sign in ("QuotaExceeded", "StorageFull", "HTTP status 507")
        ):
            detail = "The server has no room for this upload. Stored datasets are unharmed; delete some and try again."
            raise FitwireError("storage_full", detail) from error
        raise FitwireError("busy", f"{place} is not available. Try again; the server's log has the cause.") from error
