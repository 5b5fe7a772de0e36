"""The pairs and cluster bootstrap. A resample is the original rows with the number of draws as weights."""

from collections.abc import Callable
from dataclasses import replace
from itertools import count

import numpy as np

from estimators.arrays import Floats, Ints
from estimators.control import check_limit, controlled, current
from estimators.engine.frame import Frame
from estimators.engine.linalg import Triangle
from estimators.engine.rows import MemoryRows, Rows
from estimators.engine.threads import sum_over
from estimators.errors import FitwireError
from estimators.fitting.covariance import Plan
from estimators.fitting.problem import Solution
from estimators.options import Bootstrap

_FIXED_WORK = 20_000
"""What a replicate costs however small the data, in rows times parameters."""
_STOPS = ("timeout", "busy", "too_large")


def check_work(settings: Bootstrap, rows: int, parameters: int) -> None:
    work = settings.reps * (rows * parameters + _FIXED_WORK)
    way_out = "Ask for fewer `reps`, or use robust or clustered errors."
    check_limit("max_bootstrap_work", work, "Bootstrap replicates times rows times parameters", way_out)
    check_limit("max_memory", 24 * settings.reps * (parameters + 20), "Estimated bytes of memory", way_out)


def bootstrap(
    settings: Bootstrap, plan: Plan, solution: Solution, rows: Rows, refit: Callable[[Rows], Solution]
) -> tuple[Floats, int]:
    """A root of the covariance on the design's columns, and the number of replicates that failed."""
    frame, control, finished = rows.in_memory("The bootstrap"), current(), count(1)

    def replicate(number: int) -> list[Floats]:
        resample = MemoryRows(_resample(frame, plan, np.random.default_rng([settings.seed, number])))
        resample.pilot = rows.pilot
        try:
            with controlled(replace(current(), progress=lambda *_: None)):
                found = refit(resample)
        except FitwireError as error:
            if error.code in _STOPS:
                raise
            return []
        finally:
            control.progress("bootstrap", next(finished), settings.reps)
        return [found.theta] if np.array_equal(found.basis.kept, solution.basis.kept) else []

    draws = sum_over(range(settings.reps), replicate, threaded=frame.size * (len(solution.parameters) + 20) > 200_000)
    failed = settings.reps - len(draws)
    if len(draws) < max(2, settings.reps / 2):
        detail = f"{failed} of {settings.reps} bootstrap replicates could not be fitted, often because of a rare level."
        raise FitwireError("not_converged", f"{detail} Merge rare levels, or use robust errors.")
    deviations = (np.array(draws) - np.mean(draws, axis=0)) / np.sqrt(len(draws) - 1)
    return Triangle(deviations).r.T, failed


def _resample(frame: Frame, plan: Plan, random: np.random.Generator) -> Frame:
    units = frame.keys[plan.groupings[0][0]] if plan.groupings else None
    count = frame.size if units is None else int(units.max()) + 1
    if plan.repeats and not plan.clusters and frame.weights is not None:
        draws = _draw_copies(frame.weights if units is None else frame.weights[frame.set_starts], random)
        weights = (draws if units is None else draws[units]).astype(float)
    else:
        draws = np.bincount(random.integers(count, size=count), minlength=count)
        weights = frame.weighted((draws if units is None else draws[units]).astype(float))
    drawn = np.flatnonzero(weights)
    return replace(frame.take(drawn), weights=weights[drawn])


def _draw_copies(copies: Floats, random: np.random.Generator) -> Ints:
    """The very draws that repeated rows would get, or for huge counts draws with the same distribution."""
    total = round(copies.sum())
    if total > max(20 * len(copies), 100_000):
        return random.multinomial(total, copies / total)
    each = np.bincount(random.integers(total, size=total), minlength=total)
    return np.add.reduceat(each, (copies.cumsum() - copies).astype(np.intp))
