"""Fixing a design on the estimation sample."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from estimators.arrays import Floats
from estimators.design.design import Design, Moments, calculate, frozen
from estimators.design.layout import Layout
from estimators.design.origins import movable
from estimators.engine.frame import Frame
from estimators.engine.rows import Rows
from estimators.errors import FitwireError, quoted
from estimators.formula.parser import FROZEN
from estimators.formula.syntax import Node, label, names_in, spelled, walk
from estimators.formula.terms import Formula, factors_of
from estimators.sample.census import LARGEST
from estimators.sample.prepare import Prepared


def learn_design(formula: Formula, layout: Layout, prepared: Prepared, *, move: bool) -> Design:
    """`move` allows powers and products to be computed about an origin."""
    variables, pilot = prepared.variables, prepared.rows.pilot
    unmoved = Design(layout, variables, formula.offsets, {}, {}, np.zeros(len(layout.names)))
    moments = _learn_moments(formula, unmoved, prepared)
    # Moving an origin must not mix exogenous, endogenous and instrument columns.
    instrumented = names_in(*factors_of(formula.endogenous + formula.instruments))
    exogenous = replace(layout, slots=layout.slots[: len(formula.exogenous)])
    moving = sorted(name for name in movable(exogenous) - {*instrumented} if variables[name].kind in ("number", "date"))
    origins = (
        dict(zip(moving, middles(np.array([pilot.values[name] for name in moving])).tolist(), strict=True))
        if moving and move
        else {}
    )
    design = replace(unmoved, moments=moments, origins=origins)
    numeric = [product for product in design.products if not product.dummies]
    if layout.constant and numeric:
        rows = np.empty((len(numeric), pilot.size))
        for row, product in zip(rows, numeric, strict=True):
            row[:] = design.entries([product], pilot.values)[1]
        design.shift[[product.columns.start for product in numeric]] = middles(rows)
    return design


def regressors_only(design: Design, terms: int) -> Design:
    """The design of the first `terms` terms: that is, without the instruments."""
    layout = design.layout
    if terms == len(layout.slots):
        return design
    width = layout.slots[terms].columns.start
    shorter = replace(layout, slots=layout.slots[:terms], names=layout.names[:width])
    return replace(design, layout=shorter, shift=design.shift[:width])


def middles(rows: Floats) -> Floats:
    """A round number near the median of each row's distinct values.

    Neither an outlier nor a frequent missing code moves it, and subtracting it from whole numbers is exact.
    """
    ordered = np.sort(rows, axis=1)
    ranks = np.zeros(rows.shape, int)
    np.cumsum(ordered[:, 1:] != ordered[:, :-1], axis=1, out=ranks[:, 1:])
    places = (ranks >= ranks[:, -1:] * np.array([1, 2, 3])[:, None, None] // 4).argmax(axis=2)
    lower, median, upper = ordered[np.arange(len(rows)), places]
    spread = upper - lower
    step = np.exp2(np.floor(np.log2(spread)) - 2)
    middle = np.where(spread > 0, np.rint(median / step) * step, median)
    return np.where(np.isfinite(middle), middle, 0.0)


def _learn_moments(formula: Formula, design: Design, prepared: Prepared) -> Moments:
    moments: dict[str, tuple[float, float]] = {}
    for part in (part for node in formula.calculated for part in walk(node) if part.op in FROZEN):
        text = spelled(part.args[0])
        if text not in moments:
            moments[text] = _moments(frozen(part.args[0], moments), prepared)
            if not np.isfinite(moments[text][0]):
                raise undefined_on(prepared.rows, part.args, replace(design, moments=moments))
        if part.op == "scale" and not moments[text][1] > 0:
            detail = f"{quoted(spelled(part))} divides by zero, since its argument is constant. Remove the term."
            raise FitwireError("non_finite", detail, names_in(part))
    return moments


def _moments(node: Node, prepared: Prepared) -> tuple[float, float]:
    variables, weight, n = prepared.variables, prepared.census.weight, prepared.n

    def power_sum(centre: float, power: int) -> float:
        def kernel(block: Frame) -> float:
            values = np.broadcast_to(calculate(node, variables, block.values), block.size)
            return float(block.sum((values - centre) ** power))

        return prepared.rows.total(kernel)

    mean = power_sum(0, 1) / weight
    mean += power_sum(mean, 1) / weight
    return mean, float(np.sqrt(power_sum(mean, 2) / weight * n / max(n - 1, 1)))


def undefined_on(rows: Rows, nodes: Iterable[Node], design: Design) -> FitwireError:
    """The error for a sum that came out infinite or undefined: which calculation, and on which row."""
    nodes = [node for node in nodes if node.op not in ("name", "factor")]

    def faults(block: Frame) -> dict[int, list[int]]:
        found = {}
        for index, node in enumerate(nodes):
            wrong = ~(np.abs(calculate(design.resolved(node), design.variables, block.values)) < LARGEST)
            if wrong.any():
                found[index] = [int(block.positions[wrong.argmax()])]
        return found

    for index, positions in sorted(rows.total(faults).items()):
        detail = f"{quoted(label(nodes[index]))} is undefined or infinite in row {min(positions) + 1}."
        cause = "A log needs a positive number, a root a non-negative one, and a divisor cannot be zero."
        way_out = "Leave such rows out (with `where`), or choose another transform."
        return FitwireError("non_finite", f"{detail} {cause} {way_out}", names_in(nodes[index]))
    return FitwireError("non_finite", "Some values are so large that their squares overflow. Use smaller units.")
