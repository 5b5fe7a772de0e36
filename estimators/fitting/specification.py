"""From a model's options to the columns that it reads and the design that it fits."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from estimators.control import check_limit, current
from estimators.data.table import Data
from estimators.design.layout import Layout, lay_out
from estimators.design.learn import learn_design
from estimators.design.outcome import MULTIPLE, learn_outcome
from estimators.engine.rows import block_rows
from estimators.families import family_of
from estimators.fitting.checks import require_few_levels
from estimators.fitting.problem import Problem
from estimators.fitting.rules import check_model
from estimators.formula.expressions import parse_filter, require_names
from estimators.formula.syntax import names_in
from estimators.formula.terms import Formula, factors_of, parse_formula
from estimators.options import Model, Selection
from estimators.sample.prepare import Prepared, check_memory
from estimators.sample.selection import Needs
from estimators.sample.variables import Variable


def read_formula(model: Model, data: Data) -> Formula:
    reserved = {*(model.cluster or ()), model.group, model.weights and model.weights.column}
    formula = parse_formula(model.formula, (name for name in data.names if name not in reserved))
    require_names([*formula.calculated, *factors_of(formula.absorbed), *formula.removed], data.names, "the formula")
    check_model(model, formula)
    return formula


def selection_needs(selection: Selection, variables: Sequence[str]) -> Needs:
    where = parse_filter(selection.where) if selection.where and selection.where.strip() else None
    return Needs(tuple(variables), frozenset(selection.categories), where=where, weights=selection.weights)


def needs_of(model: Model, formula: Formula, by: Sequence[str] = ()) -> Needs:
    factors = {node.args[0].name for node in formula.calculated if node.op == "factor"}
    as_levels = model.type in (*MULTIPLE, "clogit") or model.event is not None
    return replace(
        selection_needs(model, names_in(*formula.calculated)),
        categorical=frozenset(factors | model.categories.keys()),
        discrete=formula.outcome.name if as_levels and formula.outcome.op == "name" else None,
        clusters=tuple(model.cluster or ()),
        absorbed=tuple(tuple(names_in(*effect)) for effect in formula.absorbed),
        choice_set=model.group,
        by=tuple(by),
        refuse_missing=model.missing == "error",
    )


def layout_of(model: Model, formula: Formula, variables: Mapping[str, Variable], *, instruments: bool) -> Layout:
    absorbs = bool(formula.absorbed) or model.type == "clogit"
    terms = formula.regressors + formula.instruments if instruments else formula.regressors
    return lay_out(terms, variables, intercept=formula.intercept and not absorbs, constant=formula.intercept or absorbs)


def specify(model: Model, formula: Formula, prepared: Prepared, *, move: bool = True) -> Problem:
    regressors = names_in(*factors_of(formula.regressors + formula.instruments))
    require_few_levels((prepared.variables[name] for name in regressors), prepared.n)
    design = learn_design(formula, layout_of(model, formula, prepared.variables, instruments=True), prepared, move=move)
    outcome = learn_outcome(model, formula.outcome, design, prepared)
    problem = Problem(model, formula, design, outcome, family_of(model.type, len(outcome.levels), outcome.base))

    parameters = problem.family.equations * design.width + problem.family.constants
    way_out = "Use fewer terms, levels or outcomes."
    check_limit("max_parameters", parameters, "Parameters in the model", way_out)
    check_limit("max_reply_values", parameters**2, "Numbers in the covariance", way_out)
    width = max(problem.width, parameters)
    blocks = 4 * min(block_rows(width), prepared.rows.size) * width
    groups = sum(len(key.levels) for key in prepared.keys.values())
    if len(model.cluster or ()) == 2:
        groups += min(prepared.rows.size, groups**2 // 4)
    check_memory(current().threads * blocks + 16 * parameters**2 + 5 * groups * parameters, way_out)
    return problem
