"""Stata and SPSS files, with their value labels and missing codes."""

import json
from collections import Counter
from collections.abc import Mapping
from functools import partial
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from app.datasets.readers.isolated import isolated
from app.datasets.readers.reading import Reading, in_threads, no_rows
from app.datasets.readers.text_column import blank_out
from estimators.data.arrow import CATEGORY_KEY
from estimators.data.column import level_text, plain_number

_DAYS_FROM_1960_TO_1970 = 3653
_STATA_CELLS = 1_000_000
"""Read at a time. pandas copies them several times, which is quicker while they fit in cache."""
_SPSS_SHARE_BYTES = 2_000_000


def read_stata(reading: Reading) -> Any:
    import pandas as pd

    # pandas reads the cells many times faster, but does not say which labels and formats belong to which column.
    displays, labels, rows = isolated(_stata_header)(reading)
    with (
        reading.path.open("rb") as file,
        pd.read_stata(file, convert_dates=False, convert_categoricals=False, chunksize=rows) as frames,
    ):
        parts = [pa.table({name: pa.array(frame[name], from_pandas=True) for name in displays}) for frame in frames]
    table = _joined(parts)
    columns = {name: _stata_dates(table[name], (shown or "").replace("-", "", 1)) for name, shown in displays.items()}
    return _labelled_table(columns, labels, reading)


def _stata_header(reading: Reading) -> tuple[Any, Any, int]:
    """The columns' formats and labels, and how many rows to read at a time."""
    import pyreadstat

    _, about = pyreadstat.read_dta(reading.path, metadataonly=True, output_format="dict")
    reading.limits.check_shape(about.number_rows or 0, about.number_columns or 0)
    rows = max(_STATA_CELLS // (about.number_columns or 1), 20_000)
    if 0 in about.variable_storage_width.values():  # pandas would read all long texts (strL) again for each chunk.
        rows = about.number_rows or 1
    return about.original_variable_types, about.variable_value_labels, rows


def _stata_dates(column: Any, display: str) -> Any:
    """Days and clock times become dates. Months, quarters and years stay the numbers that Stata computes with."""
    if display.startswith(("%td", "%d")):
        return (
            pc.subtract(pc.floor(column.cast(pa.float64())), _DAYS_FROM_1960_TO_1970).cast(pa.int32()).cast(pa.date32())
        )
    if display.startswith(("%tc", "%tC")):
        milliseconds = pc.subtract(pc.round(column.cast(pa.float64())), _DAYS_FROM_1960_TO_1970 * 86_400_000)
        return milliseconds.cast(pa.int64()).cast(pa.timestamp("ms"))
    return column


def read_spss(reading: Reading) -> Any:
    """The parser makes a Python object of each cell, so the rows of a large file are shared among processes."""
    shares = min(reading.path.stat().st_size // _SPSS_SHARE_BYTES + 1, pa.cpu_count(), 8)
    readers = [isolated(partial(_spss_share, share, shares)) for share in range(shares)]
    parts = in_threads(lambda read: read(reading), readers, worthwhile=shares > 1)
    labels = {name: dict(pairs) for name, pairs in json.loads(parts[0].schema.metadata[b"labels"]).items()}
    table = _joined(parts)
    return _labelled_table(dict(zip(table.column_names, table.columns, strict=True)), labels, reading)


def _spss_share(share: int, shares: int, reading: Reading) -> Any:
    import pyreadstat

    read: Any = partial(pyreadstat.read_sav, reading.path, encoding=reading.options.encoding, output_format="dict")
    cells, about = read(metadataonly=True)
    rows = max(about.number_rows or 0, 0)  # Some programs do not record it. The last share runs to the end.
    reading.limits.check_shape(rows, about.number_columns or 0)
    start, stop = (rows * edge // shares for edge in (share, share + 1))
    if share == shares - 1 or start < stop:
        cells, _ = read(row_offset=start, row_limit=0 if share == shares - 1 else stop - start)
    labels = {name: list(pairs.items()) for name, pairs in about.variable_value_labels.items()}
    columns = {name: pa.array(cells.pop(name), from_pandas=True) for name in list(cells)}
    return pa.table(columns, metadata={"labels": json.dumps(labels, default=str)})


def _joined(parts: list[Any]) -> Any:
    """A column's type in one part may be narrower, or null, where that part has no missing value or only those."""
    if not (filled := [part for part in parts if part.num_rows]):
        raise no_rows()
    return pa.concat_tables(filled, promote_options="permissive")


def _labelled_table(columns: Mapping[str, Any], labels: Mapping[str, Mapping[Any, str]], reading: Reading) -> Any:
    fields, arrays = [], []
    for name, (original, column) in zip(reading.column_names(columns), columns.items(), strict=True):
        field = pa.field(name, column.type)
        if labels.get(original) and not pa.types.is_temporal(column.type):
            field, column = _with_labels(field, column.combine_chunks(), labels[original], reading)
        fields.append(field)
        arrays.append(column)
    return pa.table(arrays, schema=pa.schema(fields))


def _with_labels(field: Any, column: Any, labels: Mapping[Any, str], reading: Reading) -> tuple[Any, Any]:
    if column.type in (pa.string(), pa.large_string()):
        column = blank_out(column, pc.equal(column, ""))
    present = pc.unique(column).drop_null().sort()
    codes = [plain_number(code) if isinstance(code, float) else code for code in present.to_pylist()]
    named = [labels.get(code, "").strip() for code in codes]
    if not codes or not all(named):
        if any(named):
            message = "only some values have labels, so all were read as they are. Name missing codes in `missing`."
            reading.note("partly_labelled", message, field.name)
        return field, column
    uses = Counter(named)
    levels = [
        label if uses[label] == 1 else f"{label} ({level_text(code)})" for code, label in zip(codes, named, strict=True)
    ]
    categories = pa.DictionaryArray.from_arrays(pc.index_in(column, present), pa.array(levels))
    return pa.field(field.name, categories.type, metadata={CATEGORY_KEY: json.dumps({"codes": codes})}), categories
