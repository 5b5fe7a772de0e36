"""Shortcuts that only large jobs take: long tables, collinear columns, hundreds of dummies and many outcomes."""

import numpy as np
import pytest
import statsmodels.api as sm

from estimators.engine.frame import Frame
from estimators.engine.rows import MemoryRows
from estimators.fitting.factorisation import factorise
from tests.estimators.hard.asking import ask, coefficients, fit

ROWS, TOWNS = 6000, 120
_random = np.random.default_rng(0)
X, TOWN = _random.normal(5, size=ROWS), np.arange(ROWS) % TOWNS
DATA = {
    "x": X,
    "town": TOWN,
    "state": TOWN // 10,
    "y": X + _random.normal(size=ROWS),
    "event": X + 2 * _random.logistic(size=ROWS) > 5,
    "choice": _random.integers(12, size=ROWS),
}
# Each state's last town is spanned by the state and its other towns, except in the reference state.
DROPPED = range(19, TOWNS, 10)
KEPT = np.column_stack(
    [
        np.ones(ROWS),
        X,
        *(DATA["state"] == state for state in range(1, 12)),
        *(town == TOWN for town in range(1, TOWNS) if town not in DROPPED),
    ]
)


@pytest.mark.parametrize(
    ("outcome", "kind", "vcov", "reference"),
    [
        ("y", "ols", "classical", lambda y: sm.OLS(y, KEPT).fit()),
        ("y", "ols", "hc3", lambda y: sm.OLS(y, KEPT).fit(cov_type="HC3")),
        ("event", "logit", "classical", lambda y: sm.Logit(y, KEPT).fit(disp=0, tol=1e-12)),
    ],
)
def test_nested_categories(outcome, kind, vcov, reference):
    reply = fit(DATA, f"{outcome} ~ x + factor(state) + factor(town)", kind, vcov=vcov)
    expected = reference(DATA[outcome].astype(float))
    assert reply["dropped_terms"] == [f"town[{town}]" for town in DROPPED]
    assert list(coefficients(reply).values()) == pytest.approx(expected.params, abs=1e-9)
    assert list(coefficients(reply, "std_error").values()) == pytest.approx(expected.bse, rel=1e-8)
    (predicted,) = ask("predictions", model=reply["fitted"], newdata=DATA)["predictions"]
    errors = expected.get_prediction()
    assert predicted["std_error"] == pytest.approx(errors.se_mean if kind == "ols" else errors.se, rel=1e-8)


@pytest.mark.parametrize("gap", [0, 1e-12, 1e-8, 1e-4, 1e-2])
@pytest.mark.parametrize("seed", range(4))
def test_the_triangle_of_nearly_collinear_columns(seed, gap):
    random = np.random.default_rng(seed)
    x = random.normal(size=(12, ROWS)) + 3 * random.normal(size=ROWS)
    x[-1] = random.normal(size=11) @ x[:-1] + gap * random.normal(size=ROWS)
    x, weights = x * 10 ** random.uniform(-4, 4, (12, 1)), random.uniform(0.1, 9, ROWS)
    rows = MemoryRows(Frame({"row": np.arange(ROWS)}, range(ROWS), weights=weights))
    found = factorise(rows, lambda block: x[:, block.values["row"]], len(x))
    expected = np.linalg.qr((x * np.sqrt(weights)).T, mode="r")
    expected *= np.sign(expected.diagonal())[:, None]
    assert np.abs((found - expected) / np.linalg.norm(expected, axis=0)).max() < 1e-12


@pytest.mark.parametrize("kind", ["mlogit", "ologit"])
def test_predicting_one_row_among_many_outcomes_equals_its_margin(kind):
    fitted = fit(DATA, "choice ~ x", kind)["fitted"]
    predicted = ask("predictions", model=fitted, newdata={"x": [3.5, 7]})["predictions"]
    margins = ask("margins", model=fitted, newdata={"x": [7]})["margins"]
    assert [each["std_error"][1] for each in predicted] == pytest.approx([each["std_error"] for each in margins])


def test_a_long_table_with_missing_values():
    x, z, noise = np.random.default_rng(1).normal(size=(3, 60_000))
    y = x - z + noise
    x[::7], y[::11] = np.nan, np.nan
    expected = sm.OLS(y, np.column_stack([np.ones(len(y)), x, z]), missing="drop").fit()
    assert list(coefficients(fit({"y": y, "x": x, "z": z}, "y ~ x + z")).values()) == pytest.approx(expected.params)
