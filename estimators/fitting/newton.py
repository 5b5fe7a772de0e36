"""Newton's method with a line search."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from estimators.arrays import Floats
from estimators.control import report
from estimators.engine.linalg import cholesky, inverse_triangle
from estimators.errors import FitwireError

MAX_ITERATIONS = 200
_PATIENCE = 7
_LONGEST_STEP = 4.0
_SECANTS = 10


class Point(NamedTuple):
    value: float
    gradient: Floats
    information: Floats | None


class Optimum(NamedTuple):
    parameters: Floats
    value: float
    information: Floats
    root: Floats
    """root @ root.T is the inverse of the information."""
    iterations: int


@dataclass(frozen=True)
class Search:
    objective: Callable[[Floats, bool], Point]
    """The second argument asks for the information too."""
    length: Callable[[Floats], float]
    """The typical size of the indices that a vector of parameters gives."""
    weight: float
    tolerance: float = 1e-9
    approximate: bool = False
    """The information is not the objective's own curvature, so secant corrections are added to it."""
    costly: bool = False
    """The information takes several times as long as the gradient."""
    few_terms: bool = False
    """Each row has few non-zero regressors, so that renewing the information early saves more than it costs."""
    in_trouble: Callable[[Floats], None] | None = None
    """Called once, with the latest step, if progress is slow. It raises if it can name the cause."""
    stage: str = "fitting"


def maximise(search: Search, start: Floats, guess: Floats | None = None) -> Optimum:
    """An information that is costly, or has a `guess`, is renewed only when progress slows and at the end."""
    thrifty = guess is not None or search.costly
    parameters, point = start, search.objective(start, guess is None)
    if not _is_finite(point):
        raise not_converged("the likelihood cannot be computed at the starting values")
    root, definite = _inverse_root(guess if point.information is None else point.information)
    secants: list[tuple[Floats, Floats]] = []
    in_trouble, previous, slow_steps = search.in_trouble, 0.0, 0
    for iteration in range(1, MAX_ITERATIONS + 1):
        report(search.stage, iteration)
        step = _direction(point.gradient, root, secants)
        size, gain = search.length(step) / max(1, search.length(parameters)), float(step @ point.gradient)
        rate = size / previous if previous else 0.1
        # A small gain alone is not convergence: under separation it vanishes while the steps stay long.
        at_noise_floor = size < 1e-6 and rate > 0.9 and not secants
        settled = (size < search.tolerance or at_noise_floor) and gain < 1e3 * search.tolerance**2 * search.weight
        if settled and point.information is not None:
            if definite:
                return Optimum(parameters + step, point.value + gain / 2, point.information, root, iteration)
            break
        slow_steps += rate > 0.3
        if in_trouble and (slow_steps >= _PATIENCE or not definite):
            in_trouble(step)
            in_trouble = None
        is_early = search.few_terms and (iteration == 1 or size > 0.02)
        fresh = not thrifty or is_early or rate > 0.3 or size * rate < search.tolerance
        found = _line_search(search, parameters, point, step * min(1, _LONGEST_STEP / max(size, 1e-300)), size, fresh)
        if found is None:
            break
        moved, change = found[0] - parameters, point.gradient - found[1].gradient
        parameters, point, previous = *found, size
        if point.information is not None:
            root, definite = _inverse_root(point.information)
        corrected = (search.approximate or point.information is None) and moved @ change > 0
        secants = [*secants[-_SECANTS:], (moved, change)] if corrected else []
    if in_trouble:
        in_trouble(step)
    raise not_converged(f"no maximum was found in {iteration} iterations")


def not_converged(cause: str) -> FitwireError:
    way_out = "Check for extreme values and nearly collinear or nearly separating terms, or simplify the model."
    return FitwireError("not_converged", f"The fit did not converge: {cause}. {way_out}")


def _line_search(
    search: Search, parameters: Floats, point: Point, step: Floats, size: float, fresh: bool
) -> tuple[Floats, Point] | None:
    for _ in range(40):
        trial = search.objective(parameters + step, fresh)
        # Near the top, values differ by less than their rounding, and the slope is the better guide.
        flatter = size < 1e-4 and trial.gradient @ step >= -abs(point.gradient @ step)
        if _is_finite(trial) and (trial.value >= point.value or flatter or size < search.tolerance):
            return parameters + step, trial
        step = step / 2
    return None


def _direction(gradient: Floats, root: Floats, secants: list[tuple[Floats, Floats]]) -> Floats:
    """The Newton step, with the two-loop BFGS correction for each secant."""
    shares = []
    for moved, change in reversed(secants):
        shares.append((moved @ gradient) / (moved @ change))
        gradient = gradient - shares[-1] * change
    step: Floats = root @ (gradient @ root)
    for (moved, change), share in zip(secants, reversed(shares), strict=True):
        step = step + (share - (change @ step) / (moved @ change)) * moved
    return step


def _inverse_root(information: Floats | None) -> tuple[Floats, bool]:
    """A root of the inverse, and whether the matrix was positive definite. If not, the step still climbs."""
    assert information is not None
    triangle = cholesky(information)
    if triangle is not None and (triangle.diagonal() ** 2 > 1e-14 * information.diagonal()).all():
        return inverse_triangle(triangle), True
    scale = 1 / np.sqrt(np.maximum(np.abs(information.diagonal()), 1e-100))
    values, vectors = np.linalg.eigh(information * scale * scale[:, None])
    return scale[:, None] * vectors / np.sqrt(np.maximum(np.abs(values), 1e-10)), False


def _is_finite(point: Point) -> bool:
    rest = 0 if point.information is None else point.information.sum()
    return bool(np.isfinite(point.value + point.gradient.sum() + rest))
