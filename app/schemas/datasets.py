"""What an upload takes, and how a dataset is described."""

import io
from datetime import datetime
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator

from estimators.arrays import Level
from estimators.data.column import Kind
from estimators.replies import Note

_DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


class _Described(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True, json_schema_serialization_defaults_required=True)


class ReadOptions(_Described):
    """Settles what a file leaves open. A field that the file's format has no use for is refused."""

    model_config = ConfigDict(extra="forbid")

    sheet: str | None = None
    """The sheet of a workbook, by name or by position from 1. By default, the first with a table on it."""
    header_row: int | None = Field(None, ge=0, le=10_000)
    """The row that holds the column names, counted from 1 with blank rows included; 0 if there is none."""
    footer_rows: int | None = Field(None, ge=0, le=1_000_000)
    """How many filled rows at the end are not data. By default, closing totals and remarks are left out."""
    delimiter: str | None = None
    """The character between cells, or `tab` or `space`."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark. It settles whether `1,234` is above a thousand."""
    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    """The order of day, month and year. It settles dates like `01/02/2024`."""
    encoding: str | None = None
    """The text encoding, such as `cp1251`. UTF-8, UTF-16 with a byte order mark and Windows-1252 need none."""
    missing: str | None = Field(None, max_length=1000)
    """Cells that mean a missing value, separated by commas: `NA,-99`. A lone comma keeps `NA` as text."""

    @property
    def missing_texts(self) -> list[str]:
        return [text.strip() for text in (self.missing or "").split(",") if text.strip()]

    @field_validator("delimiter")
    @classmethod
    def _one_character(cls, given: str | None) -> str | None:
        delimiter = given and _DELIMITER_NAMES.get(given.lower(), given)
        if delimiter is not None and (len(delimiter) != 1 or not delimiter.isascii() or delimiter in '"\r\n\0'):
            raise ValueError("give one ASCII character other than a quote or line end, or `tab` or `space`")
        return delimiter

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, encoding: str | None) -> str | None:
        try:
            io.TextIOWrapper(io.BytesIO(), encoding or "utf-8")
        except (LookupError, ValueError):
            raise ValueError("give a text encoding such as `utf-8`, `cp1251` or `shift_jis`") from None
        return encoding


class UploadOptions(ReadOptions):
    ttl: int | None = Field(None, ge=1, le=1_000_000_000)
    """Seconds until the dataset expires. By default it is kept until deleted."""


class ColumnDescription(_Described):
    """One column, as models will read it."""

    name: str
    """The name to use in formulas."""
    type: Kind
    """`category` has labels or an order from the file; `mixed` is mostly numbers, with stray text."""
    missing: int
    """Rows with no value."""
    levels: list[Level] | None = None
    """The first 50 distinct values of a text, category or boolean column."""
    level_count: int | None = None
    """How many distinct values such a column has."""
    range: list[Level | None] | None = None
    """The least and greatest finite number or date."""


class DatasetSummary(_Described):
    """A sample or an upload."""

    id: str
    """What to send as `data`."""
    name: str
    """The name of the uploaded file, or what a sample holds."""
    rows: int
    """Rows of data."""
    expires_at: datetime | None = None
    """When the dataset expires; null if it is kept until deleted."""
    credit: str | None = None
    """Where a sample comes from."""


class Dataset(DatasetSummary):
    """A dataset with its columns."""

    columns: list[ColumnDescription]
    """The columns, in the order of the file."""
    notes: list[Note]
    """How the file was read, wherever there was a choice."""
    preview: dict[str, list[Level | None]]
    """The first 10 rows, column by column."""


class DatasetList(_Described):
    """The datasets that the caller can see."""

    datasets: list[DatasetSummary]
    """The samples, then the uploads made with the caller's key."""
