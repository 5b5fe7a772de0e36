"""Checks on a fitted model: collinearity, constant variance, classification, discrimination and calibration."""

from collections.abc import Callable
from functools import partial

import numpy as np

from estimators.arrays import Floats
from estimators.engine.frame import Frame
from estimators.engine.linalg import Triangle, inverse_triangle, norms
from estimators.fitting.estimation import Estimation
from estimators.fitting.factorisation import factorise
from estimators.fitting.least_squares import LinearSolution
from estimators.fitting.likelihood import LikelihoodSolution, identifying_columns
from estimators.inference import chi_squared, number
from estimators.notes import note
from estimators.replies import CalibrationBin, Classification, Diagnostics, Inflation, Note, Test

_BINS = 10


def diagnose(fit: Estimation, notes: list[Note]) -> Diagnostics:
    solution, outcome = fit.solution, fit.problem.outcome
    found: Diagnostics = {"vif": _inflation(fit)}
    if isinstance(solution, LinearSolution):
        weights = fit.problem.model.weights
        if solution.instruments or (weights and weights.kind == "sampling") or not solution.sandwich.squares:
            notes.append(
                note("not_estimable", "Breusch-Pagan does not apply to instruments, sampling weights or a perfect fit.")
            )
        elif test := _breusch_pagan(fit, solution):
            found["breusch_pagan"] = test
        predict: Callable[[Frame], Floats] = lambda block: solution.fitted_values(block)[None]  # noqa: E731
    else:
        assert isinstance(solution, LikelihoodSolution)
        predict = partial(_probabilities, solution)
    if outcome.levels:
        found["classification"] = _classification(fit, predict)
    if outcome.binary:
        found["auc"], found["calibration"] = _ranking(fit, predict)
    return found


def _probabilities(solution: LikelihoodSolution, block: Frame) -> Floats:
    index = solution.objective.indices(solution.parameters, block)[1]
    return solution.objective.family.mean(index).value if block.sets is None else np.exp(index)


def _inflation(fit: Estimation) -> list[Inflation]:
    """Each raw column's sum of squares times its diagonal entry of the inverse cross-product."""
    estimates, basis = fit.estimates, fit.solution.basis
    to_raw, first = estimates.to_raw[:, basis.kept], int(estimates.design.layout.intercept)
    triangle = basis.triangle
    if isinstance(fit.solution, LikelihoodSolution):  # Its basis may rest on a fraction of the rows.
        columns, kept = partial(identifying_columns, fit.problem), basis.kept
        triangle = factorise(fit.rows, lambda block: columns(block)[kept], len(kept))
    raw_triangle = triangle @ np.linalg.inv(to_raw).astype(float)
    factors = (norms(raw_triangle[first:], axis=0) * norms(to_raw @ inverse_triangle(triangle))) ** 2
    names = estimates.design.layout.names
    return [
        {"term": names[column], "vif": number(vif)}
        for column, vif in zip(basis.kept[first:], factors[first:], strict=True)
    ]


def _breusch_pagan(fit: Estimation, solution: LinearSolution) -> Test | None:
    """Koenker's (1981) form: n times the R-squared of the squared residuals on the regressors."""
    design, kept, repeats = fit.problem.design, solution.basis.kept, fit.plan.repeats
    slopes = kept[int(design.layout.intercept) :]

    def kernel(block: Frame) -> Triangle:
        squares = solution.sandwich.scores(block).first ** 2 / (solution.sandwich.squares or 1)
        stack = np.vstack(
            [np.ones(block.size), design.matrix(block)[slopes], squares if repeats else block.weighted(squares)]
        )
        return Triangle((stack * np.sqrt(block.weights) if repeats and block.weights is not None else stack).T)

    triangle = fit.rows.total(kernel, design.width).square()
    centred = triangle[1:, 1:-1] / np.maximum(norms(triangle[:, 1:-1], axis=0), 1e-300)
    directions, sizes, _ = np.linalg.svd(centred, full_matrices=False)
    directions, squares = directions[:, sizes > 1e-11], triangle[1:, -1]
    if not directions.size:
        return None
    explained = np.square(squares @ directions).sum() / np.square(squares).sum()
    return chi_squared(fit.plan.n * explained, directions.shape[1], "koenker")


def _classification(fit: Estimation, predict: Callable[[Frame], Floats]) -> Classification:
    outcome, count = fit.problem.outcome, len(fit.problem.outcome.levels)

    def kernel(block: Frame) -> Floats:
        probabilities = predict(block)
        if block.sets is not None:  # The prediction is the most probable row of each set.
            guess = np.zeros(block.size, int)
            guess[np.lexsort((-probabilities[0], block.sets))[block.set_starts]] = 1
        else:
            guess = probabilities[0] >= 0.5 if outcome.binary else probabilities.argmax(axis=0)
        return np.bincount(outcome.values(block).astype(int) * count + guess, block.weights, count**2).astype(float)

    table = fit.rows.total(kernel, fit.problem.width).reshape(count, count)
    return {
        "cells": [
            {"observed": observed, "predicted": predicted, "count": float(table[i, j])}
            for i, observed in enumerate(outcome.levels)
            for j, predicted in enumerate(outcome.levels)
        ],
        "accuracy": float(table.trace() / table.sum()),
    }


def _ranking(fit: Estimation, predict: Callable[[Frame], Floats]) -> tuple[float, list[CalibrationBin]]:
    fit.rows.in_memory("AUC and calibration (`diagnostics`)")
    outcome = fit.problem.outcome

    def kernel(block: Frame) -> list[Floats]:
        return [np.array([predict(block)[0], outcome.values(block), block.weighted(np.ones(block.size))])]

    rows = np.hstack(fit.rows.total(kernel, fit.problem.width))
    probability, y, weight = rows[:, rows[0].argsort()]
    # Equal rows can get predictions that differ in the last digits, and must still tie.
    ties = np.flatnonzero(np.diff(probability, prepend=-np.inf) > 1e-13 * np.abs(probability))
    total, events, predicted = np.add.reduceat([weight, weight * y, weight * probability], ties, axis=1)
    others = total - events
    auc = events @ (others.cumsum() - others / 2) / (events.sum() * others.sum())
    bins = np.unique(np.floor(_BINS * (total.cumsum() - total) / total.sum() + 1e-9), return_index=True)[1]
    sums = np.add.reduceat([total, predicted, events], bins, axis=1).T.tolist()
    return float(auc), [{"count": n, "predicted": p / n, "observed": hits / n} for n, p, hits in sums]
