"""Measures of a fit as a whole."""

import math
from dataclasses import replace
from functools import partial

import numpy as np

from estimators.arrays import Floats
from estimators.data.column import Column
from estimators.design.learn import regressors_only
from estimators.engine.frame import Frame
from estimators.errors import FitwireError
from estimators.families.counts import Poisson
from estimators.fitting.estimation import Estimation
from estimators.fitting.instrument_tests import instrument_tests
from estimators.fitting.least_squares import LinearSolution
from estimators.fitting.likelihood import LikelihoodSolution, fit_likelihood
from estimators.fitting.separation_report import refuse_separation_briefly
from estimators.inference import Reference, chi_squared, number
from estimators.notes import note
from estimators.replies import Note, Statistics, Test


def statistics(fit: Estimation, notes: list[Note]) -> Statistics:
    """Adds to `notes` why anything is undefined."""
    solution, model = fit.solution, fit.problem.model
    if solution.sandwich.squares is None:
        assert isinstance(solution, LikelihoodSolution)
        found = _of_likelihood(fit, solution)
    else:
        found = _of_squares(fit, solution.sandwich.squares, notes)
    if any(
        found.get(name, 0) is None for name in ("null_deviance", "pseudo_r_squared", "r_squared", "within_r_squared")
    ):
        message = "The model without regressors has no maximum or leaves nothing to explain, so R-squared is undefined."
        notes.append(note("not_estimable", message))
    if model.weights and model.weights.kind == "sampling":
        found["aic"] = found["bic"] = None
        notes.append(
            note("pseudo_likelihood", "Sampling weights give no true likelihood, so AIC and BIC are undefined.")
        )
    if found["model_test"] and found["model_test"]["statistic"] is None and solution.sandwich.squares != 0:
        message = (
            "The covariance has too low a rank to test all slopes at once, as with few clusters or a lone row's dummy."
        )
        notes.append(note("not_estimable", message))
    return found


def uses_likelihood_ratio(fit: Estimation) -> bool:
    return fit.solution.sandwich.squares is None and fit.plan.kind == "classical" and fit.problem.model.method == "ml"


def _common(fit: Estimation, log_likelihood: float, deviance: float, null_deviance: float, absorbed: int) -> Statistics:
    n, parameters = fit.plan.n, len(fit.solution.parameters)
    return {
        "n": n,
        "n_parameters": parameters,
        "df_residual": n - parameters - absorbed,
        "log_likelihood": number(log_likelihood),
        "deviance": number(deviance),
        "null_deviance": number(null_deviance),
        "aic": number(2 * (parameters + absorbed) - 2 * log_likelihood),
        "bic": number(math.log(n) * (parameters + absorbed) - 2 * log_likelihood),
        "model_test": None,
    }


def _slopes(fit: Estimation) -> list[int]:
    estimates = fit.estimates
    columns = estimates.kept[int(estimates.design.layout.intercept) :].tolist()
    return [a * estimates.design.width + column for a in range(estimates.family.equations) for column in columns]


def _wald_of_slopes(fit: Estimation) -> Test | None:
    estimates, slopes = fit.estimates, _slopes(fit)
    return Reference(estimates.df).wald(estimates.theta[slopes], estimates.root[slopes]) if slopes else None


def _of_likelihood(fit: Estimation, solution: LikelihoodSolution) -> Statistics:
    constant = perfect = 0.0
    if isinstance(fit.problem.family, Poisson):
        constant, perfect = fit.rows.total(partial(_saturated, solution), fit.problem.width)
    null = _null_value(fit, solution)
    found = _common(fit, solution.value + constant, 2 * (perfect - solution.value), 2 * (perfect - null), 0)
    found["pseudo_r_squared"] = number(1 - np.divide(solution.value + constant, null + constant))
    found["iterations"] = solution.iterations
    if uses_likelihood_ratio(fit) and math.isfinite(null) and (df := len(_slopes(fit))):
        found["model_test"] = chi_squared(2 * (solution.value - null), df, "likelihood_ratio")
    else:
        found["model_test"] = _wald_of_slopes(fit)
    return found


def _saturated(solution: LikelihoodSolution, block: Frame) -> Floats:
    family = solution.objective.family
    assert isinstance(family, Poisson)
    constants = solution.parameters[len(solution.parameters) - family.constants :]
    positions, counts = Column(solution.objective.problem.outcome.values(block)).coded()
    return family.saturated(np.array(counts, float), constants) @ np.bincount(positions, block.weights)


def _null_value(fit: Estimation, solution: LikelihoodSolution) -> float:
    """The log-likelihood with all slopes zero."""
    problem = fit.problem
    if not problem.design.layout.intercept:
        if problem.family.constants:
            return math.nan
        return solution.objective.point(fit.rows, np.zeros_like(solution.parameters), False).value
    if not problem.design.offset and problem.model.type != "negbin":
        value = solution.averages @ np.log(solution.averages) - (0 if problem.outcome.levels else solution.averages[0])
        return fit.prepared.census.weight * float(value)
    null = replace(
        problem, design=regressors_only(problem.design, 0), model=problem.model.model_copy(update={"method": "ml"})
    )
    try:
        return fit_likelihood(null, fit.rows, fit.plan.n, refuse_separation_briefly).value
    except FitwireError as error:
        if error.code != "not_converged":
            raise
        return math.nan


def _of_squares(fit: Estimation, squares: float, notes: list[Note]) -> Statistics:
    solution, layout, n, weight = fit.solution, fit.problem.design.layout, fit.plan.n, fit.prepared.census.weight
    absorbed = solution.stack.absorbed if isinstance(solution, LinearSolution) else None
    if isinstance(solution, LinearSolution):
        within = float(np.square(solution.triangle[int(layout.intercept) :, -1]).sum())
        total = float(absorbed.squares[-1] - absorbed.sums[-1] ** 2 / weight) if absorbed else within
    else:
        assert isinstance(solution, LikelihoodSolution)
        within = total = weight * float(solution.averages.prod())
    unit = n / weight  # Like Stata, scale analytic and sampling weights to average one.
    is_likelihood = squares > 0 and not fit.problem.formula.endogenous
    log_likelihood = -n / 2 * (1 + math.log(2 * math.pi * squares / weight)) if is_likelihood else math.nan
    found = _common(fit, log_likelihood, squares * unit, total * unit, absorbed.degrees if absorbed else 0)
    unexplained = np.divide(squares, total)
    found["r_squared"] = number(1 - unexplained)
    found["adj_r_squared"] = number(1 - unexplained * (n - layout.constant) / found["df_residual"])
    found["sigma"] = math.sqrt(squares * unit / found["df_residual"])
    found["model_test"] = _wald_of_slopes(fit)
    if not isinstance(solution, LinearSolution):
        assert isinstance(solution, LikelihoodSolution)
        found["iterations"] = solution.iterations
        return found
    if absorbed:
        found["within_r_squared"] = number(1 - np.divide(squares, within))
        found["absorbed"] = {key.replace("\0", ":"): levels for key, levels in absorbed.levels.items()}
    if solution.instruments:
        instrument_tests(fit, solution.instruments, found, notes)
    if fit.problem.outcome.binary:
        found["outside_unit_interval"] = outside = round(fit.rows.total(partial(_outside, solution, fit.plan.repeats)))
        if outside:
            message = (
                f"{outside:,} of {n:,} predicted probabilities are below 0 or above 1. Logit and probit avoid this."
            )
            notes.append(note("outside_unit_interval", message))
    return found


def _outside(solution: LinearSolution, repeats: bool, block: Frame) -> float:
    outside = np.abs(solution.fitted_values(block) - 0.5) > 0.5 + 1e-12
    return float(block.sum(outside.astype(float)) if repeats else np.count_nonzero(outside))
