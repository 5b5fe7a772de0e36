"""How rows travel: as JSON inside the request, or as an Arrow file that is uploaded first.

Both forms are written from the columns as the estimators read them, so the size of a frame cannot change an answer.
"""

import json
import re
import unicodedata
from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import IO, Any

import numpy as np
import pyarrow as pa

from estimators.data.arrow import CATEGORY_KEY
from estimators.data.column import Column, level_text
from estimators.data.table import Table, as_data
from estimators.errors import FitwireError

Columns = dict[str, Column]

INLINE_CELLS = 300_000
_DOT = re.compile(r"(?<![\w.])\.(?![\w.])")


def as_table(data: Any) -> Table:
    is_foreign = hasattr(data, "__arrow_c_stream__") and not hasattr(data, "iloc")  # Polars and DuckDB, for two.
    table = as_data(pa.table(data) if is_foreign else data)
    assert isinstance(table, Table)
    return table


def columns_for(request: Mapping[str, Any], table: Table) -> Columns:
    """The columns that a request may use. The others are not read, and never leave this machine."""
    models = request.get("models") or [request.get("model") or {}]
    text = "\n".join(_texts(request)).replace("\\", "")  # A formula escapes some signs in a name.
    has_dot = any(_DOT.search(str(model.get("formula"))) for model in models)
    columns = {}
    for name in table.names:
        is_mentioned = _is_mentioned(name, text)
        if has_dot or is_mentioned:
            try:
                column = table.column(name)
            except FitwireError:
                # It may be only a namesake, or taken out of the dot. If it is needed, the server will say so.
                if not is_mentioned:
                    raise
                if has_dot:
                    columns[name] = Column(np.full(table.rows, np.nan))
            else:
                columns[name] = column.as_written or column  # The model may tell "1.10" from "1.1".
    # With no column at all, the number of rows would be lost.
    return columns or {"no columns": Column(np.zeros(table.rows))}


def _is_mentioned(name: str, text: str) -> bool:
    name = name.replace("\\", "")
    return name in text and bool(re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text))


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, Mapping):
        categories = value.get("categories")
        yield from _texts([*value.values(), *(categories if isinstance(categories, Mapping) else ())])
    elif isinstance(value, list):
        for inner in value:
            yield from _texts(inner)


def travels_inline(columns: Columns) -> bool:
    """JSON has no dates, no infinity and no order of categories. An upload tidies the spaces in names."""
    if any(column.kind in ("category", "date") or np.isinf(column.values).any() for column in columns.values()):
        return False
    has_odd_name = any(not name or name != _composed(" ".join(name.split())) for name in columns)
    return has_odd_name or sum(len(column.values) for column in columns.values()) <= INLINE_CELLS


def as_json(columns: Columns) -> dict[str, Any]:
    return {
        name: column.values if column.levels is None and column.kind == "number" else _array(column).to_pylist()
        for name, column in columns.items()
    }


def write_arrow(columns: Columns, file: IO[bytes]) -> None:
    arrays = {name: _array(column) for name, column in columns.items()}
    schema = pa.schema(pa.field(name, arrays[name].type, metadata=_marks(column)) for name, column in columns.items())
    with pa.ipc.new_file(file, schema) as writer:
        writer.write_table(pa.table(arrays, schema=schema))


def _marks(column: Column) -> dict[bytes, str] | None:
    if column.kind != "category":
        return None
    return {CATEGORY_KEY: json.dumps({"codes": list(column.file_codes)} if column.file_codes else {})}


def _array(column: Column) -> Any:
    if column.levels is None:
        is_boolean = column.kind == "boolean"
        return pa.array(column.values == 1, mask=column.missing()) if is_boolean else pa.array(column.values)
    positions = pa.array(column.values, pa.int32(), mask=column.missing())
    if column.kind == "date":
        return pa.array([datetime.fromisoformat(str(level)) for level in column.levels]).take(positions)
    if column.kind == "category" and _share_a_type(column):
        return pa.DictionaryArray.from_arrays(positions, pa.array(column.levels), ordered=column.ordered)
    # The server reads numbers back from text, and as text a long identifier keeps every digit.
    texts = pa.array([_composed(level_text(level)) for level in column.levels], pa.string())
    return pa.DictionaryArray.from_arrays(positions, texts, ordered=column.ordered)


def _share_a_type(column: Column) -> bool:
    try:
        return bool(pa.array(column.levels).type != pa.null())
    except (pa.ArrowException, OverflowError):
        return False


def _composed(text: str) -> str:
    """With accents joined to their letters, as an upload stores text."""
    return unicodedata.normalize("NFC", text)
