"""Polynomials and products are computed about the middle of the data, and only reported about zero.

The raw powers of a year or a timestamp are nearly collinear, and rounding them loses what tells them apart.
Powers of (x - origin) span the same model whenever it also holds the lower powers.
"""

from collections.abc import Mapping
from itertools import product
from math import comb, prod

import numpy as np

from estimators.arrays import Floats
from estimators.design.layout import Dummies, Layout, Slot
from estimators.formula.syntax import Node, call, constant, name

Signature = tuple[frozenset[tuple[str, int]], frozenset[Node], tuple[Dummies, ...]]
_CONSTANT: Signature = (frozenset(), frozenset(), ())
_HIGHEST_POWER = 20


def power_of(factor: Node) -> tuple[str, int] | None:
    """The variable and exponent of `x` or `I(x^3)`."""
    if factor.op == "name":
        return factor.name, 1
    if factor.op == "I" and factor.args[0].op == "^":
        base, exponent = factor.args[0].args
        if base.op == "name" and type(exponent.value) is int and 1 <= exponent.value <= _HIGHEST_POWER:
            return base.name, exponent.value
    return None


def about_origin(factor: Node, origins: Mapping[str, float]) -> Node:
    power = power_of(factor)
    if power is None or power[0] not in origins:
        return factor
    moved = call("+", name(power[0]), constant(-origins[power[0]]))
    return moved if power[1] == 1 else call("^", moved, constant(power[1]))


def movable(layout: Layout) -> set[str]:
    """Variables in a power or a product whose every term is joined by the same term with one power less."""
    if all(len(slot.term) == 1 and slot.term[0].op != "I" for slot in layout.slots):
        return set()
    present = _columns_by_signature(layout)
    useful, fixed = set(), set()
    for slot in layout.slots:
        powers = [power for factor in slot.numbers if (power := power_of(factor))]
        for variable, exponent in powers:
            repeated = sum(other == variable for other, _ in powers) > 1
            if repeated or _signature(slot, {variable: exponent - 1}) not in present:
                fixed.add(variable)
            elif exponent > 1 or len(slot.term) > 1:
                useful.add(variable)
    return useful - fixed


def to_raw(layout: Layout, origins: Mapping[str, float], shift: Floats) -> Floats:
    """The matrix that turns coefficients of the moved and shifted columns into those of the formula."""
    matrix = np.eye(len(layout.names))
    if origins:
        columns = _columns_by_signature(layout)
        for slot in layout.slots:
            moved = dict(power for factor in slot.numbers if (power := power_of(factor)) and power[0] in origins)
            for exponents in product(*(range(exponent + 1) for exponent in moved.values())):
                lower = dict(zip(moved, exponents, strict=True))
                if lower != moved and (rows := columns.get(_signature(slot, lower))):
                    binomials = (
                        comb(moved[v], p) * np.float64(-origins[v]) ** (moved[v] - p) for v, p in lower.items()
                    )
                    matrix[rows, slot.columns] = prod(binomials)
    if layout.intercept:
        matrix[0] -= shift
    return matrix


def _columns_by_signature(layout: Layout) -> dict[Signature, range]:
    columns = {_signature(slot, {}): slot.columns for slot in reversed(layout.slots)}
    if layout.constant:
        columns[_CONSTANT] = range(layout.intercept)
    elif full := next((slot for slot in layout.slots if not slot.numbers), None):
        columns[_CONSTANT] = full.columns  # With no intercept, the first category has every level, and they add to one.
    return columns


def _signature(slot: Slot, exponents: Mapping[str, int]) -> Signature:
    powers = {factor: power_of(factor) for factor in slot.numbers}
    changed = ((power[0], exponents.get(*power)) for power in powers.values() if power)
    others = frozenset(factor for factor, power in powers.items() if not power)
    return frozenset(power for power in changed if power[1]), others, slot.dummies
