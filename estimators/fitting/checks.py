"""Refusals that depend on the sample."""

from collections.abc import Iterable

import numpy as np

from estimators.control import check_limit
from estimators.design import choice_sets
from estimators.engine.frame import Frame
from estimators.errors import FitwireError, quoted
from estimators.fitting.basis import Basis
from estimators.fitting.problem import Problem
from estimators.formula.syntax import names_in
from estimators.sample.variables import Variable


def require_few_levels(regressors: Iterable[Variable], n: int) -> None:
    for variable in regressors:
        if (levels := len(variable.levels)) > 10:
            name = quoted(variable.name)
            advice = "It looks like an identifier: leave it out, cluster on it, or absorb it (y ~ x | id)."
            advice += f" If it should be a number, correct values like {quoted(variable.levels[-1])}."
            check_limit("max_levels", levels, f"Levels of {name}", advice, (variable.name,))
            if levels > 0.9 * n:
                raise FitwireError("too_few_rows", f"{name} has {levels} levels in {n} rows. {advice}", [variable.name])


def require_enough_rows(problem: Problem, basis: Basis, n: int, absorbed: int = 0) -> None:
    columns = len(basis.kept)
    if not columns:
        names = [name for name in problem.design.terms_of if problem.design.terms_of[name]]
        cause = "every regressor is zero, or constant within the absorbed groups or choice sets"
        raise FitwireError("invalid_formula", f"Nothing is left to estimate: {cause}. Add one that varies.", names)
    if n <= columns + absorbed:
        detail = f"{n} observations leave no degrees of freedom for {problem.regressors + absorbed} coefficients."
        raise FitwireError("too_few_rows", f"{detail} Add rows, or remove terms.")


def require_one_choice(problem: Problem, frame: Frame, sets: Variable) -> None:
    chosen = choice_sets.set_sums(problem.outcome.values(frame), frame)
    assert frame.sets is not None
    if (wrong := np.flatnonzero(chosen != 1)).size:
        first = quoted(sets.levels[frame.sets[frame.set_starts[wrong[0]]]])
        detail = (
            f"Each choice set needs exactly one chosen row, but {quoted(sets.name)} {first} has {chosen[wrong[0]]:g}"
        )
        detail += f" ({len(wrong):,} sets are wrong). Correct them, or leave whole sets out with `where`."
        raise FitwireError("invalid_outcome", detail, [*names_in(problem.formula.outcome), sets.name])
    inside = frame.sets[1:] == frame.sets[:-1]
    if problem.model.weights and frame.weights is not None and (np.diff(frame.weights)[inside] != 0).any():
        detail = "Weights belong to whole choice sets. Give every row of a set the same weight."
        raise FitwireError("invalid_weights", detail, [problem.model.weights.column])
    for name in problem.model.cluster or ():
        if (np.diff(frame.keys[name])[inside] != 0).any():
            detail = (
                f"A choice set is split between clusters of {quoted(name)}. Cluster on a column that holds whole sets."
            )
            raise FitwireError("invalid_request", detail, [name, sets.name])
