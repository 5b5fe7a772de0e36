"""JSON and JSON Lines. Cells follow the rules of inline data, except that text which spells dates becomes dates."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice, repeat
from typing import Any

import pyarrow as pa
from pydantic_core import from_json

from app.datasets.readers.dates import read_dates
from app.datasets.readers.python_cells import to_array
from app.datasets.readers.reading import Reading
from app.datasets.readers.text_column import TextColumn
from estimators.data.table import from_records
from estimators.errors import FitwireError

Batch = dict[str, list[Any]]
_BATCH_ROWS = 5_000
_NESTED = pa.list_(pa.null())
"""Stands for cells that hold arrays or objects. Such columns are left out later."""


def read_json(reading: Reading) -> Any:
    chunks: dict[str, list[Any]] = {}
    rows = 0
    for batch in _batches(reading):
        size = len(next(iter(batch.values()), []))
        reading.limits.check_shape(rows + size, len(chunks.keys() | batch.keys()))
        for key in dict.fromkeys(chain(chunks, batch)):
            chunks.setdefault(key, [pa.nulls(rows)]).append(_array(batch[key]) if key in batch else pa.nulls(size))
        rows += size
    columns = dict(zip(reading.column_names(chunks), map(_joined, chunks.values()), strict=True))
    texts = {name: TextColumn.of(cells, trim=False) for name, cells in columns.items() if cells.type == pa.string()}
    return pa.table(columns | {name: text.encoded() for name, text in texts.items()} | read_dates(texts, reading))


def _array(cells: list[Any]) -> Any:
    types = set(map(type, cells))
    return pa.nulls(len(cells), _NESTED) if types & {list, dict} else to_array(cells, types)


def _joined(chunks: list[Any]) -> Any:
    types = {chunk.type for chunk in chunks} - {pa.null()}
    if _NESTED in types:
        return pa.nulls(sum(map(len, chunks)), _NESTED)
    if len(types) <= 1 or types == {pa.int64(), pa.float64()}:
        common = types.pop() if len(types) == 1 else pa.float64()
        with suppress(pa.ArrowInvalid):  # Integers too long for a float.
            return pa.chunked_array([chunk.cast(common) for chunk in chunks])
    return pa.chunked_array([chunk.cast(pa.string()) for chunk in chunks])


def _batches(reading: Reading) -> Iterator[Batch]:
    with reading.path.open("rb") as file:
        lines = ((number, line) for number, line in enumerate(file, 1) if not line.isspace())
        first_two = list(islice(lines, 2))
        if (
            len(first_two) == 2
            and first_two[0][1].rstrip().endswith(b"}")
            and first_two[1][1].lstrip().startswith(b"{")
            and not first_two[0][1].lstrip().startswith(b"[")
        ):
            yield from _record_batches(
                (_parsed(line, f"Line {number}") for number, line in chain(first_two, lines)), reading
            )
            return
    del first_two
    yield from _document_batches(_parsed(reading.path.read_bytes(), "The file"), reading)


def _parsed(text: bytes, what: str) -> Any:
    try:
        return from_json(text, cache_strings="keys")
    except ValueError as error:
        raise FitwireError("invalid_data", f"{what} is not valid JSON: {error}. Correct it there.") from error


def _record_batches(records: Iterable[Any], reading: Reading) -> Iterator[Batch]:
    records = iter(records)
    while batch := list(islice(records, _BATCH_ROWS)):
        if set(map(type, batch)) != {dict}:
            raise FitwireError("invalid_data", 'Not every row is an object. Write each like {"y": 1, "x": 2.5}.')
        keys = from_records(batch).names
        reading.limits.check_shape(len(batch), len(keys))
        yield {key: list(map(dict.get, batch, repeat(key))) for key in keys}


def _document_batches(document: Any, reading: Reading) -> Iterable[Batch]:
    if not isinstance(document, dict):
        return _record_batches(document if isinstance(document, list) else [document], reading)
    if isinstance(document.get("columns"), list) and _is_list_of(list, document.get("data")):
        if any(not isinstance(row, list) or len(row) != len(document["columns"]) for row in document["data"]):
            raise FitwireError("invalid_data", "Not every row in `data` has one value for each of `columns`.")
        names = reading.column_names(map(str, document["columns"]))
        rows = (dict(zip(names, row, strict=True)) for row in document["data"])
        return _record_batches(rows, reading)
    wrapped = [key for key, value in document.items() if _is_list_of(dict, value)]
    are_columns = all(isinstance(value, list) for value in document.values())
    if len(wrapped) == 1 and (len(document) == 1 or not are_columns):
        return _record_batches(document[wrapped[0]], reading)
    if are_columns:
        if len(set(map(len, document.values()))) > 1:
            raise FitwireError("invalid_data", "The arrays in the file differ in length. Fill gaps with null.")
        return [document]
    # pandas writes each column as an object keyed by row number.
    if all(isinstance(value, dict) and all(map(str.isdigit, value)) for value in document.values()):
        labels = dict.fromkeys(chain.from_iterable(document.values()))
        reading.limits.check_shape(len(labels), len(document))
        return [{key: [cells.get(label) for label in labels] for key, cells in document.items()}]
    if not any(isinstance(value, list | dict) for value in document.values()):
        return _record_batches([document], reading)
    raise FitwireError("invalid_data", "The JSON holds no table. Write an array of records, or an object of arrays.")


def _is_list_of(kind: type, value: Any) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], kind)
