"""The replies that carry a portable model."""

from typing import Annotated, Any

from typing_extensions import TypedDict

from estimators.fitted import Fitted
from estimators.replies import (
    Coefficient,
    Diagnostics,
    Effect,
    Estimation,
    NestedTest,
    Note,
    Statistics,
    about,
    documented_as,
)


class FitReply(Estimation):
    """A fitted model."""

    coefficients: Annotated[list[Coefficient], about("The coefficient table.")]
    dropped_terms: Annotated[list[str], about("Collinear terms, which have no coefficient.")]
    statistics: Annotated[Statistics, about("Measures of the fit as a whole.")]
    effects: Annotated[list[Effect] | None, about("Average marginal effects; null if not asked for.")]
    diagnostics: Annotated[Diagnostics | None, about("Checks on the model; null if not asked for.")]
    fitted: Annotated[
        dict[str, Any],
        documented_as(Fitted),
        about("The model in portable form. Send it back unchanged as `model` to use it without fitting again."),
    ]


class CompareReply(TypedDict):
    """Several models on the same rows."""

    fits: Annotated[list[FitReply], about("One fit per model.")]
    tests: Annotated[list[NestedTest], about("A test for each pair of neighbours of which one is nested in the other.")]
    notes: Annotated[list[Note], about("Why a pair of neighbours has no test.")]
