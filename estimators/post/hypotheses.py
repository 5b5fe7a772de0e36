"""Wald tests of restrictions, linear or not, and of whole terms."""

import re
from collections.abc import Sequence

import numpy as np

from estimators.arrays import Floats, Level
from estimators.control import check_limit, current
from estimators.data.column import Column, level_text
from estimators.data.levels import LevelIndex
from estimators.engine.linalg import norms
from estimators.errors import FitwireError, quoted, suggestion
from estimators.estimates import Estimates
from estimators.formula.derivative import differentiate
from estimators.formula.evaluate import evaluate
from estimators.formula.expressions import check_expression
from estimators.formula.parser import ARITHMETIC, Parser, unescaped
from estimators.formula.syntax import LOGICAL, PLAIN_NAME, call, constant, names_in, walk
from estimators.formula.terms import factor_label, parse_terms, term_label
from estimators.notes import note
from estimators.options import HypothesisOptions
from estimators.replies import Note, Restriction, Test


def wald_tests(estimates: Estimates, options: HypothesisOptions) -> tuple[list[Restriction], Test, list[Note]]:
    parameters, names = estimates.parameters, _Names(estimates)
    check_limit("max_parameters", len(options.restrictions), "Restrictions", "Test fewer at once.")
    equations = [_restriction(text, names, parameters.values) for text in options.restrictions]
    for position in dict.fromkeys(position for text in options.terms for position in _term_positions(estimates, text)):
        equations.append((parameters.values[position], np.eye(1, len(parameters.values), position)[0]))
    values, jacobian = (np.array(side) for side in zip(*equations, strict=True))
    root, reference = jacobian @ parameters.root, estimates.reference(options.conf_level)

    count, notes = len(options.restrictions), []
    numbers = reference.rows(values[:count], norms(root[:count]))
    rows: list[Restriction] = [
        {"restriction": text, **row} for text, row in zip(options.restrictions, numbers, strict=True)
    ]
    errors = norms(parameters.root)
    needed = _independent(values, jacobian * np.where(errors > 0, errors, 1)) if count else list(range(len(values)))
    if len(needed) < len(values):
        notes.append(
            note("redundant_restriction", f"{len(values) - len(needed)} restriction(s) follow from the others.")
        )
    joint = reference.wald(values[needed], root[needed])
    if joint["statistic"] is None:
        notes.append(note("not_estimable", "The covariance has too low a rank for this joint test. Test less at once."))
    return rows, joint, notes


class _Names:
    """Finds a coefficient by its name, which in a multinomial model begins with [outcome]."""

    def __init__(self, estimates: Estimates) -> None:
        self._estimates, self._parameters = estimates, estimates.parameters
        self._all = [*self._parameters.terms, *self._parameters.constants]
        self._positions = {_loose(name): i for i, name in enumerate(self._all)} | {
            name: i for i, name in enumerate(self._all)
        }
        self._outcomes = [level_text(level) for level in estimates.outcomes] if estimates.model.type == "mlogit" else []

    def pattern(self, text: str) -> re.Pattern[str] | None:
        """Matches the names in `text` that would otherwise be read as arithmetic, such as region[south]."""
        known = [*self._estimates.design.layout.names, *self._parameters.constants]
        odd = sorted((name for name in known if re.search(r"[\[(:|]", name) and name in text), key=len, reverse=True)
        choices = [re.escape(name) + r"(?![\w.\[:])" for name in odd]
        if self._outcomes:
            outcome = "|".join([*(re.escape(level) for level in self._outcomes if "]" in level), r"[^\]]*"])
            term = "|".join([*choices, r"`(?:\\.|[^`\\])*`", PLAIN_NAME.pattern + r"(?:\[[^\]]*\])?"])
            choices.append(rf"\[(?:{outcome})\]\s*(?:{term})")
        return re.compile("|".join(choices)) if choices else None

    def position(self, name: str) -> int | None:
        """None for a coefficient of the base outcome, which is zero."""
        equation: Level | None = None
        if self._outcomes:
            equation, name = self._split(name)
        position = self._positions.get(name, self._positions.get(_loose(name)))
        if position is None:
            dropped = name in self._estimates.design.layout.names
            hint = "It was dropped or absorbed." if dropped else suggestion(name, self._all)
            raise FitwireError("unknown_column", f"The model has no coefficient {quoted(name)}. {hint}", [name])
        if equation not in self._parameters.equations:
            return None
        return self._parameters.equations.index(equation) * len(self._parameters.terms) + position

    def _split(self, name: str) -> tuple[Level, str]:
        given = max((level for level in self._outcomes if name.startswith(f"[{level}]")), key=len, default=None)
        if given is None:
            if not (match := re.match(r"\[([^\]]*)\]", name)):
                way_out = f"Write [{self._outcomes[-1][:40]}]{name[:60]}, or use `terms` to test it in all of them."
                raise FitwireError(
                    "invalid_request", f"{quoted(name)} has a coefficient in each equation. {way_out}", [name]
                )
            given = match[1]
        levels, outcome = self._estimates.outcomes, factor_label(self._estimates.formula.outcome)
        variable = self._estimates.design.variables.get(outcome)
        found = LevelIndex(levels).find(given)
        found = variable.find(given) if found < 0 and variable and list(variable.levels) == list(levels) else found
        if found < 0:
            raise FitwireError(
                "unknown_level", f"{quoted(given)} is not an outcome. {suggestion(given, levels)}", [outcome]
            )
        term = name[len(given) + 2 :].strip()
        return levels[found], unescaped(term[1:-1]) if term.startswith("`") else term


def _loose(name: str) -> str:
    return ":".join(sorted(name.replace(" ", "").replace("**", "^").split(":")))


def _restriction(text: str, names: _Names, values: Floats) -> tuple[float, Floats]:
    """Its left side minus its right, and the gradient of that."""
    current().checkpoint()
    parser = Parser(text, "a restriction", ARITHMETIC, names.pattern(text))
    equation = check_expression(parser.whole_expression(), parser.fail)
    left, right = equation.args if equation.op == "==" else (equation, constant(0))
    node = call("+", left, call("minus", right))
    for part in walk(node):
        if part.op in LOGICAL or (part.op == "constant" and isinstance(part.value, str)):
            parser.fail("a restriction is a single equation, such as a = 2 * b.", part.position)
    positions = {name: names.position(name) for name in names_in(node)}

    def lookup(name: str) -> Column:
        return Column(np.zeros(1) if (position := positions[name]) is None else values[position : position + 1])

    gradient = np.zeros(len(values))
    for name, position in positions.items():
        if position is not None and (derivative := differentiate(node, name)):
            gradient[position] += evaluate(derivative, lookup)[0]
    value = float(evaluate(node, lookup)[0])
    if not np.isfinite(value + gradient.sum()):
        raise FitwireError("non_finite", f"{quoted(text)} is undefined at the estimates. Check its logs and divisors.")
    if not gradient.any():
        raise FitwireError("invalid_request", f"{quoted(text)} restricts no coefficient. Remove it.")
    return value, gradient


def _term_positions(estimates: Estimates, text: str) -> list[int]:
    slots, parameters = estimates.design.layout.slots, estimates.parameters
    chosen = [slot for slot in slots if term_label(slot.term) == text]
    by_factors = {frozenset(map(factor_label, slot.term)): slot for slot in slots}
    for term in () if chosen else parse_terms(text):
        if (slot := by_factors.get(frozenset(map(factor_label, term)))) is None:
            hint = suggestion(term_label(term), [term_label(slot.term) for slot in slots])
            raise FitwireError(
                "unknown_column", f"The formula has no term {quoted(term_label(term))}. {hint}", [term_label(term)]
            )
        chosen.append(slot)
    found = np.flatnonzero(np.isin(parameters.columns, [column for slot in chosen for column in slot.columns])).tolist()
    if not found:
        raise FitwireError(
            "invalid_request", f"{quoted(text)} has no coefficient to test; it may have been dropped.", [text]
        )
    return [a * len(parameters.terms) + position for a in range(len(parameters.equations)) for position in found]


def _independent(values: Floats, jacobian: Floats) -> Sequence[int]:
    """The restrictions that do not follow from earlier ones. One that contradicts them is refused."""
    lengths = norms(jacobian)
    directions, along, kept = np.empty((0, jacobian.shape[1])), np.empty(0), []
    for i, (row, value) in enumerate(zip(jacobian / lengths[:, None], values / lengths, strict=True)):
        current().checkpoint()
        shares = directions @ row
        rest, left = row - shares @ directions, value - shares @ along
        if (length := float(norms(rest))) > 1e-7:
            directions, along = np.vstack([directions, rest / length]), np.append(along, left / length)
            kept.append(i)
        elif abs(left) > 1e-6 * (1 + abs(value)):
            raise FitwireError("invalid_request", "The restrictions contradict each other. Remove one of them.")
    return kept
