"""Numbers as a reader wants them."""

import math
from collections.abc import Callable

from app.reports.document import Figure, Reply

NULL = Figure("n/a")
STARS = "Standard errors in parentheses. * p < 0.1, ** p < 0.05, *** p < 0.01."
_DIGITS = 4
_MOST_DIGITS = 9

Rounder = Callable[[float | None], Figure]


def rounder(row: Reply) -> Rounder:
    """One precision for an estimate, its error and its interval: four digits, or more to show two of the error."""
    estimate, error = (abs(_known(row.get(name)) or 0) for name in ("estimate", "std_error"))
    size = _exponent(max(estimate, error) or 1)
    digits = min(max(_DIGITS, size - _exponent(error) + 2), _MOST_DIGITS) if error else _DIGITS

    def rounded(value: float | None) -> Figure:
        if (value := _known(value)) is None:
            return NULL
        if -4 <= size < 9 and abs(value) < 1e12:
            return Figure(f"{value:z,.{max(digits - 1 - size, 0)}f}")
        return Figure(f"{value:.{digits - 1}e}")

    return rounded


def significant(value: float | None) -> Figure:
    return rounder({"estimate": value})(value)


def fixed(value: float | None, decimals: int = 2) -> Figure:
    """For statistics and likelihoods, whose differences matter whatever their size."""
    if (value := _known(value)) is None:
        return NULL
    return Figure(f"{value:z,.{decimals}f}") if abs(value) < 1e12 else significant(value)


def count(value: float) -> Figure:
    return Figure(f"{value:,.0f}") if value == round(value) and value < 1e15 else significant(value)


def p_value(value: float | None) -> Figure:
    return Figure("<0.001") if value is not None and value < 0.001 else fixed(value, 3)


def starred(figure: Figure, p: float | None) -> Figure:
    return Figure(figure.text, 0 if p is None else sum(p < level for level in (0.1, 0.05, 0.01)))


def parenthesised(figure: Figure) -> Figure:
    return Figure(f"({figure.text})")


def _known(value: float | None) -> float | None:
    return None if value is None or not math.isfinite(value) else value


def _exponent(value: float) -> int:
    """After rounding, so that 0.99999 counts as 1."""
    return int(f"{value:.{_DIGITS - 1}e}".partition("e")[2])
