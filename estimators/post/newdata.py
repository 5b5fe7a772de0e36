"""Rows other than the estimation sample, read with the model's own types and levels."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from estimators.arrays import Bools, Floats, Ints
from estimators.data.column import CODE, Column, level_number, parse_number
from estimators.data.table import Data, Table, require_columns
from estimators.engine.frame import Frame
from estimators.engine.rows import cannot_stream
from estimators.errors import FitwireError, quoted
from estimators.estimates import Estimates
from estimators.formula.evaluate import numbers_of
from estimators.sample.census import LARGEST, level_profile, require_finite
from estimators.sample.prepare import group_codes, sorted_into_sets
from estimators.sample.variables import UNKNOWN, Variable, learn_variable


def in_memory(data: Data, purpose: str) -> Table:
    if not isinstance(data, Table):
        raise cannot_stream(purpose)
    return data


def read_rows(
    estimates: Estimates, table: Table, by: Sequence[str] = (), usable: Bools | None = None
) -> tuple[Frame, dict[str, Variable]]:
    """The rows that have every regressor, and the variables that their keys stand for.

    With `usable`, this is the estimation data: only those rows are read, and a level that the sample lacked is missing.
    """
    design, group = estimates.design, estimates.model.group
    key_names = list(dict.fromkeys([*by, *([] if group is None else [group])]))
    require_columns(table, [*design.terms_of, *key_names], "newdata" if usable is None else "data")
    complete = np.ones(table.rows, dtype=bool) if usable is None else usable.copy()
    values: dict[str, NDArray[Any]] = {}
    for name in design.terms_of:
        variable, column = design.variables[name], table.column(name)
        if variable.kind == "category":
            values[name] = codes = _positions(variable, column)
            complete &= codes >= 0
            if usable is None and (codes == UNKNOWN).any():
                row, (cells, levels) = int((codes == UNKNOWN).argmax()), column.coded()
                raise variable.unknown_level(levels[cells[row]], f"row {row + 1} of `newdata`")
        else:
            values[name] = numbers = column.numbers() if usable is not None else _numbers(variable, column)
            if not abs(numbers.sum()) < LARGEST:
                if usable is None:
                    require_finite(name, numbers, range(table.rows))
                complete &= np.isfinite(numbers)
    keys, codes_by_key = {}, {}
    for name in key_names:
        column = table.column(name).as_levels()
        keys[name] = _key(estimates, name, column)
        codes_by_key[name] = group_codes(keys[name], column)
        if name == group:
            complete &= ~column.missing()
    frame = Frame(values, range(table.rows), codes_by_key, sets=None if group is None else codes_by_key[group])
    frame = sorted_into_sets(frame if complete.all() else frame.take(np.flatnonzero(complete)))
    if frame.sets is not None and frame.size:  # A row without rivals has no choice to make.
        frame = frame.take(np.flatnonzero(np.bincount(frame.sets)[frame.sets] > 1))
    return frame, keys


def _positions(variable: Variable, column: Column) -> Ints:
    """A batch of text may hold only levels that look like numbers, and "1.10" must not then become "1.1"."""
    positions = variable.encode(column)
    if column.as_written is None:
        if column.kind == "number":
            _refuse_lost_spellings(variable, column)
        return positions
    written = variable.encode(column.as_written)
    return np.where(written >= 0, written, positions)


def _refuse_lost_spellings(variable: Variable, column: Column) -> None:
    """An uploaded column of numbers no longer shows whether it said 1.1 or 1.10."""
    spellings: dict[float, str] = {}
    for level in variable.levels:
        if isinstance(level, str) and not CODE.fullmatch(level) and (number := parse_number(level)) is not None:
            first = spellings.setdefault(number, level)
            if first != level and (column.numbers() == level_number(level)).any():
                detail = (
                    f"{quoted(variable.name)} holds numbers, which cannot tell {quoted(first)} from {quoted(level)}."
                )
                raise FitwireError("unknown_level", f"{detail} Send these rows inline, as text.", [variable.name])


def _numbers(variable: Variable, column: Column) -> Floats:
    if (variable.kind == "date") != (column.kind == "date") and not column.missing().all():
        if variable.kind != "date" or column.kind != "text":
            wanted = 'dates like "2020-01-31"' if variable.kind == "date" else "numbers, not dates"
            raise FitwireError("not_numeric", f"In `newdata`, {quoted(variable.name)} takes {wanted}.", [variable.name])
        column = replace(column, kind="date")
    return numbers_of(variable.name, column, range(len(column.values)))


def _key(estimates: Estimates, name: str, column: Column) -> Variable:
    known = estimates.design.variables.get(name)
    if known and known.kind == "category" and not (known.encode(column) == UNKNOWN).any():
        return known
    spec = estimates.model.categories.get(name)
    return learn_variable(
        level_profile(name, column, range(len(column.values))), spec and spec.model_copy(update={"reference": None})
    )
