"""A formula's parts, with its operators expanded into terms."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import lru_cache
from math import comb
from typing import NoReturn

from estimators.control import check_limit
from estimators.formula.expressions import check_expression
from estimators.formula.parser import ABOVE_OR, ARITHMETIC, FROZEN, MAX_DEPTH, Parser
from estimators.formula.syntax import LOGICAL, Node, call, label, name, names_in, unwrapped, walk
from estimators.lazy import lazy

Term = tuple[Node, ...]
"""A product of factors. A factor is a column, `factor(column)` or a calculation."""

FUNCTIONS = (*ARITHMETIC, *FROZEN, "factor", "offset")
_WORK_PER_TERM = 100
_Terms = dict[int, None]
"""Terms in order, while they are expanded. Each has a bit for each of its factors, so that crossing is `a | b`."""


@dataclass(frozen=True)
class Formula:
    outcome: Node
    intercept: bool
    exogenous: tuple[Term, ...]
    offsets: tuple[Node, ...] = ()
    absorbed: tuple[Term, ...] = ()
    endogenous: tuple[Term, ...] = ()
    instruments: tuple[Term, ...] = ()
    dot: tuple[str, ...] = ()
    """The columns that `.` stood for."""
    removed: tuple[Node, ...] = ()
    """The factors after a `-`. They are never read, but a misspelt one would leave its column in `.`."""

    @lazy
    def regressors(self) -> tuple[Term, ...]:
        return self.exogenous + self.endogenous

    @lazy
    def calculated(self) -> list[Node]:
        """Everything that is evaluated on rows; absorbed effects only group them."""
        return [self.outcome, *factors_of(self.regressors + self.instruments), *self.offsets]


def factors_of(terms: Iterable[Term]) -> list[Node]:
    return list(dict.fromkeys(factor for term in terms for factor in term))


def factor_label(factor: Node) -> str:
    return label(factor.args[0] if factor.op == "factor" else factor)


def term_label(term: Term) -> str:
    return ":".join(map(factor_label, term))


def parse_formula(text: str, columns: Iterable[str] = ()) -> Formula:
    """`columns` are those that `.` may stand for."""
    arguments = (text, tuple(columns) if "." in text else ())
    return _parse_short(*arguments) if len(text) + sum(map(len, arguments[1])) < 2000 else _parse(*arguments)


def parse_terms(text: str) -> list[Term]:
    parser = Parser(text, "`terms`", FUNCTIONS)
    return list(_Expander(parser, ()).plain_terms(parser.whole_expression()))


def _parse(text: str, columns: tuple[str, ...]) -> Formula:
    parser = Parser(text, "the formula", FUNCTIONS)
    outcome = parser.expression()
    parser.expect("~", "`~` was expected, as in y ~ x. Put `backticks` around a name with spaces or signs.")
    parts = [parser.expression(ABOVE_OR)]
    while len(parts) < 3 and parser.accept("or"):
        parts.append(parser.expression(ABOVE_OR))
    instrumented = [parts.pop(), parser.expression(ABOVE_OR)] if len(parts) > 1 and parser.accept("~") else []
    if len(parts) > 2 or parser.next.kind in ("or", "~"):
        parser.fail("the parts of a formula are: outcome ~ regressors | absorbed | endogenous ~ instruments.")
    parser.finish()
    elsewhere = set(names_in(outcome, *parts[1:], *instrumented))
    expander = _Expander(parser, tuple(column for column in columns if column not in elsewhere))
    main = expander.side(parts[0])
    formula = Formula(
        outcome=expander.outcome(outcome),
        intercept=main.intercept is not False,
        exogenous=expander.ordered(main.terms),
        offsets=tuple(main.offsets),
        absorbed=expander.absorbed(parts[1]) if len(parts) > 1 else (),
    )
    if instrumented:
        endogenous, instruments = (expander.plain_terms(part) for part in instrumented)
        if set(endogenous) & {*formula.exogenous, *instruments}:
            parser.fail("an endogenous regressor is listed only once, before the second `~`.", instrumented[0].position)
        excluded = tuple(term for term in instruments if term not in formula.exogenous)
        formula = replace(formula, endogenous=endogenous, instruments=excluded)
    for factor in factors_of(formula.regressors):
        if factor_label(factor) == label(unwrapped(formula.outcome)) or factor == formula.outcome:
            parser.fail("the outcome is also among the regressors. Remove it there.", factor.position)
    return replace(formula, dot=expander.dot if expander.used_dot else (), removed=expander.factors(expander.removed))


_parse_short = lru_cache(maxsize=128)(_parse)


@dataclass
class _Side:
    terms: _Terms = field(default_factory=dict)
    offsets: list[Node] = field(default_factory=list)
    intercept: bool | None = None


class _Expander:
    def __init__(self, parser: Parser, dot: tuple[str, ...]) -> None:
        self.parser, self.dot, self.used_dot = parser, dot, False
        self.removed = 0
        self._bits: dict[Node, int] = {}
        self._factors: list[tuple[Node, int]] = []
        self._work = 0

    def ordered(self, terms: _Terms) -> tuple[Term, ...]:
        """Main effects first, then interactions by their degree, as in R."""
        if max(map(int.bit_count, terms), default=0) > MAX_DEPTH:
            self.parser.fail(f"an interaction can join at most {MAX_DEPTH} factors.", 0)
        return tuple(map(self.factors, sorted(terms, key=int.bit_count)))

    def factors(self, bits: int) -> Term:
        found = []
        while bits:
            factor, size = self._factors[bits.bit_length() - 1]
            bits ^= 1 << (bits.bit_length() - 1)
            found.append(factor)
            self._spend(size)
        return tuple(reversed(found))

    def outcome(self, node: Node) -> Node:
        if not names_in(node):
            self._fail(node, "the left side must name a column.")
        if node.op == "factor":
            return self._factor(node)
        return check_expression(unwrapped(node) if unwrapped(node).op == "name" else node, self.parser.fail)

    def plain_terms(self, node: Node) -> tuple[Term, ...]:
        side = self.side(node)
        if side.offsets or side.intercept is not None or not side.terms:
            self._fail(node, "this part takes only terms, with no offset or intercept.")
        return self.ordered(side.terms)

    def absorbed(self, node: Node) -> tuple[Term, ...]:
        def columns(part: Node) -> Term:
            if part.op in (":", "^", "factor", "("):  # fixest writes the cells of a and b as a^b.
                return tuple(column for arg in part.args for column in columns(arg))
            if part.op != "name":
                self._fail(part, "absorbed effects are columns joined by +, or a:b for their combinations.")
            return (part,)

        return tuple(dict.fromkeys(map(columns, node.args if node.op == "+" else (node,))))

    def side(self, node: Node) -> _Side:
        side = _Side()
        for part in node.args if node.op == "+" else (node,):
            removing = part.op in ("minus", "negative")
            item = part.args[0] if removing else part
            if item.op == "constant" and type(item.value) is int and item.value in (0, 1, -1):
                side.intercept = (item.value == 1) != removing
            elif item.op == "offset" and not removing:
                side.offsets.append(check_expression(item.args[0], self.parser.fail))
            elif removing:
                removed = self._expand(item)
                if not self.used_dot and not any(term in side.terms for term in removed):
                    self._fail(part, "`-` removes a term, and this one is not there. To subtract, write I(a - b).")
                for term in removed:
                    self.removed |= term
                    side.terms.pop(term, None)
            else:
                side.terms |= self._expand(item)
                self._bound(len(side.terms))
        return side

    def _expand(self, node: Node) -> _Terms:
        match node.op:
            case ".":
                self.used_dot = True
                self._bound(len(self.dot))
                self._spend(3 * len(self.dot))
                return {self._bit(name(column)): None for column in self.dot}
            case "(" if node.args[0].op not in LOGICAL:
                side = self.side(node.args[0])
                if side.offsets or side.intercept is not None:
                    self._fail(node, "offsets, 0 and 1 belong outside brackets. For arithmetic write I(...).")
                return side.terms
            case ":" | "*":
                left, right = map(self._expand, node.args)
                crossed = self._cross(left, right)
                return crossed if node.op == ":" else left | right | crossed
            case "^" if unwrapped(node.args[0]).op in ("+", "*", ".") and node.args[0].op != "I":
                return self._power(node)
        return {self._bit(self._factor(node)): None}

    def _power(self, node: Node) -> _Terms:
        base, degree = self._expand(node.args[0]), node.args[1].value
        if node.args[1].op != "constant" or not isinstance(degree, int) or degree < 1:
            self._fail(node, "terms are crossed to a whole degree, as in (a + b)^2. For arithmetic write I(...).")
        degree = min(degree, len(base))
        if all(term.bit_count() == 1 for term in base):
            self._bound(sum(comb(len(base), size) for size in range(1, min(degree, 64) + 1)))
        terms, newest = dict(base), base
        for _ in range(degree - 1):
            newest = {term: None for term in self._cross(newest, base, repeats=20) if term not in terms}
            terms |= newest
            self._bound(len(terms))
        return terms

    def _cross(self, left: _Terms, right: _Terms, repeats: int = 2) -> _Terms:
        self._bound(len(left) * len(right) // repeats)
        self._spend(len(left) * len(right))
        return {a | b: None for a in left for b in right}

    def _bit(self, factor: Node) -> int:
        if factor not in self._bits:
            self._bits[factor] = 1 << len(self._factors)
            self._factors.append((factor, len(list(walk(factor)))))
        return self._bits[factor]

    def _factor(self, node: Node) -> Node:
        if node.op == "factor":
            inner = unwrapped(node.args[0])
            if inner.op == "name":
                return Node("factor", (inner,), position=node.position)
            if inner.op not in LOGICAL:
                self._fail(node, "factor() takes a column or a comparison.")
            node = call("I", inner)
        elif node.op in ("(", "^"):
            node = call("I", node.args[0] if node.op == "(" else node)
        elif node.op == "offset":
            self._fail(node, "an offset is added on its own, as in y ~ x + offset(z).")
        elif node.op not in ("name", *ARITHMETIC, *FROZEN):
            self._fail(node, "this is not a term. Put arithmetic and comparisons in I(...), names in `backticks`.")
        return check_expression(node, self.parser.fail)

    def _bound(self, terms: int) -> None:
        check_limit("max_parameters", terms, "Terms in the formula", "Use fewer terms or a lower degree.")

    def _spend(self, work: int) -> None:
        """Expansions that repeat, cancel or hold huge factors stay within the bound on terms, so work has its own."""
        self._work += work
        what = "Terms in the formula, with long and repeated ones counted several times"
        check_limit("max_parameters", -(-self._work // _WORK_PER_TERM), what, "Simplify it.")

    def _fail(self, node: Node, problem: str) -> NoReturn:
        self.parser.fail(problem, node.position)
