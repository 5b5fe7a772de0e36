"""Multinomial logit: one index for each outcome but the base, whose index is zero."""

import numpy as np

from estimators.arrays import Floats
from estimators.families.base import Derivatives, Likelihood, Mean, Outcomes

_SAFE_EXPONENT = 300


class Multinomial(Likelihood):
    has_ratio = True

    def __init__(self, outcomes: int, base: int) -> None:
        self.outcomes, self.equations, self.base = outcomes, outcomes - 1, base
        self.others = np.delete(np.arange(outcomes), base)
        """The outcome of each equation."""

    def start(self, averages: Floats) -> Floats:
        return np.asarray(np.log(averages[self.others] / averages[self.base]))

    def derivatives(self, y: Outcomes, index: Floats, second: bool) -> Derivatives:
        shares, top, total = softmax(index)
        chosen = (y == self.others[:, None]).astype(float)
        value = np.einsum("er,er->r", chosen, index) - (top + np.log(total))
        curvature = None
        if second:
            curvature = np.multiply(-shares[:, None], shares, order="C")
            curvature.reshape(-1, len(y))[:: self.equations + 1] += shares  # The diagonal.
        return Derivatives(value, chosen - shares, curvature)

    def gains(self, y: Outcomes, move: Floats) -> Floats:
        moves = np.insert(move, self.base, 0, axis=0)
        return np.asarray(moves[y, np.arange(len(y))] - moves)

    def mean(self, index: Floats) -> Mean:
        shares, top, total = softmax(index)
        value = np.concatenate([shares[: self.base], (np.exp(-top) / total)[None], shares[self.base :]])
        first = value[:, None] * -shares
        for equation, outcome in enumerate(self.others):
            first[outcome, equation] += shares[equation]
        return Mean(value, first)

    def bend(self, index: Floats, mean: Mean, direction: Floats) -> Floats:
        # With slope_j = p_j (d_j - sum_a p_a d_a), the result is [j = c] slope_j - slope_j p_c - p_j slope_c.
        shares = mean.value[self.others]
        centred = np.zeros_like(mean.value) - (shares * direction).sum(axis=0)
        centred[self.others] += direction
        bend = centred[:, None] + centred[self.others]
        bend *= -shares
        for equation, outcome in enumerate(self.others):
            bend[outcome, equation] += centred[outcome]
        bend *= mean.value[:, None]
        return np.asarray(bend)


def softmax(index: Floats) -> tuple[Floats, Floats | float, Floats]:
    """The equations' probabilities; what was taken off every index against overflow; and the normalising sum."""
    top: Floats | float = 0.0
    if not index.max(initial=0) < _SAFE_EXPONENT:
        top = np.maximum(index.max(axis=0), 0)
        index = index - top
    shares = np.exp(index)
    total = shares.sum(axis=0) + np.exp(-top)
    shares /= total
    return shares, top, total
