"""What a model family must supply. It sees linear indices, never the regressors or the coefficients.

Arrays end in the rows of a block. There are `equations` indices made from the regressors, followed by `constants`
that are the same on every row, such as cutpoints.
"""

from abc import ABC, abstractmethod
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from estimators.arrays import Floats

Outcomes = NDArray[Any]


class Derivatives(NamedTuple):
    value: Floats
    """(rows): the log-likelihood, apart from any constant."""
    first: Floats
    """(indices, rows)."""
    curvature: Floats | None
    """(equations, indices, rows): minus the second derivatives, if they were asked for."""
    bands: Floats | None = None
    """(2, constants, rows): the same, of each constant with itself and with the next. All others are zero."""


class Mean(NamedTuple):
    value: Floats
    """(outcomes, rows)."""
    first: Floats
    """(outcomes, indices, rows)."""


class Family(ABC):
    equations = 1
    constants = 0
    outcomes = 1
    scale: Literal["linear", "probability", "count"] = "probability"
    has_ratio = False
    """Whether the exponential of a coefficient is an odds, relative-risk or rate ratio."""

    @property
    def indices(self) -> int:
        return self.equations + self.constants

    @abstractmethod
    def mean(self, index: Floats) -> Mean: ...

    @abstractmethod
    def bend(self, index: Floats, mean: Mean, direction: Floats) -> Floats:
        """How `mean.first` changes as the equations' indices move along `direction`, (equations, rows or 1)."""


class Likelihood(Family):
    @abstractmethod
    def start(self, averages: Floats) -> Floats:
        """The indices that fit without regressors, from each outcome's share or from the mean count."""

    @abstractmethod
    def derivatives(self, y: Outcomes, index: Floats, second: bool) -> Derivatives: ...

    @abstractmethod
    def gains(self, y: Outcomes, move: Floats) -> Floats:
        """Linear in a move of the indices: (conditions, rows), all non-negative if going on for ever loses nothing."""

    def reported(self, constants: Floats, intercept: float) -> tuple[Floats, Floats]:
        """The constants as replies give them, and their Jacobian by (intercept, constants)."""
        return constants, np.eye(self.constants, self.constants + 1, 1)
