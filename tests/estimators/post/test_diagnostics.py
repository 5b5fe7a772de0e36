"""Diagnostics against statsmodels, SciPy and direct counts."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats
from statsmodels.stats.diagnostic import het_breuschpagan

from tests.estimators.brute_force import brute_force
from tests.estimators.simulated import OUTCOMES, close, column, fit, model_of, note_codes, survey


def diagnostics(model, data=None):
    return fit(survey() if data is None else data, model, diagnostics=True)["diagnostics"]


@pytest.mark.parametrize("kind", [kind for kind in OUTCOMES if kind != "clogit"])
@pytest.mark.parametrize("origin", [0, 40])
def test_inflation_factors_are_the_diagonal_of_the_inverse_correlations(kind, origin):
    data, truth = survey().assign(x=survey().x + origin), brute_force("ols", "sampling")
    covariance = np.cov(truth.matrix(truth.rows | {"x": data.x.to_numpy()})[:, 1:].T, aweights=truth.weights)
    found = diagnostics(model_of(kind, weights="sampling"), data)["vif"]
    assert [row["term"] for row in found] == list(truth.terms[1:])
    assert column(found, "vif") == close(np.linalg.inv(covariance).diagonal() * covariance.diagonal())


def test_inflation_factors_are_within_absorbed_groups_and_skip_dropped_terms():
    within = survey()[["x", "amount"]] - survey().groupby("firm")[["x", "amount"]].transform("mean")
    found = diagnostics(model_of("lpm", "x + I(2 * x) + amount | firm"))["vif"]
    assert column(found, "vif") == close(np.linalg.inv(within.corr()).diagonal())


@pytest.mark.parametrize("weights", [None, "frequency", "analytic"])
def test_breusch_pagan(weights):
    truth = brute_force("ols", weights)
    statistic, p_value, _, _ = het_breuschpagan(sm.WLS(truth.y, truth.x, truth.weights).fit().wresid, truth.x)
    test = diagnostics(model_of("ols", weights=weights))["breusch_pagan"]
    assert [test["statistic"], test["p_value"], test["df"]] == close([statistic, p_value, 7])


def test_breusch_pagan_says_when_it_does_not_apply():
    reply = fit(survey(), model_of("ols", weights="sampling"), diagnostics=True)
    assert "breusch_pagan" not in reply["diagnostics"]
    assert "not_estimable" in note_codes(reply)


@pytest.mark.parametrize("variant", ["lpm", "logit", "probit-nls", "mlogit", "oprobit", "clogit"])
def test_classification(variant):
    truth = brute_force(variant, "frequency")
    shares = truth.predict(truth.beta, truth.rows)
    guess = shares.argmax(axis=1) if shares.shape[1] > 1 else shares[:, 0] >= 0.5
    if variant == "clogit":
        guess = shares[:, 0] == pd.Series(shares[:, 0]).groupby(truth.rows["set"]).transform("max")
    found = diagnostics(model_of(variant, weights="frequency"))["classification"]
    counts = [((truth.y == cell["observed"]) & (guess == cell["predicted"])).sum() for cell in found["cells"]]
    assert column(found["cells"], "count").tolist() == counts
    assert (sum(counts), found["accuracy"]) == (truth.n, close((truth.y == guess).mean()))


@pytest.mark.parametrize("kind", ["lpm", "probit", "clogit"])
def test_auc_is_the_mann_whitney_share_with_ties_halved(kind):
    truth = brute_force(kind, "frequency", terms=("d", "g[b]", "g[c]"))
    scores = truth.predict(truth.beta, truth.rows)[:, 0].round(12)
    events, others = scores[truth.y == 1], scores[truth.y == 0]
    expected = stats.mannwhitneyu(events, others).statistic / (len(events) * len(others))
    assert diagnostics(model_of(kind, "d + g", "frequency"))["auc"] == close(expected)


def test_calibration_is_by_tenths_of_the_predictions():
    data = survey().head(200)
    peer = sm.Logit(data.yes, sm.add_constant(data.x)).fit(disp=0).predict()
    expected = data.assign(predicted=peer).groupby(pd.qcut(peer, 10))[["predicted", "yes"]].mean()
    found = diagnostics(model_of("logit", "x"), data)["calibration"]
    assert column(found, "count").tolist() == [20] * 10
    assert np.column_stack([column(found, "predicted"), column(found, "observed")]) == close(expected.to_numpy())
