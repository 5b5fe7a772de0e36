"""Tables whose columns are read only when a request uses them."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, Protocol

import numpy as np

from estimators.data.column import Column, from_cells, python_cells
from estimators.errors import FitwireError, quoted, suggestion


class Table:
    """Rows in memory. `read` turns a name into its column and is called at most once for each."""

    def __init__(self, names: Iterable[str], rows: int, read: Callable[[str], Column]) -> None:
        self.names = list(names)
        self.rows = rows
        self._read = read
        self._columns: dict[str, Column] = {}

    def column(self, name: str) -> Column:
        if name not in self._columns:
            self._columns[name] = self._read(name)
        return self._columns[name]


class Part(Protocol):
    """A piece of a `Source` that fits in memory, such as a Parquet row group. It must pickle."""

    @property
    def rows(self) -> int: ...

    def load(self, names: Sequence[str]) -> Table: ...


@dataclass(frozen=True)
class Source:
    """Rows that are read part by part on every pass, here or on a Dask cluster."""

    names: list[str]
    parts: Sequence[Part]
    scheduler: str | None = None
    """Address of a Dask scheduler."""

    @property
    def rows(self) -> int:
        return sum(part.rows for part in self.parts)


Data = Table | Source


def require_columns(data: Data, names: Iterable[str], place: str = "data") -> None:
    known = set(data.names)
    unknown = [name for name in dict.fromkeys(names) if name not in known]
    if unknown:
        detail = f"There is no column {quoted(unknown[0])} in `{place}`. {suggestion(unknown[0], data.names)}"
        raise FitwireError("unknown_column", detail, unknown)


def from_columns(columns: Mapping[str, Any]) -> Table:
    """A table from equally long lists or NumPy arrays."""
    columns = {str(name): cells for name, cells in columns.items()}
    for name, cells in columns.items():
        if not isinstance(cells, list | tuple | np.ndarray) or getattr(cells, "ndim", 1) != 1:
            detail = f"Column {quoted(name)} is not an array. Send each column as an array, or an array of records."
            raise FitwireError("invalid_data", detail, [name])
    lengths = [len(cells) for cells in columns.values()]
    rows = max(dict.fromkeys(lengths), key=lengths.count, default=0)

    def read(name: str) -> Column:
        cells = columns[name]
        if len(cells) != rows:
            detail = f"Column {quoted(name)} has {len(cells)} values where others have {rows}. Fill gaps with null."
            raise FitwireError("invalid_data", detail, [name])
        if type(cells) is np.ndarray and cells.dtype == np.float64:
            return Column(cells)
        return from_cells(name, python_cells(cells) if isinstance(cells, np.ndarray) else cells)

    return Table(columns, rows, read)


def from_records(records: Sequence[Any]) -> Table:
    """A table from one dictionary per row. An absent key is a missing value."""
    if not all(issubclass(kind, Mapping) for kind in set(map(type, records))):
        row = next(i for i, record in enumerate(records) if not isinstance(record, Mapping))
        raise FitwireError("invalid_data", f'Row {row + 1} is not an object. Send each row like {{"y": 1, "x": 2.5}}.')
    keys = {str(key): key for key in dict.fromkeys(chain.from_iterable(records))}
    return Table(keys, len(records), lambda name: from_cells(name, [record.get(keys[name]) for record in records]))


def from_arrow_table(table: Any) -> Table:
    from estimators.data.arrow import from_arrow  # Arrow is slow to import, and inline data does not need it.

    names = table.column_names
    return Table(names, table.num_rows, lambda name: from_arrow(table.field(_position(names, name)), table[name]))


def from_dataframe(frame: Any) -> Table:
    from estimators.data.arrow import from_series

    labels = frame.columns.tolist()
    names = [str(label) for label in labels]

    def read(name: str) -> Column:
        position = _position(names, name)
        # By label is several times quicker, but only text is sure to name a single column.
        return from_series(name, frame[name] if isinstance(labels[position], str) else frame.iloc[:, position])

    return Table(names, len(frame), read)


def _position(names: list[str], name: str) -> int:
    if names.count(name) > 1:
        raise FitwireError("invalid_data", f"Two columns are named {quoted(name)}. Rename one.", [name])
    return names.index(name)


def as_data(data: Any) -> Data:
    """Accept a pandas DataFrame, an Arrow table, a dictionary of columns or a list of records."""
    if isinstance(data, Table | Source):
        return data
    if isinstance(data, Mapping):
        return from_columns(data)
    if isinstance(data, list):
        return from_records(data)
    if hasattr(data, "iloc") and data.ndim == 2:
        return from_dataframe(data)
    if hasattr(data, "column_names"):
        return from_arrow_table(data)
    raise FitwireError("invalid_data", "The data must be a DataFrame, an Arrow table, columns or a list of records.")
