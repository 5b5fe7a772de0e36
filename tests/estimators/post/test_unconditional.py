"""Errors that also count the sampling of the regressors, against numerical influences."""

import numpy as np
import pytest

from estimators import FitwireError
from tests.estimators.brute_force import brute_force
from tests.estimators.post.counterfactuals import assert_match
from tests.estimators.simulated import (
    OUTCOMES,
    WEIGHTED_VARIANTS,
    assert_same,
    close,
    column,
    effects,
    fit,
    margins,
    model_of,
    note_codes,
    survey,
)


@pytest.mark.parametrize("cluster", [None, ["firm"]])
@pytest.mark.parametrize(("variant", "weights"), WEIGHTED_VARIANTS)
def test_effects(variant, weights, cluster):
    model = model_of(variant, weights=weights, cluster=cluster)
    reply = effects(survey(), model, variables=["x", "d"], unconditional=True)
    assert reply["inference"]["vcov"] != "classical"
    assert_match(reply["effects"], brute_force(variant, weights), cluster or (), unconditional=True)


@pytest.mark.parametrize("cluster", [None, ["firm"]])
@pytest.mark.parametrize("kind", OUTCOMES)
def test_groups_differences_and_scales(kind, cluster):
    model = model_of(kind, weights="sampling", cluster=cluster)
    asked = {"by": ["d"], "differences": "reference", "unconditional": True}
    averages = margins(survey(), model, at={"z": [1, 3]}, **asked)
    rows = averages["margins"] + averages["differences"]
    for change in ({"change": {"step": 0.5}, "scale": "ratio"}, {"scale": "elasticity"}):
        reply = effects(survey(), model, variables=["x"], **change, **asked)
        rows += reply["effects"] + reply["differences"]
    assert_match(rows, brute_force(kind, "sampling"), cluster or (), unconditional=True)


@pytest.mark.parametrize("kind", ["ols", "probit", "poisson"])
def test_two_way_clusters(kind):
    reply = margins(survey(), model_of(kind, "x", cluster=["firm", "year"]), by=["d"], unconditional=True)
    assert "covariance_repaired" not in note_codes(reply)
    assert_match(reply["margins"], brute_force(kind, terms=("x",)), ["firm", "year"], unconditional=True)


@pytest.mark.parametrize("kind", ["logit", "poisson"])
def test_the_average_prediction_has_the_error_of_the_sample_mean(kind):
    y = survey()[OUTCOMES[kind]]
    rows = margins(survey(), model_of(kind), unconditional=True)["margins"]
    assert column(rows, "std_error") == close([y.std() / np.sqrt(len(y))])


def test_a_fitted_model_gives_the_same_errors():
    model = model_of("probit", "center(x) + g")
    fitted = fit(survey(), model)["fitted"]
    assert_same(effects(survey(), fitted, unconditional=True), effects(survey(), model, unconditional=True))


@pytest.mark.parametrize("vcov", ["classical", "bootstrap"])
def test_other_covariances_are_refused(vcov):
    with pytest.raises(FitwireError, match="robust or clustered"):
        margins(survey(), model_of("logit", vcov=vcov), unconditional=True)
