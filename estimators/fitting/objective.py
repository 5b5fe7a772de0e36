"""A family's likelihood on a design: the kernels that Newton's method sums."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from estimators.arrays import Floats
from estimators.design import choice_sets
from estimators.engine import chain
from estimators.engine.frame import Frame
from estimators.engine.rows import Rows
from estimators.families.base import Derivatives, Likelihood
from estimators.fitting.basis import Basis
from estimators.fitting.newton import Point
from estimators.fitting.problem import Problem, Scores


@dataclass(frozen=True)
class Objective:
    problem: Problem
    family: Likelihood
    basis: Basis

    def indices(self, parameters: Floats, block: Frame) -> tuple[Floats, Floats]:
        """The regressors and the indices."""
        design = self.problem.design
        x = self.basis.apply(design.matrix(block))
        index = chain.indices(parameters, x, self.family.equations, design.offset_values(block.values))
        if block.sets is None:
            return x, index
        index = choice_sets.log_shares(index, block)
        return choice_sets.centred(x, np.exp(index), block), index

    def derivatives(self, parameters: Floats, second: bool, block: Frame) -> tuple[Floats, Derivatives]:
        x, index = self.indices(parameters, block)
        return x, self.family.derivatives(self.problem.outcome.values(block), index, second)

    def point(self, rows: Rows, parameters: Floats, second: bool) -> Point:
        return Point(*rows.total(partial(self._sums, parameters, second), self.problem.width))

    def scores(self, parameters: Floats, block: Frame) -> Scores:
        x, (_, first, curvature, _) = self.derivatives(parameters, self.family.indices == 1, block)
        return Scores(x, first, 1.0 if curvature is None else curvature[0, 0])

    def length(self, weight: float, parameters: Floats) -> float:
        slopes = self.family.equations * len(self.basis.kept)
        moves = parameters[:slopes].reshape(self.family.equations, -1)
        moves = moves @ self.basis.triangle.T if self.basis.rotation is None else moves
        return math.sqrt(np.vdot(moves, moves) / weight) + math.hypot(*parameters[slopes:].tolist())

    def _sums(self, parameters: Floats, second: bool, block: Frame) -> tuple[float, Floats, Floats | None]:
        x, (value, first, curvature, bands) = self.derivatives(parameters, second, block)
        corner = None if bands is None else _tridiagonal(*block.sum(bands))
        information = None if curvature is None else chain.information(block.weighted(curvature), x, corner)
        return float(block.sum(value)), chain.gradient(block.weighted(first), x, self.family.equations), information


def _tridiagonal(own: Floats, with_next: Floats) -> Floats:
    above = np.eye(len(own), k=1) * with_next[:, None]
    return np.diag(own) + above + above.T
