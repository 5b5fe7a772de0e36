"""Collinear, perfect, empty and undefined: each has its clear answer."""

import numpy as np
import pytest

from tests.estimators.hard.asking import ask, coefficients, effects, fit, notes, refusal

_random = np.random.default_rng(0)
X, Z = _random.uniform(1, 9, (2, 90))
G, D = np.resize(list("abc"), 90), np.resize([0, 1], 90)
DATA = {"x": X, "z": Z, "g": G, "d": D, "y": np.exp(X / 9 + _random.normal(size=90)), "b": _random.random(90) < 0.5}
YEAR, BORN = _random.integers(2000, 2020, 90), _random.integers(1940, 1980, 90)


@pytest.mark.parametrize(("kind", "outcome"), [("ols", "y"), ("logit", "b"), ("poisson", "y")])
@pytest.mark.parametrize(
    ("columns", "earlier", "dropped"),
    [
        ({"late": X / 3 - 0.7 * Z}, "x + z", "late"),
        ({"late": np.full(90, 0.1)}, "x", "late"),
        ({"late": np.zeros(90)}, "x", "late"),
        ({"late": ["only"] * 90}, "x", "late"),
        ({"late": 1 - D}, "d", "late"),
        ({"late": np.where(G == "c", "v", "u")}, "g", "late[v]"),
        ({"year": YEAR, "born": BORN, "late": YEAR - BORN}, "year + born", "late"),
        ({"t": 1.7e9 + X * 1e5, "late": (1.7e9 + X * 1e5) / 86_400}, "t", "late"),
        ({"x": X.astype("f4"), "z": Z.astype("f4"), "late": (X + Z).astype("f4")}, "x + z", "late"),
        ({"late": (1.8 * X + 32).astype("f4")}, "x", "late"),
        ({"late": np.log(X * Z)}, "log(x) + log(z)", "late"),
    ],
)
def test_the_later_collinear_term_is_dropped_and_changes_nothing(columns, earlier, dropped, kind, outcome):
    reply, without = (fit(DATA | columns, f"{outcome} ~ {earlier}{more}", kind) for more in (" + late", ""))
    assert reply["dropped_terms"] == notes(reply)["collinear"] == [dropped]
    for field in ("estimate", "std_error"):
        assert coefficients(reply, field) == pytest.approx(coefficients(without, field))
        assert effects(reply, field) == pytest.approx(effects(without, field))


def test_a_power_that_the_data_cannot_carry_is_dropped():
    data = DATA | {"year": 2019 + np.arange(90) % 3}
    reply = fit(data, "y ~ year + year^2 + year^3")
    assert reply["dropped_terms"] == ["I(year^3)"]
    assert coefficients(reply) == pytest.approx(coefficients(fit(data, "y ~ year + year^2")))


@pytest.mark.parametrize("vcov", ["classical", "hc3", "bootstrap"])
def test_a_perfect_fit_has_no_tests(vcov):
    reply = fit(DATA | {"y": 0.1 + X / 3 - Z}, "y ~ x + z", vcov=vcov)
    assert coefficients(reply) == pytest.approx({"(Intercept)": 0.1, "x": 1 / 3, "z": -1})
    assert set(coefficients(reply, "p_value").values()) == {None}
    assert "perfect_fit" in notes(reply)


def test_a_tiny_residual_is_not_a_perfect_fit():
    reply = fit(DATA | {"y": X + 1e-10 * Z}, "y ~ x")
    assert reply["statistics"]["sigma"] == pytest.approx(1e-10 * fit(DATA, "z ~ x")["statistics"]["sigma"], rel=1e-3)


@pytest.mark.parametrize("rows", [0, 1, 2, 3])
def test_no_residual_degrees_of_freedom(rows):
    code = "invalid_outcome" if rows == 1 else "too_few_rows"
    refusal(code, fit, {name: values[:rows] for name, values in DATA.items()}, "y ~ x + z")


@pytest.mark.parametrize(
    ("formula", "cell"),
    [("y ~ x", np.inf), ("x ~ z", -1e300), ("y ~ log(x)", -1), ("log(x) ~ z", 0), ("y ~ offset(sqrt(x))", -1)],
)
@pytest.mark.parametrize("kind", ["ols", "poisson"])
def test_an_undefined_value_is_located_in_the_callers_rows(kind, formula, cell):
    data = DATA | {"x": np.where(np.arange(90) == 41, cell, X)}
    error = refusal("non_finite", fit, data, formula, kind, where="d == 1")
    assert (error.names, "row 42" in error.detail) == (["x"], True)
    assert fit(data, formula, kind, where="d == 0")["sample"]["used"] == 45


def test_an_effect_that_needs_an_empty_cell_is_null_and_the_others_stay():
    model = {"type": "ols", "formula": "y ~ g * d", "where": "g != 'c' or d == 0"}
    reply = ask("effects", DATA, model)
    assert [row["estimate"] is None for row in reply["effects"]] == [False, True, True]
    assert notes(reply)["not_estimable"] == ["g", "d"]
    within = ask("effects", DATA, model, variables=["g"], at={"d": [0]})["effects"][1]["estimate"]
    assert within == pytest.approx(DATA["y"][(G == "c") & (D == 0)].mean() - DATA["y"][(G == "a") & (D == 0)].mean())


def test_a_threshold_has_no_slope_but_has_a_change():
    reply = fit(DATA, "y ~ x + I(x > 5) + z")
    assert (effects(reply)["x"], notes(reply)["not_estimable"]) == (None, ["x"])
    change = ask("effects", DATA, reply["fitted"], variables=["x"], change={"from": 4, "to": 6})
    assert effects(change)["x"] == pytest.approx(2 * coefficients(reply)["x"] + coefficients(reply)["I(x > 5)"])


def test_elasticities_of_a_logged_outcome_are_those_of_the_outcome_itself():
    reply = fit(DATA, "log(y) ~ log(x) + z")
    slopes = coefficients(reply)
    assert effects(ask("effects", DATA, reply["fitted"], scale="elasticity"))["x"] == pytest.approx(slopes["log(x)"])
    assert effects(ask("effects", DATA, reply["fitted"], scale="semi_elasticity"))["z"] == pytest.approx(slopes["z"])
    refusal("invalid_request", ask, "effects", DATA, fit(DATA, "sqrt(y) ~ x")["fitted"], scale="elasticity")
