"""Predictions row by row, and the scales of their intervals."""

import numpy as np
import pytest
from scipy import special

from estimators import FitwireError
from tests.estimators.brute_force import OFFSET, brute_force, jacobian, numeric_rows
from tests.estimators.simulated import (
    OUTCOMES,
    REGRESSORS,
    VARIANTS,
    assert_same,
    close,
    effects,
    fit,
    model_of,
    predictions,
    survey,
)

FIELDS = ("estimate", "std_error", "conf_low", "conf_high")


def table(reply):
    """(fields, rows, outcomes)."""
    return np.array([[entry[field] for field in FIELDS] for entry in reply["predictions"]]).transpose(1, 2, 0)


def interval_scale(kind):
    if kind in ("ols", "lpm"):
        return np.positive, np.positive
    if kind in ("poisson", "negbin"):
        return np.log, np.exp
    return (special.ndtri, special.ndtr) if kind == "probit" else (special.logit, special.expit)


@pytest.mark.parametrize("variant", VARIANTS)
def test_predictions_errors_and_intervals(variant):
    offset, new = not variant.startswith("mlogit"), survey(12, seed=5)
    truth, rows = brute_force(variant, "frequency", offset), numeric_rows(new)
    model = model_of(variant, REGRESSORS + OFFSET * offset, "frequency", cluster=["firm"])
    mean, gradients = truth.predict(truth.beta, rows), jacobian(lambda beta: truth.predict(beta, rows), truth.beta)
    error = np.sqrt((gradients @ truth.covariance(cluster=["firm"]) * gradients).sum(axis=-1))
    link, inverse = interval_scale(truth.kind)
    margin = truth.distribution(["firm"]).isf(0.1) * error * (link(mean + 1e-7) - link(mean - 1e-7)) / 2e-7
    expected = np.array([mean, error, inverse(link(mean) - margin), inverse(link(mean) + margin)])
    assert table(predictions(survey(), model, new, conf_level=0.8)) == close(expected, 1e-5)


@pytest.mark.parametrize("kind", ["mlogit", "ologit"])
def test_with_two_outcomes_the_wider_models_are_a_logit(kind):
    wide, binary = {"type": kind, "formula": "yes ~ x + g"}, {"type": "logit", "formula": "yes ~ x + g"}
    events = [row for row in effects(survey(), wide)["effects"] if row["outcome"] == 1]
    assert_same(events, effects(survey(), binary)["effects"], ignore=["outcome"])
    mean, error, low, high = table(predictions(survey(), binary))
    expected = np.concatenate([[1 - mean, error, 1 - high, 1 - low], [mean, error, low, high]], axis=2)
    assert table(predictions(survey(), wide)) == close(expected)


@pytest.mark.parametrize("kind", [kind for kind in OUTCOMES if kind not in ("ols", "lpm")])
def test_intervals_stay_in_range_far_from_the_data(kind):
    new = {"x": [-300, -60, -20, 20, 60, 300], "set": [1, 2, 3, 3, 2, 1]}
    mean, error, low, high = table(predictions(survey(), model_of(kind, "x"), new))
    top = np.inf if kind in ("poisson", "negbin") else 1
    assert (np.diff([0 * mean, low, mean * (1 + 1e-12), high * (1 + 2e-12), 0 * mean + top + 1e-11], axis=0) >= 0).all()
    assert (error >= 0).all()


@pytest.mark.parametrize("kind", ["probit", "mlogit", "clogit"])
def test_rows_line_up_with_the_estimation_data(kind):
    data = survey().assign(x=survey().x.mask(survey().firm == 3))
    used = ((data.firm != 3) & (data.year != 2)).to_numpy()
    found = table(predictions(data, model_of(kind, where="year != 2")))
    assert np.isnan(found[:, ~used]).all()
    assert found[:, used] == close(table(predictions(data[used], model_of(kind))))


def test_absorbed_effects_predict_the_estimation_rows_only():
    absorbed, dummies = model_of("ols", "x | firm + year"), model_of("ols", "x + factor(firm) + factor(year)")
    assert table(predictions(survey(), absorbed))[0] == close(table(predictions(survey(), dummies))[0])
    with pytest.raises(FitwireError, match="absorbed effects"):
        predictions(None, fit(survey(), absorbed)["fitted"], survey())
