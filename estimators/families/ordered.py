"""Ordered logit and probit.

The first cutpoint is held at zero and the regressors keep their intercept, so that centring and the search for
collinearity work as in every other model. `reported` moves the intercept into the cutpoints.
"""

import numpy as np

from estimators.arrays import Floats
from estimators.families.base import Derivatives, Likelihood, Mean, Outcomes
from estimators.families.links import Link, Logistic

_FAR = 1e4
"""Stands for the infinite outer cutpoints: this far from the inner one, neither link has any mass left."""


class Ordered(Likelihood):
    def __init__(self, link: Link, outcomes: int) -> None:
        self.link, self.outcomes, self.constants = link, outcomes, outcomes - 2
        self.has_ratio = isinstance(link, Logistic)
        # Row j turns the indices into cutpoint j minus the linear index; the outer two are not used.
        self._edges = np.eye(outcomes + 1, self.indices, -1)
        self._edges[1:-1, 0] = -1

    def start(self, averages: Floats) -> Floats:
        cutpoints = self.link.quantile(averages.cumsum()[:-1])
        return np.append(-cutpoints[0], cutpoints[1:] - cutpoints[0])

    def derivatives(self, y: Outcomes, index: Floats, second: bool) -> Derivatives:
        cutpoints = np.concatenate([[-np.inf, 0], index[1:, 0], [np.inf]])
        lower, upper = cutpoints[y] - index[0], cutpoints[y + 1] - index[0]
        # Mirror the intervals that lie mostly above zero, where a difference of two probabilities would cancel.
        sign = np.where(lower + upper > 0, -1.0, 1.0)
        near, far = np.maximum(sign * lower, sign * upper), np.minimum(sign * lower, sign * upper)
        far = np.maximum(far, np.minimum(near, 0) - _FAR)
        (log_near, hazard_near, _), (log_far, hazard_far, _) = self.link.log_cdf(near), self.link.log_cdf(far)
        ratio = np.exp(log_far - log_near)
        value = np.where(upper > lower, log_near + np.log1p(-ratio), -np.inf)
        by_near, by_far = hazard_near / (1 - ratio), hazard_far * ratio / (1 - ratio)
        upward = sign > 0
        at_lower = y.astype(np.intp) * len(y) + np.arange(len(y))
        at_near, at_far = at_lower + upward * len(y), at_lower + ~upward * len(y)

        def placed(for_near: Floats, for_far: Floats, for_index: Floats | float) -> Floats:
            """(indices, rows). A row depends on two cutpoints; the index takes the place of the one that is fixed."""
            table = np.zeros((self.outcomes + 1, len(y)))
            table.ravel()[at_near], table.ravel()[at_far], table[1] = for_near, for_far, for_index
            return table[1:-1]

        gap = by_near - by_far
        first = placed(sign * by_near, -sign * by_far, -sign * gap)
        if not second:
            return Derivatives(value, first, None)
        bend_near, bend_far = by_near * self.link.log_density_slope(near), by_far * self.link.log_density_slope(far)
        curvature = placed(bend_near - gap * by_near, gap * by_far - bend_far, gap**2 - bend_near + bend_far)
        own, between = placed(by_near**2 - bend_near, by_far**2 + bend_far, 0), -by_near * by_far
        with_next = placed(between * ~upward, between * upward, 0)
        return Derivatives(value, first, curvature[None], np.array([own[1:], with_next[1:]]))

    def gains(self, y: Outcomes, move: Floats) -> Floats:
        edges, rows = self._edges @ move, np.arange(len(y))
        return np.array([edges[y + 1, rows], -edges[y, rows]])

    def mean(self, index: Floats) -> Mean:
        edges = self._edges[1:-1] @ index
        (below, density), (above, _) = self.link.cdf_and_density(edges), self.link.cdf_and_density(-edges)
        inner = np.where(edges[:-1] > 0, above[:-1] - above[1:], below[1:] - below[:-1])
        return Mean(np.concatenate([below[:1], inner, above[-1:]]), self._spread(density))

    def bend(self, index: Floats, mean: Mean, direction: Floats) -> Floats:
        edges = self._edges[1:-1] @ index
        return self._spread(self.link.cdf_and_density(edges)[1] * self.link.log_density_slope(edges) * -direction)

    def reported(self, constants: Floats, intercept: float) -> tuple[Floats, Floats]:
        return self._edges[1:-1] @ np.append(intercept, constants), self._edges[1:-1]

    def _spread(self, at_edges: Floats) -> Floats:
        """From derivatives at the cutpoints to (outcomes, indices, rows)."""
        table, free = np.zeros((self.outcomes, *at_edges.shape)), np.arange(1, self.indices)
        table[1:, 0] = at_edges
        table[:-1, 0] -= at_edges
        table[free, free], table[free + 1, free] = at_edges[1:], -at_edges[1:]
        return table
