"""The chain rule from a family's indices to the parameters, shared by every model.

Parameters are laid out equation by equation, followed by the family's constants.
"""

import numpy as np

from estimators.arrays import Floats
from estimators.engine.linalg import cross, crosses


def indices(parameters: Floats, x: Floats, equations: int, offset: Floats | None = None) -> Floats:
    """(indices, rows)."""
    slopes = equations * len(x)
    index = np.dot(parameters[:slopes].reshape(equations, len(x)), x)
    if offset is not None:
        index += offset
    if slopes == len(parameters):
        return np.asarray(index)
    return np.concatenate([index, np.repeat(parameters[slopes:, None], x.shape[1], axis=1)])


def gradient(first: Floats, x: Floats, equations: int) -> Floats:
    """From derivatives by the (indices, rows) to their sum by the parameters."""
    slopes = np.dot(first[:equations], x.T).ravel()
    return np.asarray(slopes) if len(first) == equations else np.append(slopes, first[equations:].sum(axis=1))


def row_gradients(first: Floats, x: Floats, equations: int) -> Floats:
    """The same, row by row: (parameters, rows)."""
    slopes = (first[:equations, None] * x).reshape(equations * len(x), x.shape[1])
    return slopes if len(first) == equations else np.concatenate([slopes, first[equations:]])


def information(curvature: Floats, x: Floats, among_constants: Floats | None) -> Floats:
    """From (equations, indices, rows) to its sum as (parameters, parameters). The constants' corner comes summed."""
    equations, count, _ = curvature.shape
    if count == 1:
        return cross(x, curvature[0, 0])
    slopes = equations * len(x)
    matrix = np.empty((slopes + count - equations,) * 2)
    places = [slice(a * len(x), (a + 1) * len(x)) for a in range(equations)]
    pairs = [(a, b) for a in range(equations) for b in range(a + 1)]
    for (a, b), sums in zip(pairs, crosses(x, [curvature[pair] for pair in pairs]), strict=True):
        matrix[places[a], places[b]] = matrix[places[b], places[a]] = sums
    if slopes < len(matrix):
        for a, place in enumerate(places):
            matrix[slopes:, place] = np.dot(curvature[a, equations:], x.T)
            matrix[place, slopes:] = matrix[slopes:, place].T
        matrix[slopes:, slopes:] = among_constants
    return matrix
