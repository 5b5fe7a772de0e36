"""Exact derivatives of expressions."""

from estimators.formula.syntax import LOGICAL, Node, call, constant, names_in, walk

ONE = constant(1)


def is_smooth(node: Node, variable: str) -> bool:
    """False where the variable enters through a comparison."""
    return not any(part.op in LOGICAL and variable in names_in(part) for part in walk(node))


def differentiate(node: Node, variable: str) -> Node | None:
    """The derivative of a smooth expression, or None where it is zero."""
    if node.op == "name":
        return ONE if node.name == variable else None
    changes = [differentiate(arg, variable) for arg in node.args]
    parts = [_times(_partial(node, i), change) for i, change in enumerate(changes) if change is not None]
    return None if not parts else parts[0] if len(parts) == 1 else call("+", *parts)


def _partial(node: Node, position: int) -> Node:
    """The derivative of an operation by one of its arguments."""
    first, last = node.args[0], node.args[-1]
    match node.op, position:
        case ("(" | "I" | "+", _):
            return ONE
        case ("negative" | "minus", _):
            return constant(-1)
        case ("*", _):
            return node.args[1 - position]
        case ("/", 0):
            return call("/", ONE, last)
        case ("/", _):
            return call("negative", call("/", node, last))
        case ("^", 0):
            return call("*", last, call("^", first, call("+", last, constant(-1))))
        case ("^", _):
            return call("*", node, call("log", first))
        case ("log", _):
            return call("/", ONE, first)
        case ("log1p", _):
            return call("/", ONE, call("+", ONE, first))
        case ("exp", _):
            return node
        case ("sqrt", _):
            return call("/", constant(0.5), node)
        case ("abs", _):
            return call("sign", first)
    raise ValueError(f"{node.op} has no derivative")


def _times(left: Node, right: Node) -> Node:
    return right if left is ONE else left if right is ONE else call("*", left, right)
