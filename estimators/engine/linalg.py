"""Small pieces of linear algebra. A block of a matrix is stored variable by variable: (columns, rows)."""

import numpy as np
from scipy.linalg import lapack

from estimators.arrays import Floats

_CHUNK = 1024
_RUN = 8192
_NARROW = 30
_WIDE = 100


def cross(x: Floats, weights: Floats | None = None) -> Floats:
    """X'WX. Products here use `np.dot`, which always lets other threads run; `@` does not for small results."""
    columns, rows = x.shape
    if columns > _WIDE and rows > _WIDE and 16 * np.count_nonzero(glimpse := x[:, :: rows // 8]) < glimpse.size:
        return _sparse_cross(x, weights)
    if columns > _NARROW:
        if weights is None:
            return np.asarray(np.dot(x, x.T))
        if (weights >= 0).all() or (weights <= 0).all():
            return cross(x * np.sqrt(np.abs(weights))) * (-1 if weights.sum() < 0 else 1)
    elif rows >= 2 * _RUN:
        runs = [slice(start, start + _RUN) for start in range(0, rows, _RUN)]
        return np.asarray(sum(cross(x[:, run], None if weights is None else weights[run]) for run in runs))
    left = x.copy() if weights is None else x * weights
    if columns > _NARROW or rows < 2 * _CHUNK:
        return np.asarray(np.dot(left, x.T))
    # BLAS has a quicker kernel for products that fit in the first-level cache.
    whole = rows - rows % _CHUNK
    chunks = [side[:, :whole].reshape(columns, -1, _CHUNK).transpose(1, 0, 2) for side in (left, x)]
    return np.asarray((chunks[0] @ chunks[1].transpose(0, 2, 1)).sum(axis=0) + left[:, whole:] @ x[:, whole:].T)


def _sparse_cross(x: Floats, weights: Floats | None) -> Floats:
    """For a matrix that is nearly all zeros, as with the dummies of a large category."""
    from scipy import sparse  # Slow to import, and seldom needed.

    cells = np.flatnonzero(x != 0)
    values, rows = x.ravel()[cells], cells % x.shape[1]
    starts = cells.searchsorted(np.arange(len(x) + 1) * x.shape[1])
    left = sparse.csr_array((values if weights is None else values * weights[rows], rows, starts), x.shape)
    return np.asarray((left @ sparse.csc_array((values, rows, starts), x.shape[::-1])).toarray())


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
