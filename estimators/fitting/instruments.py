"""Two-stage least squares. Every variable of every stage is a combination of the stack's columns."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from estimators.arrays import Floats
from estimators.engine.frame import Frame
from estimators.engine.linalg import Triangle, inverse_triangle
from estimators.errors import FitwireError
from estimators.fitting.basis import Basis, Noise, find_basis
from estimators.fitting.problem import Problem, Sandwich, Scores
from estimators.formula.syntax import names_in
from estimators.formula.terms import factors_of


@dataclass(frozen=True)
class Instruments:
    stack: Callable[[Frame], Floats]
    triangle: Floats
    regressors: Floats
    """(stack columns, regressors): orthonormal combinations, the exogenous ones first."""
    instruments: Floats
    """Likewise; the first `exogenous` span the exogenous regressors."""
    exogenous: int
    endogenous: list[int]
    """The stack columns of the endogenous regressors."""

    def column(self, position: int) -> Floats:
        return np.eye(1, len(self.triangle), position % len(self.triangle)).ravel()

    def loadings(self) -> Floats:
        """(instruments, regressors): the first-stage coefficients."""
        return (self.triangle @ self.instruments).T @ (self.triangle @ self.regressors)

    def second_stage(self) -> tuple[Floats, Sandwich]:
        return self.regress(self.column(-1), self.instruments @ self.loadings(), self.regressors)

    def regress(self, outcome: Floats, regressors: Floats, structural: Floats | None = None) -> tuple[Floats, Sandwich]:
        """Least squares between combinations, with residuals taken from `structural` if it is given."""
        directions, reduced = np.linalg.qr(self.triangle @ regressors)
        root = inverse_triangle(reduced)
        parameters = root @ (directions.T @ (self.triangle @ outcome))
        residual = outcome - (regressors if structural is None else structural) @ parameters
        return parameters, self.sandwich(root, regressors, residual)

    def sandwich(self, root: Floats, regressors: Floats, residual: Floats) -> Sandwich:
        squares = float(np.square(self.triangle @ residual).sum())
        return Sandwich(root, partial(_scores, self.stack, regressors, residual), 1, squares)


def instrument(
    problem: Problem, stack: Callable[[Frame], Floats], triangle: Floats, noise: Noise, basis: Basis
) -> Instruments:
    first_endogenous = problem.columns_before(len(problem.formula.exogenous))
    exogenous = [int(column) for column in basis.kept if column < first_endogenous]
    endogenous = basis.kept[len(exogenous) :].tolist()
    columns = [*exogenous, *range(problem.regressors, problem.design.width)]
    regressors, instruments = np.zeros((len(triangle), len(basis.kept))), np.zeros((len(triangle), 0))
    regressors[: problem.regressors] = basis.orthonormaliser().T
    if columns:
        valid = find_basis(Triangle(triangle[:, columns]).square(), noise.of(columns), problem.design.layout.intercept)
        instruments = np.eye(len(triangle))[:, columns] @ valid.orthonormaliser().T
    found = Instruments(stack, triangle, regressors, instruments, len(exogenous), endogenous)

    excluded = instruments.shape[1] - len(exogenous)
    if not endogenous:
        cause = "the endogenous regressors are collinear with the others or absorbed. Remove the instruments"
    elif excluded < len(endogenous):
        cause = f"{len(endogenous)} endogenous column(s) have {excluded} independent instrument(s). Add instruments"
    elif np.linalg.svd(found.loadings(), compute_uv=False).min() < 1e-9:
        cause = "the instruments are unrelated to an endogenous regressor. Choose others"
    else:
        return found
    names = names_in(*factors_of(problem.formula.endogenous + problem.formula.instruments))
    raise FitwireError("invalid_formula", f"The model is not identified: {cause}.", names)


def _scores(stack: Callable[[Frame], Floats], regressors: Floats, residual: Floats, block: Frame) -> Scores:
    columns = stack(block)
    return Scores(np.dot(regressors.T, columns), np.dot(residual, columns)[None])
