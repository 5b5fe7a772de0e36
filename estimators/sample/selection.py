"""Which rows of a table a request uses, and what became of the others."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import reduce

import numpy as np

from estimators.arrays import Bools, Floats, Ints
from estimators.data.column import Column
from estimators.data.table import Table
from estimators.engine.frame import combined
from estimators.engine.threads import sum_over
from estimators.errors import FitwireError, quoted
from estimators.formula.evaluate import evaluate, numbers_of
from estimators.formula.syntax import Node, names_in
from estimators.options import Weights

_MANY_ROWS = 50_000
"""From here on, columns are worth sharing among threads."""


@dataclass(frozen=True)
class Needs:
    """What a request reads from its data."""

    variables: tuple[str, ...]
    categorical: frozenset[str] = frozenset()
    """Variables that are categories whatever they hold."""
    discrete: str | None = None
    """An outcome whose numbers are read as levels."""
    clusters: tuple[str, ...] = ()
    absorbed: tuple[tuple[str, ...], ...] = ()
    choice_set: str | None = None
    by: tuple[str, ...] = ()
    where: Node | None = None
    weights: Weights | None = None
    refuse_missing: bool = False
    peers: tuple["Needs", ...] = ()
    """Other models that must be able to use the same rows."""

    @property
    def keys(self) -> list[str]:
        grouping = [*self.clusters, *(name for effect in self.absorbed for name in effect)]
        return list(dict.fromkeys(grouping if self.choice_set is None else [*grouping, self.choice_set]))

    @property
    def complete(self) -> list[str]:
        """Columns in which a missing value costs the row."""
        return list(dict.fromkeys([*self.variables, *self.keys, *([self.weights.column] if self.weights else [])]))

    @property
    def columns(self) -> list[str]:
        own = [*self.complete, *self.by, *(names_in(self.where) if self.where else ())]
        return list(dict.fromkeys([*own, *(name for peer in self.peers for name in peer.columns)]))


@dataclass
class Selected:
    positions: Ints | range
    """The caller's row numbers, from 0, of the rows kept."""
    kept: Ints | slice
    losses: dict[str, int] = field(default_factory=dict)
    """Rows left out, by reason."""
    missing: dict[str, int] = field(default_factory=dict)
    sums: dict[str, float] = field(default_factory=dict)
    """The sum of each numeric column that is known to be finite over the kept rows."""

    def column(self, table: Table, name: str) -> Column:
        return table.column(name).take(self.kept)

    def columns(self, table: Table, names: Sequence[str]) -> dict[str, Column]:
        if isinstance(self.kept, slice) or table.rows <= _MANY_ROWS:
            return {name: self.column(table, name) for name in names}
        whole = [(name, table.column(name)) for name in names]
        return sum_over(whole, lambda job: {job[0]: job[1].take(self.kept)}, threaded=True) or {}


def select(table: Table, needs: Needs, first_row: int = 0) -> Selected:
    """`first_row` is where this table starts in a source of several parts."""
    selected = Selected(range(first_row, first_row + table.rows), slice(None))
    keep = np.ones(table.rows, dtype=bool)

    def lose(reason: str, rows: Bools) -> None:
        if lost := int(np.count_nonzero(rows & keep)):
            selected.losses[reason] = selected.losses.get(reason, 0) + lost
            keep[rows] = False

    if needs.where:
        lose("filtered", ~passes(needs.where, table))
    gaps = _gaps(table, needs.complete, selected.sums)
    selected.missing = {name: count for name, rows in gaps.items() if (count := int(np.count_nonzero(rows & keep)))}
    if selected.missing and needs.refuse_missing:
        raise _missing_values(selected.missing, {name: rows & keep for name, rows in gaps.items()}, first_row)
    if gaps:
        incomplete = reduce(np.logical_or, gaps.values())
        if needs.choice_set and needs.discrete:
            incomplete = incomplete | _lost_choice(table, needs.choice_set, needs.discrete, keep, incomplete)
        lose("missing", incomplete)
    if needs.weights:
        lose("zero_weight", _checked_weights(table, needs.weights, keep, first_row) == 0)
    for peer in needs.peers:
        unusable = np.ones(table.rows, dtype=bool)
        unusable[select(table, peer, first_row).kept] = False
        lose("other_model", unusable)
    if any(model.absorbed or model.choice_set for model in (needs, *needs.peers)):
        lose("singleton", _singletons(table, (needs, *needs.peers), keep))
    if selected.losses:
        selected.kept = np.flatnonzero(keep)
        selected.positions, selected.sums = selected.kept + first_row, {}
    return selected


def passes(where: Node, table: Table) -> Bools:
    return np.broadcast_to(np.abs(evaluate(where, table.column)) > 0, table.rows)


def _gaps(table: Table, names: Iterable[str], sums: dict[str, float]) -> dict[str, Bools]:
    """The missing cells of the columns that have any. A finite sum clears a column in one quick read."""
    columns = {name: table.column(name) for name in names}

    def scan(name: str) -> tuple[dict[str, float], dict[str, Bools]]:
        column = columns[name]
        if column.levels is None and math.isfinite(total := float(column.values.sum())):
            return {name: total}, {}
        return {}, {name: rows} if (rows := column.missing()).any() else {}

    finite, gaps = sum_over(list(columns), scan, threaded=table.rows > _MANY_ROWS)
    sums.update(finite)
    return gaps


def _missing_values(counts: dict[str, int], gaps: dict[str, Bools], first_row: int) -> FitwireError:
    name = next(iter(counts))
    detail = f"Column {quoted(name)} has missing values, the first in row {first_row + gaps[name].argmax() + 1}."
    return FitwireError("missing_values", f"{detail} Fill them in, or set `missing` to `drop`.", counts)


def _checked_weights(table: Table, spec: Weights, keep: Bools, first_row: int) -> Floats:
    column, rows = table.column(spec.column), np.flatnonzero(keep)
    weights = np.ones(table.rows)
    weights[rows] = numbers_of(spec.column, column.take(rows), rows + first_row)
    faults = {"must be zero, or positive and of sensible size": ~((weights == 0) | (abs(np.log10(weights)) < 100))}
    if spec.kind == "frequency":
        rule = "count repeated rows and must be whole numbers (otherwise use the kind `sampling` or `analytic`)"
        faults[rule] = (weights != np.rint(weights)) | (weights > 2**53)
    for rule, wrong in faults.items():
        if wrong.any():
            found = f"{quoted(spec.column)} is {weights[wrong.argmax()]:g} in row {first_row + wrong.argmax() + 1}"
            raise FitwireError("invalid_weights", f"These weights {rule}, but {found}.", [spec.column])
    return weights


def _lost_choice(table: Table, choice_set: str, outcome: str, keep: Bools, incomplete: Bools) -> Bools:
    """Rows of the choice sets that incomplete rows leave with a single outcome, and so without a choice."""
    sets, outcomes = table.column(choice_set).coded()[0] + 1, table.column(outcome).coded()[0] + 1
    left, count = keep & ~incomplete, int(sets.max()) + 1
    pairs = np.unique(sets[left].astype(np.int64) * (outcomes.max() + 1) + outcomes[left])
    varied = np.bincount(pairs // (outcomes.max() + 1), minlength=count) > 1
    damaged = np.bincount(sets[keep & incomplete], minlength=count) > 0
    return np.asarray((damaged & ~varied)[sets])


def _singletons(table: Table, models: Iterable[Needs], keep: Bools) -> Bools:
    """Rows alone in an absorbed group or a choice set. Dropping one can leave another alone, so this repeats."""
    groupings: list[tuple[Ints, Floats | None]] = []
    for model in models:
        repeats = model.weights and model.weights.kind == "frequency" and not model.choice_set
        counts = np.nan_to_num(table.column(model.weights.column).numbers()) if model.weights and repeats else None
        for names in model.absorbed or ([(model.choice_set,)] if model.choice_set else []):
            groupings.append((combined([table.column(name).coded()[0] + 1 for name in names]), counts))
    left, changed = keep.copy(), True
    while changed:
        changed = False
        for codes, counts in groupings:
            lonely = np.bincount(codes, left if counts is None else left * counts) == 1
            if lonely.any():
                left &= ~lonely[codes]
                changed = True
    return keep & ~left
