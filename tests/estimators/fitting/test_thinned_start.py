"""Large data starts from a fraction of its rows. What only the other rows hold must still count."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

import estimators

LEFT_OUT = 100


@pytest.fixture
def frame():
    random = np.random.default_rng(0)
    x, z = random.normal(size=(2, 70_000))
    z = np.exp(0.3 * z + 0.2 * x)
    return pd.DataFrame({"x": x, "z": z, "count": random.poisson(np.exp(0.3 * x)), "yes": random.logistic(x) > 0})


def test_a_row_that_overflows_at_the_rough_start_is_fitted(frame):
    frame.loc[LEFT_OUT, ["x", "count"]] = 5000, 3
    found = estimators.fit(frame, "count ~ x", type="poisson").coefficients["estimate"].to_numpy()
    x = sm.add_constant(frame["x"]).to_numpy()
    np.testing.assert_allclose(x.T @ np.exp(x @ found), x.T @ frame["count"], rtol=1e-8)


def test_an_undefined_transform_is_named_with_its_row(frame):
    frame.loc[LEFT_OUT, "z"] = 0
    with pytest.raises(estimators.FitwireError, match=f"row {LEFT_OUT + 1}") as refusal:
        estimators.fit(frame, "yes ~ x + log(z)", type="logit")
    assert refusal.value.code == "non_finite"


def test_variance_inflation_uses_every_row(frame):
    found = estimators.fit(frame, "yes ~ x + z", type="logit", diagnostics=True).diagnostics["vif"]
    assert [row["vif"] for row in found] == pytest.approx([1 / (1 - frame["x"].corr(frame["z"]) ** 2)] * 2, rel=1e-10)


def test_a_large_category_matches_statsmodels(frame):
    frame = frame[:20_000].assign(town=np.arange(20_000) % 130)
    found = estimators.fit(frame, "yes ~ x + factor(town)", type="logit").coefficients
    x = sm.add_constant(pd.concat([frame["x"], pd.get_dummies(frame["town"], drop_first=True, dtype=float)], axis=1))
    expected = sm.Logit(frame["yes"], x).fit(disp=0)
    np.testing.assert_allclose(found[["estimate", "std_error"]].T, [expected.params, expected.bse], atol=1e-8)
