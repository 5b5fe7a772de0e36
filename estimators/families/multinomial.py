"""Multinomial logit: one index for each outcome but the base, whose index is zero."""

import numpy as np

from estimators.arrays import Floats
from estimators.families.base import Derivatives, Likelihood, Mean, Outcomes


class Multinomial(Likelihood):
    has_ratio = True

    def __init__(self, outcomes: int, base: int) -> None:
        self.outcomes, self.equations, self.base = outcomes, outcomes - 1, base
        self._own = np.arange(self.equations)
        self.others = self._own + (self._own >= base)
        """The outcome of each equation."""

    def start(self, averages: Floats) -> Floats:
        return np.asarray(np.log(averages[self.others] / averages[self.base]))

    def derivatives(self, y: Outcomes, index: Floats, second: bool) -> Derivatives:
        shares, _, log_total = softmax(index)
        chosen = (y == self.others[:, None]).astype(float)
        value = np.einsum("er,er->r", chosen, index) - log_total
        curvature = None
        if second:
            curvature = -shares[:, None] * shares
            curvature[self._own, self._own] += shares
        return Derivatives(value, chosen - shares, curvature)

    def gains(self, y: Outcomes, move: Floats) -> Floats:
        moves = np.insert(move, self.base, 0, axis=0)
        return np.asarray(moves[y, np.arange(len(y))] - moves)

    def mean(self, index: Floats) -> Mean:
        shares, base_share, _ = softmax(index)
        value = np.concatenate([shares[: self.base], base_share[None], shares[self.base :]])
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


def softmax(index: Floats) -> tuple[Floats, Floats, Floats]:
    """The equations' probabilities, the base outcome's, and the log of their normalising sum."""
    top = np.maximum(index.max(axis=0), 0)
    shares, base = np.exp(index - top), np.exp(-top)
    total = shares.sum(axis=0) + base
    shares *= 1 / total
    return shares, base / total, top + np.log(total)
