"""Identities that hold on any data."""

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from tests.estimators.simulated import (
    OUTCOMES,
    VARIANTS,
    assert_same,
    close,
    column,
    compare,
    effects,
    fit,
    margins,
    model_of,
    repeated,
    survey,
    wald,
)

seeded = settings(max_examples=4, derandomize=True, deadline=None, database=None, phases=[Phase.generate])
datasets = st.integers(2, 10_000).map(lambda seed: survey(seed=seed))
covariances = st.sampled_from([{"vcov": "robust"}, {}, {"cluster": ["firm"]}, {"cluster": ["firm", "year"]}])
ACCOUNTS = ("model", "sample")


def everything(data, variant, weights, covariance):
    terms = "scale(x) + z + I(center(z)^2) + I(x > mean(x)) + d + g"
    model, small = (model_of(variant, each, weights, **covariance) for each in (terms, "x + d"))
    return [
        fit(data, model, effects=True, diagnostics=True),
        effects(data, model, variables=["z"], scale="semi_elasticity", by=["region"], unconditional=True),
        margins(data, model, by=["d"], means=variant != "clogit", differences="reference"),
        wald(data, model, terms=["g"]),
        compare(data, small, model)["tests"],
    ]


@pytest.mark.parametrize("variant", VARIANTS)
@seeded
@given(datasets, covariances)
def test_frequency_weights_equal_repeated_rows(variant, data, covariance):
    found = everything(data, variant, "frequency", covariance)
    assert_same(found, everything(repeated(data), variant, None, covariance), 1e-6, ACCOUNTS)


@pytest.mark.parametrize("terms", ["x + d | firm + year", "d | x ~ z + yes", "d | year + g:firm | x ~ z + yes"])
@seeded
@given(datasets, covariances)
def test_frequency_weights_equal_repeated_rows_with_absorbed_effects_and_instruments(terms, data, covariance):
    found, expected = (
        fit(rows, model_of("ols", terms, weights, **covariance), effects=True, diagnostics=True)
        for rows, weights in ((data, "frequency"), (repeated(data), None))
    )
    assert_same(found, expected, 1e-6, ACCOUNTS)


@pytest.mark.parametrize("variant", ["mlogit", "mlogit-firth", "ologit", "oprobit"])
@seeded
@given(datasets, st.sampled_from(["auto", {"step": 2}, {"from": 1, "to": 3}]))
def test_effects_sum_to_zero_over_the_outcomes(variant, data, change):
    asked = {"change": change, "variables": None if change == "auto" else ["x", "z"], "by": ["region"]}
    estimates = column(effects(data, model_of(variant), **asked)["effects"]).reshape(-1, 4)
    assert np.abs(estimates).max() > 0.01
    assert np.abs(estimates.sum(axis=1)).max() < 1e-13


@pytest.mark.parametrize("variant", VARIANTS)
@seeded
@given(datasets, covariances)
def test_row_order_changes_nothing(variant, data, covariance):
    model = model_of(variant, weights="frequency", **covariance)
    reordered = data.sort_values([OUTCOMES[variant.partition("-")[0]], "x"], ascending=False)
    assert_same(*(fit(rows, model, effects=True, diagnostics=True) for rows in (reordered, data)), 1e-6)


@pytest.mark.parametrize("variant", ["mlogit", "mlogit-firth"])
@seeded
@given(datasets, covariances, st.integers(1, 3))
def test_the_base_outcome_changes_no_effect(variant, data, covariance, base):
    moved = fit(data, model_of(variant, categories={"grade": {"reference": base}}, **covariance), effects=True)
    usual = fit(data, model_of(variant, **covariance), effects=True)
    assert moved["model"]["base"] == base
    assert_same([moved["effects"], moved["statistics"]], [usual["effects"], usual["statistics"]], 1e-6)


@pytest.mark.parametrize("variant", VARIANTS)
@seeded
@given(datasets, covariances, st.sampled_from([1e9, 1e-8, -3.0]), st.sampled_from([2000.0, 0.0, -1e5]))
def test_a_change_of_units_rescales_the_effect(variant, data, covariance, unit, origin):
    model = model_of(variant, **covariance)
    usual = effects(data, model)["effects"]
    moved = effects(data.assign(x=(data.x + origin) * unit), model)["effects"]
    factors = np.array([unit if row["variable"] == "x" else 1 for row in usual])
    assert column(moved) * factors == close(column(usual))
    assert column(moved, "std_error") * np.abs(factors) == close(column(usual, "std_error"))
