"""Stata and SPSS files, with their value labels and missing codes."""

import json
from collections import Counter
from collections.abc import Mapping
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from app.datasets.readers.isolated import isolated
from app.datasets.readers.reading import Reading
from app.datasets.readers.text_column import blank_out
from estimators.data.arrow import CATEGORY_KEY
from estimators.data.column import level_text, plain_number

_DAYS_FROM_1960_TO_1970 = 3653


def read_stata(reading: Reading) -> Any:
    import pandas as pd

    # pandas reads the cells many times faster, but does not say which labels and formats belong to which column.
    displays, labels = isolated(_stata_header)(reading)
    with reading.path.open("rb") as file:
        frame = pd.read_stata(file, convert_dates=False, convert_categoricals=False)
    columns = {}
    for name, display in displays.items():
        column = pa.array(frame.pop(name), from_pandas=True)
        columns[name] = _stata_dates(column, (display or "").replace("-", "", 1))
    return _labelled_table(columns, labels, reading)


def _stata_header(reading: Reading) -> tuple[Any, Any]:
    import pyreadstat

    _, about = pyreadstat.read_dta(reading.path, metadataonly=True, output_format="dict")
    reading.limits.check_shape(about.number_rows or 0, about.number_columns or 0)
    return about.original_variable_types, about.variable_value_labels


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
    import pyreadstat

    encoding = reading.options.encoding
    _, about = pyreadstat.read_sav(reading.path, metadataonly=True, encoding=encoding, output_format="dict")
    reading.limits.check_shape(about.number_rows or 0, about.number_columns or 0)
    cells, about = pyreadstat.read_sav(reading.path, encoding=encoding, output_format="dict")
    columns = {name: pa.array(cells.pop(name), from_pandas=True) for name in list(cells)}
    return _labelled_table(columns, about.variable_value_labels, reading)


def _labelled_table(columns: Mapping[str, Any], labels: Mapping[str, Mapping[Any, str]], reading: Reading) -> Any:
    fields, arrays = [], []
    for name, (original, column) in zip(reading.column_names(columns), columns.items(), strict=True):
        field = pa.field(name, column.type)
        if labels.get(original) and not pa.types.is_temporal(column.type):
            field, column = _with_labels(field, column, labels[original], reading)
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
