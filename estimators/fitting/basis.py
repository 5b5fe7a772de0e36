"""Which columns are independent, and well-conditioned coordinates to fit them in."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from estimators.arrays import Floats, Ints
from estimators.control import current
from estimators.design.design import Design
from estimators.engine.frame import Frame
from estimators.engine.linalg import Triangle, cholesky, cross, inverse_triangle, norms
from estimators.engine.rows import Rows

COLLINEAR = 1e-10
"""A column is dropped when earlier ones leave less than this share of its spread unexplained."""
_WELL_CONDITIONED = 1e5
"""Cross-products keep about eleven digits while the variance inflation factors add up to less than this."""
_SHORT = 3e-7
"""The same share, of its whole length, for a column that was saved with few digits."""
_SMALL_JOB = 300_000


@dataclass(frozen=True)
class Basis:
    kept: Ints
    triangle: Floats
    """R of the kept columns."""
    inverse: Floats
    aliases: Floats
    """(columns, dropped): combinations of columns that are zero on every row, one for each dropped column."""
    rotation: Floats | None
    """(kept, columns): makes the kept columns orthonormal. None where all are kept and can be used as they are."""
    spread: Floats
    """The length of each column, beyond what the intercept explains."""
    scale: Floats
    """A positive size for each column, also for those that are zero or absorbed."""

    def apply(self, x: Floats) -> Floats:
        return x if self.rotation is None else np.dot(self.rotation, x)

    def orthonormaliser(self) -> Floats:
        rotation = np.zeros((len(self.kept), len(self.aliases)))
        rotation[:, self.kept] = self.inverse.T
        return rotation

    def own_triangle(self) -> Floats:
        """R of the columns that `apply` gives."""
        return self.triangle if self.rotation is None else np.eye(len(self.kept))


def factorise(rows: Rows, columns: Callable[[Frame], Floats], width: int, *, rough: bool = False) -> Floats:
    """R with R'R = X'WX: from cross-products where they are accurate enough, otherwise by QR. NaN if X has any.

    A small job gets QR's extra digits in any case, unless a `rough` R is enough.
    """
    if rough or rows.size * width**2 > _SMALL_JOB:
        gram = rows.total(lambda block: cross(columns(block), block.weights), width)
        if not np.isfinite(gram).all():
            return gram
        triangle = cholesky(gram)
        if triangle is not None and _is_well_conditioned(triangle, inverse_triangle(triangle)):
            return triangle

    def kernel(block: Frame) -> Triangle:
        return Triangle((columns(block) if block.weights is None else columns(block) * np.sqrt(block.weights)).T)

    return rows.total(kernel, width).square()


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
            rotation = None if _is_well_conditioned(triangle, inverse) else np.ascontiguousarray(inverse.T)
            return Basis(np.arange(len(noise)), triangle, inverse, np.empty((len(noise), 0)), rotation, spread, scale)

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
    rank = len(kept)
    rotation = np.zeros((rank, width))
    rotation[:, kept] = inverse[:rank, :rank].T
    null = np.array(aliases).reshape(-1, width).T
    return Basis(
        np.array(kept, dtype=np.intp), reduced[:rank, :rank], inverse[:rank, :rank], null, rotation, spread, scale
    )


def _is_well_conditioned(triangle: Floats, inverse: Floats) -> bool:
    return bool(np.square(inverse).sum(axis=1) @ np.square(triangle).sum(axis=0) < _WELL_CONDITIONED)
