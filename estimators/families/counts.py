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

    def saturated(self, y: Outcomes, constants: Floats) -> Floats:
        """(2, rows): the part of the log-likelihood left out as constant, and the rest at a perfect fit."""
        perfect = np.vstack([np.log(np.maximum(y, 1e-300)), np.repeat(constants[:, None], len(y), axis=1)])
        return np.array([-special.gammaln(y + 1), self.derivatives(y, perfect, second=False).value])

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
        alpha, mean = np.exp(index[1, 0]), np.exp(index[0])
        rising, rising_first, rising_second = _rising(y, alpha, second)
        excess = alpha * mean
        log_spread, shrink = np.log1p(excess), 1 / (1 + excess)
        value = rising + y * index[0] - (y + 1 / alpha) * log_spread
        by_index = (y - mean) * shrink
        fitted = (mean + y * excess) * shrink
        first = np.array([by_index, rising_first + log_spread / alpha - fitted])
        if not second:
            return Derivatives(value, first, None)
        mixed = by_index * excess * shrink
        own = log_spread / alpha - mean * shrink + mixed - rising_second
        return Derivatives(value, first, np.array([[fitted * shrink, mixed], [mixed, own]]))

    def reported(self, constants: Floats, intercept: float) -> tuple[Floats, Floats]:
        return np.exp(constants), np.array([[0, np.exp(constants[0])]])


def _rising(y: Floats, alpha: float, second: bool) -> tuple[Floats, Floats, Floats]:
    """The sum of log(1 + j alpha) for j below y, with two derivatives by log(alpha).

    Small whole counts look it up, which is quick and stays exact as alpha nears zero.
    """
    counts = np.minimum(y, _TABLE_SIZE).astype(np.intp)
    steps = np.arange(counts.max()) * alpha
    tables = np.zeros((3, len(steps) + 1))
    np.cumsum([np.log1p(steps), steps / (1 + steps), steps / (1 + steps) ** 2], axis=1, out=tables[:, 1:])
    value, first, bend = np.take(tables, counts, axis=1)
    if (other := counts != y).any():
        count, size = y[other], 1 / alpha
        digammas = size * (special.digamma(count + size) - special.digamma(size))
        value[other] = special.gammaln(count + size) - special.gammaln(size) - count * np.log(size)
        first[other] = count - digammas
        if second:
            bend[other] = digammas + size**2 * (special.zeta(2, count + size) - special.zeta(2, size))
    return value, first, bend
