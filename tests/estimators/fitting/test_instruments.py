"""Two-stage least squares and its tests, against the textbook's matrices. `test_recorded` compares it with fixest."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

from estimators import FitwireError
from tests.estimators.brute_force import group_sums
from tests.estimators.simulated import assert_same, close, column, effects, fit, model_of, note_codes, predictions

PANEL = pd.read_csv(Path(__file__).parent / "recorded" / "panel.csv")
TERMS = "x | e1 + e2 ~ z1 + z2 + z3 + z"
COVARIANCES = {
    "classical": ({"vcov": "classical"}, {}),
    "hc0": ({"vcov": "hc0"}, {"cov_type": "HC0"}),
    "robust": ({"vcov": "robust"}, {"cov_type": "HC1"}),
    "cluster": ({"cluster": ["firm"]}, {"cov_type": "cluster", "cov_kwds": {"groups": PANEL.firm}}),
}


def matrices(weights):
    """y, X and Z, scaled so that unweighted formulas apply."""
    roots = np.sqrt(PANEL[["weight"]].to_numpy() / PANEL.weight.mean()) if weights else 1
    names = (["amount"], ["one", "x", "e1", "e2"], ["one", "x", "z1", "z2", "z3", "z"])
    y, x, z = (PANEL.assign(one=1.0)[each].to_numpy() * roots for each in names)
    return y[:, 0], x, z


@pytest.mark.parametrize("weights", [None, "analytic"])
@pytest.mark.parametrize("covariance", COVARIANCES)
def test_statistics(covariance, weights):
    ours, theirs = COVARIANCES[covariance]
    y, x, z = matrices(weights)
    projected = z @ np.linalg.lstsq(z, x)[0]
    beta = np.linalg.lstsq(projected, y)[0]
    residuals = y - x @ beta
    reply = fit(PANEL, model_of("ols", TERMS, weights, **ours))
    found = reply["statistics"]
    assert column(reply["coefficients"]) == close(beta)
    assert found["r_squared"] == close(1 - residuals @ residuals / sm.OLS(y, x[:, 0]).fit().ssr)

    stages = [sm.OLS(x[:, j], z).fit(**theirs).f_test(np.eye(6)[2:]) for j in (2, 3)]
    control = sm.OLS(y, np.hstack([x, (x - projected)[:, 2:]])).fit(**theirs).f_test(np.eye(6)[4:])
    for test, peer in zip([*found["first_stage"], found["endogeneity"]], [*stages, control], strict=True):
        assert [test["statistic"], test["df"], test["df_denominator"]] == close(
            [peer.fvalue, peer.df_num, peer.df_denom]
        )

    # The minimum of the two-step GMM criterion: Hansen's J, or with a constant variance Sargan's statistic.
    moments = z * (residuals[:, None] if theirs else np.sqrt(np.mean(residuals**2)))
    moments = group_sums(moments, PANEL.firm)[0] if covariance == "cluster" else moments
    whitener = np.linalg.inv(np.linalg.cholesky(moments.T @ moments)) @ z.T
    test = found["overidentification"]
    assert test["statistic"] == close(np.linalg.lstsq(whitener @ x, whitener @ y)[1][0])
    assert (test["df"], test["method"]) == (2, "hansen" if theirs else "sargan")


@pytest.mark.parametrize("vcov", ["classical", "robust"])
def test_absorbed_effects_equal_dummies(vcov):
    absorbed, dummies = (
        fit(PANEL, model_of("ols", f"x {effect} | e1 ~ z1 + z2", "analytic", vcov=vcov))
        for effect in ("| firm + g", "+ factor(firm) + g")
    )
    assert_same(absorbed["coefficients"], [row for row in dummies["coefficients"] if row["term"] in ("x", "e1")])
    for name in ("first_stage", "endogeneity", "r_squared", "adj_r_squared", "sigma", "df_residual"):
        assert_same(absorbed["statistics"][name], dummies["statistics"][name])
    # Sargan's statistic counts only the observations that the absorbed effects leave.
    share = 1 - (PANEL.firm.nunique() + 2) / len(PANEL) if vcov == "classical" else 1
    found, expected = (each["statistics"]["overidentification"]["statistic"] for each in (absorbed, dummies))
    assert found == close(share * expected)


def test_effects_and_predictions_use_the_structural_equation_and_need_no_instruments():
    model = model_of("ols", "x | e1 + e1:x ~ z1 + z1:x")
    one, x, e1, cross = column(fit(PANEL, model)["coefficients"])
    assert column(effects(PANEL, model)["effects"]) == close([x + cross * PANEL.e1.mean(), e1 + cross * PANEL.x.mean()])
    (entry,) = predictions(None, fit(PANEL, model)["fitted"], {"x": [2], "e1": [3]})["predictions"]
    assert entry["estimate"] == close([one + 2 * x + 3 * e1 + 6 * cross])


@pytest.mark.parametrize("terms", ["0 + x | e1 ~ z1 + z2", "1 | e1 ~ z1 + z2", "x + offset(z) | e1 ~ z1 + z2"])
def test_offsets_and_formulas_without_a_constant_or_exogenous_regressor(terms):
    exogenous = {"0": ["x"], "1": ["one"], "x": ["one", "x"]}[terms[0]]
    x, z = (PANEL.assign(one=1.0)[[*exogenous, *rest]].to_numpy() for rest in (["e1"], ["z1", "z2"]))
    y = PANEL.amount - PANEL.z * ("offset" in terms)
    expected = np.linalg.lstsq(z @ np.linalg.lstsq(z, x)[0], y)[0]
    assert column(fit(PANEL, model_of("ols", terms))["coefficients"]) == close(expected)


def test_a_repeated_instrument_adds_nothing():
    found, expected = (fit(PANEL, model_of("ols", f"x | e1 ~ z1 + z2{extra}")) for extra in (" + I(z1 - x)", ""))
    assert_same(found, expected, ignore=["model", "notes"])


def test_weak_instruments_are_named_and_missing_ones_refused():
    assert "weak_instruments" in note_codes(fit(PANEL, model_of("ols", "x | e1 ~ z3")))
    assert "weak_instruments" not in note_codes(fit(PANEL, model_of("ols", "x | e1 ~ z1")))
    with pytest.raises(FitwireError, match="not identified"):
        fit(PANEL, model_of("ols", "x | e1 + e2 ~ z1"))


@pytest.mark.parametrize(
    "terms",
    [
        "z + {e1:z} | e1 ~ z1 + z2",
        "{I(e1^2)} | e1 ~ z1 + z2",
        "z | e1 + {e1:z} ~ z1 + {z1:z}",
        "x | e1 + z + {e1:z} ~ z1 + z2 + z3 + {z1:z2}",
        "x | e1 ~ z1 + z2 + {I(e1^2)}",
        "z | e1 ~ z1 + z2 + {e1:z}",
        "z + {z1:z} | e1 ~ z1 + z2",
        "{I(z1^2)} | e1 ~ z1 + z2",
    ],
)
def test_a_product_in_any_part_equals_the_same_product_as_a_column(terms):
    """Far from zero, where products are computed about an origin, which must not move a term between the parts."""
    data = PANEL.assign(e1=PANEL.e1 + 20, z=PANEL.z + 20, z1=PANEL.z1 + 20)
    products = {"e1:z": "e1 * z", "z1:z": "z1 * z", "z1:z2": "z1 * z2", "I(e1^2)": "e1**2", "I(z1^2)": "z1**2"}
    data = data.assign(**{f"column {term}": data.eval(product) for term, product in products.items()})
    as_terms, as_columns = (re.sub("{(.*?)}", spelling, terms) for spelling in (r"\1", r"`column \1`"))
    found, expected = (fit(data, model_of("ols", each)) for each in (as_terms, as_columns))
    assert_same(found, expected, 1e-6, ["model", "notes", "term"])
