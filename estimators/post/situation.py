"""Predictions and slopes on a block of rows with some variables changed, with their exact Jacobians."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from estimators.arrays import Floats, Ints
from estimators.design import choice_sets
from estimators.design.design import Entries, Product
from estimators.engine import chain
from estimators.engine.frame import Frame, Values
from estimators.errors import FitwireError, listed
from estimators.estimates import Estimates
from estimators.families.base import Mean


class Slope(NamedTuple):
    variable: str
    times_variable: bool = False
    over_prediction: bool = False


class SteadySlopes(NamedTuple):
    """Slopes whose indices move by the same amount on every row. They all share the same few sums."""

    moves: Floats
    """(slopes, equations)."""
    columns: Floats
    """(slopes, columns): the derivative of X."""


@dataclass(frozen=True)
class Quantity:
    """What to average: the prediction, or slopes (the steady ones first), once some variables are set or stepped."""

    setting: Values = field(default_factory=dict)
    step: tuple[str, float] | None = None
    steady: SteadySlopes | None = None
    slopes: Sequence[Slope] = ()

    @property
    def count(self) -> int:
        return len(self.slopes) + (len(self.steady.moves) if self.steady else 0) or 1

    @property
    def is_prediction(self) -> bool:
        return not (self.slopes or self.steady)


class _State(NamedTuple):
    values: Values
    indices: Floats
    mean: Mean
    pull_back: Callable[[Floats], Floats]
    """From derivatives by the indices, (outcomes, indices, rows), to their weighted sum by the parameters."""


class _Rest(NamedTuple):
    """The part of the model that a change leaves alone."""

    changed: frozenset[str]
    products: list[Product]
    indices: Floats
    columns: Ints | slice
    touched: Ints
    weighted_x: Floats


class Situation:
    def __init__(self, estimates: Estimates, block: Frame, setting: Values) -> None:
        """`setting` also holds for a row's rivals in a choice set; a quantity's setting is for the row alone."""
        self._estimates, self._block, self._design = estimates, block, estimates.design
        self._equations = estimates.family.equations
        self._values = {**block.values, **setting}
        self._x = self._design.matrix(replace(block, values=self._values, memo=None) if setting else block)
        self._indices = chain.indices(estimates.theta, self._x, self._equations)
        self._rivals = None
        if setting:
            _require_finite(self._indices, list(setting))
        if block.sets is not None:
            offset = self._design.offset_values(self._values)
            rival_index, rivals = choice_sets.rivals(self._x, self._indices + (0 if offset is None else offset), block)
            self._indices, self._rivals = self._indices - rival_index, block.weighted(rivals)
        self._weighted_x = block.weighted(self._x)
        self._rest = _Rest(frozenset(), [], self._indices, slice(None), np.empty(0, int), self._weighted_x)

    def sums(self, quantity: Quantity) -> tuple[Floats, Floats]:
        """Weighted sums over the rows, (count, outcomes), and their Jacobians, (count, outcomes, parameters)."""
        state = self._state(quantity)
        if quantity.is_prediction:
            return self._block.sum(state.mean.value)[None], state.pull_back(state.mean.first)[None]
        parts = [self._steady_sums(state, quantity.steady)] if quantity.steady else []
        parts += [self._slope_sums(state, slope) for slope in quantity.slopes]
        return np.concatenate([values for values, _ in parts]), np.concatenate([jacobian for _, jacobian in parts])

    def row_values(self, quantity: Quantity) -> Floats:
        """(count, outcomes, rows)."""
        state = self._state(quantity)
        if quantity.is_prediction:
            return state.mean.value[None]
        first = state.mean.first[:, : self._equations]
        parts = [np.einsum("se,jer->sjr", quantity.steady.moves, first)] if quantity.steady else []
        return np.concatenate([*parts, *(self._slope(state, slope)[0][None] for slope in quantity.slopes)])

    def _state(self, quantity: Quantity) -> _State:
        changes = dict(quantity.setting)
        values = {**self._values, **changes}
        if quantity.step:
            variable, step = quantity.step
            changes[variable] = values[variable] = values[variable] + step
        rest = self._without(frozenset(changes))
        columns, rows = self._design.entries(rest.products, values)
        indices, offset = rest.indices, self._design.offset_values(values)
        if columns or offset is not None:
            move = np.dot(self._estimates.slopes[:, columns], rows) + (0 if offset is None else offset)
            _require_finite(move, list(changes))
            indices = indices.copy()
            indices[: self._equations] += move

        def pull_back(first: Floats) -> Floats:
            flat = first[:, : self._equations].reshape(-1, self._block.size)
            jacobian = np.empty((len(flat), self._design.width))
            jacobian[:, rest.columns] = np.dot(flat, rest.weighted_x.T)
            if len(rest.touched):
                jacobian[:, rest.touched] = 0
                jacobian[:, columns] = self._summed(flat, rows)
            if self._rivals is not None:
                jacobian -= np.dot(flat, self._rivals.T)
            slopes = jacobian.reshape(len(first), -1)
            if first.shape[1] == self._equations:
                return slopes
            return np.concatenate([slopes, self._block.sum(first[:, self._equations :])], axis=1)

        return _State(values, indices, self._estimates.family.mean(indices), pull_back)

    def _without(self, changed: frozenset[str]) -> _Rest:
        if changed != self._rest.changed:
            held = {product.columns: product for name in sorted(changed) for product in self._design.terms_of[name]}
            touched = np.array([column for columns in held for column in columns], int)
            indices = self._indices.copy()
            indices[: self._equations] -= np.dot(self._estimates.slopes[:, touched], self._x[touched])
            # With hundreds of dummies, each level should pay only for the other columns.
            many = len(touched) > self._design.width / 2
            columns = np.delete(np.arange(self._design.width), touched) if many else slice(None)
            self._rest = _Rest(changed, list(held.values()), indices, columns, touched, self._weighted_x[columns])
        return self._rest

    def _summed(self, flat: Floats, rows: Floats) -> Floats:
        if rows.shape[1] == 1:
            return np.asarray(self._block.sum(flat)[:, None] * rows.T)
        return np.asarray(np.dot(flat, self._block.weighted(rows).T))

    def _steady_sums(self, state: _State, steady: SteadySlopes) -> tuple[Floats, Floats]:
        few = len(steady.moves) < self._equations
        directions = steady.moves if few else np.eye(self._equations)
        bend = self._estimates.family.bend
        bends = np.array([state.pull_back(bend(state.indices, state.mean, move[:, None])) for move in directions])
        jacobian = bends if few else np.dot(steady.moves, bends.reshape(len(bends), -1)).reshape(-1, *bends.shape[1:])
        first = self._block.sum(state.mean.first[:, : self._equations])
        direct = (first[:, :, None] * steady.columns[:, None, None]).reshape(len(jacobian), len(first), -1)
        jacobian[:, :, : direct.shape[2]] += direct
        return steady.moves @ first.T, jacobian

    def _slope(self, state: _State, slope: Slope) -> tuple[Floats, Floats, Entries, Floats | None]:
        """Each row's slope; then how the indices and X move, and what the slope was multiplied by."""
        move, entries = index_move(self._estimates, state.values, slope.variable)
        value = (state.mean.first[:, : self._equations] * move).sum(axis=1)
        factor = state.values[slope.variable][None] if slope.times_variable else None
        if slope.over_prediction:
            factor = (1 if factor is None else factor) / state.mean.value
        return value if factor is None else value * factor, move, entries, factor

    def _slope_sums(self, state: _State, slope: Slope) -> tuple[Floats, Floats]:
        value, move, (columns, rows), factor = self._slope(state, slope)
        first, bend = state.mean.first, self._estimates.family.bend(state.indices, state.mean, move)
        if factor is not None:
            first, bend = first * factor[:, None], bend * factor[:, None]
        if slope.over_prediction:
            bend -= state.mean.first * (value / state.mean.value)[:, None]
        jacobian = state.pull_back(bend)
        direct = self._summed(first[:, : self._equations].reshape(-1, self._block.size), rows)
        places = [a * self._design.width + column for a in range(self._equations) for column in columns]
        jacobian[:, places] += direct.reshape(len(first), -1)
        return self._block.sum(value)[None], jacobian[None]


def index_move(estimates: Estimates, values: Values, variable: str) -> tuple[Floats, Entries]:
    """The derivatives by a variable of the indices, (equations, rows or 1), and of X."""
    design = estimates.design
    columns, rows = design.entries(design.terms_of[variable], values, variable)
    offset = design.offset_values(values, variable)
    move = np.dot(estimates.slopes[:, columns], rows)
    return move if offset is None else move + offset, (columns, rows)


def _require_finite(indices: Floats, changed: list[str]) -> None:
    if not np.isfinite(indices.sum()):
        detail = f"With the values asked for {listed(changed)}, a term of the formula is undefined or infinite."
        raise FitwireError("non_finite", f"{detail} Choose values that its logs, roots and divisors allow.", changed)
