"""Least squares. Absorbing and instruments are steps before it; all three work on one triangle R."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.linalg import lapack

from estimators.arrays import Floats
from estimators.design.learn import middles
from estimators.engine.frame import Frame
from estimators.engine.linalg import Triangle, norms
from estimators.engine.rows import Rows
from estimators.fitting import absorb
from estimators.fitting.basis import Basis, find_basis, rounding_noise
from estimators.fitting.checks import require_enough_rows
from estimators.fitting.factorisation import factorise
from estimators.fitting.instruments import Instruments, instrument
from estimators.fitting.problem import Problem, Sandwich, Scores, Solution


@dataclass(frozen=True)
class Stack:
    """The design's columns with the outcome below them, less any offset and absorbed effects."""

    problem: Problem
    shift: float = 0.0
    absorbed: absorb.Absorbed | None = None

    def __call__(self, block: Frame) -> Floats:
        design = self.problem.design
        stack = design.fill(block.values, np.empty((design.width + 1, block.size)))
        np.subtract(self.problem.outcome.values(block), self.shift, out=stack[-1])
        if (offset := design.offset_values(block.values)) is not None:
            stack[-1] -= offset
        return self.absorbed.remove(stack, block) if self.absorbed else stack


@dataclass(frozen=True, kw_only=True)
class LinearSolution(Solution):
    stack: Stack
    triangle: Floats
    """R of the stack."""
    instruments: Instruments | None

    def fitted_values(self, block: Frame) -> Floats:
        """With the offset and any absorbed effects."""
        return np.asarray(self.stack.problem.outcome.values(block) - self.sandwich.scores(block).first[0])


def fit_least_squares(problem: Problem, rows: Rows, n: int) -> LinearSolution:
    design, regressors = problem.design, problem.regressors
    stack = Stack(problem)
    if design.layout.constant:
        stack = Stack(problem, float(middles(stack(rows.pilot)[-1:])[0]))
    if problem.formula.absorbed:
        keys = [absorb.key_of(effect) for effect in problem.formula.absorbed]
        stack = replace(stack, absorbed=absorb.absorb(rows, keys, stack, design.width + 1))
    triangle = factorise(rows, stack, design.width + 1)
    if not np.isfinite(np.square(triangle).sum()):
        raise problem.undefined(rows)

    weight = triangle[0, 0] ** 2 if design.layout.intercept else rows.total(Frame.total_weight)
    lengths = norms(triangle, axis=0)
    outcome_noise = 2e-15 * lengths[-1] + 2e-16 * abs(stack.shift) * np.sqrt(weight)
    noise = rounding_noise(design, rows, weight, triangle[:-1, :-1])
    if stack.absorbed:
        left_over = stack.absorbed.left_over()
        noise, outcome_noise = (
            noise._replace(arithmetic=noise.arithmetic + left_over[:-1]),
            outcome_noise + 1e-3 * left_over[-1],
        )
    basis = find_basis(triangle[:regressors, :regressors], noise.of(slice(regressors)), design.layout.intercept)
    require_enough_rows(problem, basis, n, stack.absorbed.degrees if stack.absorbed else 0)

    instruments = None
    if problem.formula.endogenous:
        basis = replace(basis, rotation=basis.orthonormaliser())
        instruments = instrument(problem, stack, triangle, noise, basis)
        parameters, sandwich = instruments.second_stage()
    else:
        parameters, sandwich = _ordinary(stack, triangle, basis)
    shift = stack.shift if design.layout.intercept else 0.0
    solution = LinearSolution(
        basis, parameters, sandwich, shift, stack=stack, triangle=triangle, instruments=instruments
    )
    rounding = outcome_noise + 2e-15 * np.abs(solution.lifted(parameters)) @ lengths[:regressors]
    if sandwich.squares is not None and np.sqrt(sandwich.squares) <= rounding:
        return replace(solution, sandwich=replace(sandwich, squares=0.0))
    return solution


def _ordinary(stack: Stack, triangle: Floats, basis: Basis) -> tuple[Floats, Sandwich]:
    if basis.aliases.size:
        triangle = Triangle(triangle[:, [*basis.kept, -1]]).square()
    projection = triangle[:-1, -1]
    if basis.rotation is None:
        parameters, root = lapack.dtrtrs(basis.triangle, projection)[0], basis.inverse
    else:
        parameters, root = projection, np.eye(len(projection))
    return parameters, Sandwich(root, partial(_scores, stack, basis, parameters), 1, float(triangle[-1, -1] ** 2))


def _scores(stack: Stack, basis: Basis, parameters: Floats, block: Frame) -> Scores:
    columns = stack(block)
    x = basis.apply(columns[:-1])
    return Scores(x, columns[-1:] - np.dot(parameters, x))
