"""What a solver is given, and what every solver returns."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from estimators.arrays import Floats
from estimators.design.design import Design
from estimators.design.learn import undefined_on
from estimators.design.outcome import Outcome
from estimators.engine.frame import Frame
from estimators.engine.rows import Rows
from estimators.errors import FitwireError
from estimators.families.base import Family
from estimators.fitting.basis import Basis
from estimators.formula.terms import Formula
from estimators.options import Model


@dataclass(frozen=True)
class Problem:
    model: Model
    formula: Formula
    design: Design
    """The regressors, followed by any excluded instruments."""
    outcome: Outcome
    family: Family

    @property
    def regressors(self) -> int:
        return self.columns_before(len(self.formula.regressors))

    @property
    def width(self) -> int:
        """About how many numbers a kernel holds for each row."""
        return self.design.width + self.family.equations**2 + 4 * self.family.constants

    def columns_before(self, term: int) -> int:
        slots = self.design.layout.slots
        return slots[term].columns.start if term < len(slots) else self.design.width

    def undefined(self, rows: Rows) -> FitwireError:
        return undefined_on(rows, self.formula.calculated, self.design)


class Scores(NamedTuple):
    """Each row's unweighted score is `first` (indices, rows) times `x` (columns, rows)."""

    x: Floats
    first: Floats
    curvature: Floats | float = 1.0
    """Of a single index, for leverages."""


@dataclass(frozen=True)
class Sandwich:
    """All that a covariance needs."""

    root: Floats
    """The bread is root @ root.T."""
    scores: Callable[[Frame], Scores]
    equations: int
    squares: float | None
    """The residual sum of squares; None for a likelihood."""


@dataclass(frozen=True)
class Solution:
    basis: Basis
    parameters: Floats
    """In the coordinates of the basis, as is the sandwich."""
    sandwich: Sandwich
    intercept_shift: float = 0.0

    def lifted(self, matrix: Floats) -> Floats:
        """From the basis to the design's columns, for a vector of parameters or a matrix with a row for each."""
        equations, rank = self.sandwich.equations, len(self.basis.kept)
        if self.basis.rotation is None and not self.basis.aliases.size:
            return matrix
        parts = [self.basis.lift(matrix[a * rank : (a + 1) * rank]) for a in range(equations)]
        return np.concatenate([*parts, matrix[equations * rank :]])

    @property
    def theta(self) -> Floats:
        """The parameters on the design's columns; zero for dropped ones."""
        theta = self.lifted(self.parameters).copy()
        theta[0] += self.intercept_shift
        return theta
