"""The value of an expression on columns. Truth is 1 or 0, and NaN where it is unknown, as in SQL."""

import math
from collections.abc import Callable, Iterator
from functools import reduce
from typing import Any

import numpy as np

from estimators.arrays import Floats, Ints, Level
from estimators.data.column import MISSING_NUMBERS, Column, days_since_1970, level_number
from estimators.data.levels import LevelIndex
from estimators.errors import FitwireError, quoted
from estimators.formula.syntax import COMPARISONS, Node, unwrapped, walk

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
                raise FitwireError("not_numeric", f"{detail} {way_out}", [name])
    return numbers


def unmatched_text(node: Node, lookup: Lookup) -> Iterator[tuple[tuple[str, str], bool]]:
    """For each column and text that are tested for equality, whether the text occurs in the column."""
    for part in walk(node):
        if part.op in ("==", "!=", "in"):
            columns = [unwrapped(arg).name for arg in part.args if unwrapped(arg).op == "name"]
            texts = [arg.value for arg in part.args if arg.op == "constant" and isinstance(arg.value, str)]
            if columns and texts:
                column = lookup(columns[0])
                codes, levels = column.coded()
                occurs = np.bincount(codes + 1, minlength=len(levels) + 1)[1:] > 0
                index = LevelIndex(levels, column.file_codes)
                for text in texts:
                    yield (columns[0], text), (position := index.find(text)) >= 0 and bool(occurs[position])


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
    if left.op == "constant" and op != "in":
        op, left, others = _MIRRORED.get(op, op), others[0], [left]
    column = _operand(left, lookup)
    unknown = column.missing()
    if all(other.op == "constant" for other in others):
        values = [other.value for other in others]
        if op in _ORDERINGS:
            holds = _ORDERINGS[op](*_comparable(left.name, column, values[0]))
        else:
            holds = _is_among(column, values) != (op == "!=")
    else:
        other = _operand(others[0], lookup)
        unknown = unknown | other.missing()
        if column.kind in ("text", "category") and other.kind in ("text", "category"):
            sides = [np.array([*map(str, side.levels or ()), ""])[side.values] for side in (column, other)]
        else:
            sides = [numbers_of(left.name, column), numbers_of(others[0].name, other)]
        holds = _ORDERINGS[op](*sides) if op in _ORDERINGS else (sides[0] == sides[1]) != (op == "!=")
    return np.where(unknown, np.nan, holds)


def _is_among(column: Column, values: list[Level]) -> Any:
    if column.kind == "date":
        return np.isin(column.numbers(), [days_since_1970(value) for value in values])
    if column.levels is None:
        index = LevelIndex([False, True])
        truths = [found for value in values if column.kind == "boolean" and (found := index.find(value)) >= 0]
        return np.isin(column.values, [*map(level_number, values), *truths])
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
        if column.kind in ("text", "category") and not column.ordered and math.isnan(level_number(value)):
            signs = [(str(level) > value) - (str(level) < value) for level in column.levels]
            return np.array([*signs, 0])[column.values], 0
    number = days_since_1970(value) if column.kind == "date" else level_number(value)
    if math.isnan(number) or (column.kind == "date" and not isinstance(value, str)):
        detail = f"Column {quoted(name)} cannot be ordered against {quoted(value)}."
        raise FitwireError("not_numeric", f'{detail} Use a number, a level, or a date like "2020-01-31".', [name])
    return numbers_of(name, column), number
