"""The tree that formulas, filters and restrictions are parsed into."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from estimators.arrays import Level
from estimators.data.column import level_text

COMPARISONS = frozenset({"==", "!=", "<", "<=", ">", ">="})
LOGICAL = COMPARISONS | {"in", "and", "or", "not", "is_missing"}
KEYWORDS = frozenset({"and", "or", "not", "in"})
TRUTHS = {"true": True, "True": True, "TRUE": True, "false": False, "False": False, "FALSE": False}
PLAIN_NAME = re.compile(r"(?:[^\W\d]|\.(?=[^\W\d]))[\w.]*")


@dataclass(frozen=True, slots=True)
class Node:
    op: str
    """`name`, `constant`, `(`, an operator or a function. `+`, `and` and `or` take any number of arguments."""
    args: tuple["Node", ...] = ()
    value: Level = ""
    position: int = field(default=0, compare=False)

    @property
    def name(self) -> str:
        return str(self.value)


def name(text: str) -> Node:
    return Node("name", value=text)


def constant(value: Level) -> Node:
    return Node("constant", value=value)


def call(op: str, *args: Node) -> Node:
    return Node(op, args)


def walk(node: Node) -> Iterator[Node]:
    """Every part of an expression, innermost first."""
    for arg in node.args:
        yield from walk(arg)
    yield node


def names_in(*nodes: Node) -> list[str]:
    names: dict[str, None] = {}
    for node in nodes:
        if node.op == "name":
            names[node.name] = None
        elif node.args:
            names |= dict.fromkeys(names_in(*node.args))
    return list(names)


def rewrite(node: Node, replacement: Callable[[Node], Node | None]) -> Node:
    """Swap each outermost part for which `replacement` has a node."""
    replaced = replacement(node)
    if replaced is not None:
        return replaced
    if not node.args:
        return node
    return Node(node.op, tuple(rewrite(arg, replacement) for arg in node.args), position=node.position)


def unwrapped(node: Node) -> Node:
    while node.op in ("(", "I"):
        node = node.args[0]
    return node


def label(node: Node) -> str:
    """The name that replies use: a lone column has no backticks."""
    return node.name if node.op == "name" else spelled(node)


def spelled(node: Node) -> str:
    """Text that parses back to the same expression, spaced as R prints it."""
    args = [spelled(arg) for arg in node.args]
    match node.op:
        case "name":
            plain = PLAIN_NAME.fullmatch(node.name) and node.name not in KEYWORDS and node.name not in TRUTHS
            return node.name if plain else _enclosed(node.name, "`")
        case "constant":
            return _enclosed(node.value, '"') if isinstance(node.value, str) else level_text(node.value)
        case "(":
            return f"({args[0]})"
        case "+":
            signs = [" " if arg.op == "minus" else " + " for arg in node.args[1:]]
            return args[0] + "".join(sign + arg for sign, arg in zip(signs, args[1:], strict=True))
        case "minus":
            return f"- {args[0]}"
        case "negative":
            return f"-{args[0]}"
        case "not":
            return f"!{args[0]}"
        case "in":
            return f"{args[0]} in [{', '.join(args[1:])}]"
        case "and" | "or":
            return (" & " if node.op == "and" else " | ").join(args)
        case "^" | "/" | ":":
            return node.op.join(args)
        case ".":
            return "."
    return f"{node.op}({args[0]})" if node.op[0].isalpha() else f" {node.op} ".join(args)


def _enclosed(text: str, mark: str) -> str:
    return mark + text.replace("\\", "\\\\").replace(mark, "\\" + mark) + mark
