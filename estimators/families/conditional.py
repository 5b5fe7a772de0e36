"""McFadden's conditional logit, on rows that `estimators.design.choice_sets` has related to their rivals.

In the likelihood the index is the log of a row's probability of being chosen. In the mean it is the log odds of
the row against all its rivals, which makes the mean that of a binary logit.
"""

import numpy as np

from estimators.arrays import Floats
from estimators.families.base import Derivatives, Outcomes
from estimators.families.binary import Binary
from estimators.families.links import Logistic


class Conditional(Binary):
    def __init__(self) -> None:
        super().__init__(Logistic())

    def derivatives(self, y: Outcomes, index: Floats, second: bool) -> Derivatives:
        probability = np.exp(index)
        return Derivatives(y * index[0], y - probability, probability[None] if second else None)
