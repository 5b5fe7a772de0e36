"""Poisson, and the negative binomial with variance mean + alpha * mean^2."""

import numpy as np
from scipy import special

from estimators.arrays import Floats
from estimators.families.base import Derivatives, Likelihood, Mean, Outcomes

_TABLE_SIZE = 10_000


class Poisson(Likelihood):
    scale = "count"
    has_ratio = True

    def start(self, averages: Floats) -> Floats:
        return np.log(averages)

    def derivatives(self, y: Outcomes, index: Floats, second: bool) -> Derivatives:
        mean = np.exp(index[0])
        return Derivatives(y * index[0] - mean, (y - mean)[None], mean[None, None] if second else None)

    def gains(self, y: Outcomes, move: Floats) -> Floats:
        # A zero gains as its mean falls; any other count loses whichever way it moves.
        return np.array([-move[0], move[0] * (y > 0)])

    def left_out(self, y: Outcomes) -> Floats:
        """The constant part of the log-likelihood."""
        return np.asarray(-special.gammaln(y + 1))

    def saturated(self, y: Outcomes, constants: Floats) -> Floats:
        """(2, rows): the part of the log-likelihood left out as constant, and the rest at a perfect fit."""
        perfect = np.vstack([np.log(np.maximum(y, 1e-300)), np.repeat(constants[:, None], len(y), axis=1)])
        return np.array([self.left_out(y), self.derivatives(y, perfect, second=False).value])

    def mean(self, index: Floats) -> Mean:
        mean = np.exp(index[:1])
        first = np.zeros((1, *index.shape))
        first[0, 0] = mean
        return Mean(mean, first)

    def bend(self, index: Floats, mean: Mean, direction: Floats) -> Floats:
        return mean.first * direction


class NegativeBinomial(Poisson):
    """The second index is log(alpha)."""

    constants = 1

    def start(self, averages: Floats) -> Floats:
        return np.append(np.log(averages), 0.0)

    def derivatives(self, y: Outcomes, index: Floats, second: bool) -> Derivatives:
        size, mean = np.exp(-index[1, 0]), np.exp(index[0])
        ways, digammas, trigammas = _gamma_terms(y, size, second)
        excess = mean / size
        log_spread, shrink = np.log1p(excess), 1 / (1 + excess)
        log_share = np.where(excess > 1, -np.log1p(1 / excess), index[0] + index[1] - log_spread)
        by_index = (y - mean) * shrink
        first = np.array([by_index, by_index + size * log_spread - digammas])
        curvature = bands = None
        if second:
            mixed = by_index * excess * shrink
            own = size * log_spread - mean * shrink + mixed - digammas - trigammas
            curvature = np.array([[(mean + y * excess) * shrink**2, mixed]])
            bands = np.array([[own], [np.zeros_like(own)]])
        return Derivatives(ways + y * log_share - size * log_spread, first, curvature, bands)

    def left_out(self, y: Outcomes) -> Floats:
        return np.zeros(len(y))

    def reported(self, constants: Floats, intercept: float) -> tuple[Floats, Floats]:
        return np.exp(constants), np.array([[0, np.exp(constants[0])]])


def _gamma_terms(y: Floats, size: float, second: bool) -> tuple[Floats, Floats, Floats]:
    """log C(y + size - 1, y), and its first two derivatives by size, times size and its square.

    Small whole counts look them up as sums, which is quick and stays exact as alpha = 1 / size nears zero.
    """
    counts = np.minimum(y, _TABLE_SIZE).astype(np.intp)
    steps = np.arange(counts.max())
    shares, tables = size / (size + steps), np.zeros((3, len(steps) + 1))
    np.cumsum([np.log((size + steps) / (1 + steps)), shares, -(shares**2)], axis=1, out=tables[:, 1:])
    value, first, bend = np.take(tables, counts, axis=1)
    if (other := counts != y).any():
        count = y[other]
        value[other] = -special.betaln(count + 1, size) - np.log(count + size)
        first[other] = size * (special.digamma(count + size) - special.digamma(size))
        if second:
            bend[other] = size**2 * (special.zeta(2, count + size) - special.zeta(2, size))
    return value, first, bend
