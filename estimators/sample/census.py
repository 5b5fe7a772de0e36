"""What the selected rows hold. Censuses of the parts of a source add up to that of the whole."""

import math
import zlib
from dataclasses import dataclass, field
from itertools import compress

import numpy as np

from estimators.arrays import Floats, Ints, Level
from estimators.data.column import Column, Kind, level_counts, level_text
from estimators.data.table import Table
from estimators.engine.sums import add
from estimators.errors import FitwireError, quoted
from estimators.formula.evaluate import numbers_of, unmatched_text
from estimators.sample.selection import Needs, Selected

LARGEST = 1e150
"""Beyond this, squares overflow."""
_MOST_SUMMED = 100_000


@dataclass
class Profile:
    """One column: its levels if it is read as a category, and otherwise a summary of its numbers."""

    name: str
    kind: Kind
    levels: list[Level] | None = None
    file_codes: dict[Level, Level] = field(default_factory=dict)
    ordered: bool = False
    total: float = 0.0
    binary: bool = False

    def __add__(self, other: "Profile") -> "Profile":
        if (self.levels is None) != (other.levels is None):
            detail = f"Column {quoted(self.name)} holds numbers in some parts of the source and text in others."
            raise FitwireError("invalid_data", f"{detail} Name it in `categories`, or correct the files.", [self.name])
        if self.levels is not None and other.levels is not None:
            self.levels = list(dict.fromkeys([*self.levels, *other.levels]))
        self.file_codes |= other.file_codes
        self.total += other.total
        self.binary &= other.binary
        return self


@dataclass
class Census:
    used: list[int]
    """Rows kept in each part."""
    weight: float
    losses: dict[str, int]
    missing: dict[str, int]
    variables: dict[str, Profile]
    keys: dict[str, Profile]
    text_matches: dict[tuple[str, str], int]
    """How many parts hold each text that `where` compares a column with."""

    def __add__(self, other: "Census") -> "Census":
        return Census(*add(tuple(vars(self).values()), tuple(vars(other).values())))


@dataclass
class Columns:
    """The kept rows of one part. Categories still have the part's own levels."""

    positions: Ints | range
    variables: dict[str, Column]
    keys: dict[str, Column]
    weights: Floats | None


def read_columns(table: Table, needs: Needs, selected: Selected) -> Columns:
    variables = {}
    for name, column in selected.columns(table, needs.variables).items():
        if column.kind == "mixed" and name not in needs.categorical:
            numbers_of(name, column, selected.positions)
        if name in needs.categorical or name == needs.discrete or column.kind in ("text", "category"):
            variables[name] = column.as_levels()
        else:
            variables[name] = column if column.levels is None else Column(column.numbers(), column.kind)
    keys = {name: selected.column(table, name).as_levels() for name in dict.fromkeys([*needs.keys, *needs.by])}
    weights = selected.column(table, needs.weights.column).numbers() if needs.weights else None
    return Columns(selected.positions, variables, keys, weights)


def take_census(table: Table, needs: Needs, selected: Selected, columns: Columns) -> Census:
    used = len(selected.positions)
    weight = used if columns.weights is None else float(columns.weights.sum())
    matches = {pair: int(found) for pair, found in unmatched_text(needs.where, table.column)} if needs.where else {}
    variables, keys = (
        {name: _profile(name, column, selected, group is columns.variables) for name, column in group.items() if used}
        for group in (columns.variables, columns.keys)
    )
    return Census([used], weight, selected.losses, selected.missing, variables, keys, matches)


def _profile(name: str, column: Column, selected: Selected, summed: bool) -> Profile:
    if column.levels is not None:
        return level_profile(name, column, selected.positions, summed=summed)
    values = column.values
    total = selected.sums[name] if name in selected.sums else float(values.sum())
    if not abs(total) < LARGEST:
        require_finite(name, values, selected.positions)
    binary = 0 <= total <= len(values) and total.is_integer() and is_binary(values[:16]) and is_binary(values)
    return Profile(name, column.kind, total=total, binary=binary)


def level_profile(name: str, column: Column, positions: Ints | range, *, summed: bool = False) -> Profile:
    """If `summed`, the total counts each level as a number made from its text, so that it tells datasets apart."""
    assert column.levels is not None
    counts = level_counts(column.values, len(column.levels))
    levels = list(compress(column.levels, (counts > 0).tolist()))
    if column.kind in ("number", "mixed") and (math.inf in levels or -math.inf in levels):
        require_finite(name, column.numbers(), positions)
    file_codes = dict(zip(column.levels, column.file_codes, strict=True)) if column.file_codes else {}
    profile = Profile(name, column.kind, levels, file_codes, column.ordered)
    if summed and len(levels) <= _MOST_SUMMED:
        marks = [zlib.crc32(level_text(level).encode(errors="replace")) / 2**32 for level in levels]
        profile.total = float(counts[counts > 0] @ marks) if levels else 0.0
    return profile


def is_binary(values: Floats) -> bool:
    return bool(((values == 0) | (values == 1)).all())


def require_finite(name: str, values: Floats, positions: Ints | range) -> None:
    wrong = np.abs(values) >= LARGEST
    if wrong.any():
        detail = f"Column {quoted(name)} is {values[wrong.argmax()]:g} in row {positions[wrong.argmax()] + 1}."
        raise FitwireError("non_finite", f"{detail} Correct the cell, make it null, or use smaller units.", [name])
