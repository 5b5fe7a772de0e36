"""Small pieces of linear algebra. A block of a matrix is stored variable by variable: (columns, rows)."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from scipy.linalg import lapack

from estimators.arrays import Floats

CHUNK = 512
_SMALL_PRODUCT = 1_000_000
"""OpenBLAS has a quicker kernel for up to this many multiplications, so longer products are made chunk by chunk."""
_RUN = 32 * CHUNK
_NARROW = 30
_WIDE = 100


def empty_block(columns: int, rows: int) -> Floats:
    """A long block starts on a cache line, which NumPy does not promise and vector instructions read faster."""
    if rows < _RUN // 4:
        return np.empty((columns, rows))
    room = np.empty(columns * rows + 7)
    start = -room.ctypes.data % 64 // 8
    return room[start : start + columns * rows].reshape(columns, rows)


def cross(x: Floats, weights: Floats | None = None) -> Floats:
    """X'WX. Products here use `np.dot`, which always lets other threads run; `@` does not for small results."""
    columns, rows = x.shape
    if (sparse := _as_sparse(x)) is not None:
        weighted = sparse.copy()
        weighted.data *= 1 if weights is None else weights[sparse.indices]
        return np.asarray((weighted @ sparse.T).toarray())
    if columns > _NARROW:
        if weights is None:
            return np.asarray(np.dot(x, x.T))
        if (weights >= 0).all() or (weights <= 0).all():
            return cross(x * np.sqrt(np.abs(weights))) * (-1 if weights.sum() < 0 else 1)
    if columns > _NARROW or columns**2 * rows <= _SMALL_PRODUCT:
        return np.asarray(np.dot(x.copy() if weights is None else x * weights, x.T))
    whole = rows - rows % CHUNK
    total = np.zeros((columns, columns))
    for run in (slice(start, min(start + _RUN, whole)) for start in range(0, whole, _RUN)):
        _add_lower_cross(total, x[:, run], 1.0 if weights is None else weights[run])
    if whole < rows:
        total += cross(x[:, whole:], None if weights is None else weights[whole:])
    return np.where(np.tri(columns, dtype=bool), total, total.T)


def crosses(x: Floats, weights: Sequence[Floats]) -> Iterable[Floats]:
    """X'WX for each of the weights. Where they are many, the products of the columns are made once for all."""
    if len(x) > min(1.5 * len(weights), _WIDE):
        return (cross(x, each) for each in weights)
    stacked, sums = np.array(weights), np.empty((len(weights), len(x), len(x)))
    for i, column in enumerate(x):
        sums[:, i, : i + 1] = sums[:, : i + 1, i] = np.dot(stacked, (x[: i + 1] * column).T)
    return sums


def _add_lower_cross(total: Floats, x: Floats, weights: Floats | float) -> None:
    """The upper right quarter is left out, since symmetry supplies it."""
    columns = len(x)
    weighted = np.multiply(x, weights, out=empty_block(*x.shape))
    left, right = (
        weighted.reshape(columns, -1, CHUNK).transpose(1, 0, 2),
        x.reshape(columns, -1, CHUNK).transpose(1, 2, 0),
    )
    half = 12 if columns > 16 else 0
    if half:
        total[:half, :half] += (left[:, :half] @ right[:, :, :half]).sum(axis=0)
    total[half:] += (left[:, half:] @ right).sum(axis=0)


def combinations(loadings: Floats, x: Floats) -> Floats:
    """loadings @ x, for loadings that may have as many rows as X has columns."""
    sparse = _as_sparse(x) if len(loadings) > _WIDE / 2 else None
    return np.asarray(np.dot(loadings, x) if sparse is None else loadings @ sparse)


def _as_sparse(x: Floats) -> Any:
    """None unless the matrix is nearly all zeros, as with the dummies of a large category."""
    columns, rows = x.shape
    if columns <= _WIDE or rows <= _WIDE or 16 * np.count_nonzero(glimpse := x[:, :: rows // 8]) >= glimpse.size:
        return None
    from scipy import sparse  # Slow to import, and seldom needed.

    cells = np.flatnonzero(x != 0)
    starts = cells.searchsorted(np.arange(columns + 1) * rows)
    return sparse.csr_array((x.ravel()[cells], cells % rows, starts), x.shape)


def cholesky(matrix: Floats) -> Floats | None:
    """The upper triangle R with R'R = matrix, or None if the matrix is not positive definite."""
    triangle, failed = lapack.dpotrf(matrix)
    return None if failed or not np.isfinite(triangle.diagonal()).all() else np.asarray(triangle, dtype=float)


def inverse_triangle(triangle: Floats) -> Floats:
    return np.asarray(lapack.dtrtri(triangle)[0], dtype=float) if len(triangle) else triangle


def norms(matrix: Floats, axis: int = -1) -> Floats:
    return np.asarray(np.sqrt(np.square(matrix).sum(axis=axis)))


class Triangle:
    """The R of a QR factorisation. Adding two gives the R of their rows together."""

    def __init__(self, rows: Floats) -> None:
        self.r = np.asarray(np.linalg.qr(rows, mode="r"), dtype=float)

    def __add__(self, other: "Triangle") -> "Triangle":
        return Triangle(np.concatenate([self.r, other.r]))

    def square(self) -> Floats:
        """R with a row for every column and no negative diagonal, like a Cholesky factor."""
        square = np.zeros((self.r.shape[1],) * 2)
        square[: len(self.r)] = self.r * np.copysign(1, self.r.diagonal())[:, None]
        return square
