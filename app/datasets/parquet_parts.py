"""Loading some columns of some Parquet row groups, here or on a cluster worker."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import groupby
from threading import Lock
from typing import Any, NamedTuple
from uuid import UUID, uuid4

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from app.datasets.locations import locate, storage_faults
from estimators.arrays import Ints
from estimators.control import current
from estimators.data.arrow import from_arrow, has_own_order
from estimators.data.column import Column, Evidence, examine, from_levels
from estimators.data.table import Table
from estimators.errors import FitwireError, quoted

_scanning = Lock()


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
    folder_or_url: str = field(compare=False)
    schema: Any = field(compare=False)
    """The columns of all files together. A file that lacks one has missing values there."""
    partitions: Mapping[str, Column] = field(compare=False)
    """Columns that folder names give, with one cell per file."""
    pieces: Sequence[Piece] = field(compare=False)
    whole: "ParquetPart | None" = field(default=None, compare=False)
    """The table that this is a part of."""
    token: UUID = field(default_factory=uuid4)
    """Makes copies on a worker equal, so that they share what was found out about the table."""

    @property
    def rows(self) -> int:
        return sum(piece.rows for piece in self.pieces)

    def load(self, names: Sequence[str]) -> Table:
        table = self.gather([name for name in dict.fromkeys(names) if name not in self.partitions], self.pieces)

        def read(name: str) -> Column:
            if name in self.partitions:
                files = np.array([piece.file for piece in self.pieces], dtype=np.intp)
                return self.partitions[name].take(files.repeat([piece.rows for piece in self.pieces]))
            if self.whole and _is_plain_text(table.field(name)):
                return self._text(name, table[name], self.whole)
            return from_arrow(table.field(name), table[name])

        return Table(names, self.rows, read)

    def _text(self, name: str, cells: Any, whole: "ParquetPart") -> Column:
        """On its own, one part could read "12" as a number and another as text, splitting a level or a cluster."""
        codes, levels = _coded(cells)
        own, _ = examine(codes, levels)
        if 0 < own.strays == np.count_nonzero(codes >= 0):
            return from_levels(codes, levels)
        with _scanning:
            evidence = _evidence(whole, name)
        return from_levels(codes, levels, evidence)

    def gather(self, names: list[str], pieces: Sequence[Piece]) -> Any:
        wanted = pa.schema([self.schema.field(name) for name in names])
        with reading(self.reference):
            return pa.concat_tables(self._read(wanted, pieces)) if names and pieces else wanted.empty_table()

    def _read(self, wanted: Any, all_pieces: Sequence[Piece]) -> Iterator[Any]:
        filesystem = locate(self.folder_or_url).filesystem
        for path, pieces in groupby(all_pieces, key=lambda piece: piece.path):
            # A buffer keeps a giant row group from being fetched whole.
            with pq.ParquetFile(path, filesystem=filesystem, buffer_size=2**22, pre_buffer=False) as file:
                present = [name for name in wanted.names if name in file.schema_arrow.names]
                for piece in pieces:
                    table = _read_piece(file, piece, present) if present else None
                    columns = [
                        table[name] if table and name in present else pa.nulls(piece.rows) for name in wanted.names
                    ]
                    yield pa.table(columns, names=wanted.names).cast(wanted)


@lru_cache(maxsize=64)
def _evidence(whole: ParquetPart, name: str) -> Evidence:
    found = []
    for piece in whole.pieces:
        current().checkpoint()
        found.append(examine(*_coded(whole.gather([name], [piece])[name]))[0])
    numbers, strays, has_codes = zip(*found, strict=True)
    return Evidence(sum(numbers), sum(strays), any(has_codes))


def _is_plain_text(column: Any) -> bool:
    if has_own_order(column):
        return False
    kind = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
    return kind in (pa.string(), pa.large_string(), pa.string_view())


def _coded(cells: Any) -> tuple[Ints, list[str]]:
    encoded = cells.cast(pa.large_string()).combine_chunks().dictionary_encode()
    return encoded.indices.fill_null(-1).to_numpy(), encoded.dictionary.to_pylist()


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
