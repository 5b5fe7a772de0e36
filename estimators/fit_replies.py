"""The replies that carry a portable model."""

from typing import Annotated, Any

from estimators.fitted import Fitted
from estimators.replies import (
    Coefficient,
    Described,
    Diagnostics,
    Effect,
    Estimation,
    NestedTest,
    Note,
    Statistics,
    documented_as,
)


class FitReply(Estimation):
    """A fitted model."""

    coefficients: list[Coefficient]
    """The coefficient table."""
    dropped_terms: list[str]
    """Collinear terms, which have no coefficient."""
    statistics: Statistics
    """Measures of the fit as a whole."""
    effects: list[Effect] | None
    """Average marginal effects; null if not asked for."""
    diagnostics: Diagnostics | None
    """Checks on the model; null if not asked for."""
    fitted: Annotated[dict[str, Any], documented_as(Fitted)]
    """The model in portable form. Send it back unchanged as `model` to use it without fitting again."""


class CompareReply(Described):
    """Several models on the same rows."""

    fits: list[FitReply]
    """One fit per model."""
    tests: list[NestedTest]
    """A test for each pair of neighbours of which one is nested in the other."""
    notes: list[Note]
    """Why a pair of neighbours has no test."""
