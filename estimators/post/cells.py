"""Where averages are taken: the rows, the `at` values and the `by` groups."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product
from math import prod
from typing import NamedTuple

import numpy as np

from estimators.arrays import Floats, Level
from estimators.control import check_limit
from estimators.engine.frame import Frame, Group, Values
from estimators.engine.rows import Rows
from estimators.errors import FitwireError, listed, quoted, suggestion
from estimators.estimates import Estimates
from estimators.formula.syntax import names_in
from estimators.options import Averaging
from estimators.sample.variables import Variable


@dataclass(frozen=True)
class Population:
    """The rows to average over."""

    rows: Rows
    keys: Mapping[str, Variable]

    def group_labels(self, by: list[str], group: Group) -> dict[str, Level | None]:
        levels = (self.keys[name].levels for name in by)
        return {name: known[i] if i < len(known) else None for name, known, i in zip(by, levels, group, strict=True)}


class At(NamedTuple):
    shown: dict[str, Level]
    setting: Values


def check_averaging(options: Averaging, estimates: Estimates) -> None:
    if len(set(options.by)) < len(options.by):
        raise FitwireError("invalid_request", "`by` names the same column twice.")
    if options.differences and not options.by and all(len(values) == 1 for values in options.at.values()):
        raise FitwireError("invalid_request", "`differences` needs several cells. Add `by`, or more values in `at`.")
    if options.means and estimates.model.group:
        raise FitwireError("invalid_request", "A single row at the `means` has no choice set. Remove `means`.")


def model_variable(estimates: Estimates, name: str, place: str) -> Variable:
    design = estimates.design
    if name not in design.terms_of and name not in design.derived:
        detail = f"{quoted(name)} in {place} is not a regressor of the model. {suggestion(name, design.terms_of)}"
        raise FitwireError("unknown_column", detail, [name])
    return design.variables[name]


def at_cells(estimates: Estimates, at: Mapping[str, list[Level]]) -> list[At]:
    check_limit("max_cells", prod(map(len, at.values())), "Combinations of `at` values", "Use fewer values.")
    axes = []
    for name, values in at.items():
        variable = model_variable(estimates, name, "`at`")
        if name in estimates.design.derived:
            parents = names_in(estimates.design.derived[name])
            detail = (
                f"{quoted(name)} follows {listed(parents)}. Set that in `at`, or fit with `derived_columns: false`."
            )
            raise FitwireError("invalid_request", detail, [name, *parents])
        if name not in estimates.active and estimates.design.terms_of[name] and not _in_offset(estimates, name):
            detail = f"The terms of {quoted(name)} were dropped as collinear, so setting it in `at` would do nothing."
            raise FitwireError("invalid_request", f"{detail} Remove it from `at`.", [name])
        axes.append([variable.setting(value, "`at`") for value in values])
    return [
        At(
            dict(zip(at, (shown for shown, _ in cell), strict=True)),
            dict(zip(at, (held for _, held in cell), strict=True)),
        )
        for cell in product(*axes)
    ]


def _in_offset(estimates: Estimates, name: str) -> bool:
    return name in names_in(*estimates.formula.offsets)


def group_means(estimates: Estimates, population: Population, options: Averaging) -> dict[Group, Frame]:
    """For each group one row: numbers at their means, and categories at their shares."""
    variables = [estimates.design.variables[name] for name in estimates.design.terms_of if name not in options.at]

    def kernel(block: Frame, _: Group) -> tuple[float, dict[str, Floats]]:
        sums = {}
        for variable in variables:
            values = block.values[variable.name]
            if variable.kind == "category":
                sums[variable.name] = np.bincount(values, block.weights, len(variable.levels))[:, None]
            else:
                sums[variable.name] = block.sum(values)[None]
        return block.total_weight(), sums  # type: ignore[return-value]

    return {
        group: Frame({name: total / weight for name, total in sums.items()}, range(1))
        for group, (weight, sums) in population.rows.totals(kernel, options.by).items()
    }
