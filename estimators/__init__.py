"""Regression models and marginal effects on NumPy and SciPy.

>>> import estimators
>>> result = estimators.fit(frame, "inlf ~ educ + age", type="logit")
>>> result.coefficients
>>> result.effects()
"""

from importlib import import_module
from typing import TYPE_CHECKING

from estimators.errors import FitwireError

if TYPE_CHECKING:
    from estimators.library import Fit, FittedModel, compare, fit, load, tabulate

__all__ = ["Fit", "FittedModel", "FitwireError", "compare", "fit", "load", "tabulate"]


def __getattr__(name: str) -> object:
    # Loaded on first use, so that the server need not import pandas, nor the client SciPy.
    if name in __all__:
        return getattr(import_module("estimators.library"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
