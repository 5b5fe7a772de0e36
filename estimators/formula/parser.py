"""Text to trees, with R's operator precedence and a fixed list of functions."""

import math
import re
from collections.abc import Iterator
from typing import NamedTuple, NoReturn

from estimators.arrays import Level
from estimators.control import check_limit
from estimators.data.column import level_number, parse_number
from estimators.errors import FitwireError, quoted, suggestion
from estimators.formula.syntax import COMPARISONS, KEYWORDS, PLAIN_NAME, TRUTHS, Node

ARITHMETIC = ("I", "log", "log1p", "exp", "sqrt", "abs")
FROZEN = ("mean", "center", "scale")
MAX_DEPTH = 60

_TOKEN = re.compile(
    rf"""(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?)
       | (?P<word>{PLAIN_NAME.pattern})
       | `(?P<name>(?:\\.|[^`\\])*)`
       | (?P<text>"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')
       | (?P<symbol>\*\*|&&|\|\||[=!<>]=|[-+*/^:~|&!<>=()\[\],.])""",
    re.VERBOSE | re.DOTALL,
)
_SPACE = re.compile(r"\s*")
_SYNONYMS = {"**": "^", "&": "and", "&&": "and", "|": "or", "||": "or", "!": "not", "=": "=="}
_POWER = {"or": 1, "and": 2, **dict.fromkeys([*COMPARISONS, "in", "not"], 4), "+": 5, "-": 5, "*": 6, "/": 6}
_POWER |= {":": 7, "^": 9}
_NOT, _SIGN = 3, 8
ABOVE_OR = 1


class Token(NamedTuple):
    kind: str
    value: Level
    position: int


def unescaped(text: str) -> str:
    return re.sub(r"""\\([`"'\\])""", r"\1", text)


def syntax_error(place: str, text: str, position: int, problem: str) -> FitwireError:
    near = text[max(0, position - 20) : position + 30]
    return FitwireError("invalid_formula", f"In {place} at character {position + 1}, near {quoted(near)}: {problem}")


class Parser:
    """Reads `text`, called `place` in messages. Matches of `whole_names` are names, whatever they look like."""

    def __init__(
        self, text: str, place: str, functions: tuple[str, ...], whole_names: re.Pattern[str] | None = None
    ) -> None:
        check_limit("max_formula_length", len(text), f"Characters in {place}", "Shorten it; `.` is all other columns.")
        self.text, self.place, self.functions = text, place, functions
        self._tokens = self._tokenize(whole_names)
        self.next = next(self._tokens)

    def fail(self, problem: str, position: int | None = None) -> NoReturn:
        raise syntax_error(self.place, self.text, self.next.position if position is None else position, problem)

    def accept(self, kind: str) -> bool:
        found = self.next.kind == kind
        if found:
            self._advance()
        return found

    def expect(self, kind: str, problem: str) -> None:
        if not self.accept(kind):
            self.fail(problem)

    def finish(self) -> None:
        if self.next.kind == "word" and str(self.next.value).lower() in KEYWORDS:
            self.fail(f"write {quoted(self.next.value)} in lower case.")
        self.expect("end", "an operator or the end was expected. Put `backticks` around a name with spaces or signs.")

    def whole_expression(self) -> Node:
        node = self.expression()
        self.finish()
        return node

    def expression(self, above: int = 0, depth: int = 0) -> Node:
        """Read operands joined by operators that bind tighter than `above`."""
        left = self._operand(depth)
        while (power := _POWER.get(self.next.kind, 0)) > above:
            depth += 1
            op, _, position = self.next
            if power == _POWER["=="] and left.op in (*COMPARISONS, "in"):
                self.fail("comparisons cannot be chained. Write each one separately.")
            if op in ("+", "-", "and", "or"):
                left = self._chain(left, power, depth)
            elif op in ("in", "not"):
                left = self._membership(left, depth)
            else:
                self._advance()
                right = self.expression(_SIGN - 1 if op == "^" else power, depth)
                left = Node(op, (left, right), position=position)
        return left

    def _chain(self, first: Node, power: int, depth: int) -> Node:
        # One flat node, so that a sum of thousands of terms needs no deep recursion.
        op, _, position = self.next
        args = [first]
        while _POWER.get(self.next.kind) == power:
            sign = self._advance()
            arg = self.expression(power, depth)
            args.append(Node("minus", (arg,), position=sign.position) if sign.kind == "-" else arg)
        return Node("+" if op == "-" else op, tuple(args), position=position)

    def _membership(self, left: Node, depth: int) -> Node:
        position, negated = self.next.position, self.accept("not")
        self.expect("in", "`in` was expected.")
        self.expect("[", "`in` takes a list in square brackets, such as [1, 2].")
        items = []
        while not self.accept("]"):
            item = self.expression(_SIGN, depth)
            if item.op != "constant":
                self.fail("a list holds only numbers and quoted text.", item.position)
            items.append(item)
            if self.next.kind != "]":
                self.expect(",", "a comma or a closing ] was expected.")
        node = Node("in", (left, *items), position=position)
        return Node("not", (node,), position=position) if negated else node

    def _operand(self, depth: int) -> Node:
        if depth > MAX_DEPTH:
            self.fail(f"this is nested more than {MAX_DEPTH} deep. Simplify it.")
        kind, value, position = self._advance()
        if kind == "word" and self.accept("("):
            return self._call(str(value), position, depth)
        if kind in ("word", "name", "constant", "."):
            return Node("name" if kind == "word" else kind, value=value, position=position)
        if kind == "(":
            inner = self.expression(0, depth + 1)
            self.expect(")", f"the bracket opened at character {position + 1} is not closed.")
            return Node("(", (inner,), position=position)
        if kind == "not":
            return Node("not", (self.expression(_NOT, depth + 1),), position=position)
        if kind not in ("+", "-"):
            self.fail("a name or a value was expected.", position)
        inner = self.expression(_SIGN, depth + 1)
        if kind == "-" and inner.op == "constant" and not isinstance(inner.value, str):
            return Node("constant", value=-inner.value, position=position)
        return inner if kind == "+" else Node("negative", (inner,), position=position)

    def _call(self, word: str, position: int, depth: int) -> Node:
        function = "factor" if word == "C" else word.removeprefix("np.")
        if function not in self.functions:
            self.fail(f"there is no function {quoted(word)} here. {suggestion(word, self.functions)}", position)
        argument = self.expression(0, depth + 1)
        if self.next.kind == ",":
            self.fail(f"{function}() takes one argument. Levels and references are set in `categories`.")
        self.expect(")", f"the bracket of {function}( is not closed.")
        return Node(function, (argument,), position=position)

    def _advance(self) -> Token:
        token, self.next = self.next, next(self._tokens, self.next)
        return token

    def _tokenize(self, whole_names: re.Pattern[str] | None) -> Iterator[Token]:
        position = 0
        while (space := _SPACE.match(self.text, position)) and (position := space.end()) < len(self.text):
            if whole_names and (match := whole_names.match(self.text, position)):
                yield Token("name", match.group(), position)
            elif match := _TOKEN.match(self.text, position):
                yield self._token(str(match.lastgroup), match[str(match.lastgroup)], position)
            elif self.text[position] in "`'\"":
                self.fail("this quote is not closed.", position)
            elif self.text.startswith("%in%", position):
                self.fail("for %in% write `x in [1, 2]`, or a:b to nest one term in another.", position)
            else:
                self.fail(f"{quoted(self.text[position])} has no meaning. Put `backticks` around odd names.", position)
            position = match.end()
        yield Token("end", "", len(self.text))

    def _token(self, kind: str, text: str, position: int) -> Token:
        if kind == "number":
            number = parse_number(text)
            if number is None or not math.isfinite(level_number(number)):
                self.fail("this number is too large.", position)
            return Token("constant", number, position)
        if kind == "text":
            return Token("constant", unescaped(text[1:-1]), position)
        if kind == "name":
            return Token("name", unescaped(text), position)
        if text in TRUTHS:
            return Token("constant", TRUTHS[text], position)
        if kind == "symbol" or text in KEYWORDS:
            return Token(_SYNONYMS.get(text, text), "", position)
        return Token("word", text, position)
