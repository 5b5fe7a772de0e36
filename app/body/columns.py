"""Inline data as an object of columns. A column stays JSON text until the request uses it."""

import statistics
from collections.abc import Callable
from contextlib import suppress
from itertools import islice

import msgspec

from app.body.cells import ColumnBuilder
from app.body.numbers import LONG_BYTES, plain_numbers
from app.body.pieces import AFTER_CELL, SMALL_BYTES, decode_exactly, in_pieces, opening
from estimators.data.column import Column, from_cells
from estimators.data.table import Table
from estimators.errors import FitwireError, quoted


def table_of_columns(columns: dict[str, msgspec.Raw], is_mentioned: Callable[[str], bool]) -> Table:
    # A few columns that the request mentions settle the number of rows, so that a faulty unused one does no harm.
    known: dict[str, Column] = {}
    candidates = [*islice(filter(is_mentioned, columns), 20)] or [*islice(columns, 20)]
    for name in candidates:
        with suppress(FitwireError):
            known[name] = _decode(name, columns[name])
        if len(known) == 3:
            break
    rows = statistics.mode([len(column.values) for column in known.values()] or [0])

    def read(name: str) -> Column:
        column = known.get(name) or _decode(name, columns[name])
        if len(column.values) != rows:
            detail = f"Column {quoted(name)} has {len(column.values)} values where others have {rows}."
            raise FitwireError("invalid_data", f"{detail} Fill gaps with null.", [name])
        return column

    if columns and not known:
        read(candidates[0])  # This says what is wrong, where an empty table would only be told it has no rows.
    return Table(columns, rows, read)


def _decode(name: str, array: msgspec.Raw) -> Column:
    if opening(array) != b"[":
        detail = f"Column {quoted(name)} is not an array. Send each column as an array, or an array of records."
        raise FitwireError("invalid_data", detail, [name])
    if len(array) < SMALL_BYTES:
        return from_cells(name, decode_exactly(name, array))
    if len(array) > LONG_BYTES and (numbers := plain_numbers(array)) is not None:
        return Column(numbers)
    builder = ColumnBuilder(name)
    in_pieces(array, AFTER_CELL, builder.add_json)
    return builder.column()
