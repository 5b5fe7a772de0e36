"""The left side of the formula, as each kind of model reads it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from estimators.arrays import Floats, Level
from estimators.control import check_limit, current
from estimators.data.column import level_number, plain_number
from estimators.design.design import Design, calculate, frozen
from estimators.design.learn import undefined_on
from estimators.engine.frame import Frame
from estimators.errors import FitwireError, listed, quoted
from estimators.formula.syntax import LOGICAL, Node, names_in, unwrapped
from estimators.formula.terms import factor_label
from estimators.options import Model
from estimators.sample.census import LARGEST, is_binary
from estimators.sample.events import Binary, read_binary
from estimators.sample.prepare import Prepared
from estimators.sample.variables import Variable

MULTIPLE = ("mlogit", "ologit", "oprobit")
COUNTS = ("poisson", "negbin")


@dataclass(frozen=True)
class Outcome:
    label: str
    node: Node
    variables: Mapping[str, Variable]
    levels: Sequence[Level] = ()
    """Of a binary outcome, the other value and the event; of a multinomial or ordered one, all."""
    base: int = 0
    binary: bool = False
    distinct: Floats | None = None
    """The values of a discrete outcome that is held as numbers."""
    recode: NDArray[Any] | None = None
    """What the model sees for each level, where that is not its position."""

    def values(self, block: Frame) -> NDArray[Any]:
        """Numbers; 0 and 1 for a binary outcome; positions in `levels` for one with several."""
        if self.levels and self.distinct is None and self.node.op == "name":
            y = block.values[self.node.name]
        else:
            y = calculate(self.node, self.variables, block.values)
            y = y if self.distinct is None else self.distinct.searchsorted(y)
        return y if self.recode is None else self.recode[y]


def learn_outcome(model: Model, node: Node, design: Design, prepared: Prepared) -> Outcome:
    column = node.args[0] if node.op == "factor" else node
    outcome = Outcome(factor_label(node), frozen(column, design.moments), design.variables)
    variable = design.variables[column.name] if column.op == "name" else None
    names = names_in(node)
    numeric = model.type in COUNTS or (model.type == "ols" and model.event is None)
    if not names_in(outcome.node):
        raise _invalid(outcome, names, "is the same on every row.")
    if variable and variable.kind == "category":
        if not numeric or (model.type == "ols" and len(variable.levels) == 2):
            return _discrete(model, outcome, variable, prepared)
        declared = node.op == "factor" or variable.name in model.categories
        if declared or not np.isfinite([level_number(level) for level in variable.codes or variable.levels]).all():
            raise _invalid(outcome, names, f"is categorical ({listed(variable.levels)}). Use mlogit, ologit or logit.")
        return outcome

    truths = unwrapped(node).op in LOGICAL or bool(variable and prepared.census.variables[names[0]].kind == "boolean")
    if variable and variable.kind == "binary" and 0 < prepared.census.variables[names[0]].total < prepared.rows.size:
        distinct = np.array([0.0, 1.0])
    elif numeric and variable and np.ptp(prepared.rows.pilot.values[variable.name]) > 0:
        return outcome
    else:
        distinct = _distinct(outcome, node, design, prepared)
    if numeric and len(distinct) > 1 and (model.type in COUNTS or not is_binary(distinct)):
        return outcome
    levels = [bool(value) if truths else plain_number(value) for value in distinct.tolist()]
    as_category = Variable(outcome.label, "category", levels, ordered=True)
    try:
        return _discrete(model, replace(outcome, distinct=distinct), as_category, prepared)
    except FitwireError as error:
        raise FitwireError(error.code, error.detail, names) from None


def _distinct(outcome: Outcome, node: Node, design: Design, prepared: Prepared) -> Floats:
    """The outcome's distinct values, or enough of them to show that they are too many."""
    most = max(current().limits.max_outcomes, 2) + 1

    def kernel(block: Frame) -> list[Floats]:
        values = np.unique(outcome.values(block))
        return [np.append(values[:most], values[-1])]

    distinct = np.unique(np.concatenate(prepared.rows.total(kernel)))
    if not (np.abs(distinct) < LARGEST).all():
        raise undefined_on(prepared.rows, [node], design)
    return distinct


def _discrete(model: Model, outcome: Outcome, variable: Variable, prepared: Prepared) -> Outcome:
    levels, names = variable.levels, [variable.name]
    if len(levels) == 1:
        raise _invalid(outcome, names, f"is {quoted(levels[0])} on every row used. Widen `where`, or add data.")
    spec = model.categories.get(variable.name)
    if model.type not in MULTIPLE:
        binary = read_binary(variable, model.event, spec)
        return _binary(outcome, variable, binary)
    continuous = "It looks like an identifier or a measurement. Use ols for a quantity, or merge levels with `labels`."
    check_limit("max_outcomes", len(levels), f"Levels of the outcome {quoted(outcome.label)}", continuous, tuple(names))
    if len(levels) > max(20, prepared.n / 2):
        raise _invalid(outcome, names, f"has {len(levels)} levels in {prepared.n} rows. {continuous}")
    if model.type != "mlogit":
        if spec and spec.reference is not None:
            raise FitwireError("invalid_request", "An ordered outcome has no base. Remove its `reference`.", names)
        if not variable.ordered and any(isinstance(level, str) for level in levels):
            way_out = f"List its levels ({listed(levels)}) from lowest to highest as `order` in `categories`."
            raise _invalid(outcome, names, f"has no known order. {way_out}")
    return replace(outcome, levels=levels, base=variable.reference)


def _binary(outcome: Outcome, variable: Variable, binary: Binary) -> Outcome:
    names, levels = [variable.name], binary.levels
    if len(levels) != 2:
        way_out = "Use ols for a quantity, mlogit for several categories, or a comparison such as I(y > 0)."
        raise _invalid(outcome, names, f"must take exactly two values, but takes {listed(levels)}. {way_out}")
    if binary.event is None:
        detail = f"The outcome {quoted(outcome.label)} takes {listed(levels)}. Set `event` to the one to model."
        raise FitwireError("ambiguous_event", detail, names)
    pair = [levels[1 - binary.event], levels[binary.event]]
    if binary.event == 1 and outcome.distinct is not None and is_binary(outcome.distinct):
        return replace(outcome, levels=pair, binary=True, distinct=None)
    return replace(outcome, levels=pair, binary=True, recode=(binary.positions == binary.event).astype(float))


def _invalid(outcome: Outcome, names: list[str], problem: str) -> FitwireError:
    return FitwireError("invalid_outcome", f"The outcome {quoted(outcome.label)} {problem}", names)
