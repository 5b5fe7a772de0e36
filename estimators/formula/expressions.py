"""Parsing and checking of the expressions inside formulas, filters and restrictions."""

from collections.abc import Callable, Iterable, Sequence

from estimators.errors import FitwireError, quoted, suggestion
from estimators.formula.parser import ARITHMETIC, Parser
from estimators.formula.syntax import COMPARISONS, LOGICAL, Node, unwrapped, walk


def check_expression(node: Node, fail: Callable[[str, int], object]) -> Node:
    """Refuse the syntax that has a meaning only between terms, and text that is not compared."""
    for parent in walk(Node("(", (node,))):
        for part in parent.args:
            if part.op in (":", ".", "factor", "offset"):
                fail(f"`{part.op}` makes terms, and cannot be used in a calculation.", part.position)
            if part.op == "constant" and isinstance(part.value, str) and parent.op not in (*COMPARISONS, "in"):
                fail("quoted text can only be compared. For a column name use `backticks`.", part.position)
    return node


def parse_filter(text: str) -> Node:
    parser = Parser(text, "`where`", (*ARITHMETIC, "is_missing"))
    node = check_expression(parser.whole_expression(), parser.fail)
    for condition in [node, *(arg for part in walk(node) if part.op in ("and", "or", "not") for arg in part.args)]:
        if unwrapped(condition).op not in LOGICAL | {"name"} and not isinstance(condition.value, bool):
            parser.fail("a condition was expected, such as `x == 1` or `x in [1, 2]`.", condition.position)
    return node


def require_names(nodes: Iterable[Node], known: Sequence[str], place: str) -> None:
    present = set(known)
    unknown = [part for node in nodes for part in walk(node) if part.op == "name" and part.name not in present]
    if unknown:
        first = unknown[0]
        detail = f"There is no column {quoted(first.name)} (character {first.position + 1} of {place})."
        hint = suggestion(first.name, known)
        if place == "`where`" and not hint.startswith("Did"):
            hint += " Put quotes around text, and use is_missing(x) for missing values."
        raise FitwireError("unknown_column", f"{detail} {hint}", dict.fromkeys(part.name for part in unknown))
