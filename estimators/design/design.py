"""Builds the model matrix for any rows, with any variable overridden, and its derivatives."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from estimators.arrays import Floats
from estimators.control import current
from estimators.design.layout import Dummies, Layout
from estimators.design.origins import about_origin, to_raw
from estimators.engine.frame import Frame, Values
from estimators.engine.linalg import empty_block
from estimators.formula.derivative import differentiate, is_smooth
from estimators.formula.evaluate import evaluate
from estimators.formula.parser import FROZEN
from estimators.formula.syntax import Node, call, constant, names_in, rewrite, spelled
from estimators.lazy import lazy
from estimators.sample.variables import Variable

Moments = Mapping[str, tuple[float, float]]
"""The mean and standard deviation of each argument of `mean`, `center` and `scale`, by its text."""
Entries = tuple[list[int], NDArray[Any]]
"""Some columns of the model matrix, and their (columns, rows) values. One row's values may stand for all."""


def frozen(node: Node, moments: Moments) -> Node:
    """Put the estimation sample's numbers in place of `mean`, `center` and `scale`."""

    def replacement(part: Node) -> Node | None:
        if part.op not in FROZEN:
            return None
        mean, deviation = moments[spelled(part.args[0])]
        if part.op == "mean":
            return constant(mean)
        centred = call("+", frozen(part.args[0], moments), constant(-mean))
        return centred if part.op == "center" else call("/", centred, constant(deviation))

    return rewrite(node, replacement) if moments else node


def calculate(node: Node, variables: Mapping[str, Variable], values: Values) -> Floats:
    """An expression on a frame. Categories given as shares are averaged over their levels."""
    if node.op == "name" and variables[node.name].kind != "category":
        return values[node.name]
    shared = next((name for name in names_in(node) if values[name].ndim == 2), None)
    if shared is not None:
        current().checkpoint()
        shares = values[shared][:, 0]
        at_levels = (calculate(node, variables, {**values, shared: np.array([i])}) for i in range(len(shares)))
        return np.array([np.dot(shares, np.concatenate(list(at_levels)))])
    return evaluate(node, lambda name: variables[name].column(values[name]))


@dataclass(frozen=True)
class Product:
    """A term as it is computed: one number, times dummies."""

    number: Node | None
    dummies: tuple[Dummies, ...]
    columns: range
    variables: tuple[str, ...]


@dataclass(frozen=True)
class Design:
    layout: Layout
    variables: Mapping[str, Variable]
    offsets: tuple[Node, ...]
    moments: Moments
    origins: Mapping[str, float]
    shift: Floats
    """Subtracted from each column, which keeps it from resembling the intercept. Zero for dummies."""
    derived: Mapping[str, Node] = field(default_factory=dict)
    """Columns that are computed from their parents rather than read."""

    @property
    def width(self) -> int:
        return len(self.layout.names)

    @lazy
    def products(self) -> list[Product]:
        products = []
        for slot in self.layout.slots:
            numbers = [self.resolved(about_origin(factor, self.origins)) for factor in slot.numbers]
            number = reduce(lambda left, right: call("*", left, right), numbers) if numbers else None
            variables = dict.fromkeys([*(coded.variable for coded in slot.dummies), *names_in(*numbers)])
            products.append(Product(number, slot.dummies, slot.columns, tuple(variables)))
        return products

    @lazy
    def offset(self) -> Node | None:
        return call("+", *map(self.resolved, self.offsets)) if self.offsets else None

    @lazy
    def terms_of(self) -> dict[str, list[Product]]:
        """The terms that hold each variable that a prediction needs."""
        terms: dict[str, list[Product]] = {}
        for product in self.products:
            for name in product.variables:
                terms.setdefault(name, []).append(product)
        return terms | {name: [] for name in (names_in(self.offset) if self.offset else ()) if name not in terms}

    @lazy
    def to_raw(self) -> Floats:
        return to_raw(self.layout, self.origins, self.shift)

    def matrix(self, frame: Frame) -> Floats:
        """X as (columns, rows). Callers must not change it."""
        if frame.memo is None:
            return self.fill(frame.values, empty_block(self.width, frame.size))
        if frame.memo.get("design") is not self:
            frame.memo.update(design=self, x=self.fill(frame.values, empty_block(self.width, frame.size)))
        return np.asarray(frame.memo["x"])

    def fill(self, values: Values, x: Floats) -> Floats:
        if self.layout.intercept:
            x[0] = 1
        for product in self.products:
            start, stop = product.columns.start, product.columns.stop
            if product.number and not product.dummies:
                np.subtract(calculate(product.number, self.variables, values), self.shift[start], out=x[start])
                continue
            columns, rows = self._crossed(product, product.number, values)
            if len(columns) == stop - start:
                x[start:stop] = rows
            else:
                x[start:stop] = 0
                x[columns] = rows
        return x

    def offset_values(self, values: Values, slope_of: str | None = None) -> Floats | None:
        node = differentiate(self.offset, slope_of) if self.offset and slope_of else self.offset
        return None if node is None else calculate(node, self.variables, values)

    def entries(self, products: Iterable[Product], values: Values, slope_of: str | None = None) -> Entries:
        """The columns of these terms that may be non-zero, or their derivatives by one variable."""
        columns: list[int] = []
        pieces = []
        for product in products:
            number = product.number
            if slope_of is not None and (number := number and differentiate(number, slope_of)) is None:
                continue
            found, rows = self._crossed(product, number, values)
            columns += found
            pieces.append(rows if slope_of is not None or product.dummies else rows - self.shift[found[0]])
        if len(pieces) == 1:
            return columns, pieces[0].astype(float, copy=False)
        matrix = np.empty((len(columns), max((piece.shape[1] for piece in pieces), default=1)))
        start = 0
        for piece in pieces:
            matrix[start : start + len(piece)] = piece
            start += len(piece)
        return columns, matrix

    def is_smooth(self, variable: str) -> bool:
        nodes = [*(product.number for product in self.terms_of[variable]), self.offset]
        return all(is_smooth(node, variable) for node in nodes if node)

    def resolved(self, node: Node) -> Node:
        node = frozen(node, self.moments)
        if not self.derived:
            return node
        return frozen(
            rewrite(node, lambda part: self.derived.get(part.name) if part.op == "name" else None), self.moments
        )

    def _crossed(self, product: Product, number: Node | None, values: Values) -> Entries:
        rows = calculate(number, self.variables, values)[None] if number else None
        columns, stride = [product.columns.start], 1
        for coded in product.dummies:
            places, indicators = _indicators(values[coded.variable], coded.levels)
            columns = [column + stride * place for place in places for column in columns]
            stride *= len(coded.levels)
            if rows is not None:
                crossed = indicators[:, None] * rows
                indicators = crossed.reshape(len(columns), crossed.shape[-1])
            rows = indicators
        assert rows is not None
        return columns, rows


def _indicators(codes: NDArray[Any], levels: Sequence[int]) -> tuple[Sequence[int], NDArray[Any]]:
    if codes.ndim == 2:
        return range(len(levels)), codes[list(levels)]
    if len(codes) == 1:  # One level for all rows: the other columns are zero, and there may be hundreds.
        places = [levels.index(code)] if (code := int(codes[0])) in levels else []
        return places, np.ones((len(places), 1))
    return range(len(levels)), codes == np.array(levels, codes.dtype)[:, None]
