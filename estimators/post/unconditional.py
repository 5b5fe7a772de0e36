"""Standard errors that also count the sampling of the regressors.

A row's influence on a result is d + g's: its own deviation from the average, plus the result's gradient times its
influence on the parameters. The delta method already holds the sum of (g's)^2, so this adds d^2 + 2 d g's.
"""

import numpy as np

from estimators.arrays import Floats
from estimators.control import report
from estimators.engine import chain
from estimators.engine.frame import Frame, Group
from estimators.engine.sums import GroupSums
from estimators.fitting.covariance import Grouping, group_scores, weighted_scores
from estimators.fitting.estimation import Estimation
from estimators.post.averages import WAY_OUT, Averages, Questions, Results
from estimators.sample.prepare import check_memory


def added_variance(
    fit: Estimation, questions: Questions, by: list[str], averages: Averages, results: Results
) -> Floats:
    from scipy import sparse  # Slow to import, and seldom needed.

    report("unconditional errors")
    plan, sandwich, count = fit.plan, fit.solution.sandwich, len(results.values)
    check_memory(3 * count * len(sandwich.root), WAY_OUT)
    to_scores = averages.jacobian @ fit.solution.lifted(sandwich.root) @ sandwich.root.T
    gradients = np.concatenate(list(results.combine(to_scores)))
    owners = np.repeat(np.arange(count), results.places.shape[1])
    links = sparse.csc_array((results.slopes.ravel(), (owners, results.places.ravel())), (count, len(averages.values)))

    # For each group: the results that depend on it, and how they do so.
    size, shares = len(averages.values) // len(averages.groups), {}
    for g, group in enumerate(averages.groups):
        own = links[:, g * size : (g + 1) * size]
        touched, rows = np.unique(own.indices, return_inverse=True)
        link = sparse.csc_array((own.data / averages.weights[g], rows, own.indptr), (len(touched), size))
        shares[group] = touched, link, averages.values[g * size : (g + 1) * size, None]
    widest = max(len(touched) for touched, _, _ in shares.values())
    width = questions.width + 2 * size + 2 * widest + len(sandwich.root)
    check_memory(2048 * width + 4 * widest * sum(len(key.levels) for key in fit.prepared.keys.values()), WAY_OUT)

    def deviations(block: Frame, group: Group) -> Floats:
        _, link, centre = shares[group]
        return plan.scaled(link @ (questions.row_values(block) - centre), block)

    def by_row(block: Frame, group: Group) -> Floats:
        own, (x, first, _) = deviations(block, group), weighted_scores(plan, sandwich, block)[0]
        through = np.dot(gradients[shares[group][0]], chain.row_gradients(first, x, sandwich.equations))
        return np.asarray(np.einsum("nr,nr->n", own, own + 2 * through))

    def by_cluster(block: Frame, group: Group) -> dict[Grouping, GroupSums]:
        own = deviations(block, group)
        return {grouping: GroupSums(plan.ids(grouping, block), own) for grouping in plan.groupings}

    added = np.zeros(count)
    if not plan.groupings:
        for group, sums in fit.rows.totals(by_row, by, width).items():
            added[shares[group][0]] += sums * plan.factor(sandwich)
        return added
    clustered = fit.rows.totals(by_cluster, by, width)
    for grouping, (ids, scores) in group_scores(plan, sandwich, fit.rows).items():
        pieces = []
        for group, grouped in clustered.items():
            members, sums = grouped[grouping].result()
            cells = np.meshgrid(shares[group][0], ids.searchsorted(members), indexing="ij")
            pieces.append((sums.ravel(), cells[0].ravel(), cells[1].ravel()))
        values, results_at, clusters_at = map(np.concatenate, zip(*pieces, strict=True))
        own_sums = sparse.csr_array((values, (results_at, clusters_at)), (count, len(ids)))
        terms = own_sums.multiply(own_sums).sum(axis=1) + 2 * ((own_sums @ scores.T) * gradients).sum(axis=1)
        added += terms * plan.factor(sandwich, grouping, len(ids))
    return added
