"""Effects and margins the slow way: change the rows, predict, average, and differentiate numerically."""

import json

import numpy as np
from scipy import special

from tests.estimators.brute_force import TINY, jacobian, numeric_rows, set_to
from tests.estimators.simulated import close

_STEP = 1e-5


def _result(truth, row, frame, means):
    """A reply row's quantity, for every outcome, as a function of the parameters and of (stacks of) row weights."""
    inside = np.ones(len(frame), dtype=bool)
    for name, level in row["by"].items():
        inside &= (frame[name].isna() if level is None else frame[name] == level).to_numpy()
    observed, name, scale = numeric_rows(frame), row.get("variable"), row.get("scale")

    def result(beta, weights):
        shares = weights * inside
        shares, rows = shares / shares.sum(axis=-1, keepdims=True), observed
        if means:
            shares, rows = np.ones(1), {key: np.array([shares @ values]) for key, values in rows.items()}
        rows = set_to(rows, row["at"])
        if name is None:
            return shares @ truth.predict(beta, rows)

        def predict(value):
            return truth.predict(beta, set_to(rows, {name: value}), rivals=rows)

        if row["change"] == "slope":
            slopes = (predict(rows[name] + _STEP) - predict(rows[name] - _STEP)) / (2 * _STEP)
            slopes = slopes * (rows[name][:, None] if scale == "elasticity" else 1)
            return shares @ (slopes if scale == "difference" else slopes / predict(rows[name]))
        ends = (rows[name], rows[name] + row["step"]) if row["change"] == "step" else (row["from"], row["to"])
        before, after = (shares @ predict(end) for end in ends)
        if scale == "odds_ratio":
            return after / (1 - after) / (before / (1 - before))
        return after / before if scale == "ratio" else after - before

    if "versus" not in row:
        return result
    earlier = _result(truth, {key: row[key] for key in row if key != "versus"} | row["versus"], frame, means)
    return lambda beta, weights: result(beta, weights) - earlier(beta, weights)


def _interval(truth, row, estimate, margin):
    if "versus" in row:
        return estimate - margin, estimate + margin
    predicts = "variable" not in row and not truth.linear
    if row.get("scale") in ("ratio", "odds_ratio") or (predicts and truth.kind in ("poisson", "negbin")):
        return estimate * np.exp(-margin / estimate), estimate * np.exp(margin / estimate)
    if predicts:
        return tuple(special.expit(special.logit(estimate) + np.array([-1, 1]) * margin / (estimate * (1 - estimate))))
    return estimate - margin, estimate + margin


def assert_match(rows, truth, cluster=(), newdata=None, means=False, unconditional=False):
    """Each row holds what its own labels say, with robust or clustered errors."""
    frame, weights = (truth.frame, truth.weights) if newdata is None else (newdata, np.ones(len(newdata)))
    critical, known = truth.distribution(cluster).isf(0.025), {}
    labels = ("variable", "change", "from", "to", "step", "at", "by", "versus")
    assert rows
    for row in rows:
        if (key := json.dumps([row.get(label) for label in labels])) not in known:
            result = _result(truth, row, frame, means)
            gradients = jacobian(lambda beta, result=result: result(beta, weights), truth.beta)
            influences = truth.influences @ gradients.T
            if unconditional:  # Each row's own influence is the derivative by the log of its weight.
                influences += result(truth.beta, weights * (1 + 1j * TINY * np.eye(truth.n))).imag / TINY
            variances = truth.spread(influences, cluster=cluster).diagonal()
            known[key] = result(truth.beta, weights), np.sqrt(np.abs(variances))
        estimate, error = (values[row.get("outcome", 0)] for values in known[key])
        expected = [estimate, error, *_interval(truth, row, estimate, critical * error)]
        assert [row[name] for name in ("estimate", "std_error", "conf_low", "conf_high")] == close(expected, 1e-5), row
