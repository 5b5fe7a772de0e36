"""The linear mean. It is fitted by least squares, so it needs no likelihood."""

import numpy as np

from estimators.arrays import Floats
from estimators.families.base import Family, Mean


class Linear(Family):
    scale = "linear"

    def mean(self, index: Floats) -> Mean:
        return Mean(index, np.ones((1, *index.shape)))

    def bend(self, index: Floats, mean: Mean, direction: Floats) -> Floats:
        return np.zeros_like(mean.first)
