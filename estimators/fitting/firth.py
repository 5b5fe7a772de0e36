"""Firth's (1993) penalty, half the log determinant of the information, for binary and multinomial logit."""

from functools import partial

import numpy as np

from estimators.arrays import Floats
from estimators.engine import chain
from estimators.engine.frame import Frame
from estimators.engine.linalg import cholesky, inverse_triangle
from estimators.engine.rows import Rows
from estimators.families.multinomial import softmax
from estimators.fitting.newton import Point
from estimators.fitting.objective import Objective


def penalised(objective: Objective, rows: Rows, parameters: Floats, _: bool) -> Point:
    value, gradient, information = objective.point(rows, parameters, True)
    triangle = None if information is None else cholesky(information)
    if triangle is None:
        return Point(-np.inf, gradient, information)
    root = inverse_triangle(triangle)
    kernel = partial(_penalty_gradient, objective, parameters, root @ root.T)
    adjustment = rows.total(kernel, objective.problem.width + len(parameters))
    return Point(value + float(np.log(triangle.diagonal()).sum()), gradient + adjustment, information)


def _penalty_gradient(objective: Objective, parameters: Floats, covariance: Floats, block: Frame) -> Floats:
    x, index = objective.indices(parameters, block)
    equations, width = len(index), len(x)
    shares = softmax(index)[0]
    # Each row's covariance of its indices, Q, enters through its diagonal and through Q p.
    diagonal, pulled = np.empty_like(index), np.empty_like(index)
    for a in range(equations):
        halves = np.dot(covariance[:, a * width : (a + 1) * width], x).reshape(equations, width, -1)
        row = np.einsum("ekr,kr->er", halves, x)
        diagonal[a], pulled[a] = row[a], (row * shares).sum(axis=0)
    pull = diagonal - 2 * pulled
    first = 0.5 * shares * (pull - (shares * pull).sum(axis=0))
    return chain.gradient(block.weighted(first), x, equations)
