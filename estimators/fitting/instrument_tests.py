"""Tests of instruments, each under the model's own kind of covariance."""

from dataclasses import replace

import numpy as np

from estimators.arrays import Floats
from estimators.errors import listed
from estimators.fitting.covariance import Plan, covariance, meat
from estimators.fitting.estimation import Estimation
from estimators.fitting.instruments import Instruments
from estimators.inference import Reference, chi_squared
from estimators.notes import note
from estimators.replies import Note, Statistics, Test

WEAK = 10
"""Staiger and Stock's (1997) rule of thumb for the first-stage F."""


def instrument_tests(fit: Estimation, iv: Instruments, found: Statistics, notes: list[Note]) -> None:
    plan = fit.plan
    if plan.kind == "bootstrap":
        plan = replace(plan, kind="cluster" if plan.clusters else "hc1")

    def last_are_zero(outcome: Floats, regressors: Floats, first: int) -> Test:
        parameters, sandwich = iv.regress(outcome, regressors)
        if plan.residual_df(sandwich) < 1:
            return Reference(1).wald(parameters[first:], np.empty((len(parameters) - first, 0)))
        root = covariance(plan, sandwich, fit.rows).root
        return Reference(plan.denominator_df(sandwich)).wald(parameters[first:], root[first:])

    names = fit.problem.design.layout.names
    found["first_stage"] = [
        {"term": names[column], **last_are_zero(iv.column(column), iv.instruments, iv.exogenous)}
        for column in iv.endogenous
    ]
    if weak := [test["term"] for test in found["first_stage"] if (test["statistic"] or 0) < WEAK]:
        message = (
            f"The first-stage F of {listed(weak)} is below {WEAK}: estimates may be biased and intervals too narrow."
        )
        notes.append(note("weak_instruments", message, weak))
    notes.append(note("no_likelihood", "Two-stage least squares has no likelihood, and so no AIC or BIC."))

    # Wu-Hausman: add the first-stage residuals to the equation. Some may vanish or repeat, so keep a basis of them.
    loadings = iv.loadings()
    residuals = (iv.regressors - iv.instruments @ loadings)[:, iv.exogenous :]
    _, sizes, directions = np.linalg.svd(iv.triangle @ residuals, full_matrices=False)
    controls = residuals @ directions[sizes > 1e-7].T / sizes[sizes > 1e-7]
    rank = iv.regressors.shape[1]
    if controls.size:
        found["endogeneity"] = last_are_zero(iv.column(-1), np.hstack([iv.regressors, controls]), rank)
    spare = iv.instruments @ np.linalg.svd(loadings)[0][:, rank:]
    found["overidentification"] = _overidentification(fit, iv, plan, spare) if spare.size else None


def _overidentification(fit: Estimation, iv: Instruments, plan: Plan, spare: Floats) -> Test:
    """Whether the residuals are orthogonal to the instruments that the fit did not need."""
    residual, df = iv.column(-1) - iv.regressors @ fit.solution.parameters, spare.shape[1]
    moments = (iv.triangle @ spare).T @ (iv.triangle @ residual)
    sandwich = iv.sandwich(np.eye(df), spare, residual)
    method = "sargan" if plan.kind == "classical" else "hansen"
    if not (fit.solution.sandwich.squares and sandwich.squares):
        return chi_squared(np.nan, df, method)
    if plan.kind == "classical":
        return chi_squared((plan.n - plan.absorbed) * float(moments @ moments) / sandwich.squares, df, method)
    values, vectors = np.linalg.eigh(meat(plan, sandwich, fit.rows, corrected=False)[0])
    full_rank = values.min() > 1e-12 * values.max()
    return chi_squared(float((np.square(moments @ vectors) / values).sum()) if full_rank else np.nan, df, method)
