"""The whole path from data and a model to estimates."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from estimators.control import report
from estimators.data.table import Data
from estimators.design.derived import find_derived
from estimators.design.learn import regressors_only
from estimators.engine.frame import is_constant_within
from estimators.engine.rows import Rows
from estimators.errors import FitwireError, quoted
from estimators.estimates import Estimates, active_variables
from estimators.fitting import absorb
from estimators.fitting.bootstrap import bootstrap, check_work
from estimators.fitting.checks import require_one_choice
from estimators.fitting.covariance import Covariance, Plan, covariance, overflow
from estimators.fitting.least_squares import LinearSolution, fit_least_squares
from estimators.fitting.likelihood import fit_likelihood
from estimators.fitting.problem import Problem, Solution
from estimators.fitting.remarks import covariance_notes, design_notes
from estimators.fitting.rules import LINEAR, resolve_vcov
from estimators.fitting.separation_report import refuse_separation, refuse_separation_briefly
from estimators.fitting.specification import needs_of, read_formula, specify
from estimators.formula.terms import Formula
from estimators.options import Bootstrap, Model
from estimators.replies import Replicates
from estimators.sample.prepare import Prepared, prepare
from estimators.sample.selection import Needs


@dataclass(frozen=True)
class Estimation:
    """Estimates together with the rows and the scores behind them."""

    estimates: Estimates
    prepared: Prepared
    problem: Problem
    solution: Solution
    plan: Plan

    @property
    def rows(self) -> Rows:
        return self.prepared.rows


def estimate(
    data: Data, model: Model, by: Sequence[str] = (), peers: Sequence[Needs] = (), formula: Formula | None = None
) -> Estimation:
    formula = formula or read_formula(model, data)
    prepared = prepare(data, replace(needs_of(model, formula, by), peers=tuple(peers)), model.categories)
    if formula.absorbed:
        prepared = replace(prepared, rows=absorb.with_effect_keys(prepared.rows.in_memory("This"), formula.absorbed))
    rows = prepared.rows
    problem = specify(model, formula, prepared)
    if model.group:
        require_one_choice(problem, rows.in_memory("clogit"), prepared.keys[model.group])
    plan, settings = _plan(problem, prepared), model.bootstrap or Bootstrap()
    if plan.kind == "bootstrap":
        check_work(settings, rows.in_memory("The bootstrap").size, problem.family.equations * problem.design.width)

    report("fitting")
    solution = _solve(problem, rows, prepared.n)
    if solution.basis.aliases.size and np.tril(problem.design.to_raw, -1).any():
        # With powers out of order, moving the origin may have changed which of the collinear terms comes later.
        problem = specify(model, formula, prepared, move=False)
        solution = _solve(problem, rows, prepared.n)
    if isinstance(solution, LinearSolution) and solution.stack.absorbed:
        plan = replace(plan, absorbed=_absorbed_degrees(solution.stack.absorbed, plan, rows))

    report("covariance")
    replicates: Replicates | None = None
    if plan.kind == "bootstrap" and solution.sandwich.squares != 0:
        root, failed = bootstrap(settings, plan, solution, rows, lambda again: _solve(problem, again, plan.n, solution))
        found, replicates = Covariance(root), {"reps": settings.reps, "failed": failed, "seed": settings.seed}
    else:
        found = covariance(plan, solution.sandwich, rows)
        root = solution.lifted(found.root)
    if not np.isfinite(root.sum() + solution.theta.sum()):
        raise overflow()

    design, basis = regressors_only(problem.design, len(formula.regressors)), solution.basis
    active = active_variables(design, basis.kept)
    derived = find_derived(design, active, rows) if model.derived_columns else {}
    estimates = Estimates(
        model=model,
        formula=formula,
        design=replace(design, derived=derived) if derived else design,
        family=problem.family,
        levels=problem.outcome.levels,
        base=problem.outcome.base,
        theta=solution.theta,
        root=root,
        kept=basis.kept,
        aliases=basis.aliases,
        scale=basis.scale,
        vcov=plan.kind,
        df=plan.denominator_df(solution.sandwich) if model.type in LINEAR else None,
        clusters=plan.clusters,
        replicates=replicates,
        sample=prepared.sample,
        totals=prepared.totals,
        held=_held(problem, active, rows),
        notes=[
            *prepared.notes,
            *design_notes(problem, design, basis, derived),
            *covariance_notes(plan, solution.sandwich, found, replicates),
        ],
    )
    return Estimation(estimates, prepared, problem, solution, plan)


def _solve(problem: Problem, rows: Rows, n: int, original: Solution | None = None) -> Solution:
    if problem.model.type in LINEAR:
        return fit_least_squares(problem, rows, n)
    if original is None:
        return fit_likelihood(problem, rows, n, refuse_separation)
    return fit_likelihood(problem, rows, n, refuse_separation_briefly, original.theta)


def _plan(problem: Problem, prepared: Prepared) -> Plan:
    model = problem.model
    clusters = {name: len(prepared.keys[name].levels) for name in model.cluster or ()}
    for name, count in clusters.items():
        if count < 2:
            detail = f"All rows used are in one cluster of {quoted(name)}. Cluster on a finer column, or on none."
            raise FitwireError("too_few_clusters", detail, [name])
    repeats, units = model.weights is not None and model.weights.kind == "frequency", prepared.n
    if model.group:
        frame = prepared.rows.in_memory("clogit")
        sets = frame.take(frame.set_starts)
        units = round(sets.total_weight()) if repeats else sets.size
    if units < 2:
        raise FitwireError("too_few_rows", "One observation or choice set is not enough to estimate anything.")
    kind, mean_weight = resolve_vcov(model, problem.outcome.binary), prepared.census.weight / prepared.n
    return Plan(kind, prepared.n, mean_weight, repeats, clusters, model.group, units)


def _absorbed_degrees(absorbed: absorb.Absorbed, plan: Plan, rows: Rows) -> int:
    """As in fixest, an effect whose groups each lie within one cluster costs no degrees of freedom but the constant."""
    keys = rows.in_memory("Absorbed effects").keys
    nested = (
        key for key in absorbed.levels if any(is_constant_within(keys[name], keys[key]) for name in plan.clusters)
    )
    return absorbed.degrees - sum(absorbed.levels[key] - 1 for key in nested)


def _held(problem: Problem, variables: list[str], rows: Rows) -> list[str]:
    keys = [*map(absorb.key_of, problem.formula.absorbed), *filter(None, [problem.model.group])]
    if not keys:
        return []
    frame = rows.in_memory("Absorbed effects")
    return [name for name in variables if any(is_constant_within(frame.values[name], frame.keys[key]) for key in keys)]
