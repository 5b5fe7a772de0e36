"""Classical, robust and clustered covariances, with Stata's small-sample factors.

A covariance is kept as a root F with V = F F', so that no standard error suffers cancellation.
"""

from dataclasses import dataclass
from functools import partial
from typing import Literal, NamedTuple

import numpy as np

from estimators.arrays import Floats, Ints
from estimators.engine import chain
from estimators.engine.frame import Frame
from estimators.engine.linalg import combinations
from estimators.engine.rows import Rows
from estimators.engine.sums import GroupSums
from estimators.errors import FitwireError
from estimators.fitting.problem import Sandwich, Scores

Kind = Literal["classical", "robust", "hc0", "hc1", "hc2", "hc3", "cluster", "bootstrap"]
Grouping = tuple[str, ...]
_NEGLIGIBLE = 1e-13


@dataclass(frozen=True)
class Plan:
    kind: Kind
    n: int
    mean_weight: float
    repeats: bool
    """Weights are frequencies."""
    clusters: dict[str, int]
    choice_set: str | None = None
    units: int = 0
    """Independent observations: rows or choice sets, counted with their frequencies."""
    absorbed: int = 0
    """Degrees of freedom that absorbed effects cost."""

    @property
    def groupings(self) -> list[Grouping]:
        """The groups whose scores are summed before squaring. Two-way is V1 + V2 - V12 (Cameron et al. 2011)."""
        single: list[Grouping] = [(name,) for name in self.clusters or filter(None, [self.choice_set])]
        return [*single, tuple(self.clusters)] if len(single) == 2 else single

    def ids(self, grouping: Grouping, block: Frame) -> Ints:
        ids = block.keys[grouping[0]]
        return (
            ids if len(grouping) == 1 else ids.astype(np.int64) * self.clusters[grouping[1]] + block.keys[grouping[1]]
        )

    def scaled(self, values: Floats, block: Frame) -> Floats:
        """Weight values that will be squared. A repeated row counts once per copy, unless its cluster holds all."""
        if block.weights is None:
            return values
        return values * (np.sqrt(block.weights) if self.repeats and not self.clusters else block.weights)

    def residual_df(self, sandwich: Sandwich) -> int:
        return self.n - len(sandwich.root) - self.absorbed

    def denominator_df(self, sandwich: Sandwich) -> int:
        return min(self.clusters.values()) - 1 if self.clusters else self.residual_df(sandwich)

    def factor(self, sandwich: Sandwich, grouping: Grouping = (), groups: int = 0) -> float:
        if self.clusters:
            adjustment = 1 if sandwich.squares is None else (self.n - 1) / self.residual_df(sandwich)
            return (1 if len(grouping) == 1 else -1) * groups / (groups - 1) * adjustment
        if self.kind == "hc1":
            return self.units / max(self.units - len(sandwich.root) - self.absorbed, 1)
        return self.units / (self.units - 1) if self.kind == "robust" else 1.0


class Covariance(NamedTuple):
    root: Floats
    repaired: bool = False
    """Negative eigenvalues were set to zero."""
    exact_rows: int = 0
    """Rows of leverage one, which hc2 and hc3 leave out."""


def covariance(plan: Plan, sandwich: Sandwich, rows: Rows) -> Covariance:
    root = sandwich.root
    if sandwich.squares == 0:
        return Covariance(root[:, :0])
    if plan.kind == "classical":
        variance = 1 if sandwich.squares is None else sandwich.squares / plan.residual_df(sandwich)
        return Covariance(root * np.sqrt(variance))
    middle, exact_rows = meat(plan, sandwich, rows)
    if not np.isfinite(middle).all():
        raise overflow()
    values, vectors = np.linalg.eigh(middle)
    # Where every cluster's score is zero by construction, even the largest eigenvalue is rounding error.
    classical = plan.mean_weight if sandwich.squares is None else sandwich.squares / plan.n
    size = max(np.abs(values).max(), 1e-3 * classical)
    positive, repaired = values > _NEGLIGIBLE * size, bool(values.min() < -1e-9 * size)
    return Covariance(root @ (vectors[:, positive] * np.sqrt(values[positive])), repaired, exact_rows)


def overflow() -> FitwireError:
    return FitwireError("non_finite", "The estimates overflow. Rescale very large or very small columns.")


def meat(plan: Plan, sandwich: Sandwich, rows: Rows, *, corrected: bool = True) -> tuple[Floats, int]:
    """The variance of the summed scores, in coordinates where the bread is the identity."""
    root, width = sandwich.root, len(sandwich.root)
    if not plan.groupings:
        squares, exact_rows = rows.total(partial(_squared_scores, plan, sandwich), width)
        return root.T @ squares @ root * (plan.factor(sandwich) if corrected else 1), exact_rows
    total = np.zeros((width, width))
    for grouping, (ids, sums) in group_scores(plan, sandwich, rows).items():
        factor, whitened = plan.factor(sandwich, grouping, len(ids)), root.T @ sums
        total += np.dot(whitened, whitened.T) * (factor if corrected else np.sign(factor))
    return total, 0


def group_scores(plan: Plan, sandwich: Sandwich, rows: Rows) -> dict[Grouping, tuple[Ints, Floats]]:
    def kernel(block: Frame) -> dict[Grouping, GroupSums]:
        x, first, _ = sandwich.scores(block)
        scores = chain.row_gradients(plan.scaled(first, block), x, sandwich.equations)
        return {grouping: GroupSums(plan.ids(grouping, block), scores) for grouping in plan.groupings}

    return {grouping: sums.result() for grouping, sums in rows.total(kernel, len(sandwich.root)).items()}


def weighted_scores(plan: Plan, sandwich: Sandwich, block: Frame) -> tuple[Scores, int]:
    """Scores ready to be squared row by row, and how many rows have leverage one."""
    x, first, curvature = sandwich.scores(block)
    exact_rows = 0
    if plan.kind in ("hc2", "hc3"):  # MacKinnon and White (1985).
        whitened = combinations(sandwich.root.T, x)
        leverage = curvature * np.einsum("kr,kr->r", whitened, whitened)
        room = 1 - (leverage if plan.repeats else block.weighted(leverage))
        exact_rows = int(np.count_nonzero(room < 1e-10))
        first = np.where(room < 1e-10, 0, first / (np.sqrt(room) if plan.kind == "hc2" else room))
    return Scores(x, plan.scaled(first, block)), exact_rows


def _squared_scores(plan: Plan, sandwich: Sandwich, block: Frame) -> tuple[Floats, int]:
    (x, first, _), exact_rows = weighted_scores(plan, sandwich, block)
    slopes, constants = first[: sandwich.equations], first[sandwich.equations :]
    return chain.information(slopes[:, None] * first, x, np.dot(constants, constants.T)), exact_rows
