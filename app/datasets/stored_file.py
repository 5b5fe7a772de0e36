"""The stored form of an upload: one uncompressed Arrow IPC file with one record batch and its description.

Every later release must open these files, so change the layout only together with `FORMAT`.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

import pyarrow as pa

from app.schemas.datasets import Dataset
from estimators.data.arrow import from_arrow
from estimators.data.column import Column
from estimators.data.table import Table, from_arrow_table
from estimators.errors import FitwireError

FORMAT = 1
_FORMAT_KEY = b"fitwire.format"
_ROWS_KEY = b"fitwire.rows"
_DESCRIPTION_KEY = b"fitwire.description"


def write(stream: Any, table: Any, description: Dataset) -> None:
    metadata = {
        _FORMAT_KEY: str(FORMAT),
        _ROWS_KEY: str(table.num_rows),
        _DESCRIPTION_KEY: description.model_dump_json(),
    }
    table = table.combine_chunks().replace_schema_metadata(metadata)
    with pa.ipc.new_file(stream, table.schema) as writer:
        writer.write_table(table)


def read_description(file: Any) -> Dataset:
    return Dataset.model_validate_json(_reader(file).schema.metadata[_DESCRIPTION_KEY])


def map_table(file: Any) -> Table:
    """The table in a memory-mapped file. Only the columns that are used are ever paged in."""
    return from_arrow_table(_reader(file).read_all())


def fetch_table(file: Any, guard: Callable[[], AbstractContextManager[None]]) -> Table:
    """The table in a bucket. Each column is fetched when first used, inside `guard`."""
    schema = _reader(file).schema

    def fetch(name: str) -> Column:
        only = pa.ipc.IpcReadOptions(included_fields=[schema.get_field_index(name)])
        with guard():
            return from_arrow(schema.field(name), pa.ipc.open_file(file, options=only).get_batch(0).column(0))

    return Table(schema.names, int(schema.metadata[_ROWS_KEY]), fetch)


def _reader(file: Any) -> Any:
    try:
        reader = pa.ipc.open_file(file)
        version = int((reader.schema.metadata or {})[_FORMAT_KEY])
    except (ValueError, KeyError) as error:
        raise FitwireError("invalid_data", "The stored dataset is damaged. Delete it and upload it again.") from error
    if version > FORMAT:
        detail = "A newer release of fitwire stored this dataset. Upgrade this server, or upload the file again."
        raise FitwireError("invalid_data", detail)
    return reader
