"""Inline data as an array of records. One pass finds the names and decodes the columns that the request mentions."""

from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from itertools import chain
from operator import attrgetter
from typing import Any

import msgspec

from app.body.cells import ColumnBuilder
from app.body.pieces import AFTER_RECORD, SMALL_BYTES, in_pieces, opening
from estimators.control import check_limit
from estimators.data.column import Column
from estimators.data.table import Table, from_records
from estimators.errors import FitwireError

_MOST_STRUCT_FIELDS = 2000
_decode_loosely = msgspec.json.Decoder(list[dict[str, msgspec.Raw]]).decode
_decode_items = msgspec.json.Decoder(list[msgspec.Raw]).decode


def table_of_records(array: msgspec.Raw, is_mentioned: Callable[[str], bool]) -> Table:
    if len(array) < SMALL_BYTES:
        with suppress(msgspec.DecodeError):  # The careful way below finds out if the fault matters.
            return from_records(msgspec.json.decode(array))
    found = _Pass(array, is_mentioned)

    def read(name: str) -> Column:
        if name not in found.columns:
            # The formula has a dot, so it wants the other columns too, unless the records are too sparse to hold them.
            is_dense = found.rows * len(found.names) <= len(array)
            again = _Pass(array, lambda other: other == name or (is_dense and not is_mentioned(other)))
            found.columns |= again.columns
        column = found.columns.pop(name)
        if isinstance(column, FitwireError):
            raise column
        return column.column()

    return Table(found.names, found.rows, read)


class _Pass:
    """One pass over the records. A column's fault is kept in its place, and raised only if it is used."""

    def __init__(self, array: msgspec.Raw, is_wanted: Callable[[str], bool]) -> None:
        self.rows = 0
        self.names: dict[str, bool] = {}
        self.columns: dict[str, ColumnBuilder | FitwireError] = {}
        self._is_wanted = is_wanted
        if first := AFTER_RECORD.search(memoryview(array)):
            with suppress(msgspec.DecodeError):
                self._learn_names(_decode_loosely(bytes(memoryview(array)[: first.end() - 1]) + b"]"))
        in_pieces(array, AFTER_RECORD, self._add)

    def _add(self, piece: bytes) -> None:
        decode = _struct_decoder(tuple(self.names.items())) if len(self.names) <= _MOST_STRUCT_FIELDS else None
        if decode:
            with suppress(msgspec.DecodeError):
                return self._add_structs(decode(piece))
        self._add_loosely(piece)

    def _add_structs(self, records: list[Any]) -> None:
        for position, name in enumerate(self.names):
            if isinstance(builder := self.columns.get(name), ColumnBuilder):
                builder.add(list(map(attrgetter(f"f{position}"), records)))
        self.rows += len(records)

    def _add_loosely(self, piece: bytes) -> None:
        """The slow way, for a piece with a new name or a faulty cell."""
        try:
            records = _decode_loosely(piece)
        except msgspec.ValidationError:
            row = self.rows + [opening(item) == b"{" for item in _decode_items(piece)].index(False) + 1
            detail = f'Row {row} is not an object. Send each row like {{"y": 1, "x": 2.5}}.'
            raise FitwireError("invalid_data", detail) from None
        self._learn_names(records)
        for name, builder in self.columns.items():
            if isinstance(builder, ColumnBuilder):
                try:
                    builder.add_json(b"[%b]" % b",".join([record.get(name, b"null") for record in records]))
                except FitwireError as fault:
                    self.columns[name] = fault
        self.rows += len(records)

    def _learn_names(self, records: list[dict[str, msgspec.Raw]]) -> None:
        new = {name: self._is_wanted(name) for name in dict.fromkeys(chain(*records)) if name not in self.names}
        self.names |= new
        wanted = [name for name in new if new[name]]
        needed = 8 * (self.rows + len(records)) * (len(self.columns) + len(wanted))
        check_limit("max_memory", needed, "Bytes for the columns of these records", "Use fewer columns.")
        for name in wanted:
            self.columns[name] = ColumnBuilder(name, leading_nulls=self.rows)


@lru_cache(maxsize=32)
def _struct_decoder(names: tuple[tuple[str, bool], ...]) -> Callable[[bytes], list[Any]] | None:
    """Decodes records with these keys and no others, leaving the unwanted values as text. Far quicker than dicts."""
    fields = [
        (f"f{position}", Any if is_wanted else msgspec.Raw, msgspec.field(default=None, name=name))
        for position, (name, is_wanted) in enumerate(names)
    ]
    try:
        record = msgspec.defstruct("Record", fields, gc=False, forbid_unknown_fields=True)
    except ValueError:  # A struct's key cannot hold a quote, a backslash or a control character.
        return None
    return msgspec.json.Decoder(list[record]).decode  # type: ignore[valid-type]
