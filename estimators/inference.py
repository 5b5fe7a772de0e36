"""From estimates and standard errors to tests and intervals."""

import math
from dataclasses import dataclass
from typing import Any, Literal, SupportsFloat

import numpy as np
from scipy import special

from estimators.arrays import Floats
from estimators.engine.linalg import Triangle, norms
from estimators.replies import Estimate, Test

Range = Literal["linear", "probability", "count", "ratio"]
"""Intervals are made on the logit scale for a probability and the log scale for a count or ratio."""


def number(value: SupportsFloat) -> float | None:
    return float(value) if math.isfinite(value) else None


def nullable(rows: list[Floats]) -> Any:
    """Equally long arrays as one list per position, with None for what is undefined."""
    table = np.array(rows).T
    finite = np.isfinite(table)
    return table.tolist() if finite.all() else np.where(finite, table, None).tolist()  # type: ignore[call-overload]


@dataclass(frozen=True)
class Reference:
    """A t distribution, or without degrees of freedom the normal."""

    df: int | None
    conf_level: float = 0.95

    @property
    def critical(self) -> float:
        tail = (1 - self.conf_level) / 2
        return -float(special.ndtri(tail) if self.df is None else special.stdtrit(self.df, tail))

    def interval(self, estimate: Floats, error: Floats, kind: Range) -> tuple[Floats, Floats]:
        margin = self.critical * error
        if kind == "linear":
            return estimate - margin, estimate + margin
        slope = estimate * (1 - estimate) if kind == "probability" else estimate
        margin = np.where(slope <= 0, 0 * margin, margin / slope)
        if kind == "probability":
            centre = special.logit(np.clip(estimate, 0, 1))
            return special.expit(centre - margin), special.expit(centre + margin)
        return estimate * np.exp(-margin), estimate * np.exp(margin)

    def rows(self, estimate: Floats, error: Floats, kind: Range = "linear") -> list[Estimate]:
        statistic = np.log(estimate) * estimate / error if kind == "ratio" else estimate / error
        size = np.where(error > 0, -np.abs(statistic), np.nan)
        p_value = 2 * (special.ndtr(size) if self.df is None else special.stdtr(self.df, size))
        table = nullable([estimate, error, statistic, p_value, *self.interval(estimate, error, kind)])
        return [
            {"estimate": value, "std_error": se, "statistic": t, "p_value": p, "conf_low": low, "conf_high": high}
            for value, se, t, p, low, high in table
        ]

    def wald(self, values: Floats, root: Floats) -> Test:
        """The test that `values`, with covariance root @ root.T, are all zero."""
        df, errors, statistic = len(values), norms(root), math.nan
        if df <= root.shape[1] and (errors > 0).all() and np.isfinite(errors.sum() + values.sum()):
            triangle = Triangle((root / errors[:, None]).T).r
            if np.abs(triangle.diagonal()).min() > 1e-11:
                statistic = float(np.square(np.linalg.solve(triangle.T, values / errors)).sum())
        if self.df is None:
            return chi_squared(statistic, df, "wald")
        p_value = number(special.fdtrc(df, self.df, statistic / df))
        return {
            "statistic": number(statistic / df),
            "distribution": "F",
            "df": df,
            "df_denominator": self.df,
            "p_value": p_value,
            "method": "wald",
        }


def chi_squared(statistic: float, df: int, method: str) -> Test:
    statistic = max(statistic, 0.0)
    return {
        "statistic": number(statistic),
        "distribution": "chi2",
        "df": df,
        "df_denominator": None,
        "p_value": number(special.chdtrc(df, statistic)),
        "method": method,
    }
