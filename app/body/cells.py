"""Builds a column from its cells a few thousand at a time, so that a long one is never held as Python objects."""

import math
import struct
from contextlib import suppress
from typing import Any

import msgspec
import numpy as np
import orjson
from numpy.typing import NDArray

from app.body.pieces import decode_exactly
from estimators.data.column import LARGEST_EXACT, Column, from_cells, from_levels, merge_levels

_NUMBERS = list[float | None]


class ColumnBuilder:
    def __init__(self, name: str, leading_nulls: int = 0) -> None:
        self._name = name
        self._pieces: list[NDArray[Any] | list[Any]] = [np.full(leading_nulls, np.nan)] if leading_nulls else []
        """Each is floats, positions in `_texts`, or cells of any other mix."""
        self._texts: dict[str | None, int] = {}

    def add_json(self, array: bytes) -> None:
        # orjson reads numbers nearly twice as fast, but rounds long integers, so it is trusted with nothing else.
        with suppress(orjson.JSONDecodeError):
            if b'"' not in array and self._add_numbers(orjson.loads(array)):
                return
        self._add_others(decode_exactly(self._name, array))

    def add(self, cells: list[Any]) -> None:
        if not self._add_numbers(cells):
            self._add_others(cells)

    def _add_numbers(self, cells: list[Any]) -> bool:
        try:
            numbers = msgspec.convert(cells, _NUMBERS)
        except msgspec.ValidationError:
            return False
        try:  # Twice as fast as NumPy's own loop.
            values = np.frombuffer(struct.Struct(f"{len(numbers)}d").pack(*numbers))
        except struct.error:
            values = np.array(numbers, dtype=float)
        if np.fmax.reduce(np.abs(values), initial=0) >= LARGEST_EXACT:
            return False  # It may be an identifier, which a float would round.
        self._pieces.append(values)
        return True

    def _add_others(self, cells: list[Any]) -> None:
        if set(map(type, cells)) <= {str, type(None)}:
            for text in dict.fromkeys(cells):
                self._texts.setdefault(text, len(self._texts))
            self._pieces.append(np.fromiter(map(self._texts.__getitem__, cells), np.intp, len(cells)))
        else:
            self._pieces.append(cells)

    def column(self) -> Column:
        arrays = [piece for piece in self._pieces if isinstance(piece, np.ndarray)]
        if len(arrays) == len(self._pieces) and len({array.dtype for array in arrays}) == 1:
            values = np.concatenate(arrays)
            return from_levels(*merge_levels(values, list(self._texts))) if self._texts else Column(values)
        texts = list(self._texts)
        cells: list[Any] = []
        for piece in self._pieces:
            if isinstance(piece, list):
                cells += piece
            elif piece.dtype == np.intp:
                cells += map(texts.__getitem__, piece.tolist())
            else:
                cells += [None if math.isnan(value) else value for value in piece.tolist()]
        return from_cells(self._name, cells)
