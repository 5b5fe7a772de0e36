"""The value of an expression on columns. Truth is 1 or 0, and NaN where it is unknown, as in SQL."""

import math
import re
from collections.abc import Callable, Iterator
from functools import reduce
from typing import Any

import numpy as np

from estimators.arrays import Floats, Ints, Level
from estimators.data.column import MISSING_NUMBERS, Column, days_since_1970, level_counts, level_number, level_text
from estimators.data.levels import LevelIndex, meaning, sort_key
from estimators.errors import FitwireError, listed, quoted
from estimators.formula.syntax import COMPARISONS, Node, label, names_in, unwrapped, walk

Lookup = Callable[[str], Column]

_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(["(", "I", "factor"], lambda value: value),
    **dict.fromkeys(["negative", "minus"], np.negative),
    "+": lambda *values: reduce(np.add, values),
    "*": np.multiply,
    "/": np.divide,
    "^": lambda base, exponent: _power(base, exponent),
    "log": np.log,
    "log1p": np.log1p,
    "exp": np.exp,
    "sqrt": np.sqrt,
    "abs": np.abs,
    "sign": np.sign,
    "not": lambda value: 1 - _truth(value),
    "and": lambda *values: reduce(_both, map(_truth, values)),
    "or": lambda *values: 1 - reduce(_both, (1 - _truth(value) for value in values)),
}
_ORDERINGS = {"<": np.less, "<=": np.less_equal, ">": np.greater, ">=": np.greater_equal}
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}
_TEXTUAL = ("text", "category")
_SORTS_BADLY = re.compile(r"[0-9]{1,3}[-/. ]")
"""A date with the day or month first, or a range such as 5-9."""


def evaluate(node: Node, lookup: Lookup) -> Floats:
    """One value per row, or a single one where nothing varies."""
    if node.op == "name":
        return numbers_of(node.name, lookup(node.name))
    if node.op == "constant":
        return np.array([level_number(node.value)])
    if node.op == "is_missing":
        return _operand(node.args[0], lookup).missing().astype(float)
    if node.op in COMPARISONS or node.op == "in":
        return _compare(node, lookup)
    result: Floats = _FUNCTIONS[node.op](*(evaluate(arg, lookup) for arg in node.args))
    return result


def numbers_of(name: str, column: Column, row_numbers: Ints | range | None = None) -> Floats:
    """The column as numbers, refused if a cell is text."""
    numbers = column.numbers()
    if column.levels is not None:
        for row in np.flatnonzero(np.isnan(numbers) & ~column.missing()):
            cell = column.levels[column.values[row]]
            if str(cell).strip().lower() not in MISSING_NUMBERS:
                place = "" if row_numbers is None else f" in row {row_numbers[row] + 1}"
                detail = f"Column {quoted(name)} is used as a number but holds {quoted(cell)}{place}."
                way_out = "Correct the cell or make it null; or, if it is a category, use factor() or `categories`."
                if column.kind == "date":
                    detail, way_out = detail.replace("as a number", "as a date", 1), 'Write it like "2020-01-31".'
                raise FitwireError("not_numeric", f"{detail} {way_out}", [name])
    return numbers


def unmatched_text(node: Node, lookup: Lookup) -> Iterator[tuple[tuple[str, str], bool]]:
    """For each equality between a column and text, or a text column and a number: whether the value occurs."""
    for part in walk(node):
        if part.op in ("==", "!=", "in"):
            columns = [unwrapped(arg).name for arg in part.args if unwrapped(arg).op == "name"]
            if columns:
                yield from _occurrences(columns[0], lookup(columns[0]), part)


def _occurrences(name: str, column: Column, equality: Node) -> Iterator[tuple[tuple[str, str], bool]]:
    is_text = column.kind in _TEXTUAL and not column.file_codes and str in map(type, column.levels or ())
    values = [arg.value for arg in equality.args if arg.op == "constant" and (is_text or isinstance(arg.value, str))]
    if values:
        codes, levels = column.coded()
        occurs = level_counts(codes, len(levels)) > 0
        is_date = column.kind == "date"
        index = LevelIndex([*map(days_since_1970, levels)] if is_date else levels, column.file_codes)
        for value in values:
            position = index.find(days_since_1970(value) if is_date else value)
            yield (name, level_text(value)), position >= 0 and bool(occurs[position])


def _power(base: Floats, exponent: Floats) -> Floats:
    if exponent.shape == (1,) and exponent[0] in (1, 2, 3, 4):  # Far quicker than the general power.
        return reduce(np.multiply, [base] * int(exponent[0]))
    return np.where(np.isnan(base + exponent), np.nan, np.power(base, exponent))


def _truth(value: Floats) -> Floats:
    return np.abs(np.sign(value))


def _both(left: Floats, right: Floats) -> Floats:
    return np.where((left == 0) | (right == 0), 0.0, left * right)


def _operand(node: Node, lookup: Lookup) -> Column:
    node = unwrapped(node)
    if node.op == "constant" and isinstance(node.value, str):
        return Column(np.zeros(1, np.intp), "text", [node.value])
    return lookup(node.name) if node.op == "name" else Column(evaluate(node, lookup))


def _compare(node: Node, lookup: Lookup) -> Floats:
    op, (left, *others) = node.op, map(unwrapped, node.args)
    if op != "in" and others[0].op == "name" and left.op != "name":
        op, left, others = _MIRRORED.get(op, op), others[0], [left]
    column = _operand(left, lookup)
    unknown = column.missing()
    if column.kind == "date":
        _require_dates(left.name, others, lookup)
    if all(other.op == "constant" for other in others):
        values = [other.value for other in others]
        if op in _ORDERINGS:
            holds = _ORDERINGS[op](*_comparable(left.name, column, values[0]))
        else:
            holds = _is_among(column, values) != (op == "!=")
    else:
        other = _operand(others[0], lookup)
        unknown = unknown | other.missing()
        if other.kind == "date":
            _require_dates(others[0].name, [left], lookup)
        kinds = {column.kind, other.kind}
        if column.levels is not None and other.levels is not None and (kinds <= {*_TEXTUAL} or kinds == {"number"}):
            sides = _ranks([column, other], names_in(node), op in _ORDERINGS)
        else:
            sides = [numbers_of(left.name, column), numbers_of(others[0].name, other)]
        holds = _ORDERINGS[op](*sides) if op in _ORDERINGS else (sides[0] == sides[1]) != (op == "!=")
    return np.where(unknown, np.nan, holds)


def _require_dates(name: str, others: list[Node], lookup: Lookup) -> None:
    """Without quotes 2020-01-31 is a subtraction, and a year is no count of days."""
    for other in others:
        quoted_text = other.op == "constant" and isinstance(other.value, str)
        if not quoted_text and not any(lookup(each).kind == "date" for each in names_in(other)):
            detail = f"Column {quoted(name)} holds dates and cannot be compared with {quoted(label(other))}."
            raise FitwireError("not_numeric", f'{detail} Write a date in quotes, like "2020-01-31".', [name])


def _ranks(sides: list[Column], names: list[str], ordering: bool) -> list[Any]:
    """Two columns of levels on one scale: that of an ordered one, or else sorted."""
    levels = sorted({level for side in sides for level in side.levels or ()}, key=sort_key)
    scales = [list(side.levels or ()) for side in sides if side.ordered]
    if ordering and scales and str in map(type, levels):
        longest = max(scales, key=len)
        if len(longest) < len(levels) or any([level for level in longest if level in own] != own for own in scales):
            detail = f"{listed(names)} do not rank the same levels in the same order, so neither is the greater."
            raise FitwireError("not_numeric", f"{detail} Compare each with a level.", names)
        levels = longest
    ranks = {level_text(level): rank for rank, level in enumerate(levels)}
    return [np.array([*(ranks[level_text(level)] for level in side.levels or ()), -1])[side.values] for side in sides]


def _is_among(column: Column, values: list[Level]) -> Any:
    if column.kind == "date":
        return np.isin(column.numbers(), [days_since_1970(value) for value in values])
    if column.levels is None:
        return np.isin(column.values, [level_number(meaning(value)) for value in values])
    index = LevelIndex(column.levels, column.file_codes)
    wanted = np.zeros(len(column.levels) + 1, dtype=bool)
    wanted[[position for value in values if (position := index.find(value)) >= 0]] = True
    return wanted[column.values]


def _comparable(name: str, column: Column, value: Level) -> tuple[Any, Any]:
    """The column and the value on one ordered scale."""
    if isinstance(value, str) and column.levels is not None:
        position = LevelIndex(column.levels).find(value)
        if column.ordered and position >= 0:
            return column.values, position
        if column.kind in _TEXTUAL and not column.ordered and math.isnan(level_number(value)):
            misleading = (text for text in map(str, [value, *column.levels]) if _SORTS_BADLY.match(text))
            if value[:1].isdigit() and (example := next(misleading, None)):
                detail = f"Column {quoted(name)} is text, and alphabetical order is wrong for {quoted(example)}."
                way_out = 'Write dates like "2020-01-31", or list the values with `in [...]`.'
                raise FitwireError("not_numeric", f"{detail} {way_out}", [name])
            signs = [(str(level) > value) - (str(level) < value) for level in column.levels]
            return np.array([*signs, 0])[column.values], 0
    number = days_since_1970(value) if column.kind == "date" else level_number(value)
    if math.isnan(number):
        detail = f"Column {quoted(name)} cannot be ordered against {quoted(value)}."
        raise FitwireError("not_numeric", f'{detail} Use a number, a level, or a date like "2020-01-31".', [name])
    return numbers_of(name, column), number
