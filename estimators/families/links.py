"""The two symmetric distributions behind binary and ordered models, accurate far into their tails."""

from abc import ABC, abstractmethod

import numpy as np
from scipy import special

from estimators.arrays import Bools, Floats

_LOG_ROOT_TWO_PI = 0.5 * np.log(2 * np.pi)


class Link(ABC):
    @abstractmethod
    def quantile(self, probability: Floats) -> Floats: ...

    @abstractmethod
    def cdf_and_density(self, z: Floats) -> tuple[Floats, Floats]: ...

    @abstractmethod
    def log_density_slope(self, z: Floats) -> Floats: ...

    @abstractmethod
    def log_cdf(self, z: Floats) -> tuple[Floats, Floats, Floats]:
        """log F, its derivative, and minus its second derivative."""


class Logistic(Link):
    def quantile(self, probability: Floats) -> Floats:
        return special.logit(probability)

    def cdf_and_density(self, z: Floats) -> tuple[Floats, Floats]:
        _, smaller, larger = _logistic_sides(z)
        density = smaller * larger
        return _either(z > 0, larger, smaller), density

    def log_density_slope(self, z: Floats) -> Floats:
        return -np.tanh(z / 2)

    def log_cdf(self, z: Floats) -> tuple[Floats, Floats, Floats]:
        odds, smaller, larger = _logistic_sides(z)
        value, curvature = np.minimum(z, 0), smaller * larger
        # log1p, as a log plus what rounding took from its argument. Without AVX-512 that is quicker.
        total = odds + 1
        odds -= total - 1
        odds *= larger
        value -= np.log(total, out=total) + odds
        return value, _either(z < 0, larger, smaller), curvature


def _logistic_sides(z: Floats) -> tuple[Floats, Floats, Floats]:
    """The odds of the less likely side, and both probabilities, from one exponential. Fewer arrays stay in cache."""
    odds = np.copysign(z, -1.0)
    larger = np.exp(odds, out=odds) + 1
    np.divide(1, larger, out=larger)
    return odds, odds * larger, larger


def _either(is_larger: Bools, larger: Floats, smaller: Floats) -> Floats:
    """Unlike `np.where`, it does not branch on each row. It overwrites `larger`."""
    larger *= is_larger
    return np.maximum(larger, smaller, out=larger)


class Normal(Link):
    def quantile(self, probability: Floats) -> Floats:
        return special.ndtri(probability)

    def cdf_and_density(self, z: Floats) -> tuple[Floats, Floats]:
        return special.ndtr(z), np.exp(-0.5 * z * z - _LOG_ROOT_TWO_PI)

    def log_density_slope(self, z: Floats) -> Floats:
        return -z

    def log_cdf(self, z: Floats) -> tuple[Floats, Floats, Floats]:
        cdf, density = self.cdf_and_density(z)
        value, hazard = np.log(cdf), density / cdf
        if (far := z < -30).any():  # Slower forms that do not underflow.
            value[far] = special.log_ndtr(z[far])
            hazard[far] = np.sqrt(2 / np.pi) / special.erfcx(-z[far] / np.sqrt(2))
            return value, hazard, np.where(z < -1e3, 1 - 1 / (z * z), hazard * (hazard + z))
        return value, hazard, hazard * (hazard + z)
