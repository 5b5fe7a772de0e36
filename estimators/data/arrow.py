"""Columns from Arrow arrays, which is also how pandas columns and stored files are read."""

import json
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from estimators.data.column import CODE, LARGEST_EXACT, NUMBER, Column, Kind, from_cells, from_levels, merge_levels

CATEGORY_KEY = b"fitwire.category"
"""Field metadata on a dictionary column whose order means something. JSON: `{}`, or `{"codes": [...]}` for labels."""


def has_own_order(field: Any) -> bool:
    """Whether a column is a category whose levels keep the order of its dictionary."""
    return getattr(field.type, "ordered", False) or CATEGORY_KEY in (field.metadata or {})


def from_arrow(field: Any, array: Any) -> Column:
    if isinstance(array, pa.ChunkedArray):
        array = array.chunk(0) if array.num_chunks == 1 else array.combine_chunks()
    kind = array.type
    if pa.types.is_boolean(kind):
        return Column(_floats(array), "boolean")
    if pa.types.is_floating(kind) or pa.types.is_null(kind):
        return Column(_floats(array))
    if pa.types.is_integer(kind) or pa.types.is_decimal(kind):
        values = _floats(array)
        fractional = pa.types.is_decimal(kind) and kind.scale > 0
        if fractional or kind.bit_width < 64 or not (np.abs(values) >= LARGEST_EXACT).any():
            return Column(values)
        array = array if pa.types.is_integer(kind) else array.cast(pa.string())
    elif pa.types.is_nested(kind) or pa.types.is_duration(kind):
        return from_cells(field.name, array.to_pylist())
    encoded = array if pa.types.is_dictionary(kind) else array.dictionary_encode()
    indices = encoded.indices.cast(pa.int32())
    positions = (pc.fill_null(indices, -1) if indices.null_count else indices).to_numpy()
    is_category = has_own_order(field)
    if not is_category and (evident := _evident_levels(encoded.dictionary)):
        return Column(positions, *evident)
    distinct = encoded.dictionary.to_pylist()
    if is_category:
        file_codes = json.loads((field.metadata or {}).get(CATEGORY_KEY, "{}")).get("codes")
        levels = [_plain_level(level) for level in distinct]
        return Column(positions, "category", levels, encoded.type.ordered or bool(file_codes), file_codes)
    codes, levels = merge_levels(positions, [None if level is None else _plain_level(level) for level in distinct])
    if pa.types.is_date(encoded.type.value_type) or pa.types.is_timestamp(encoded.type.value_type):
        return Column(codes, "date", levels)
    return from_levels(codes, levels)


def from_series(name: str, series: Any) -> Column:
    """Read a pandas column. A categorical keeps the order of its categories."""
    if series.dtype == "category":
        levels = [_plain_level(level) for level in series.cat.categories.tolist()]
        present = [level if str(level).strip() else None for level in levels]
        codes, levels = merge_levels(series.cat.codes.to_numpy(np.intp), present)
        return Column(codes, "category", levels, series.cat.ordered)
    if series.dtype == np.float64:
        return Column(series.to_numpy())
    if series.dtype != object:
        with suppress(pa.ArrowException):  # Sparse columns, periods and the like are read cell by cell.
            array = pa.array(series)
            return from_arrow(pa.field(name, array.type), array)
    return from_cells(name, series.astype(object).where(series.notna(), None).tolist())


def _evident_levels(values: Any) -> tuple[Kind, list[Any]] | None:
    """The kind and levels where no value needs a look from Python, which is slow for a million identifiers."""
    kind = values.type
    if not len(values) or values.null_count or len(pc.unique(values)) < len(values):
        return None
    if pa.types.is_integer(kind):
        return "number", values.to_pylist()
    if kind in (pa.date32(), pa.timestamp("us")):
        written = pc.replace_substring_regex(values.cast(pa.string()), r"( 00:00:00)?\.000000$", "")
        return "date", pc.replace_substring(written, " ", "T").to_pylist()
    if kind in (pa.string(), pa.large_string()) and are_plain_text(values):
        return "text", values.to_pylist()
    return None


def are_plain_text(values: Any) -> bool:
    """Whether strings are levels just as they stand: none is blank, and they hold no number or else a code."""
    trimmed = pc.utf8_trim_whitespace(values)

    def holds(pattern: str) -> bool:
        return bool(pc.any(pc.match_substring_regex(trimmed, f"^({pattern})$")).as_py())

    return not holds(f"|{NUMBER.pattern}") or (holds(CODE.pattern) and not holds(""))


def _floats(array: Any) -> Any:
    floats = array if array.type == pa.float64() else array.cast(pa.float64(), safe=False)
    return floats.to_numpy(zero_copy_only=False)


def _plain_level(level: Any) -> Any:
    if isinstance(level, float) and level.is_integer():
        return int(level)
    if isinstance(level, bool | int | float | str):
        return level
    return level.isoformat().removesuffix("T00:00:00") if hasattr(level, "isoformat") else str(level)
