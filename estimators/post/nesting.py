"""Whether one model is a restriction of another, and the test between them."""

from functools import partial

import numpy as np

from estimators.arrays import Floats
from estimators.design.design import Design
from estimators.design.learn import regressors_only
from estimators.engine.frame import Frame
from estimators.engine.linalg import norms
from estimators.fitting.estimation import Estimation
from estimators.fitting.factorisation import factorise
from estimators.fitting.likelihood import LikelihoodSolution
from estimators.fitting.rules import LINEAR
from estimators.fitting.statistics import uses_likelihood_ratio
from estimators.formula.terms import factor_label
from estimators.inference import Reference, chi_squared
from estimators.replies import Test


def nested_test(first: Estimation, second: Estimation) -> Test | str:
    """The test, or the reason that there is none."""
    for what, (a, b) in zip(_SHARED, zip(_traits(first), _traits(second), strict=True), strict=True):
        if a != b:
            return f"they differ in their {what}"
    small, large = sorted((first, second), key=lambda fit: len(fit.solution.parameters))
    df = len(large.solution.parameters) - len(small.solution.parameters)
    allowed = _span_within(small, large) if df else None
    if allowed is None:
        return "neither is a restriction of the other"
    if uses_likelihood_ratio(large) and uses_likelihood_ratio(small):
        assert isinstance(large.solution, LikelihoodSolution)
        assert isinstance(small.solution, LikelihoodSolution)
        return chi_squared(2 * (large.solution.value - small.solution.value), df, "likelihood_ratio")
    # In orthonormal coordinates, the restrictions are the directions that the small model cannot reach.
    estimates, basis = large.estimates, large.solution.basis
    unreachable = np.linalg.svd(basis.triangle @ allowed)[0][:, len(small.estimates.kept) :]
    one_equation = np.zeros((unreachable.shape[1], estimates.design.width))
    one_equation[:, basis.kept] = unreachable.T @ basis.triangle
    restrictions = np.kron(np.eye(estimates.family.equations), one_equation)
    slopes = restrictions.shape[1]
    return Reference(estimates.df).wald(restrictions @ estimates.theta[:slopes], restrictions @ estimates.root[:slopes])


_SHARED = ("type", "outcome", "method", "weights", "offsets", "absorbed effects", "instruments", "choice sets")


def _traits(fit: Estimation) -> tuple[object, ...]:
    model, formula, outcome = fit.problem.model, fit.problem.formula, fit.problem.outcome
    spec = model.categories.get(outcome.label)
    levels = set(outcome.levels) if model.type == "mlogit" else list(outcome.levels)
    return (
        "ols" if model.type in LINEAR else model.type,
        (factor_label(formula.outcome), levels, spec and spec.labels),
        model.method,
        model.weights,
        set(formula.offsets),
        {frozenset(effect) for effect in formula.absorbed},
        (set(formula.endogenous), set(formula.instruments)),
        model.group,
    )


def _span_within(small: Estimation, large: Estimation) -> Floats | None:
    """The small model's columns as combinations of the large one's, if they are: so x lies within factor(x)."""
    inner, outer = (regressors_only(fit.problem.design, len(fit.problem.formula.regressors)) for fit in (small, large))
    if not inner.terms_of.keys() <= outer.variables.keys():
        return None
    # Where the models absorb a constant, their columns agree only up to one.
    lead = int(outer.layout.constant and not outer.layout.intercept)
    width = lead + outer.width
    triangle = factorise(large.rows, partial(_side_by_side, outer, inner, lead), width + inner.width)
    if not np.isfinite(triangle).all():
        return None
    own, others = triangle[:, :width], triangle[:, width + small.estimates.kept]
    scale = np.maximum(norms(own, axis=0), 1e-300)
    others = others / norms(others, axis=0)
    combination = np.linalg.lstsq(own / scale, others, rcond=1e-12)[0] / scale[:, None]
    if norms(own @ combination - others, axis=0).max() > 1e-7:
        return None
    basis, combination = large.solution.basis, combination[lead:]
    return np.asarray((combination - basis.aliases @ np.delete(combination, basis.kept, axis=0))[basis.kept])


def _side_by_side(outer: Design, inner: Design, lead: int, block: Frame) -> Floats:
    values = {}
    for name in inner.terms_of:
        column, variable = outer.variables[name].column(block.values[name]), inner.variables[name]
        values[name] = variable.encode(column) if variable.kind == "category" else column.numbers()
    x = np.ones((lead + outer.width + inner.width, block.size))
    outer.fill(block.values, x[lead:])
    inner.fill(values, x[lead + outer.width :])
    if any(codes.dtype.kind == "i" and codes.min() < 0 for codes in values.values()):
        x[:] = np.nan  # The models label a category differently.
    return x
