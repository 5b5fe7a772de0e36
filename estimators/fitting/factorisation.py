"""The triangle R of some columns, by the quickest way that keeps enough digits."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.linalg import lapack

from estimators.arrays import Floats
from estimators.engine.frame import Frame
from estimators.engine.linalg import Triangle, cholesky, combinations, cross, inverse_triangle
from estimators.engine.rows import Rows

Columns = Callable[[Frame], Floats]

_WELL_CONDITIONED = 1e5
"""Cross-products keep about eleven digits while the variance inflation factors add up to less than this."""
_APART = 1e-3
"""A column stands apart from others that leave this share of its sum of squares unexplained."""
_SMALL_JOB = 300_000


def factorise(rows: Rows, columns: Columns, width: int, *, rough: bool = False) -> Floats:
    """R with R'R = X'WX: from cross-products where they are accurate enough, otherwise by QR. NaN if X has any.

    A small job gets QR's extra digits in any case, unless a `rough` R is enough.
    """
    is_large = rows.size * width**2 > _SMALL_JOB
    if rough or is_large:
        gram = rows.total(lambda block: cross(columns(block), block.weights), width)
        if not np.isfinite(gram).all():
            return gram
        triangle = cholesky(gram)
        if triangle is not None and is_well_conditioned(triangle, inverse_triangle(triangle)):
            return triangle
        if is_large and (triangle := _partly_by_qr(rows, columns, gram)) is not None:
            return triangle
    return rows.total(partial(_by_qr, columns), width).square()


def is_well_conditioned(triangle: Floats, inverse: Floats) -> bool:
    return bool(np.square(inverse).sum(axis=1) @ np.square(triangle).sum(axis=0) < _WELL_CONDITIONED)


def _by_qr(columns: Columns, block: Frame) -> Triangle:
    return Triangle((columns(block) if block.weights is None else columns(block) * np.sqrt(block.weights)).T)


def _partly_by_qr(rows: Rows, columns: Columns, gram: Floats) -> Floats | None:
    """Where most columns stand apart, cross-products serve for those, and QR only for what they leave of the rest."""
    width, lengths = len(gram), np.sqrt(np.where(gram.diagonal() > 0, gram.diagonal(), 1))
    _, order, rank, _ = lapack.dpstrf(gram / lengths / lengths[:, None], _APART)
    apart, rest = order[:rank] - 1, order[rank:] - 1
    triangle = cholesky(gram[np.ix_(apart, apart)]) if width / 2 < rank < width else None
    if triangle is None or not is_well_conditioned(triangle, inverse := inverse_triangle(triangle)):
        return None

    # Each row of `residuals` is one of the rest less its regression on those apart.
    residuals = np.eye(width)[rest]

    def overlap(block: Frame) -> Floats:
        x = columns(block)
        return np.asarray(np.dot(block.weighted(combinations(residuals, x)), x.T))

    residuals[:, apart] -= gram[np.ix_(rest, apart)] @ inverse @ inverse.T
    residuals[:, apart] -= rows.total(overlap, width)[:, apart] @ inverse @ inverse.T  # This regains the lost digits.
    left_over = rows.total(partial(_by_qr, lambda block: combinations(residuals, columns(block))), width).square()
    # The subtraction costs up to two digits, which columns that are nearly but not quite collinear cannot spare.
    sizes = np.linalg.svd(left_over / lengths[rest], compute_uv=False)
    if ((sizes > 1e-13) & (sizes < 1e-5)).any():
        return None
    whole = np.zeros((width, width))
    whole[:rank, apart], whole[:rank, rest] = triangle, -triangle @ residuals[:, apart].T
    whole[rank:, rest] = left_over
    return Triangle(whole).square()
