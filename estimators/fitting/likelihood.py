"""Fitting by maximum likelihood, and by the two methods that start from it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from estimators.arrays import Floats
from estimators.design import choice_sets
from estimators.engine.frame import Frame
from estimators.engine.rows import MemoryRows, Rows
from estimators.errors import FitwireError, quoted
from estimators.families.base import Likelihood
from estimators.families.binary import Binary, NonlinearSquares
from estimators.families.counts import NegativeBinomial, Poisson
from estimators.fitting import firth
from estimators.fitting.basis import Basis, find_basis, rounding_noise
from estimators.fitting.checks import require_enough_rows
from estimators.fitting.factorisation import factorise
from estimators.fitting.newton import Optimum, Point, Search, maximise
from estimators.fitting.objective import Objective
from estimators.fitting.problem import Problem, Sandwich, Solution
from estimators.formula.syntax import names_in

Explain = Callable[[Objective, Rows, Floats], None]
_FEWEST_THINNED, _MOST_THINNED = 4_000, 250_000
_RUN = 64


@dataclass(frozen=True, kw_only=True)
class LikelihoodSolution(Solution):
    objective: Objective
    value: float
    """The unpenalised log-likelihood, without any constant."""
    iterations: int
    averages: Floats


def outcome_averages(problem: Problem, rows: Rows) -> tuple[float, Floats]:
    """The total weight, with each outcome's share or the mean count."""
    outcome = problem.outcome

    def kernel(block: Frame) -> tuple[float, Floats]:
        y, weight = outcome.values(block), block.total_weight()
        if outcome.binary:
            events = block.sum(y)
            return weight, np.array([weight - events, events])
        if outcome.levels:
            return weight, np.bincount(y, block.weights, len(outcome.levels)).astype(float)
        if y.min() < 0:
            detail = f"The count {quoted(outcome.label)} is {y.min():g} in row {block.positions[y.argmin()] + 1}."
            raise FitwireError("invalid_outcome", f"{detail} Counts cannot be negative.", names_in(outcome.node))
        return weight, np.array([block.sum(y)])

    weight, sums = rows.total(kernel)
    return weight, sums / weight


def fit_likelihood(
    problem: Problem, rows: Rows, n: int, explain: Explain, near: Floats | None = None
) -> LikelihoodSolution:
    """`explain` raises if the data is separated. `near` is a start on the design's columns."""
    parameters = problem.family.equations * problem.design.width
    step = min(max(16, rows.size // _MOST_THINNED), rows.size // max(_FEWEST_THINNED, 30 * parameters))
    if near is None and step >= 4 and problem.model.type != "clogit":
        try:
            return _fit(problem, rows, n, explain, None, MemoryRows(rows.thinned(step, _RUN)))
        except FitwireError as error:
            # Rows that the thinning left out may be extreme enough to spoil its start.
            if error.code != "not_converged" or error.names:
                raise
    return _fit(problem, rows, n, explain, near, None)


def _fit(
    problem: Problem, rows: Rows, n: int, explain: Explain, near: Floats | None, few: Rows | None
) -> LikelihoodSolution:
    """`few` is a fraction of large data, which gives a start and often the basis too."""
    family, design, method = problem.family, problem.design, problem.model.method
    assert isinstance(family, Likelihood)
    for each in filter(None, (rows, few)):
        each.expect_passes(problem.width)
    weight, averages = outcome_averages(problem, rows)
    offset = rows.total(partial(_offset_sum, problem)) / weight if design.offset else 0.0
    if not np.isfinite(averages.sum() + offset):
        raise problem.undefined(rows)
    # Columns that are well apart in some of the rows are so in all of them.
    basis = _basis(problem, rows, few, weight) if few else None
    if basis is None or basis.rotation is not None or basis.aliases.size:
        basis = _basis(problem, rows, rows, weight)
    require_enough_rows(problem, basis, n)
    objective = Objective(problem, family, basis)

    costly = design.width * family.equations > 60 and rows.size > 2000 and method == "ml"
    terms = len(design.products) + 1 if basis.rotation is None else design.width
    few_terms = terms * family.equations < 40

    def search(objective: Objective, check: bool = False) -> Search:
        trouble = partial(explain, objective, rows) if check else None
        point, length = partial(objective.point, rows), partial(objective.length, weight)
        return Search(point, length, weight, costly=costly, few_terms=few_terms, in_trouble=trouble)

    # The negative binomial is not concave, so it starts from the Poisson fit, which has the same separation.
    first = replace(objective, family=Poisson()) if isinstance(family, NegativeBinomial) else objective
    start, guess = _start(first, averages, offset, near), None
    if few:
        start, guess = _thinned_start(first, few, weight, start)
    elif costly and near is None and not (family.constants or design.offset or problem.model.group):
        guess = _flat_information(first, rows.pilot, start)
    if method == "firth":
        penalised = partial(firth.penalised, objective, rows)
        optimum = maximise(replace(search(objective), objective=penalised, approximate=True), start)
        optimum = optimum._replace(value=objective.point(rows, optimum.parameters, False).value)
    else:
        optimum = maximise(search(first, check=True), start, guess)
    if isinstance(family, NegativeBinomial):
        optimum = maximise(search(objective), _dispersed_start(first, rows, optimum))
    elif method == "nls" and isinstance(family, Binary):
        objective = replace(objective, family=NonlinearSquares(family.link))
        optimum = maximise(replace(search(objective), approximate=True), optimum.parameters)
    squares = -2 * optimum.value if method == "nls" else None
    return LikelihoodSolution(
        basis,
        optimum.parameters,
        Sandwich(optimum.root, partial(objective.scores, optimum.parameters), family.equations, squares),
        objective=objective,
        value=optimum.value,
        iterations=optimum.iterations,
        averages=averages,
    )


def _basis(problem: Problem, rows: Rows, some: Rows, weight: float) -> Basis:
    triangle = factorise(some, partial(identifying_columns, problem), problem.design.width, rough=True)
    if not np.isfinite(np.square(triangle).sum()):
        raise problem.undefined(rows)
    if some is not rows:
        triangle *= np.sqrt(weight / some.total(Frame.total_weight))
    return find_basis(triangle, rounding_noise(problem.design, rows, weight, triangle), problem.design.layout.intercept)


def identifying_columns(problem: Problem, block: Frame) -> Floats:
    """X; in choice sets, its differences from the chosen row."""
    x = problem.design.matrix(block)
    return x if block.sets is None else choice_sets.centred(x, problem.outcome.values(block), block)


def _offset_sum(problem: Problem, block: Frame) -> float:
    offset = problem.design.offset_values(block.values)
    return 0.0 if offset is None else float(block.sum(np.broadcast_to(offset, block.size)))


def _start(objective: Objective, averages: Floats, offset: float, near: Floats | None) -> Floats:
    family, basis, design = objective.family, objective.basis, objective.problem.design
    constants = family.start(averages)
    slopes = np.zeros((family.equations, design.width))
    if near is not None:
        slopes = near[: slopes.size].reshape(slopes.shape)
        constants[family.equations :] = near[slopes.size :][: family.constants]
    elif design.layout.intercept:
        slopes[:, 0] = constants[: family.equations] - offset
    slopes = slopes[:, basis.kept]
    if basis.rotation is not None:
        slopes = slopes @ basis.triangle.T
    return np.append(slopes, constants[family.equations :])


def _flat_information(objective: Objective, pilot: Frame, start: Floats) -> Floats:
    """At the start every row has the same indices, so the information is about their curvature times X'X."""
    curvature, triangle = objective.derivatives(start, True, pilot)[1].curvature, objective.basis.own_triangle()
    assert curvature is not None
    return np.kron(curvature.mean(axis=2), triangle.T @ triangle)


def _thinned_start(objective: Objective, few: Rows, weight: float, start: Floats) -> tuple[Floats, Floats]:
    """A rough fit on a fraction of the rows: a start, and a guess of the information."""
    share = few.total(Frame.total_weight) / weight
    # A slight ridge keeps the rough fit finite where thinning has emptied a rare cell.
    triangle, ridge = objective.basis.own_triangle(), np.eye(len(start)) * weight
    slopes = objective.family.equations * len(triangle)
    ridge[:slopes, :slopes] = np.kron(np.eye(objective.family.equations), triangle.T @ triangle)
    ridge *= 2e-4 * share

    def with_ridge(parameters: Floats, _: bool) -> Point:
        value, gradient, information = objective.point(few, parameters, True)
        assert information is not None
        pull = ridge @ (parameters - start)
        return Point(value - float(pull @ (parameters - start)) / 2, gradient - pull, information + ridge)

    rough = maximise(Search(with_ridge, partial(objective.length, weight), weight, 0.03, stage="starting"), start)
    return rough.parameters, rough.information / share


def _dispersed_start(poisson: Objective, rows: Rows, optimum: Optimum) -> Floats:
    """The Poisson fit with a moment estimate of log(alpha), whose numerator is the score at alpha = 0."""

    def kernel(block: Frame) -> Floats:
        y, mean = poisson.problem.outcome.values(block), np.exp(poisson.indices(optimum.parameters, block)[1][0])
        return np.array([block.sum((y - mean) ** 2 - y), block.sum(mean**2)])

    excess, scale = rows.total(kernel, poisson.problem.width)
    if excess <= 1e-9 * scale:
        outcome = poisson.problem.outcome
        detail = f"{quoted(outcome.label)} shows no overdispersion, so the likelihood is highest at alpha = 0."
        raise FitwireError(
            "not_converged", f"{detail} That is the Poisson model: use `poisson`.", names_in(outcome.node)
        )
    return np.append(optimum.parameters, np.log(excess / scale))
