"""Every model with every covariance and kind of weight, against brute force."""

import numpy as np
import pytest
import statsmodels.api as sm
from statsmodels.discrete.conditional_models import ConditionalLogit
from statsmodels.miscmodels.ordinal_model import OrderedModel

from estimators import FitwireError
from tests.estimators.brute_force import OFFSET, brute_force
from tests.estimators.simulated import (
    OUTCOMES,
    REGRESSORS,
    VARIANTS,
    WEIGHTED_VARIANTS,
    close,
    column,
    fit,
    is_least_squares,
    model_of,
    note_codes,
    parameter_rows,
    survey,
    wald,
)

SINGLE_INDEX = ("ols", "lpm", "logit", "probit", "poisson")


def errors(covariance):
    return np.sqrt(covariance.diagonal())


@pytest.mark.parametrize("kind", OUTCOMES)
def test_brute_force_itself_has_the_likelihood_of_statsmodels(kind):
    truth = brute_force(kind)
    y, x, beta = truth.y, truth.x, truth.beta
    if truth.linear:
        assert sm.OLS(y, x).fit().params == close(beta)
        return
    if truth.ordered:
        peer = OrderedModel(y, x, distr=kind[1:])
        beta = np.append(beta[:-2], np.log(np.diff(beta[-3:])))
    elif kind == "clogit":
        peer = ConditionalLogit(y, x, groups=truth.frame["set"])
    else:
        peers = {"logit": sm.Logit, "probit": sm.Probit, "mlogit": sm.MNLogit, "poisson": sm.Poisson}
        peer = peers.get(kind, sm.NegativeBinomial)(y, x)
        if kind == "negbin":
            peer._transparams = False
    assert peer.loglike(beta) == close(truth.objective(truth.beta), 1e-10)


@pytest.mark.parametrize(("variant", "weights"), WEIGHTED_VARIANTS)
def test_every_covariance_is_right_or_refused(variant, weights):
    truth = brute_force(variant, weights)
    for vcov in ("classical", "robust", "hc0", "hc1", "hc2", "hc3"):
        model = model_of(variant, weights=weights, vcov=vcov)
        if (vcov, weights) == ("classical", "sampling") or (vcov in ("hc2", "hc3") and truth.kind not in SINGLE_INDEX):
            with pytest.raises(FitwireError, match="robust") as refusal:
                fit(survey(), model)
            assert refusal.value.code == "invalid_request"
            continue
        reply = fit(survey(), model)
        rows = parameter_rows(reply)
        assert column(rows) == close(truth.beta), vcov
        assert column(rows, "std_error") == close(errors(truth.covariance(vcov))), vcov
        assert reply["inference"]["vcov"] == ("hc1" if vcov == "robust" and truth.squares else vcov)
        assert reply["inference"]["df"] == (truth.n - truth.k if truth.linear else None)


@pytest.mark.parametrize(("variant", "weights"), WEIGHTED_VARIANTS)
def test_clustered_errors_tests_and_intervals(variant, weights):
    truth = brute_force(variant, weights)
    reply = fit(survey(), model_of(variant, weights=weights, cluster=["firm"]), conf_level=0.9)
    expected, reference = errors(truth.covariance(cluster=["firm"])), truth.distribution(["firm"])
    assert column(parameter_rows(reply), "std_error") == close(expected)
    rows = reply["coefficients"]
    beta, expected = truth.beta[: len(rows)], expected[: len(rows)]
    assert [row["term"] for row in rows[: len(truth.terms)]] == list(truth.terms)
    assert column(rows, "p_value") == close(2 * reference.sf(np.abs(beta / expected)), 1e-5)
    assert column(rows, "conf_high") == close(beta + reference.isf(0.05) * expected, 1e-5)
    if truth.kind in ("logit", "mlogit", "ologit", "clogit", "poisson", "negbin"):
        assert column([row["ratio"] for row in rows], "conf_low") == close(np.exp(column(rows, "conf_low")))
    else:
        assert "ratio" not in rows[0]
    assert reply["inference"]["clusters"] == {"firm": 16}
    assert "few_clusters" in note_codes(reply)


@pytest.mark.parametrize(("variant", "weights"), WEIGHTED_VARIANTS)
def test_two_way_clusters_are_exact_unless_a_repair_is_reported(variant, weights):
    for regressors, terms in (("x", ("x",)), ("x + d + g", ("x", "d", "g[b]", "g[c]"))):
        truth = brute_force(variant, weights, terms=terms)
        reply = fit(survey(), model_of(variant, regressors, weights, cluster=["firm", "year"]))
        raw = truth.covariance(cluster=["firm", "year"])
        # The repair drops the directions of negative variance, measured against the bread so that units do not matter.
        root = np.linalg.cholesky(truth.bread)
        values, vectors = np.linalg.eigh(np.linalg.solve(root, np.linalg.solve(root, raw).T))
        repaired = root @ (vectors * np.maximum(values, 0)) @ vectors.T @ root.T
        assert ("covariance_repaired" in note_codes(reply)) == (values.min() < 0)
        assert column(parameter_rows(reply), "std_error") == close(errors(repaired), 1e-5)
        assert reply["inference"]["df"] == (8 if truth.linear else None)


@pytest.mark.parametrize("variant", [variant for variant in VARIANTS if not variant.startswith("mlogit")])
def test_offsets(variant):
    truth = brute_force(variant, "frequency", offset=True)
    rows = parameter_rows(fit(survey(), model_of(variant, REGRESSORS + OFFSET, "frequency", vcov="robust")))
    assert column(rows) == close(truth.beta)
    assert column(rows, "std_error") == close(errors(truth.covariance()))


@pytest.mark.parametrize(("variant", "weights"), WEIGHTED_VARIANTS)
def test_auto_is_classical_except_where_that_is_known_to_be_wrong(variant, weights):
    robust = weights == "sampling" or variant in ("lpm", "poisson") or variant.endswith("nls")
    expected = "classical" if not robust else "hc1" if is_least_squares(variant) else "robust"
    assert fit(survey(), model_of(variant, "x", weights))["inference"]["vcov"] == expected


def test_least_squares_on_a_binary_outcome_is_robust_under_either_name():
    assert fit(survey(), {"type": "ols", "formula": "yes ~ x"})["inference"]["vcov"] == "hc1"


@pytest.mark.parametrize("vcov", ["hc0", "hc1", "hc2", "hc3"])
def test_weighted_least_squares_matches_statsmodels(vcov):
    data = survey()
    peer = sm.WLS(data.amount, sm.add_constant(data[["x", "z"]]), data.weight).fit(cov_type=vcov.upper(), use_t=True)
    model = model_of("ols", "x + z", "analytic", vcov=vcov)
    assert column(fit(data, model)["coefficients"], "std_error") == close(peer.bse.to_numpy())
    assert wald(data, model, terms=["x", "z"])["joint"]["p_value"] == close(peer.f_pvalue)


@pytest.mark.parametrize("kind", ["ols", "logit", "mlogit", "clogit"])
@pytest.mark.parametrize("factor", [1e-12, 1e12])
def test_the_scale_of_sampling_weights_does_not_matter(kind, factor):
    truth, data = brute_force(kind, "sampling"), survey()
    rows = parameter_rows(fit(data.assign(weight=data.weight * factor), model_of(kind, weights="sampling")))
    assert column(rows) == close(truth.beta)
    assert column(rows, "std_error") == close(errors(truth.covariance()))


@pytest.mark.parametrize(("kind", "cluster"), [("ols", "set"), ("ols", "d"), ("logit", "g"), ("poisson", "year")])
def test_a_sandwich_that_is_zero_by_construction_gives_no_tests(kind, cluster):
    reply = fit(survey(), model_of(kind, f"factor({cluster})", cluster=[cluster]))
    assert {row["p_value"] for row in reply["coefficients"]} == {None}
    assert "not_estimable" in note_codes(reply)
