"""Which columns are independent, and well-conditioned coordinates to fit them in."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from estimators.arrays import Floats, Ints
from estimators.control import current
from estimators.design.design import Design
from estimators.engine.linalg import combinations, inverse_triangle, norms
from estimators.engine.rows import Rows
from estimators.fitting.factorisation import is_well_conditioned

COLLINEAR = 1e-10
"""A column is dropped when earlier ones leave less than this share of its spread unexplained."""
_SHORT = 3e-7
"""The same share, of its whole length, for a column that was saved with few digits."""


@dataclass(frozen=True)
class Basis:
    kept: Ints
    triangle: Floats
    """R of the kept columns."""
    inverse: Floats
    aliases: Floats
    """(columns, dropped): combinations of columns that are zero on every row, one for each dropped column."""
    rotation: Floats | None
    """(kept, columns): makes the kept columns orthonormal. None where they can be used as they are."""
    spread: Floats
    """The length of each column, beyond what the intercept explains."""
    scale: Floats
    """A positive size for each column, also for those that are zero or absorbed."""

    def apply(self, x: Floats) -> Floats:
        if self.rotation is not None:
            return combinations(self.rotation, x)
        return x[self.kept] if self.aliases.size else x

    def lift(self, coordinates: Floats) -> Floats:
        """From parameters of the columns that `apply` gives, along the first axis, to those of all columns."""
        if self.rotation is not None:
            return self.rotation.T @ coordinates
        lifted = np.zeros((len(self.aliases), *coordinates.shape[1:]))
        lifted[self.kept] = coordinates
        return lifted

    def orthonormaliser(self) -> Floats:
        rotation = np.zeros((len(self.kept), len(self.aliases)))
        rotation[:, self.kept] = self.inverse.T
        return rotation

    def own_triangle(self) -> Floats:
        """R of the columns that `apply` gives."""
        return self.triangle if self.rotation is None else np.eye(len(self.kept))


class Noise(NamedTuple):
    """How much of each column's length may be rounding error."""

    arithmetic: Floats
    """It carries over to any combination that holds the column."""
    storage: Floats
    """The column was saved with few digits. Others may have been computed from it since, so this is its own."""

    def of(self, columns: slice | list[int]) -> "Noise":
        return Noise(self.arithmetic[columns], self.storage[columns])


def rounding_noise(design: Design, rows: Rows, weight: float, triangle: Floats) -> Noise:
    lengths = norms(triangle, axis=0)
    raw, storage = lengths + np.abs(design.shift) * np.sqrt(weight), np.zeros(design.width)
    for product in design.products if (triangle.diagonal() < _SHORT * raw).any() else ():
        is_plain = product.number is not None and product.number.op == "name" and not product.dummies
        if is_plain and _was_rounded(rows.pilot.values[product.variables[0]]):
            storage[product.columns.start] = _SHORT * raw[product.columns.start]
    return Noise(1e-13 * lengths + 5e-16 * raw, storage)


def _was_rounded(values: Floats) -> bool:
    """Whether these are 32-bit floats, as Stata stores by default, or were written with 7 to 11 digits."""
    fractions = values[np.rint(values * 64) != values * 64].tolist()
    fit_in = [all(float(f"{value:.{digits}g}") == value for value in fractions) for digits in (6, 11)]
    return not fit_in[0] and (fit_in[1] or np.array(fractions, np.float32).tolist() == fractions)


def find_basis(triangle: Floats, rounding: Noise, intercept: bool) -> Basis:
    """Keep each column, in order, unless it is a combination of those kept before it."""
    spread = norms(triangle[1:] if intercept else triangle, axis=0)
    noise, floor = rounding.arithmetic, np.maximum(COLLINEAR * spread, rounding.storage)
    scale = np.maximum(norms(triangle, axis=0), 1e8 * noise)
    scale[scale == 0] = scale.max() or 1
    if (np.abs(triangle.diagonal()) > floor).all():
        inverse = inverse_triangle(triangle)
        if (noise @ np.abs(inverse) < 1).all():
            every, null = np.arange(len(noise)), np.empty((len(noise), 0))
            return _rotated_if_needed(Basis(every, triangle, inverse, null, None, spread, scale))

    width = len(noise)
    directions, reduced, inverse = np.zeros((3, width, width))
    kept: list[int] = []
    aliases = []
    for j in range(width):
        current().checkpoint()
        rank, earlier = len(kept), directions[: len(kept), : j + 1]
        rest, along = triangle[: j + 1, j].copy(), np.zeros(rank)
        for _ in range(2):  # The second round removes what rounding left of the first.
            part = earlier @ rest
            rest -= part @ earlier
            along += part
        length, combination = float(norms(rest)), inverse[:rank, :rank] @ along
        if length > max(floor[j], noise[j] + np.abs(combination) @ noise[kept]):
            directions[rank, : j + 1] = rest / length
            reduced[: rank + 1, rank] = np.append(along, length)
            inverse[: rank + 1, rank] = np.append(-combination, 1) / length
            kept.append(j)
        else:
            aliases.append(np.zeros(width))
            aliases[-1][[*kept, j]] = np.append(-combination, 1)
    square, null = (slice(len(kept)),) * 2, np.array(aliases).reshape(-1, width).T
    basis = Basis(np.array(kept, np.intp), reduced[square], inverse[square], null, None, spread, scale)
    return _rotated_if_needed(basis)


def _rotated_if_needed(basis: Basis) -> Basis:
    is_usable = is_well_conditioned(basis.triangle, basis.inverse)
    return basis if is_usable else replace(basis, rotation=basis.orthonormaliser())
