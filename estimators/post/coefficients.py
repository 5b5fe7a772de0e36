"""The coefficient table."""

from typing import Any

import numpy as np

from estimators.engine.linalg import norms
from estimators.errors import listed
from estimators.estimates import Estimates
from estimators.fitting.covariance import overflow
from estimators.inference import nullable
from estimators.notes import note
from estimators.replies import Coefficient, Note, Statistics


def coefficient_table(
    estimates: Estimates, conf_level: float, measures: Statistics, notes: list[Note]
) -> list[Coefficient]:
    """Cutpoints and alpha are not coefficients; they go into `measures`."""
    parameters, reference = estimates.parameters, estimates.reference(conf_level)
    values, errors = parameters.values, norms(parameters.root)
    if not np.isfinite(values.sum() + errors.sum()):
        raise overflow()
    count = len(values) - len(parameters.constants)
    numbers = iter(reference.rows(values[:count], errors[:count]))
    rows: list[Any] = [
        {"term": term, **next(numbers)} if outcome is None else {"outcome": outcome, "term": term, **next(numbers)}
        for outcome in parameters.equations
        for term in parameters.terms
    ]
    if estimates.family.has_ratio:
        ratios = nullable([np.exp(side) for side in (values, *reference.interval(values, errors, "linear"))])
        for row, (ratio, low, high) in zip(rows, ratios, strict=False):
            row["ratio"] = {"estimate": ratio, "conf_low": low, "conf_high": high}
        if huge := dict.fromkeys(row["term"] for row in rows if row["ratio"]["conf_high"] is None):
            message = f"The ratio of {listed(huge)}, or its interval, is too large for a number. Rescale or centre."
            notes.append(note("ratio_overflow", message, huge))
    if parameters.constants:
        ordered = bool(estimates.outcomes)
        constants = reference.rows(values[count:], errors[count:], "linear" if ordered else "count")
        named: list[Any] = [{"term": term, **row} for term, row in zip(parameters.constants, constants, strict=True)]
        if ordered:
            measures["cutpoints"] = named
        else:
            measures["alpha"] = named[0]
    return rows
