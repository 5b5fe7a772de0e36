"""Years, timestamps and incomes with their powers, against exact rational arithmetic."""

from fractions import Fraction

import numpy as np
import pytest

from tests.estimators.hard.asking import ask, coefficients, effects, fit

ROWS = 60
SPANS = {
    "years": (1990, 2021),
    "recent years": (2015, 2023),
    "timestamps": (1_600_000_000, 1_700_000_000),
    "a week of timestamps": (1_700_000_000, 1_700_604_800),
    "incomes": (10_000, 5_000_000),
}
# Each column is a power of t times a power of the dummy d.
MODELS = {
    "t + I(t^2) + I(t^3)": [(0, 0), (1, 0), (2, 0), (3, 0)],
    "I(t^3) + I(t^2) + t": [(0, 0), (3, 0), (2, 0), (1, 0)],
    "t + I(t*t)": [(0, 0), (1, 0), (2, 0)],
    "t2 + t": [(0, 0), (2, 0), (1, 0)],
    "t + t2 + t3": [(0, 0), (1, 0), (2, 0), (3, 0)],
    "d * (t + I(t^2))": [(0, 0), (0, 1), (1, 0), (2, 0), (1, 1), (2, 1)],
    "td + t + d": [(0, 0), (1, 1), (1, 0), (0, 1)],
    "t + I(t^3)": [(0, 0), (1, 0), (3, 0)],
    "0 + t + I(t^2) + I(t^3)": [(1, 0), (2, 0), (3, 0)],
    "0 + factor(one) + t + I(t^2) + I(t^3)": [(0, 0), (1, 0), (2, 0), (3, 0)],
}


def exact_inverse(matrix):
    size = len(matrix)
    work = np.hstack([matrix, np.eye(size, dtype=int).astype(object)]) * Fraction(1)
    for i in range(size):
        work[i] /= work[i, i]
        for j in set(range(size)) - {i}:
            work[j] -= work[j, i] * work[i]
    return work[:, size:]


def sample(span):
    random, (low, high) = np.random.default_rng(3), SPANS[span]
    t, d = random.integers(low, high, ROWS).astype(float), random.integers(0, 2, ROWS)
    u = (t - low) / (high - low)
    y = np.rint(100 * (u + np.sin(5 * u) + d * u + random.normal(size=ROWS)))
    return {"y": y, "t": t, "d": d, "u": u, "t2": t**2, "t3": t**3, "td": t * d, "one": np.ones(ROWS)}


@pytest.mark.parametrize("formula", MODELS)
@pytest.mark.parametrize("span", SPANS)
def test_least_squares_matches_exact_arithmetic(span, formula):
    data, powers = sample(span), MODELS[formula]
    t, d, y = (data[name].astype(int).astype(object) for name in "tdy")
    x = np.array([t**p * d**q for p, q in powers]).T
    inverse = exact_inverse(x.T @ x)
    beta = inverse @ (x.T @ y)
    covariance = inverse * ((y - x @ beta) ** 2).sum() / (ROWS - len(beta))
    slope = np.array([Fraction(sum(p * t ** max(p - 1, 0) * d**q), ROWS) for p, q in powers])
    # Powers that are precomputed, or lack a lower one, are rounded to doubles before they are fitted.
    close = 1e-10 if "I(t^2)" in formula and not formula.startswith("0") else 1e-3 if "week" in span else 1e-6

    reply = fit(data, f"y ~ {formula}")
    assert reply["dropped_terms"] == []
    assert list(coefficients(reply).values()) == pytest.approx(beta.astype(float), rel=close, abs=0)
    errors = np.sqrt(covariance.diagonal().astype(float))
    assert list(coefficients(reply, "std_error").values()) == pytest.approx(errors, rel=close, abs=0)
    assert effects(reply)["t"] == pytest.approx(float(slope @ beta), rel=close, abs=0)
    assert effects(reply, "std_error")["t"] == pytest.approx(float(slope @ covariance @ slope) ** 0.5, rel=close, abs=0)
    (predicted,) = ask("predictions", model=reply["fitted"], newdata=data)["predictions"]
    assert predicted["estimate"] == pytest.approx((x @ beta).astype(float), abs=100 * close)
    assert predicted["std_error"] ** 2 == pytest.approx(((x @ covariance) * x).sum(axis=1).astype(float), rel=close)


@pytest.mark.parametrize("kind", ["logit", "probit", "mlogit", "ologit", "poisson"])
@pytest.mark.parametrize("formula", ["t + I(t^2) + I(t^3)", "t3 + t + t2"])
@pytest.mark.parametrize("span", ["recent years", "timestamps", "incomes"])
def test_a_likelihood_does_not_depend_on_the_origin_or_unit(span, formula, kind):
    data = sample(span)
    data["y"] %= 2 if kind in ("logit", "probit") else 3
    raw, scaled = fit(data, f"y ~ {formula}", kind), fit(data, "y ~ u + I(u^2) + I(u^3)", kind)
    assert raw["statistics"]["deviance"] == pytest.approx(scaled["statistics"]["deviance"], rel=1e-9)
    for field in ("estimate", "std_error"):
        assert effects(raw, field)["t"] * np.ptp(SPANS[span]) == pytest.approx(effects(scaled, field)["u"], rel=1e-6)


@pytest.mark.parametrize("span", SPANS)
def test_the_joint_test_of_a_cubic_does_not_depend_on_the_origin(span):
    data = sample(span)
    fitted = fit(data, "y ~ t + I(t^2) + I(t^3)")["fitted"]
    joint = ask("tests", model=fitted, restrictions=["t = 0"], terms=["I(t^2)", "I(t^3)"])["joint"]
    expected = fit(data, "y ~ u + I(u^2) + I(u^3)")["statistics"]["model_test"]
    assert (joint["statistic"], joint["df"]) == (pytest.approx(expected["statistic"], rel=1e-6), 3)


@pytest.mark.parametrize("unit", [1e-140, 1e-20, 1e20, 1e140])
@pytest.mark.parametrize("kind", ["ols", "logit", "poisson"])
def test_tiny_and_huge_units_only_rescale(kind, unit):
    data = sample("years")
    data["y"] %= 2
    plain, scaled = fit(data, "y ~ u + d", kind), fit(data | {"u": data["u"] * unit}, "y ~ u + d", kind)
    assert coefficients(scaled, "statistic") == pytest.approx(coefficients(plain, "statistic"))
    assert effects(scaled)["u"] * unit == pytest.approx(effects(plain)["u"])


def test_an_outcome_far_from_zero_keeps_its_slopes():
    data = sample("years")
    moved = fit(data | {"y": data["y"] + 1.7e12}, "y ~ u + d")
    assert effects(moved, "statistic") == pytest.approx(effects(fit(data, "y ~ u + d"), "statistic"), rel=1e-10)
