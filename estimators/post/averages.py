"""Averages of quantities in every cell, and results that combine them, with delta-method errors."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from estimators.arrays import Floats, Ints
from estimators.control import check_limit, current, report
from estimators.engine.frame import Frame, Group, Values, combined
from estimators.engine.linalg import norms
from estimators.engine.threads import sum_over
from estimators.estimates import Estimates
from estimators.options import Averaging
from estimators.post.cells import Population, group_means
from estimators.post.predictions import BLIND
from estimators.post.situation import Quantity, Situation
from estimators.sample.prepare import check_memory

_CHUNK = 2048
WAY_OUT = "Ask for fewer `at` values, `by` groups, `variables` or `differences`."


@dataclass(frozen=True)
class Questions:
    """The quantities of each `at` cell, whose settings include that cell's."""

    estimates: Estimates
    cells: Sequence[tuple[Values, Sequence[Quantity]]]

    @property
    def count(self) -> int:
        return sum(quantity.count for _, quantities in self.cells for quantity in quantities)

    @property
    def width(self) -> int:
        family = self.estimates.family
        return min(self.estimates.design.width, 100) + 2 * family.outcomes * family.indices

    def sums(self, block: Frame, _: Group = ()) -> tuple[float, Floats, Floats]:
        parts = [situation.sums(quantity) for situation, quantity in self._each(block)]
        return block.total_weight(), np.concatenate([p[0] for p in parts]), np.concatenate([p[1] for p in parts])

    def row_values(self, block: Frame) -> Floats:
        parts = [situation.row_values(quantity) for situation, quantity in self._each(block)]
        return np.concatenate(parts).reshape(-1, block.size)

    def _each(self, block: Frame) -> Iterator[tuple[Situation, Quantity]]:
        situation = None
        for setting, quantities in self.cells:
            # Rivals must see the cell's values too, and a made-up single row may have no values of its own.
            apart = block.sets is not None or block.size == 1
            if situation is None or apart:
                situation = Situation(self.estimates, block, setting if apart else {})
            for quantity in quantities:
                current().checkpoint()
                yield situation, quantity


class Averages(NamedTuple):
    groups: list[Group]
    weights: Floats
    values: Floats
    """Flat, by group, then `at` cell, then quantity, then outcome."""
    jacobian: Floats


class Results(NamedTuple):
    """Functions of the averages: result i depends on averages `places[i]`, with derivatives `slopes[i]`."""

    values: Floats
    places: Ints
    slopes: Floats

    def combine(self, per_average: Floats) -> Iterator[Floats]:
        """Rows that belong to the averages, chained to the results a chunk at a time."""
        for start in range(0, len(self.values), _CHUNK):
            current().checkpoint()
            chunk = slice(start, start + _CHUNK)
            yield np.einsum("rt,rtp->rp", self.slopes[chunk], per_average[self.places[chunk]])

    def uncancelled(self, per_average: Floats) -> Floats:
        return np.asarray(np.abs(self.slopes * per_average[self.places]).sum(axis=1))

    def minus(self, later: Ints, earlier: Ints) -> "Results":
        places = np.hstack([self.places[later], self.places[earlier]])
        return Results(
            self.values[later] - self.values[earlier], places, np.hstack([self.slopes[later], -self.slopes[earlier]])
        )


def average(questions: Questions, population: Population, options: Averaging, results_per_cell: int) -> Averages:
    report("averaging")
    estimates, by = questions.estimates, options.by
    count = count_groups(population, by)
    check_limit("max_cells", count * len(questions.cells), "Cells of `at` and `by`", WAY_OUT, tuple(by))
    cells = count * len(questions.cells)
    pairs = cells * (cells - 1) // 2 if options.differences == "pairwise" else 0
    check_size(estimates, (count * questions.count + pairs * results_per_cell) * estimates.family.outcomes)
    if options.means:
        frames = list(group_means(estimates, population, options).items())
        totals = sum_over(frames, lambda job: {job[0]: questions.sums(job[1])}, threaded=False)
    else:
        totals = population.rows.totals(questions.sums, by, questions.width)
    groups = sorted(totals)
    weights = np.array([totals[group][0] for group in groups], dtype=float)
    values = np.array([totals[group][1] / totals[group][0] for group in groups])
    jacobian = np.array([totals[group][2] / totals[group][0] for group in groups])
    return Averages(groups, weights, values.ravel(), jacobian.reshape(values.size, -1))


def count_groups(population: Population, by: list[str]) -> int:
    if len(by) < 2:
        return len(population.keys[by[0]].levels) or 1 if by else 1
    most = current().limits.max_cells + 1

    def kernel(frame: Frame) -> dict[Group, int]:
        firsts = np.unique(combined([frame.keys[name] for name in by]), return_index=True)[1][:most]
        return dict.fromkeys(zip(*(frame.keys[name][firsts].tolist() for name in by), strict=True), 1)

    return len(population.rows.over_frames(kernel))


def check_size(estimates: Estimates, results: int) -> None:
    # A row of a reply is a dictionary, which takes as much room as about 100 numbers in an array.
    check_limit("max_reply_values", 25 * results, "Numbers and labels in the reply", WAY_OUT)
    check_memory(results * (150 + 5 * len(estimates.theta)), WAY_OUT)


def standard_errors(estimates: Estimates, averages: Averages, results: Results) -> tuple[Floats, Floats]:
    """The errors, NaN where a result is not estimable, and the size that they would have if nothing cancelled."""
    loadings = averages.jacobian @ estimates.root
    errors = np.concatenate([norms(chunk) for chunk in results.combine(loadings)])
    spots = estimates.blind_spots
    if spots.size:
        slopes = averages.jacobian[:, : estimates.slopes.size].reshape(len(averages.values), -1, len(spots))
        sizes = np.abs(slopes / estimates.scale).max(axis=(1, 2))
        into = results.combine((slopes @ spots).reshape(len(slopes), -1))
        leak = np.concatenate([np.abs(chunk).max(axis=1) for chunk in into])
        errors[leak > BLIND * results.uncancelled(sizes)] = np.nan
    return errors, results.uncancelled(norms(loadings))
