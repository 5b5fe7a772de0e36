"""Loading some columns of some Parquet row groups, here or on a cluster worker."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from app.datasets.locations import locate, storage_faults
from estimators.data.arrow import from_arrow
from estimators.data.column import Column
from estimators.data.table import Table
from estimators.errors import FitwireError, quoted


class Piece(NamedTuple):
    """Rows `start` to `stop` of one row group."""

    path: str
    file: int
    group: int
    start: int
    stop: int

    @property
    def rows(self) -> int:
        return self.stop - self.start


@dataclass(frozen=True)
class ParquetPart:
    reference: str
    folder_or_url: str
    schema: Any
    """The columns of all files together. A file that lacks one has missing values there."""
    partitions: Mapping[str, Column]
    """Columns that folder names give, with one cell per file."""
    pieces: Sequence[Piece]

    @property
    def rows(self) -> int:
        return sum(piece.rows for piece in self.pieces)

    def load(self, names: Sequence[str]) -> Table:
        wanted = pa.schema([self.schema.field(name) for name in dict.fromkeys(names) if name not in self.partitions])
        with reading(self.reference):
            tables = list(self._read(wanted)) if wanted.names else []
            table = pa.concat_tables(tables) if tables else wanted.empty_table()

        def read(name: str) -> Column:
            if name not in self.partitions:
                return from_arrow(table.field(name), table[name])
            files = np.array([piece.file for piece in self.pieces], dtype=np.intp)
            return self.partitions[name].take(files.repeat([piece.rows for piece in self.pieces]))

        return Table(names, self.rows, read)

    def _read(self, wanted: Any) -> Iterator[Any]:
        filesystem = locate(self.folder_or_url).filesystem
        for path, pieces in groupby(self.pieces, key=lambda piece: piece.path):
            # A buffer keeps a giant row group from being fetched whole.
            with pq.ParquetFile(path, filesystem=filesystem, buffer_size=2**22, pre_buffer=False) as file:
                present = [name for name in wanted.names if name in file.schema_arrow.names]
                for piece in pieces:
                    table = _read_piece(file, piece, present) if present else None
                    columns = [
                        table[name] if table and name in present else pa.nulls(piece.rows) for name in wanted.names
                    ]
                    yield pa.table(columns, names=wanted.names).cast(wanted)


def _read_piece(file: Any, piece: Piece, names: list[str]) -> Any:
    if piece.rows == file.metadata.row_group(piece.group).num_rows:
        return file.read_row_group(piece.group, names)
    kept, position = [], 0
    for batch in file.iter_batches(row_groups=[piece.group], columns=names):
        if position + batch.num_rows > piece.start:
            first = max(piece.start - position, 0)
            kept.append(batch.slice(first, piece.stop - position - first))
        position += batch.num_rows
        if position >= piece.stop:
            break
    return pa.Table.from_batches(kept)


@contextmanager
def reading(reference: str) -> Iterator[None]:
    with storage_faults(f"Source table {quoted(reference)}"):
        try:
            yield
        except (pa.ArrowInvalid, pa.ArrowTypeError, pa.ArrowNotImplementedError) as error:
            detail = f"The files of {quoted(reference)} are not one sound Parquet table: {str(error)[:300]}"
            raise FitwireError("invalid_data", detail) from error
