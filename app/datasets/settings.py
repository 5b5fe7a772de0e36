"""Where datasets live, and how large they may be."""

import re
from pathlib import Path

from platformdirs import user_data_path
from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, PositiveInt, field_validator

from estimators.errors import FitwireError, quoted


class FileLimits(BaseModel):
    """Bounds on one file. The service reads each from `FITWIRE_` plus its name in capitals."""

    model_config = ConfigDict(use_attribute_docstrings=True)

    max_upload_bytes: PositiveInt = 2_000_000_000
    """Bytes in an uploaded file, and in what a compressed file expands to."""
    max_dataset_columns: PositiveInt = 20_000
    """Columns in an uploaded file."""
    max_dataset_cells: PositiveInt = 600_000_000
    """Rows times columns in an uploaded file. A stored number takes 8 bytes."""

    def check_bytes(self, size: int, what: str) -> None:
        self._check("max_upload_bytes", size, f"{what} is larger than", "bytes")

    def check_shape(self, rows: int, columns: int) -> None:
        self._check("max_dataset_columns", columns, f"The file has {columns:,} columns, past", "columns")
        self._check("max_dataset_cells", rows * columns, f"The file has {rows * columns:,} cells, past", "cells")

    def _check(self, setting: str, amount: int, finding: str, unit: str) -> None:
        allowed = getattr(self, setting)
        if amount > allowed:
            limit = f"the limit of {allowed:,} {unit} (FITWIRE_{setting.upper()})"
            raise FitwireError("too_large", f"{finding} {limit}. Send fewer rows or columns, or raise the limit.")


class DatasetSettings(FileLimits):
    data_dir: str = Field(default_factory=lambda: str(user_data_path("fitwire", appauthor=False)), min_length=1)
    """Where uploads are kept: a folder or an `s3://` URL. By default, the user's data folder."""
    max_storage_bytes: PositiveInt = 50_000_000_000
    """Bytes that all stored uploads may take together."""
    sources: str = ""
    """Read-only roots of Parquet files, as `name=folder-or-URL,...`."""
    source_memory_rows: NonNegativeInt = 2_000_000
    """A source table with up to this many rows is read into memory. A longer one is streamed."""
    dask_scheduler: str | None = None
    """Address of a Dask scheduler that computes on streamed source tables."""

    @field_validator("data_dir", mode="before")
    @classmethod
    def _valid_data_dir(cls, location: object) -> object:
        return _valid_location(str(location)) if isinstance(location, str | Path) else location

    @field_validator("sources")
    @classmethod
    def _valid_sources(cls, text: str) -> str:
        parse_sources(text)
        return text


def parse_sources(text: str) -> dict[str, str]:
    """The location of each named root."""
    roots: dict[str, str] = {}
    for entry in filter(str.strip, text.split(",")):
        name, _, location = (part.strip() for part in entry.partition("="))
        if not location or not re.fullmatch(r"[\w-]+", name):
            raise ValueError("write each source as name=folder-or-URL, with letters, digits, _ or - in the name")
        if name == "sample" or name in roots:
            raise ValueError(f"the source name {quoted(name)} is taken; choose another")
        roots[name] = _valid_location(location)
    return roots


def _valid_location(location: str) -> str:
    if "://" in location and not re.match(r"s3://[^/?]", location):
        raise ValueError("a location must be a folder or a URL like s3://bucket/prefix")
    return location
