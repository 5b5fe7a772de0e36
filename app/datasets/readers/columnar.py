"""Parquet and Arrow files, whose columns already have types."""

from collections.abc import Iterable
from typing import Any

import pyarrow as pa

from app.datasets.readers.reading import Reading


def read_parquet(reading: Reading) -> Any:
    import pyarrow.parquet as pq

    about = pq.read_metadata(reading.path)
    reading.limits.check_shape(about.num_rows, about.num_columns)
    expanded = sum(about.row_group(i).total_byte_size for i in range(about.num_row_groups))
    reading.limits.check_bytes(expanded, "The expanded file")
    # As a dictionary, a long text that repeats is held once.
    texts = [field.name for field in about.schema.to_arrow_schema() if field.type in (pa.string(), pa.large_string())]
    with pq.ParquetFile(reading.path, metadata=about, read_dictionary=texts, pre_buffer=False) as file:
        return _gathered(file.iter_batches(2**18), file.schema_arrow, reading)


def read_arrow(reading: Reading) -> Any:
    with pa.memory_map(str(reading.path)) as file:
        is_stream = file.read(6) != b"ARROW1"
        file.seek(0)
        reader = pa.ipc.open_stream(file) if is_stream else pa.ipc.open_file(file)
        batches = reader if is_stream else map(reader.get_batch, range(reader.num_record_batches))
        return _gathered(batches, reader.schema, reading)


def _gathered(batches: Iterable[Any], schema: Any, reading: Reading) -> Any:
    """Sizes are checked again as the batches arrive, since a file's account of itself may be false."""
    kept, rows, size = [], 0, 0
    for batch in batches:
        batch.validate(full=True)
        rows += batch.num_rows
        size += sum(getattr(column, "indices", column).nbytes for column in batch.columns)
        reading.limits.check_shape(rows, len(schema))
        reading.limits.check_bytes(size, "The expanded file")
        kept.append(batch)
    return pa.Table.from_batches(kept, schema).rename_columns(reading.column_names(schema.names))
