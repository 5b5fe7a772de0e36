"""Measures of a fit as a whole."""

import numpy as np
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy import stats

from tests.estimators.brute_force import OFFSET, TERMS, brute_force
from tests.estimators.simulated import (
    REGRESSORS,
    WEIGHTED_VARIANTS,
    assert_same,
    close,
    column,
    fit,
    is_least_squares,
    model_of,
    note_codes,
    parameter_rows,
    survey,
)

LIKELIHOODS = [(name, weights) for name, weights in WEIGHTED_VARIANTS if not is_least_squares(name) and "-" not in name]


def log_likelihood(truth):
    scale = truth.frame.weight.mean() if np.ptp(truth.weights) else 1
    return scale * truth.weights @ truth.contributions(truth.beta), scale


def saturated(truth):
    if truth.kind == "poisson":
        return truth.weights @ stats.poisson.logpmf(truth.y, truth.y)
    size = 1 / truth.beta[-1]
    return truth.weights @ stats.nbinom.logpmf(truth.y, size, size / (size + truth.y)) if truth.kind == "negbin" else 0


@pytest.mark.parametrize("offset", [False, True])
@pytest.mark.parametrize(("kind", "weights"), LIKELIHOODS)
def test_likelihood_models(kind, weights, offset):
    offset = offset and kind != "mlogit"
    truth = brute_force(kind, weights, offset)
    (full, scale), (null, _) = log_likelihood(truth), log_likelihood(brute_force(kind, weights, offset, terms=()))
    found = fit(survey(), model_of(kind, REGRESSORS + OFFSET * offset, weights))["statistics"]
    expected = {
        "n": truth.n,
        "n_parameters": truth.k,
        "df_residual": truth.n - truth.k,
        "log_likelihood": full,
        "deviance": 2 * (scale * saturated(truth) - full),
        "null_deviance": 2 * (scale * saturated(truth) - null),
        "pseudo_r_squared": 1 - full / null,
        "aic": None if weights == "sampling" else 2 * truth.k - 2 * full,
        "bic": None if weights == "sampling" else np.log(truth.n) * truth.k - 2 * full,
    }
    assert_same({name: found[name] for name in expected}, expected, 1e-6)
    if weights != "sampling" and kind != "poisson":
        df = len(TERMS) * (3 if kind == "mlogit" else 1)
        test = found["model_test"]
        assert (test["method"], test["df"]) == ("likelihood_ratio", df)
        assert test["statistic"] == close(2 * (full - null))
        assert np.log(test["p_value"]) == close(stats.chi2.logsf(2 * (full - null), df))


@pytest.mark.parametrize(("variant", "weights"), WEIGHTED_VARIANTS)
def test_with_robust_errors_the_model_test_is_wald(variant, weights):
    truth = brute_force(variant, weights)
    slopes = np.flatnonzero(np.tile([term in TERMS for term in truth.terms], 3 if truth.kind == "mlogit" else 1))
    statistic = truth.beta[slopes] @ np.linalg.solve(truth.covariance()[np.ix_(slopes, slopes)], truth.beta[slopes])
    test = fit(survey(), model_of(variant, weights=weights, vcov="robust"))["statistics"]["model_test"]
    assert (test["method"], test["distribution"], test["df"]) == ("wald", "F" if truth.linear else "chi2", len(slopes))
    assert test["statistic"] == close(statistic / len(slopes) if truth.linear else statistic)


def test_too_few_clusters_leave_the_model_test_undefined():
    reply = fit(survey(), model_of("mlogit", cluster=["firm"]))
    assert reply["statistics"]["model_test"]["statistic"] is None
    assert "not_estimable" in note_codes(reply)


@pytest.mark.parametrize("weights", [None, "analytic"])
@pytest.mark.parametrize("regressors", ["x + z + g", "0 + x + z", "0 + g + x"])
def test_least_squares_matches_statsmodels(regressors, weights):
    data = survey()
    scaled = data.weight / data.weight.mean() if weights else np.ones(len(data))
    peer = smf.wls(f"amount ~ {regressors}", data, weights=scaled)
    # As in R and Stata, a formula without an intercept is measured against zero, whatever its dummies span.
    peer = sm.WLS(peer.endog, peer.exog, scaled, hasconst=not regressors.startswith("0")).fit()
    found = fit(data, model_of("ols", regressors, weights))["statistics"]
    gaussian = peer.llf - np.log(scaled).sum() / 2  # Stata leaves out the weights' own term.
    names = ("r_squared", "adj_r_squared", "sigma", "deviance", "log_likelihood", "aic", "df_residual")
    expected = [peer.rsquared, peer.rsquared_adj, np.sqrt(peer.scale), peer.ssr, gaussian]
    assert [found[name] for name in names] == close([*expected, 2 * len(peer.params) - 2 * gaussian, peer.df_resid])
    assert found["null_deviance"] == close(peer.ssr + peer.ess)
    assert found["model_test"]["statistic"] == close(peer.fvalue)


@pytest.mark.parametrize("weights", [None, "frequency", "analytic"])
@pytest.mark.parametrize("offset", [False, True])
def test_nonlinear_least_squares(weights, offset):
    truth = brute_force("probit-nls", weights, offset)
    found = fit(survey(), model_of("probit-nls", REGRESSORS + OFFSET * offset, weights))["statistics"]
    squares = -2 * truth.objective(truth.beta)
    total = truth.weights @ (truth.y - np.average(truth.y, weights=truth.weights)) ** 2
    assert [found["deviance"], found["r_squared"]] == close([squares, 1 - squares / total])


@pytest.mark.parametrize("variant", ["logit-firth", "mlogit-firth"])
def test_firth_reports_the_unpenalised_likelihood_and_a_wald_test(variant):
    found = fit(survey(), model_of(variant))["statistics"]
    assert found["log_likelihood"] == close(log_likelihood(brute_force(variant))[0])
    assert found["model_test"]["method"] == "wald"


def test_firth_adds_a_half_to_each_cell_of_a_separated_table():
    data = {"y": [0, 1, 2, 0, 1], "d": [0, 0, 0, 1, 1], "frequency": [4, 7, 2, 5, 3]}
    rows = fit(data, model_of("mlogit-firth", weights="frequency", formula="y ~ d"))["coefficients"]
    assert np.exp(column(rows)) == close([7.5 / 4.5, 3.5 / 5.5 / (7.5 / 4.5), 2.5 / 4.5, 0.5 / 5.5 / (2.5 / 4.5)])


@pytest.mark.parametrize("kind", ["logit", "probit", "mlogit", "poisson"])
def test_without_an_intercept_the_null_model_has_an_index_of_zero(kind):
    truth = brute_force(kind)
    found = fit(survey(), model_of(kind, "0 + x + z", vcov="classical"))["statistics"]
    assert found["model_test"]["statistic"] == close(2 * (found["log_likelihood"] - truth.objective(0 * truth.beta)))


@pytest.mark.parametrize("absorbed", ["", " | firm"])
def test_linear_probabilities_outside_the_unit_interval_are_counted(absorbed):
    peer = smf.ols("yes ~ x + I(x ** 2) + z + d" + " + C(firm)" * bool(absorbed), survey()).fit()
    reply = fit(survey(), model_of("lpm", "x + x^2 + z + d" + absorbed))
    assert reply["statistics"]["outside_unit_interval"] == (~peer.fittedvalues.between(0, 1)).sum() > 0
    assert "outside_unit_interval" in note_codes(reply)


def test_alpha_matches_statsmodels_and_its_interval_is_positive():
    peer = smf.negativebinomial("visits ~ x + z", survey()).fit(
        method="newton", start_params=[0, 0.5, 0.2, 0.5], disp=0
    )
    alpha, error = peer.params["alpha"], peer.bse["alpha"]
    row = fit(survey(), model_of("negbin", "x + z"))["statistics"]["alpha"]
    low = alpha * np.exp(-stats.norm.isf(0.025) * error / alpha)
    assert [row["estimate"], row["std_error"], row["conf_low"]] == close([alpha, error, low])


@pytest.mark.parametrize("kind", ["ologit", "oprobit"])
def test_reversing_the_order_mirrors_coefficients_and_cutpoints(kind):
    usual = fit(survey(), model_of(kind))
    mirrored = fit(survey(), model_of(kind, categories={"grade": {"order": [3, 2, 1, 0]}}))
    cutpoints = mirrored["statistics"]["cutpoints"]
    assert [row["term"] for row in cutpoints] == ["3|2", "2|1", "1|0"]
    assert column(cutpoints) == close(-column(usual["statistics"]["cutpoints"])[::-1])
    assert column(mirrored["coefficients"]) == close(-column(usual["coefficients"]))


def test_the_negative_binomial_keeps_its_digits_on_huge_counts():
    """Counts this large follow a gamma distribution, but for terms in one over the count."""
    data = survey().assign(visits=(survey().visits + 1) * 1e11)
    reply = fit(data, model_of("negbin", "x"))
    intercept, slope, alpha = column(parameter_rows(reply))
    expected = stats.gamma.logpdf(data.visits, 1 / alpha, scale=alpha * np.exp(intercept + slope * data.x)).sum()
    assert reply["statistics"]["log_likelihood"] == close(expected, 1e-8)
