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
from estimators.formula.syntax import LOGICAL, PLAIN_NAME, Node, call, constant, label, names_in, rewrite, walk
from estimators.formula.terms import factor_label, parse_terms, term_label
from estimators.notes import note
from estimators.options import HypothesisOptions
from estimators.replies import Note, Restriction, Test


def wald_tests(estimates: Estimates, options: HypothesisOptions) -> tuple[list[Restriction], Test, list[Note]]:
    parameters, names = estimates.parameters, _Names(estimates)
    count, notes = len(options.restrictions), list[Note]()
    check_limit("max_parameters", count + len(options.terms), "Restrictions and terms", "Test fewer at once.")
    equations = [_restriction(text, names, parameters.values, notes) for text in options.restrictions]
    for position in dict.fromkeys(position for text in options.terms for position in _term_positions(estimates, text)):
        equations.append((parameters.values[position], np.eye(1, len(parameters.values), position)[0]))
    values, jacobian = (np.array(side) for side in zip(*equations, strict=True))
    root, reference = jacobian @ parameters.root, estimates.reference(options.conf_level)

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
        self.known = {*estimates.design.layout.names, *self._parameters.constants}
        """Also the names of dropped columns."""
        self._exact: dict[str, list[int]] = {}
        self._loose: dict[str, list[int]] = {}
        for position, name in enumerate(self._all):
            self._exact.setdefault(name, []).append(position)
            self._loose.setdefault(_loose(name), []).append(position)
        self._outcomes = [level_text(level) for level in estimates.outcomes] if estimates.model.type == "mlogit" else []

    def pattern(self, text: str) -> re.Pattern[str]:
        """Matches the names in `text` that would otherwise be read as arithmetic, such as region[south]."""
        odd = [name for name in self.known if name in text and re.search(r"[\[(:|]", name) and re.search(r"\w", name)]
        choices = [re.escape(name) + r"(?![\w.\[:])" for name in sorted(odd, key=len, reverse=True)]
        choices.append(PLAIN_NAME.pattern + r"\[[^\]]*\]")
        if self._outcomes:
            outcome = "|".join([*(re.escape(level) for level in self._outcomes if "]" in level), r"[^\]]*"])
            term = "|".join([*choices, r"`(?:\\.|[^`\\])*`", PLAIN_NAME.pattern])
            choices.append(rf"\[(?:{outcome})\]\s*(?:{term})")
        return re.compile("|".join(choices))

    def as_coefficient(self, part: Node) -> Node | None:
        """A term in another spelling, such as I(x ** 2) or b:a, is its coefficient and not arithmetic on others."""
        if part.op in ("I", ":") or (part.op in ARITHMETIC and label(part) in self.known):
            return Node("name", value=_term_text(part), position=part.position)
        return None

    def position(self, name: str) -> int | None:
        """None for a coefficient of the base outcome, which is zero."""
        equation: Level | None = None
        if self._outcomes:
            equation, name = self._split(name)
        found = self._exact.get(name) if name in self.known else self._loose.get(_loose(name))
        if not found:
            hint = "It was dropped or absorbed." if name in self.known else suggestion(name, self._all)
            raise FitwireError("unknown_column", f"The model has no coefficient {quoted(name)}. {hint}", [name])
        if len(found) > 1:
            detail = f"Several parameters go by the name {quoted(name)}. Use `terms`, or rename the column."
            raise FitwireError("invalid_request", detail, [name])
        if equation not in self._parameters.equations:
            return None
        return self._parameters.equations.index(equation) * len(self._parameters.terms) + found[0]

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


def _term_text(node: Node) -> str:
    return ":".join(map(_term_text, node.args)) if node.op == ":" else label(node)


def _restriction(text: str, names: _Names, values: Floats, notes: list[Note]) -> tuple[float, Floats]:
    """Its left side minus its right, and the gradient of that."""
    current().checkpoint()
    parser = Parser(text, "a restriction", ARITHMETIC, names.pattern(text))
    equation = check_expression(rewrite(parser.whole_expression(), names.as_coefficient), parser.fail)
    left, right = equation.args if equation.op == "==" else (equation, constant(0))
    node = call("+", left, call("minus", right))
    for part in walk(node):
        if part.op in LOGICAL or (part.op == "constant" and isinstance(part.value, str)):
            parser.fail("a restriction is a single equation, such as a = 2 * b.", part.position)
        if part.op == "^" and (term := label(call("I", part))) in names.known:
            message = f"{quoted(label(part))} was read as a power of a coefficient. For that of the term, write"
            notes.append(note("power_of_coefficient", f"{message} {quoted(term)}.", [term]))
    positions = {name: names.position(name) for name in names_in(node)}

    def lookup(name: str) -> Column:
        return Column(np.zeros(1) if (position := positions[name]) is None else values[position : position + 1])

    gradient = np.zeros(len(values))
    for name, position in positions.items():
        current().checkpoint()
        if position is not None and (derivative := differentiate(node, name)):
            gradient[position] += evaluate(derivative, lookup)[0]
    value = float(evaluate(node, lookup)[0])
    if not np.isfinite(value + gradient.sum()):
        raise FitwireError("non_finite", f"{quoted(text)} is undefined at the estimates. Check its logs and divisors.")
    if not gradient.any():
        raise FitwireError("invalid_request", f"{quoted(text)} restricts no coefficient. Remove it.")
    return value, gradient


def _term_positions(estimates: Estimates, text: str) -> list[int]:
    current().checkpoint()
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
    lengths = np.abs(jacobian).max(axis=1)
    directions, along, kept = np.empty((0, jacobian.shape[1])), np.empty(0), []
    for i, (row, value) in enumerate(zip(jacobian / lengths[:, None], values / lengths, strict=True)):
        current().checkpoint()
        shares = directions @ row
        rest, left = row - shares @ directions, value - shares @ along
        if not (length := float(norms(rest))) <= 1e-7:  # One that overflows is kept, and makes the test null.
            directions, along = np.vstack([directions, rest / length]), np.append(along, left / length)
            kept.append(i)
        elif abs(left) > 1e-6 * (1 + abs(value)):
            raise FitwireError("invalid_request", "The restrictions contradict each other. Remove one of them.")
    return kept
