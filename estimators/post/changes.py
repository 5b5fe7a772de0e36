"""Which change of which variable each effect is, and whether it makes sense on the scale asked for."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from estimators.errors import FitwireError, quoted
from estimators.estimates import Estimates
from estimators.formula.syntax import unwrapped
from estimators.options import EffectOptions, FromTo, Step
from estimators.post.cells import model_variable
from estimators.sample.variables import Variable

RATIOS = ("ratio", "odds_ratio")
ELASTICITIES = ("elasticity", "semi_elasticity")


@dataclass(frozen=True)
class Change:
    variable: str
    shown: dict[str, Any]
    """The fields that describe it in a reply."""
    values: tuple[NDArray[Any], NDArray[Any]] | None = None
    """Before and after, for a discrete change."""
    step: float | None = None

    @property
    def is_slope(self) -> bool:
        return self.values is None and self.step is None


def changes_asked(estimates: Estimates, options: EffectOptions) -> list[Change]:
    _check_scale(estimates, options)
    for name in options.variables or ():
        model_variable(estimates, name, "`variables`")
    active = set(estimates.active)
    names = [name for name in dict.fromkeys(options.variables or _in_formula_order(estimates)) if name in active]
    changes = [change for name in names for change in _changes_of(estimates.design.variables[name], options)]
    for change in changes:
        name = quoted(change.variable)
        if options.scale in RATIOS and change.is_slope:
            problem = f"A ratio compares two values, but {name} would get a slope. Give `change` a step or from and to"
        elif options.scale in ELASTICITIES and not change.is_slope:
            problem = (
                f"An elasticity rescales a slope, but {name} gets a discrete change. Use `change: slope` on a number"
            )
        else:
            continue
        raise FitwireError("invalid_request", f"{problem}, or name other `variables`.", [change.variable])
    return changes


def is_logged(estimates: Estimates) -> bool:
    return (
        not estimates.levels and estimates.family.scale == "linear" and unwrapped(estimates.formula.outcome).op == "log"
    )


def _in_formula_order(estimates: Estimates) -> list[str]:
    return [name for name in estimates.design.variables if name in estimates.design.terms_of]


def _check_scale(estimates: Estimates, options: EffectOptions) -> None:
    scale, transformed = options.scale, unwrapped(estimates.formula.outcome).op not in ("name", "factor")
    if scale == "odds_ratio" and not estimates.levels:
        raise FitwireError(
            "invalid_request", "Odds need a probability, which this model does not predict. Use `ratio`."
        )
    if scale in ELASTICITIES and transformed and not estimates.levels and not is_logged(estimates):
        detail = "Elasticities need an outcome that is a column or its log. Use `scale: difference`."
        raise FitwireError("invalid_request", detail)
    if estimates.formula.absorbed and scale != "difference" and not (scale in ELASTICITIES and is_logged(estimates)):
        detail = f"`scale: {scale}` needs the level of the prediction, which the absorbed effects hold."
        raise FitwireError("invalid_request", f"{detail} Use `difference`, a logged outcome, or factor() dummies.")


def _changes_of(variable: Variable, options: EffectOptions) -> Iterator[Change]:
    name, change = variable.name, options.change

    def discrete(start: Any, end: Any) -> Change:
        (before, held_before), (after, held_after) = variable.setting(start, "`from`"), variable.setting(end, "`to`")
        return Change(name, {"change": "discrete", "from": before, "to": after}, (held_before, held_after))

    if isinstance(change, FromTo):
        yield discrete(change.start, change.to)
    elif variable.kind == "category":
        if change != "auto":
            detail = f"{quoted(name)} is a category, which has no slope or step. Use `auto`, or name other `variables`."
            raise FitwireError("invalid_request", detail, [name])
        reference, held = variable.levels[variable.reference], np.array([variable.reference])
        for position, level in enumerate(variable.levels):
            if position != variable.reference:
                yield Change(name, {"change": "discrete", "from": reference, "to": level}, (held, np.array([position])))
    elif isinstance(change, Step):
        yield Change(name, {"change": "step", "step": change.step}, step=change.step)
    else:
        yield discrete(0, 1) if change == "auto" and variable.kind == "binary" else Change(name, {"change": "slope"})
