"""Telling the caller which variables and levels separate the outcome, and what to do."""

import numpy as np

from estimators.arrays import Floats
from estimators.engine.frame import Frame, combined
from estimators.engine.rows import Rows
from estimators.errors import FitwireError, listed, quoted
from estimators.fitting.objective import Objective
from estimators.fitting.problem import Problem
from estimators.fitting.separation import Separation
from estimators.formula.syntax import names_in

_SHOWN = 4


def refuse_separation(objective: Objective, rows: Rows, step: Floats | None = None) -> None:
    separation = Separation(objective, rows)
    if not (suspects := separation.suspects(step)):
        return
    problem, names = objective.problem, separation.culprits(suspects)
    cells = _empty_cells(problem, names, rows) if problem.model.type != "clogit" else []
    who = f"{listed(names)} predicts" if len(names) == 1 else f"A combination of {listed(names)} predicts"
    detail = f"{who} {quoted(problem.outcome.label)} perfectly on some rows, so an estimate would be infinite."
    if cells:
        detail += " " + "; ".join(cells[:_SHOWN]) + ("; and more." if len(cells) > _SHOWN else ".")
    ways = ["remove the variable" if len(names) == 1 else "remove one of the variables"]
    if cells:
        ways.insert(0, "leave those rows out with `where`")
        if any(len(problem.design.variables[name].levels) > 2 for name in [*names, *names_in(problem.outcome.node)]):
            ways.insert(0, "merge levels by giving them one label in `categories`")
    sampled = problem.model.weights and problem.model.weights.kind == "sampling"
    if problem.model.type in ("logit", "mlogit", "probit") and not sampled:
        ways.insert(0, f"use {'a `logit` with ' if problem.model.type == 'probit' else ''}`method: firth`")
    raise FitwireError("separation", f"{detail} Ways out: {'; or '.join(ways)}.", names)


def refuse_separation_briefly(objective: Objective, rows: Rows, step: Floats | None = None) -> None:
    """For bootstrap replicates, where only the fact matters."""
    if Separation(objective, rows).suspects(step):
        raise FitwireError("separation", "The outcome is separated.")


def _empty_cells(problem: Problem, names: list[str], rows: Rows) -> list[str]:
    """Combinations of the categorical culprits in which some outcome never occurs."""
    variables = [problem.design.variables[name] for name in names]
    if any(variable.kind not in ("category", "binary") for variable in variables) or len(variables) > 3:
        return []
    outcome = problem.outcome
    outcomes = [quoted(level) for level in outcome.levels] or ["0", "above 0"]

    def kernel(block: Frame) -> dict[tuple[int, ...], int]:
        y = outcome.values(block) if outcome.levels else outcome.values(block) > 0
        codes = [values.astype(np.intp) for values in (*(block.values[name] for name in names), y)]
        firsts = np.unique(combined(codes), return_index=True)[1]
        return dict.fromkeys(zip(*(column[firsts].tolist() for column in codes), strict=True), 1)

    seen, found = rows.total(kernel), []
    for cell in sorted({key[:-1] for key in seen}):
        absent = [j for j in range(len(outcomes)) if (*cell, j) not in seen]
        if _is_separating(problem, absent, len(outcomes)):
            levels = [v.levels[code] if v.levels else code for v, code in zip(variables, cell, strict=True)]
            where = " and ".join(f"{name[:60]} is {quoted(level)}" for name, level in zip(names, levels, strict=True))
            found.append(f"Where {where}, the outcome is never {' or '.join(outcomes[j] for j in absent[:_SHOWN])}")
    return found


def _is_separating(problem: Problem, absent: list[int], outcomes: int) -> bool:
    if not problem.outcome.levels:
        return absent == [1]
    if problem.model.type in ("ologit", "oprobit"):
        return absent in (list(range(1, outcomes)), list(range(outcomes - 1)))
    return bool(absent)
