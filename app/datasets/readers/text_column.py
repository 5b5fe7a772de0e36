"""A column of text, held as its distinct values so that each is examined once."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from estimators.data.column import MISSING_NUMBERS

PROBE = 500
"""Cells to try before a whole column: Arrow is slow to reject one that is all text."""
_SAMPLE = 1000
_MISSING_MARKS = pa.array(sorted(MISSING_NUMBERS))


def any_true(mask: Any) -> bool:
    return bool(pc.any(mask).as_py())


def has_digit(texts: Any) -> Any:
    return pc.match_substring_regex(texts, "[0-9]")


def blank_out(texts: Any, mask: Any) -> Any:
    return pc.if_else(mask, pa.scalar(None, texts.type), texts) if any_true(mask) else texts


def without_missing_marks(texts: Any) -> Any:
    """Null for what means a missing value among numbers, such as `n/a`."""
    return blank_out(texts, pc.is_in(pc.ascii_lower(texts), _MISSING_MARKS))


@dataclass(frozen=True)
class TextColumn:
    codes: Any
    """Each cell's position in `values`."""
    values: Any
    """Null where a value has turned out to be missing."""
    counts: Any

    @classmethod
    def of(cls, cells: Any, *, trim: bool = True) -> "TextColumn":
        encoded = pc.dictionary_encode(cells)
        if isinstance(encoded, pa.ChunkedArray):
            encoded = encoded.combine_chunks()
        values = pc.utf8_trim(pc.utf8_trim_whitespace(encoded.dictionary), "\0") if trim else encoded.dictionary
        return cls(encoded.indices, values, np.bincount(encoded.indices.drop_null().to_numpy(), minlength=len(values)))

    def present(self) -> Any:
        return without_missing_marks(self.values)

    def count(self, mask: Any) -> int:
        """The number of cells whose value is in `mask`."""
        return int(self.counts[pc.fill_null(mask, False).to_numpy(zero_copy_only=False)].sum())

    def mostly(self, mask: Any) -> bool:
        return any_true(mask) and 2 * self.count(mask) > self.count(self.present().is_valid())

    def rarely(self, passes: Callable[[Any], Any]) -> bool:
        """Whether a quick look shows that most cells fail a test, which only values with a digit can pass.

        Were half of them to pass, under a quarter of 300 random cells would do so less than once in 10^18 columns.
        """
        if len(self.values) <= _SAMPLE:
            return not any_true(has_digit(self.values))
        rows = np.random.default_rng(0).integers(len(self.codes), size=_SAMPLE)
        some = without_missing_marks(self.values.take(self.codes.take(rows))).drop_null()
        return len(some) >= 300 and 4 * passes(some).true_count < len(some)

    def mostly_match(self, pattern: str) -> bool:
        """For a pattern that needs a digit."""
        matches = partial(pc.match_substring_regex, pattern=pattern)
        return not self.rarely(matches) and self.mostly(matches(self.values))

    def without(self, mask: Any) -> "TextColumn":
        return replace(self, values=blank_out(self.values, mask))

    def filled(self, text: str) -> "TextColumn":
        """With `text` in the cells that were null from the start."""
        values = pa.concat_arrays([self.values, pa.array([text], self.values.type)])
        counts = np.append(self.counts, self.codes.null_count)
        return TextColumn(pc.fill_null(self.codes, len(self.values)), values, counts)

    def cells(self, readings: Any) -> Any:
        """The column, given what each value was read as."""
        return readings.take(self.codes)

    def encoded(self) -> Any:
        """A dictionary array whose values may repeat or be null, until `storable` has seen it."""
        return pa.DictionaryArray.from_arrays(self.codes, self.values)

    def array(self) -> Any:
        """A dictionary array whose values are distinct and present."""
        distinct = self.values.dictionary_encode()
        return pa.DictionaryArray.from_arrays(self.cells(distinct.indices), distinct.dictionary)
