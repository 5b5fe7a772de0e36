"""Every model written out as in a textbook, with numerical derivatives. It shares no code with the estimators.

Frequency weights are handled by really repeating the rows.
"""

from functools import cache, cached_property

import numpy as np
from scipy import linalg, special, stats

from tests.estimators.simulated import OUTCOMES, is_least_squares, repeated, survey

TERMS = ("x", "I(x^2)", "log(z)", "d", "g[b]", "g[c]", "x:d")
OFFSET = " + offset(log(exposure))"
TINY = 1e-30


def jacobian(function, point):
    """By complex steps, which are exact to rounding. The last axis is the point's."""
    return np.stack([np.imag(function(point + 1j * step)) / TINY for step in TINY * np.eye(len(point))], axis=-1)


def differences(function, point, size=1e-5):
    steps = size * np.eye(len(point))
    return np.stack([(function(point + step) - function(point - step)) / (2 * size) for step in steps], axis=-1)


def numeric_rows(frame):
    rows = {name: frame[name].to_numpy(float) for name in ("x", "z", "d", "exposure")}
    return (
        rows | {f"g[{level}]": (frame.g == level).to_numpy(float) for level in "bc"} | {"set": frame["set"].to_numpy()}
    )


def set_to(rows, values):
    numbers = {name: value for name, value in values.items() if name != "g"}
    numbers |= {f"g[{level}]": values["g"] == level for level in "bc" if "g" in values}
    return rows | {name: value + np.zeros(len(rows["x"])) for name, value in numbers.items()}


def group_sums(values, groups):
    codes = np.unique(groups, return_inverse=True)[1]
    sums = np.zeros((codes.max() + 1, *values.shape[1:]), values.dtype)
    np.add.at(sums, codes, values)
    return sums, codes


@cache
def brute_force(variant, weights=None, offset=False, terms=TERMS):
    return BruteForce(variant, weights, offset, terms)


class BruteForce:
    def __init__(self, variant, weights, offset, terms):
        self.kind, _, self.method = variant.partition("-")
        self.squares, self.linear = is_least_squares(variant), self.kind in ("ols", "lpm")
        self.ordered, self.offset = self.kind in ("ologit", "oprobit"), offset
        self.terms = terms if self.ordered or self.kind == "clogit" else ("(Intercept)", *terms)
        self.frame = repeated(survey()) if weights == "frequency" else survey()
        self.rows, self.y, self.n = (
            numeric_rows(self.frame),
            self.frame[OUTCOMES[self.kind]].to_numpy(),
            len(self.frame),
        )
        self.weights = np.ones(self.n)
        if weights in ("sampling", "analytic"):
            self.weights = (self.frame.weight / self.frame.weight.mean()).to_numpy()
        self.cdf = special.ndtr if self.kind.endswith("probit") else lambda index: 1 / (1 + np.exp(-index))
        self.x = self.matrix(self.rows)
        self.beta = self._maximum()
        self.k = len(self.beta)

    def matrix(self, rows):
        x = rows["x"]
        known = rows | {"(Intercept)": 1 + 0 * x, "I(x^2)": x**2, "log(z)": np.log(rows["z"]), "x:d": x * rows["d"]}
        return np.array([known[term] for term in self.terms]).reshape(-1, len(x)).T

    def index(self, slopes, rows):
        x = self.x if rows is self.rows else self.matrix(rows)
        return x @ slopes[: len(self.terms)] + (np.log(rows["exposure"]) if self.offset else 0)

    def predict(self, beta, rows, rivals=None):
        """(rows, outcomes). In a choice set, a row meets the others as they are in `rivals`."""
        if self.kind == "mlogit":
            odds = np.exp(self.index(np.vstack([np.zeros(len(self.terms)), beta.reshape(3, -1)]).T, rows))
            return odds / odds.sum(axis=1, keepdims=True)
        index = self.index(beta, rows)[:, None]
        if self.ordered:
            return np.diff(self.cdf(beta[-3:] - index), prepend=0, append=1)
        if self.kind == "clogit":
            others = np.exp(self.index(beta, rivals or rows))[:, None]
            totals, codes = group_sums(others, rows["set"])
            return np.exp(index) / (np.exp(index) + totals[codes] - others)
        return index if self.linear else np.exp(index) if self.kind in ("poisson", "negbin") else self.cdf(index)

    def contributions(self, beta):
        """Each row's log-likelihood, or minus half its squared residual."""
        means, y = self.predict(beta, self.rows), self.y
        mean = means[:, 0]
        if self.squares:
            return -((y - mean) ** 2) / 2
        if self.kind == "poisson":
            return y * np.log(mean) - mean - special.gammaln(y + 1)
        if self.kind == "negbin":
            size = 1 / beta[-1]
            ways = special.loggamma(y + size) - special.loggamma(size) - special.gammaln(y + 1)
            return ways + size * np.log(size / (size + mean)) + y * np.log(mean / (size + mean))
        if self.kind == "clogit":
            return y * np.log(mean)
        return np.log(means[np.arange(self.n), y] if means.shape[1] > 1 else np.where(y, mean, 1 - mean))

    def objective(self, beta):
        value = self.weights @ self.contributions(beta)
        if self.method != "firth":
            return value
        shares, x = self.predict(beta, self.rows), self.x
        shares = shares[:, 1:] if self.kind == "mlogit" else shares
        scaled = (shares[:, :, None] * x[:, None]).reshape(self.n, -1)
        own = linalg.block_diag(*np.split(scaled.T @ x, shares.shape[1]))
        return value + np.log(np.linalg.det(own - scaled.T @ scaled)) / 2

    def _maximum(self):
        constants = [-1, 0, 1] if self.ordered else [0.5] if self.kind == "negbin" else []
        start = np.append(np.zeros(len(self.terms) * (3 if self.kind == "mlogit" else 1)), constants)
        if not len(start):
            return start
        # Quasi-Newton steps from the outer product of the scores. SciPy's searches stop some digits too early.
        scores = jacobian(self.contributions, start)
        inverse, beta, gradient = np.linalg.inv(scores.T @ scores), start, jacobian(self.objective, start)
        while gradient @ (step := inverse @ gradient) > 1e-19:
            with np.errstate(all="ignore"):
                while not self.objective(beta + step) > self.objective(beta) - 1e-9:
                    step = step / 2
            beta, before = beta + step, gradient
            gradient = jacobian(self.objective, beta)
            if (curvature := step @ (before - gradient)) > 0:
                update = np.eye(len(beta)) - np.outer(step, before - gradient) / curvature
                inverse = update @ inverse @ update.T + np.outer(step, step) / curvature
        return beta

    @cached_property
    def bread(self):
        if self.squares:
            slopes = jacobian(lambda beta: self.predict(beta, self.rows)[:, 0], self.beta)
            return np.linalg.inv(slopes.T * self.weights @ slopes)
        return np.linalg.inv(-differences(lambda beta: self.weights @ jacobian(self.contributions, beta), self.beta))

    @cached_property
    def influences(self):
        """(rows, parameters)."""
        return self.weights[:, None] * jacobian(self.contributions, self.beta) @ self.bread

    @cached_property
    def leverages(self):
        if self.squares:
            curvature = jacobian(lambda beta: self.predict(beta, self.rows)[:, 0], self.beta)[:, 0] ** 2
        else:  # The intercept moves the index one for one.
            unit = np.eye(self.k)[0]
            second = differences(lambda t: jacobian(self.contributions, self.beta + t * unit)[:, 0], np.zeros(1))
            curvature = -second[:, 0]
        return self.weights * curvature * (self.x @ self.bread * self.x).sum(axis=1)

    def spread(self, influences, vcov="robust", cluster=()):
        """The covariance of whatever has these influences, with Stata's factors."""
        if cluster:
            groupings = [(1, self.frame[name]) for name in cluster]
            groupings += [(-1, self.frame.groupby(list(cluster)).ngroup())] if len(cluster) == 2 else []
            sums = [(sign, group_sums(influences, groups)[0]) for sign, groups in groupings]
            total = sum(sign * len(each) / (len(each) - 1) * each.T @ each for sign, each in sums)
            return total * ((self.n - 1) / (self.n - self.k) if self.squares else 1)
        if self.kind == "clogit":
            influences = group_sums(influences, self.rows["set"])[0]
        units = len(influences)
        lost = {"robust": self.k if self.squares else 1, "hc1": self.k}.get(vcov, 0)
        return influences.T @ influences * units / (units - lost)

    def covariance(self, vcov="robust", cluster=()):
        if vcov == "classical":
            return self.bread * (-2 * self.objective(self.beta) / (self.n - self.k) if self.squares else 1)
        if vcov in ("hc2", "hc3"):
            return self.spread(self.influences / (1 - self.leverages[:, None]) ** (0.5 if vcov == "hc2" else 1), vcov)
        return self.spread(self.influences, vcov, cluster)

    def distribution(self, cluster=()):
        if not self.linear:
            return stats.norm
        return stats.t(min(self.frame[name].nunique() for name in cluster) - 1 if cluster else self.n - self.k)
