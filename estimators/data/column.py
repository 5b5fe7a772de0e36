"""One column of data, and the rules that decide whether its cells are numbers or text."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime
from decimal import Decimal
from itertools import count
from typing import Any, Literal, NamedTuple
from uuid import UUID

import numpy as np
from numpy.typing import NDArray

from estimators.arrays import Bools, Floats, Ints, Level
from estimators.errors import FitwireError, quoted

Kind = Literal["number", "boolean", "date", "text", "category", "mixed"]
"""`mixed` is mostly numbers with stray text; `category` has levels in an order that its source gave."""

MISSING_NUMBERS = frozenset({"", "na", "n/a", "nan", "null", "."})
LARGEST_EXACT = 2**53
NUMBER = re.compile(r"[+-]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?")
CODE = re.compile(r"0[0-9]+")
_NUMBER_OR_BLANK = re.compile(rf"\s*+(?:{NUMBER.pattern})?\s*")


@dataclass(frozen=True)
class Column:
    values: NDArray[Any]
    """Floats with NaN for missing; or, where there are `levels`, positions in them with -1 for missing."""
    kind: Kind = "number"
    levels: Sequence[Level] | None = None
    """Integers too long for a float are also held as levels, so that identifiers keep every digit."""
    ordered: bool = False
    file_codes: Sequence[Level] | None = None
    """The code behind each level of a labelled Stata or SPSS column."""
    as_written: "Column | None" = None
    """The same cells as text, where text was read as numbers."""

    def missing(self) -> Bools:
        return np.isnan(self.values) if self.levels is None else self.values < 0

    def take(self, rows: Bools | Ints | slice) -> "Column":
        return Column(self.values[rows], self.kind, self.levels, self.ordered, self.file_codes)

    def numbers(self) -> Floats:
        """Cells as floats: NaN for text, days since 1970 for dates, codes for labelled values."""
        if self.levels is None:
            return self.values
        convert = days_since_1970 if self.kind == "date" else level_number
        return np.array([*map(convert, self.file_codes or self.levels), math.nan]).take(self.values)

    def as_levels(self) -> "Column":
        codes, levels = self.coded()
        return replace(self, values=codes, levels=levels)

    def coded(self) -> tuple[Ints, Sequence[Level]]:
        """Cells as positions in a list of levels, some of which may not occur."""
        if self.levels is not None:
            return self.values, self.levels
        codes, distinct = _factorize(self.values)
        if self.kind == "boolean":
            return codes, [bool(value) for value in distinct]
        if (np.abs(distinct) < LARGEST_EXACT).all() and (distinct == np.rint(distinct)).all():
            return codes, distinct.astype(np.int64).tolist()
        return codes, [plain_number(value) for value in distinct.tolist()]


def _factorize(values: Floats) -> tuple[Ints, Floats]:
    low, high = (values.min(), values.max()) if len(values) else (math.nan, math.nan)
    if math.isfinite(low) and high - low <= 4 * len(values):
        # Whole numbers in a narrow range, the usual case, need no sort.
        offsets = (values - low).astype(np.intp)
        if (offsets + low == values).all():
            occurs = np.bincount(offsets) > 0
            return offsets if occurs.all() else (occurs.cumsum() - 1)[offsets], np.flatnonzero(occurs) + low
    distinct, codes = np.unique(values, return_inverse=True)
    if len(distinct) and math.isnan(distinct[-1]):
        return np.where(codes == len(distinct) - 1, -1, codes), distinct[:-1]
    return codes, distinct


def plain_number(value: float) -> int | float:
    return int(value) if value.is_integer() and abs(value) <= LARGEST_EXACT else value


def parse_number(text: str) -> int | float | None:
    text = text.strip()
    if len(text) > 300 or not NUMBER.fullmatch(text):
        return None
    return int(text) if text.lstrip("+-").isdigit() else plain_number(float(text))


def level_number(level: Level) -> float:
    number = parse_number(level) if isinstance(level, str) else level
    if number is None:
        return math.nan
    return float(number) if abs(number) < 1e308 else math.inf if number > 0 else -math.inf


def days_since_1970(level: Level) -> float:
    if not isinstance(level, str):
        return level_number(level)
    try:
        moment = datetime.fromisoformat(level)
    except ValueError:
        return math.nan
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() / 86_400


def level_text(level: Level) -> str:
    """A level as JSON would spell it, without quotes."""
    if isinstance(level, bool):
        return "true" if level else "false"
    return str(plain_number(level) if isinstance(level, float) else level)


def level_counts(codes: Ints, levels: int) -> Ints:
    """How many cells hold each level. Missing ones are not counted."""
    return np.bincount(codes + 1, minlength=levels + 1)[1:]


def merge_levels(codes: Ints, levels: Sequence[Level | None]) -> tuple[Ints, list[Level]]:
    """Make equal levels one, and those that are None missing."""
    positions: dict[Level, int] = {}
    moves = [-1 if level is None else positions.setdefault(level, len(positions)) for level in levels]
    return codes if len(positions) == len(levels) else np.array([*moves, -1])[codes], list(positions)


class Evidence(NamedTuple):
    """What decides between numbers and text. That of the parts of a column adds up to that of the whole."""

    numbers: int
    strays: int
    """Cells that are neither numbers nor marks of a missing number."""
    has_codes: bool


def examine(codes: Ints, levels: Sequence[Level]) -> tuple[Evidence, list[Level | None]]:
    """The evidence, and what each level would be in a column of numbers."""
    texts = [level.strip() if isinstance(level, str) else None for level in levels]
    absent = [text is not None and text.lower() in MISSING_NUMBERS for text in texts]
    numbers = [level if text is None else parse_number(text) for level, text in zip(levels, texts, strict=True)]
    is_number = np.array([number is not None for number in numbers], dtype=bool)
    is_stray = ~is_number & ~np.array(absent, dtype=bool)
    counts = level_counts(codes, len(levels))
    has_codes = any(text and CODE.fullmatch(text) for text in texts)
    cells = [
        level if stray else number for level, stray, number in zip(levels, is_stray.tolist(), numbers, strict=True)
    ]
    return Evidence(int(counts[is_number].sum()), int(counts[is_stray].sum()), has_codes), cells


def from_levels(codes: Ints, levels: Sequence[Level], whole: Evidence | None = None) -> Column:
    """Read cells that may be text, by what the distinct values show, or by the `whole` column that they are part of."""
    if not whole and set(map(type, levels)) == {str} and not any(map(_NUMBER_OR_BLANK.fullmatch, map(str, levels))):
        return Column(codes, "text", levels)  # A million identifiers need no look from Python.
    own, cells = examine(codes, levels)
    shown = whole or own
    if shown.numbers > shown.strays and not shown.has_codes:
        positions, merged = merge_levels(codes, cells)
        return Column(
            positions, "mixed" if shown.strays else "number", merged, as_written=Column(codes, "text", levels)
        )
    present = [None if isinstance(level, str) and not level.strip() else level for level in levels]
    codes, merged = merge_levels(codes, present)
    return Column(codes, "text" if merged or shown.strays or shown.numbers else "number", merged)


def from_cells(name: str, cells: Sequence[Any]) -> Column:
    """Read a list of Python values, such as a JSON array."""
    types = set(map(type, cells)) - {type(None)}
    if any(issubclass(kind, np.generic) for kind in types - {np.longdouble, np.clongdouble}):
        return from_cells(name, [python_cells(cell) if isinstance(cell, np.generic) else cell for cell in cells])
    if types <= {int, float, bool}:
        try:
            values = np.array(cells, dtype=float)
        except OverflowError:
            pass
        else:
            if int not in types or not (np.abs(values) >= LARGEST_EXACT).any():
                return Column(values, "boolean" if types == {bool} else "number")
    if not types <= {str, int, float} or float in types:
        cells = [_plain_cell(name, row, cell) for row, cell in enumerate(cells)]
    positions: defaultdict[Any, int] = defaultdict(count().__next__, {None: -1})  # Each new cell gets the next one.
    codes = np.fromiter(map(positions.__getitem__, cells), np.intp, len(cells))
    column = from_levels(codes, list(positions)[1:])
    return replace(column, kind="date") if types and all(issubclass(kind, date) for kind in types) else column


def python_cells(values: NDArray[Any] | np.generic) -> Any:
    """NumPy values as Python ones. Left in nanoseconds, a date or a duration would become a bare integer."""
    kind = values.dtype.kind
    return (values.astype(f"{kind}8[us]") if kind in "mM" else values).tolist()


def _plain_cell(name: str, row: int, cell: object) -> Level | None:
    if isinstance(cell, Decimal | UUID):
        return str(cell)
    if isinstance(cell, float):
        return None if math.isnan(cell) else plain_number(cell)
    if isinstance(cell, bool):
        return level_text(cell)
    if cell is None or isinstance(cell, str | int):
        return cell
    if isinstance(cell, date):
        return None if cell != cell else cell.isoformat().removesuffix("T00:00:00")  # pandas' NaT is a date.
    detail = f"Column {quoted(name)} holds a {type(cell).__name__} in row {row + 1}."
    raise FitwireError("invalid_data", f"{detail} Make it a number, text, a date, true, false or null.", [name])
