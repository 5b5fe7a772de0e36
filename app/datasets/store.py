"""Uploads in a folder or bucket that all workers and replicas share.

    uploads/<owner>/<id>.arrow    one dataset
    incoming/<id>.arrow           a dataset being written; moved into place when whole

There is no index and no lock. An id ends in its expiry time, so a listing alone shows what may be removed.
"""

import hashlib
import math
import os
import re
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from functools import partial
from typing import Any

from app.datasets import stored_file
from app.datasets.locations import Location, locate, storage_faults
from app.datasets.scratch import ABANDONED_AFTER
from app.schemas.datasets import Dataset
from estimators.data.table import Table
from estimators.errors import FitwireError, quoted

_ID = re.compile(r"[0-9a-f]{32}(?:-(?P<expiry>[0-9]{1,11}))?")
_PLACE = "The dataset store (FITWIRE_DATA_DIR)"


def new_id(ttl: int | None) -> str:
    return secrets.token_hex(16) + ("" if ttl is None else f"-{math.ceil(time.time()) + ttl}")


def expiry(identifier: str) -> datetime | None:
    match = _ID.fullmatch(identifier)
    return datetime.fromtimestamp(int(match["expiry"]), UTC) if match and match["expiry"] else None


def _has_expired(identifier: str) -> bool:
    moment = expiry(identifier)
    return moment is not None and moment.timestamp() <= time.time()


class Store:
    def __init__(self, folder_or_url: str, quota: int) -> None:
        self._folder_or_url = folder_or_url
        self._quota = quota

    @property
    def _location(self) -> Location:
        return locate(self._folder_or_url, memory_map=True)

    def open(self, identifier: str, owner: str | None) -> Table:
        with self._finding(identifier):
            file = self._open_file(identifier, owner)
            if self._location.is_local:
                return stored_file.map_table(file)
            return stored_file.fetch_table(file, partial(self._finding, identifier))

    def describe(self, identifier: str, owner: str | None) -> Dataset:
        with self._finding(identifier):
            return stored_file.read_description(self._open_file(identifier, owner))

    def delete(self, identifier: str, owner: str | None) -> None:
        with self._finding(identifier):
            self._location.filesystem.delete_file(self._path(identifier, owner))

    def owned_by(self, owner: str) -> list[Dataset]:
        """The owner's uploads, oldest first."""
        with storage_faults(_PLACE):
            files = sorted(self._files(self._folder(owner)), key=lambda file: file.mtime_ns)
        datasets = []
        for file in files:
            try:
                datasets.append(self.describe(file.base_name.removesuffix(".arrow"), owner))
            except FitwireError as error:
                # One expired or damaged file must not hide the others.
                if error.code == "busy":
                    raise
        return datasets

    def add(self, table: Any, description: Dataset, owner: str | None) -> None:
        filesystem, root, is_local = self._location
        path = f"{self._folder(owner)}/{description.id}.arrow"
        # An object appears in a bucket only when it is whole, and moving it there would copy it.
        draft = f"{root}/incoming/{description.id}.arrow" if is_local else path
        with storage_faults(_PLACE):
            self.require_room(table.nbytes)
            if is_local:
                for folder in (f"{root}/incoming", f"{root}/uploads", self._folder(owner)):
                    os.makedirs(folder, mode=0o700, exist_ok=True)
            try:
                with filesystem.open_output_stream(draft) as stream:
                    stored_file.write(stream, table, description)
                if is_local:
                    with open(draft, "rb+") as written:
                        os.fsync(written.fileno())
                # Drafts count, so uploads that race cannot pass the quota together.
                self.require_room(0)
                if is_local:
                    filesystem.move(draft, path)
            except BaseException:
                with suppress(OSError):
                    filesystem.delete_file(draft)
                raise

    def require_room(self, size: int) -> None:
        """Remove what has expired or was abandoned, then refuse `size` more bytes if they pass the quota."""
        with storage_faults(_PLACE):
            filesystem, root, _ = self._location
            files = [(file, time.time() - file.mtime_ns / 1e9) for file in self._files(f"{root}/incoming")]
            files += [(file, 0) for file in self._files(f"{root}/uploads")]
            used = 0
            for file, idle in files:
                if idle > ABANDONED_AFTER or _has_expired(file.base_name.removesuffix(".arrow")):
                    with suppress(FileNotFoundError):
                        filesystem.delete_file(file.path)
                else:
                    used += file.size
        if used + size > self._quota:
            limit = f"its quota of {self._quota:,} bytes (FITWIRE_MAX_STORAGE_BYTES)"
            raise FitwireError("storage_full", f"This upload would take the store past {limit}. Delete some datasets.")

    def _files(self, folder: str) -> list[Any]:
        from pyarrow.fs import FileSelector

        found = self._location.filesystem.get_file_info(FileSelector(folder, allow_not_found=True, recursive=True))
        return [file for file in found if file.is_file and _ID.fullmatch(file.base_name.removesuffix(".arrow"))]

    def _folder(self, owner: str | None) -> str:
        # Hashing again makes any owner a safe folder name.
        name = "open" if owner is None else hashlib.sha256(owner.encode()).hexdigest()[:32]
        return f"{self._location.root}/uploads/{name}"

    def _path(self, identifier: str, owner: str | None) -> str:
        """Where a caller's id leads. An expired dataset is removed on sight."""
        if not _ID.fullmatch(identifier):
            raise _not_found(identifier)
        path = f"{self._folder(owner)}/{identifier}.arrow"
        if _has_expired(identifier):
            self._location.filesystem.delete_file(path)
            raise _not_found(identifier)
        return path

    def _open_file(self, identifier: str, owner: str | None) -> Any:
        path = self._path(identifier, owner)
        return self._location.filesystem.open_input_file(path)

    @contextmanager
    def _finding(self, identifier: str) -> Iterator[None]:
        with storage_faults(_PLACE):
            try:
                yield
            except FileNotFoundError:
                raise _not_found(identifier) from None


def _not_found(identifier: str) -> FitwireError:
    detail = (
        f"There is no dataset {quoted(identifier)}. It may have expired, been deleted or belong to another key. "
        "Upload a file to /v1/datasets and use the `id` of the reply, or name a sample such as 'sample:keane'."
    )
    return FitwireError("not_found", detail)
