"""Which columns of the model matrix each term has, and their names."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product

from estimators.control import check_limit
from estimators.data.column import level_text
from estimators.errors import FitwireError
from estimators.formula.syntax import Node, names_in
from estimators.formula.terms import Term, factor_label, factors_of, term_label
from estimators.sample.variables import Variable

INTERCEPT = "(Intercept)"


@dataclass(frozen=True)
class Dummies:
    variable: str
    levels: tuple[int, ...]
    """The levels that have a column."""


@dataclass(frozen=True)
class Slot:
    """One term's place in the model matrix. The levels of its first category vary fastest, as in R."""

    term: Term
    numbers: tuple[Node, ...]
    dummies: tuple[Dummies, ...]
    columns: range


@dataclass(frozen=True)
class Layout:
    slots: list[Slot]
    names: list[str]
    intercept: bool
    """Column 0 is the intercept."""
    constant: bool
    """The model spans a constant, by its intercept or by effects that it absorbs."""


def category_of(factor: Node, variables: Mapping[str, Variable]) -> Variable | None:
    if factor.op == "factor":
        return variables[factor.args[0].name]
    variable = variables[factor.name] if factor.op == "name" else None
    return variable if variable and variable.kind == "category" and not variable.also_number else None


def lay_out(terms: Sequence[Term], variables: Mapping[str, Variable], *, intercept: bool, constant: bool) -> Layout:
    names, slots = [INTERCEPT] if intercept else [], []
    # A category loses its reference level where the rest of its term is spanned by an earlier one.
    spanned: list[tuple[frozenset[Node], frozenset[Node]]] = [(frozenset(), frozenset())] if constant else []
    for term in terms:
        categories = {factor: found for factor in term if (found := category_of(factor, variables))}
        numbers = tuple(factor for factor in term if factor not in categories) if categories else term
        numeric, dummies, width = frozenset(numbers), {}, 1
        for factor, variable in categories.items():
            rest = categories.keys() - {factor}
            contrast = any(numeric == earlier and rest <= crossed for earlier, crossed in spanned)
            levels = tuple(i for i in range(len(variable.levels)) if not contrast or i != variable.reference)
            dummies[factor], width = Dummies(variable.name, levels), width * len(levels)
        spanned.append((numeric, frozenset(categories)))
        check_limit("max_parameters", len(names) + width, "Columns in the model", "Use fewer terms or levels.")
        slots.append(Slot(term, numbers, tuple(dummies.values()), range(len(names), len(names) + width)))
        names += _crossed_names(term, categories, dummies) if dummies else [term_label(term)]
    if not names:
        detail = "The formula leaves no coefficient to estimate. Add a regressor that varies."
        raise FitwireError("invalid_formula", detail, names_in(*factors_of(terms)))
    return Layout(slots, names, intercept, constant)


def _crossed_names(term: Term, categories: Mapping[Node, Variable], dummies: Mapping[Node, Dummies]) -> list[str]:
    parts = [
        [f"{factor_label(factor)}[{level_text(categories[factor].levels[i])}]" for i in dummies[factor].levels]
        if factor in dummies
        else [factor_label(factor)]
        for factor in reversed(term)
    ]
    return [":".join(reversed(combination)) for combination in product(*parts)]
