"""Logit and probit."""

import numpy as np

from estimators.arrays import Floats
from estimators.families.base import Derivatives, Likelihood, Mean, Outcomes
from estimators.families.links import Link, Logistic


class Binary(Likelihood):
    def __init__(self, link: Link) -> None:
        self.link = link
        self.has_ratio = isinstance(link, Logistic)

    def start(self, averages: Floats) -> Floats:
        return self.link.quantile(averages[1:])

    def derivatives(self, y: Outcomes, index: Floats, second: bool) -> Derivatives:
        sign = 2 * y - 1
        value, first, curvature = self.link.log_cdf(sign * index[0])
        return Derivatives(value, (sign * first)[None], curvature[None, None] if second else None)

    def gains(self, y: Outcomes, move: Floats) -> Floats:
        return move * np.where(y, 1.0, -1.0)

    def mean(self, index: Floats) -> Mean:
        probability, density = self.link.cdf_and_density(index)
        return Mean(probability, density[None])

    def bend(self, index: Floats, mean: Mean, direction: Floats) -> Floats:
        return mean.first * (self.link.log_density_slope(index) * direction)


class NonlinearSquares(Binary):
    """Minus half the squared residual in place of a log-likelihood, with the Gauss-Newton curvature."""

    def derivatives(self, y: Outcomes, index: Floats, second: bool) -> Derivatives:
        sign = 2 * y - 1
        miss, density = self.link.cdf_and_density(-sign * index)
        return Derivatives(-0.5 * miss[0] ** 2, sign * miss * density, density[None] ** 2 if second else None)
