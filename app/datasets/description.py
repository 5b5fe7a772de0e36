"""A table's columns in brief, as the estimators will read them."""

import math
from heapq import nsmallest
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from app.schemas.datasets import ColumnDescription, Dataset
from estimators.arrays import Level
from estimators.data.arrow import are_plain_text, from_arrow
from estimators.data.column import Column, level_counts, plain_number
from estimators.errors import quoted
from estimators.replies import Note

PREVIEW_ROWS = 10
LEVELS_SHOWN = 50
LONGEST_TEXT = 200
_MANY = 1000
"""Distinct values, past which a column is described by shortcuts."""


def describe(table: Any, identifier: str, name: str, notes: list[Note]) -> Dataset:
    columns, preview, notes = [], {}, list(notes)
    for field, array in zip(table.schema, table.columns, strict=True):
        if pa.types.is_date(field.type) or pa.types.is_timestamp(field.type):
            # Reading every distinct moment would be slow, and the two ends say enough.
            ends = from_arrow(field, pa.array(pc.min_max(array).values(), field.type))
            description = ColumnDescription(name=field.name, type="date", missing=array.null_count)
            description.range = _cells(ends) if array.null_count < len(array) else None
            first_rows = from_arrow(field, array.slice(0, PREVIEW_ROWS))
        elif _holds_identifiers(field, array):
            description, first_rows = _describe_identifiers(field.name, array.chunk(0))
        else:
            column = _column(field, array)
            description = _describe_column(field.name, column)
            first_rows = column.take(slice(PREVIEW_ROWS))
            if column.kind == "mixed":
                notes.append(_stray_text(field.name, column))
        if description.type == "text":
            notes.extend(_similar_levels(field.name, description.levels or []))
        columns.append(description)
        preview[field.name] = _cells(first_rows)
    return Dataset(id=identifier, name=name, rows=table.num_rows, columns=columns, notes=notes, preview=preview)


def _is_text(field: Any) -> bool:
    return field.type == pa.dictionary(pa.int32(), pa.string()) and not field.metadata


def _holds_identifiers(field: Any, array: Any) -> bool:
    values = array.chunk(0).dictionary if _is_text(field) and array.num_chunks == 1 else []
    return len(values) > _MANY and are_plain_text(values[:_MANY]) and are_plain_text(values)


def _describe_identifiers(name: str, array: Any) -> tuple[ColumnDescription, Column]:
    """The description and the first rows, without making a Python string of every value."""
    codes = array.indices.fill_null(-1).to_numpy()
    present = array.dictionary.filter(level_counts(codes, len(array.dictionary)) > 0)
    first = present.take(pc.bottom_k_unstable(present, LEVELS_SHOWN)).to_pylist()
    description = ColumnDescription(name=name, type="text", missing=array.null_count, level_count=len(present))
    description.levels = [_shown(level) for level in first]
    cells = array[:PREVIEW_ROWS].to_pylist()
    return description, Column(np.where(codes[:PREVIEW_ROWS] < 0, -1, np.arange(len(cells))), "text", cells)


def _column(field: Any, array: Any) -> Column:
    """The column, or one with the same description.

    Numbers with stray text are stored as text, which is slow to read where most values are distinct. The smallest
    number can stand in for all but the largest and those of the preview.
    """
    if not _is_text(field) or len(array) <= _MANY:
        return from_arrow(field, array)
    array = array.chunk(0) if array.num_chunks == 1 else array.combine_chunks()
    values = array.dictionary
    is_number = pc.match_substring_regex(values, r"^-?(0|[1-9]\d{0,14})(\.\d{1,30})?$")
    if is_number.true_count > _MANY:
        numbers = pc.if_else(is_number, values, None).cast(pa.float64()).to_numpy(zero_copy_only=False)
        smallest, is_kept = np.nanargmin(numbers), np.isnan(numbers)
        is_kept[[smallest, np.nanargmax(numbers), *array.indices[:PREVIEW_ROWS].drop_null().to_pylist()]] = True
        places = is_kept.cumsum() - 1
        moves = pa.array(np.where(is_kept, places, places[smallest]))
        abridged = from_arrow(field, pa.DictionaryArray.from_arrays(moves.take(array.indices), values.filter(is_kept)))
        if abridged.kind == "mixed":
            return abridged
    return from_arrow(field, array)


def _describe_column(name: str, column: Column) -> ColumnDescription:
    description = ColumnDescription(name=name, type=column.kind, missing=int(np.count_nonzero(column.missing())))
    if column.kind == "number" and column.levels is None:
        low, high = np.fmin.reduce(column.values), np.fmax.reduce(column.values)
        if np.isinf(low) or np.isinf(high):
            finite = np.where(np.isinf(column.values), np.nan, column.values)
            low, high = np.fmin.reduce(finite), np.fmax.reduce(finite)
        description.range = None if np.isnan(low) else [plain_number(float(low)), plain_number(float(high))]
        return description
    codes, levels = column.coded()
    present: list[Any] = [levels[i] for i in np.flatnonzero(level_counts(codes, len(levels))).tolist()]
    if column.kind in ("number", "mixed"):
        numbers = [level for level in present if not isinstance(level, str)]
        description.range = [_shown(min(numbers)), _shown(max(numbers))] if numbers else None
    else:
        first = present[:LEVELS_SHOWN] if column.kind == "category" else nsmallest(LEVELS_SHOWN, present)
        description.levels = [_shown(level) for level in first]
        description.level_count = len(present)
    return description


def _cells(column: Column) -> list[Level | None]:
    if column.kind == "number" and column.levels is None:
        return [None if math.isnan(cell) else _shown(plain_number(cell)) for cell in column.values.tolist()]
    codes, levels = column.coded()
    return [None if code < 0 else _shown(levels[code]) for code in codes]


def _shown(level: Level) -> Level:
    if isinstance(level, str) and len(level) > LONGEST_TEXT:
        return level[:LONGEST_TEXT] + "..."
    return str(level) if isinstance(level, float) and not math.isfinite(level) else level


def _stray_text(name: str, column: Column) -> Note:
    codes, levels = column.coded()
    rows = np.flatnonzero(np.isin(codes, [i for i, level in enumerate(levels) if isinstance(level, str)]))
    message = (
        f"Column {quoted(name)} holds numbers, but text in {len(rows):,} of its rows, first "
        f"{quoted(levels[codes[rows[0]]])} in row {rows[0] + 1}. It cannot be used as a number. "
        "If that text means a missing value, name it in the upload field `missing`."
    )
    return Note(code="stray_text", message=message, names=[name])


def _similar_levels(name: str, levels: list[Level]) -> list[Note]:
    spellings: dict[str, Level] = {}
    for level in levels:
        earlier = spellings.setdefault(str(level).casefold().strip(" ."), level)
        if earlier != level:
            message = f"Column {quoted(name)} has {quoted(earlier)} and {quoted(level)} as separate values."
            return [Note(code="similar_levels", message=f"{message} `labels` in a model can merge them.", names=[name])]
    return []
