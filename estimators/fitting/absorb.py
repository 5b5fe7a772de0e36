"""Removing fixed effects from columns without building their dummies."""

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from estimators.arrays import Floats, Ints
from estimators.control import report
from estimators.engine.frame import Frame, combined
from estimators.engine.rows import MemoryRows, Rows
from estimators.engine.sums import GroupSums
from estimators.errors import FitwireError
from estimators.formula.terms import Term

_TOLERANCE = 1e-11
_MAX_ITERATIONS = 20_000


def key_of(effect: Term) -> str:
    return "\0".join(column.name for column in effect)


def with_effect_keys(frame: Frame, effects: Sequence[Term]) -> Rows:
    """Give each combination of columns, such as firm:year, a key of its own."""
    crossed = {key_of(effect): combined([frame.keys[c.name] for c in effect]) for effect in effects if len(effect) > 1}
    return MemoryRows(replace(frame, keys={**frame.keys, **crossed}))


@dataclass(frozen=True)
class Absorbed:
    effects: dict[str, Floats]
    """For each key, the (levels, columns) coefficients of its dummies: one read of memory serves a row."""
    levels: dict[str, int]
    sums: Floats
    squares: Floats
    """The weighted sum and sum of squares of each column before absorbing."""

    @property
    def degrees(self) -> int:
        """As fixest counts them: every effect but the first has one redundant level."""
        return sum(self.levels.values()) - len(self.levels) + 1

    def left_over(self) -> Floats:
        """The error that absorbing may leave in each column. A regressor with no more than this left is absorbed."""
        return np.asarray((1e-10 if len(self.effects) == 1 else 1e-8) * np.sqrt(self.squares))

    def remove(self, columns: Floats, block: Frame) -> Floats:
        parts = (effects.take(block.keys[key], axis=0) for key, effects in self.effects.items())
        columns -= reduce(operator.iadd, parts).T
        return columns


def absorb(rows: Rows, keys: Sequence[str], columns: Callable[[Frame], Floats], width: int) -> Absorbed:
    frame = rows.in_memory("Absorbed effects")
    counts = {key: np.bincount(frame.keys[key], frame.weights).astype(float) for key in keys}

    def kernel(block: Frame) -> tuple[Floats, dict[str, GroupSums]]:
        values = columns(block)
        weighted = block.weighted(values)
        return np.einsum("kr,kr->k", weighted, values), {key: GroupSums(block.keys[key], weighted) for key in keys}

    squares, grouped = rows.total(kernel, width)
    sums = {key: np.zeros((len(counts[key]), width)) for key in keys}
    for key in keys:
        levels, values = grouped[key].result()
        sums[key][levels] = values.T
    effects = _solve(frame, counts, sums, squares) if np.isfinite(squares).all() else sums
    return Absorbed(
        effects,
        {key: int(np.count_nonzero(counts[key])) for key in keys},
        sums[keys[0]].sum(axis=0),
        squares,
    )


def _solve(frame: Frame, counts: dict[str, Floats], sums: dict[str, Floats], squares: Floats) -> dict[str, Floats]:
    """The dummies' normal equations: the largest effect is eliminated, and conjugate gradients find the rest."""
    largest, *others = sorted(counts, key=lambda key: -len(counts[key]))
    inverse = _reciprocal(counts[largest])[:, None]
    if not others:
        return {largest: sums[largest] * inverse}
    from scipy import sparse  # Slow to import, and only this needs it.

    weights = np.ones(frame.size) if frame.weights is None else frame.weights

    def table(left: str, right: str) -> sparse.coo_array:
        if left == right:
            return sparse.diags_array(counts[left]).tocoo()
        cells: tuple[Ints, Ints] = (frame.keys[left], frame.keys[right])
        return sparse.coo_array((weights, cells), shape=(len(counts[left]), len(counts[right])))

    link = sparse.hstack([table(largest, key) for key in others]).tocsr()
    inner = sparse.block_array([[table(left, right) for right in others] for left in others]).tocsr()
    target = np.concatenate([sums[key] for key in others]) - link.T @ (sums[largest] * inverse)
    within = np.maximum(squares - (sums[largest] ** 2 * inverse).sum(axis=0), 1e-4 * squares)
    rest = _conjugate_gradients(
        lambda v: inner @ v - link.T @ (inverse * (link @ v)), target, _reciprocal(inner.diagonal())[:, None], within
    )
    pieces = np.split(rest, np.cumsum([len(counts[key]) for key in others])[:-1])
    return {largest: (sums[largest] - link @ rest) * inverse, **dict(zip(others, pieces, strict=True))}


def _conjugate_gradients(apply: Callable[[Floats], Floats], target: Floats, scale: Floats, squares: Floats) -> Floats:
    """All columns at once; each stops when its own residual is small."""
    solution, residual, direction = np.zeros_like(target), target.copy(), target * scale
    size = (residual * direction).sum(axis=0)
    for iteration in range(_MAX_ITERATIONS):
        report("absorbing", iteration)
        moving = size > _TOLERANCE**2 * squares
        if not moving.any():
            return solution
        image = apply(direction)
        step = np.where(moving, size / (direction * image).sum(axis=0), 0)
        solution += step * direction
        residual -= step * image
        size, before = (residual * residual * scale).sum(axis=0), size
        direction = residual * scale + np.where(moving, size / before, 0) * direction
    detail = "The absorbed effects did not converge; few rows link their groups. Enter the smallest with factor()."
    raise FitwireError("not_converged", detail)


def _reciprocal(counts: Floats) -> Floats:
    return np.where(counts > 0, 1 / counts, 0)
