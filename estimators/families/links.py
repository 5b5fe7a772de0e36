"""The two symmetric distributions behind binary and ordered models, accurate far into their tails."""

from abc import ABC, abstractmethod

import numpy as np
from scipy import special

from estimators.arrays import Floats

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
        tail = np.exp(-np.abs(z))
        larger = 1 / (1 + tail)
        return np.exp(np.minimum(z, 0)) * larger, tail * larger * larger

    def log_density_slope(self, z: Floats) -> Floats:
        return -np.tanh(z / 2)

    def log_cdf(self, z: Floats) -> tuple[Floats, Floats, Floats]:
        below = np.minimum(z, 0)
        rising, falling = np.exp(below), np.exp(below - z)
        tail = rising * falling
        larger = 1 / (1 + tail)
        return below - np.log1p(tail), falling * larger, tail * larger * larger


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
