"""The last step for every format: columns in the few Arrow types that the estimators read with no conversion."""

import json
import unicodedata
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from app.datasets.readers.python_cells import to_array
from app.datasets.readers.reading import Reading, in_threads, no_rows
from app.datasets.readers.text_column import PROBE, TextColumn, without_missing_marks
from estimators.data.arrow import CATEGORY_KEY, from_arrow, has_own_order
from estimators.data.column import LARGEST_EXACT, NUMBER, Column, level_text, parse_number
from estimators.errors import FitwireError


def storable(table: Any, reading: Reading) -> Any:
    """Floats with NaN for missing, booleans, dates, timestamps and dictionaries, each in one piece."""
    if not table.num_rows:
        raise no_rows()
    reading.limits.check_shape(table.num_rows, table.num_columns)
    fields, arrays, rows = list(table.schema), list(table.columns), table.num_rows
    del table  # Each column's old form is freed as soon as it has a new one.

    def convert(position: int) -> tuple[Any, Any] | None:
        field, array, arrays[position] = fields[position], arrays[position], None
        try:
            return _converted(field, array, reading)
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError, ValueError, OverflowError, TypeError):
            message = "left out, because the cells are not numbers, text, true or false, or dates in years 1 to 9999."
            reading.note("column_skipped", message, field.name)
            return None

    kept = list(filter(None, in_threads(convert, range(len(fields)), worthwhile=rows >= 40_000)))
    if not kept:
        raise FitwireError("invalid_data", "No column holds plain numbers, text or dates. Flatten the table first.")
    return pa.table([array for _, array in kept], schema=pa.schema([field for field, _ in kept]))


def _converted(field: Any, array: Any, reading: Reading) -> tuple[Any, Any]:
    array = array.chunk(0) if array.num_chunks == 1 else array.combine_chunks()
    if isinstance(array, pa.ExtensionArray):
        array = array.storage
    if pa.types.is_dictionary(array.type) and has_own_order(field):
        return _category(field, array, reading)
    if pa.types.is_dictionary(array.type) and array.type.value_type not in (pa.string(), pa.large_string()):
        array = array.dictionary_decode()
    kind = array.type
    if pa.types.is_nested(kind) and not pa.types.is_dictionary(kind):
        raise TypeError(kind)
    if pa.types.is_date(kind) or pa.types.is_timestamp(kind):
        array = array.cast(pa.date32() if pa.types.is_date(kind) else pa.timestamp("us", kind.tz), safe=False)
        pc.min_max(array).as_py()  # Raises for years that Python cannot hold.
    elif pa.types.is_duration(kind):
        reading.note("duration", "lengths of time were read as seconds.", field.name)
        array = pc.divide(array, pa.scalar(1, pa.duration("s"))).fill_null(np.nan)
    elif pa.types.is_floating(kind) or pa.types.is_integer(kind) or pa.types.is_decimal(kind) or kind == pa.null():
        array = _numbers(field.name, from_arrow(field, array), reading)
    elif kind != pa.bool_():
        array = _text(field.name, array, reading)
    return pa.field(field.name, array.type), array


def _text(name: str, array: Any, reading: Reading) -> Any:
    if not pa.types.is_dictionary(array.type):
        array = array.cast(pa.string()).dictionary_encode()
    values = array.dictionary.cast(pa.string())
    if not pc.all(pc.string_is_ascii(values)).as_py():
        # macOS stores accents apart from their letters. Both spellings are one level.
        values = pa.array([value and unicodedata.normalize("NFC", value) for value in values.to_pylist()], pa.string())
    text = TextColumn(array.indices, values, None)
    array = text.without(pc.is_in(values, pa.array(["", *reading.options.missing_texts]))).array()
    for some in (array.dictionary.slice(0, PROBE), array.dictionary):
        trimmed = pc.utf8_trim_whitespace(some)
        others = trimmed.filter(pc.invert(pc.match_substring_regex(trimmed, f"^{NUMBER.pattern}$")))
        if without_missing_marks(others).null_count < len(others):
            return array
    # Text that may be all numbers is read now, to spare every fit that work.
    column = from_arrow(pa.field(name, array.type), array)
    return _numbers(name, column, reading) if column.kind == "number" else array


def _numbers(name: str, column: Column, reading: Reading) -> Any:
    missing = [number for number in map(parse_number, reading.options.missing_texts) if number is not None]
    levels: Sequence[Any] = column.levels or []
    if any(isinstance(level, int) and abs(level) >= LARGEST_EXACT for level in levels):
        present = [None if level in missing else level for level in levels]
        return TextColumn(
            pa.array(column.values, mask=column.missing()), to_array(present, set(map(type, present))), None
        ).array()
    numbers = column.numbers()
    if missing:
        numbers = np.where(np.isin(numbers, np.array(missing, dtype=float)), np.nan, numbers)
    if LARGEST_EXACT <= np.fmax.reduce(numbers) < np.inf and np.fmin.reduce(numbers) > LARGEST_EXACT / 100:
        message = "the file holds these long numbers rounded. If they are identifiers, export them as text."
        reading.note("rounded_numbers", message, name)
    return pa.array(numbers)


def _category(field: Any, array: Any, reading: Reading) -> tuple[Any, Any]:
    array = array.cast(pa.dictionary(pa.int32(), array.type.value_type, array.type.ordered))
    about = json.loads((field.metadata or {}).get(CATEGORY_KEY, "{}"))
    codes = about.get("codes") if isinstance(about, dict) else None
    if (
        not isinstance(about, dict)
        or array.dictionary.null_count
        or len(pc.unique(array.dictionary)) < len(array.dictionary)
    ):
        raise ValueError("unsound categories")
    if codes is not None and (
        len(codes) != len(array.dictionary) or not {type(code) for code in list(codes)} <= {int, float, str}
    ):
        raise ValueError("unsound codes")
    column = from_arrow(field, array)
    spellings = zip(column.levels or [], column.file_codes or column.levels or [], strict=True)
    missing = set(reading.options.missing_texts)
    absent = [i for i, pair in enumerate(spellings) if missing & set(map(level_text, pair))]
    positions = pa.array(column.values, pa.int32(), mask=np.isin(column.values, [-1, *absent]))
    array = pa.DictionaryArray.from_arrays(positions, pa.array(column.levels), ordered=array.type.ordered)
    metadata = {CATEGORY_KEY: json.dumps({} if codes is None else {"codes": list(codes)})}
    return pa.field(field.name, array.type, metadata=metadata), array
