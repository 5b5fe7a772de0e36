"""Separation is refused exactly when a full linear program, written apart from the engine's, finds it."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linprog
from scipy.special import expit

from estimators.errors import FitwireError
from tests.estimators.hard.asking import coefficients, fit, fuzzing, refusal

KINDS = ["logit", "probit", "mlogit", "ologit", "oprobit", "poisson", "clogit"]
SET_SIZE = 3


def conditions(kind, x, y):
    """Rows of A such that the likelihood never falls along d exactly when A d >= 0."""
    if kind == "clogit":
        return np.repeat(x[y == 1], SET_SIZE, axis=0) - x
    ones = np.column_stack([np.ones(len(y)), x])
    if kind == "poisson":
        return np.vstack([-ones, ones[y > 0]])
    y = np.unique(y, return_inverse=True)[1]
    unit = np.eye(y.max() + 1)
    if kind in ("ologit", "oprobit"):
        return np.vstack([np.hstack([-x, unit[y]])[y < y.max()], np.hstack([x, -unit[y - 1]])[y > 0]])
    return np.array([np.kron(unit[j] - other, row) for j, row in zip(y, ones, strict=True) for other in unit])


def is_separated(kind, x, y):
    """By Stiemke's lemma, no direction gains exactly when some positive weights make the conditions cancel."""
    a = conditions(kind, x, y)
    return a.size > 0 and linprog(np.zeros(len(a)), A_eq=a.T, b_eq=np.zeros(a.shape[1]), bounds=(1, None)).status == 2


def random_problem(seed):
    random = np.random.default_rng(seed)
    kind, rows = KINDS[seed % len(KINDS)], SET_SIZE * random.integers(4, 13)
    a, b, d, g = (random.integers(0, size, rows) for size in (7, 4, 2, 3))
    terms = {"a": a, "b": b, "d": d, "g": np.eye(3)[g], "a:d": a * d, "I(a^2)": a * a, "g:b": np.eye(3)[g] * b[:, None]}
    formulas = ["a", "a + b", "a + b + d", "g + a", "a + d + a:d", "a + I(a^2) + d", "g + b + g:b", "g + d"]
    formula = formulas[random.integers(len(formulas))]

    def matrix(names):
        held = [terms[term] for term in formula.split(" + ") if set(term) & set("abdg") <= set(names)]
        return np.column_stack([np.zeros(rows), *held])

    x = matrix("abdg")
    index = x @ random.normal(size=x.shape[1])
    index = (index - index.mean()) / (index.std() or 1) * random.choice([0.5, 2, 5]) + random.logistic(size=rows)
    if kind == "clogit":
        y = np.eye(SET_SIZE, dtype=int)[index.reshape(-1, SET_SIZE).argmax(axis=1)].ravel()
    elif kind == "poisson":
        y = random.poisson(2, rows) * (index > 1.5)
    else:
        y = np.digitize(index, [0] if kind in ("logit", "probit") else [-1, 1])
    origin, unit = random.choice([0, 0, 2000, 1.7e9]), 2.0 ** random.choice([0, 0, -40, 40])
    data = {"y": y, "a": (a + origin) * unit, "b": b, "d": d, "g": np.array(list("pqr"))[g]}
    data["set"] = np.arange(rows) // SET_SIZE
    return kind, data, f"y ~ {formula}", matrix


@fuzzing(150)
@given(st.integers(0, 2**32))
def test_random_problems_agree_with_a_full_linear_program(seed):
    kind, data, formula, matrix = random_problem(seed)
    y, names = data["y"], None
    if len(set(y)) < 2:
        return
    try:
        fit(data, formula, kind, **({"group": "set"} if kind == "clogit" else {}))
    except FitwireError as error:
        if error.code != "separation":
            raise
        names = set(error.names)
    assert (names is not None) == is_separated(kind, matrix("abdg"), y)
    if names is not None:
        assert is_separated(kind, matrix(names), y)
        assert not any(is_separated(kind, matrix(names - {name}), y) for name in names)
        if kind in ("logit", "probit", "mlogit"):
            penalised = fit(data, formula, "mlogit" if kind == "mlogit" else "logit", method="firth")
            assert None not in coefficients(penalised, "std_error").values()


@pytest.fixture
def overlapping():
    random = np.random.default_rng(1)
    x, z = random.normal(size=(2, 300))
    data = {"x": x, "z": z, "g": np.resize(["east", "north", "west"], 300), "d": np.resize([0, 1], 300)}
    return data | {"y": (x + random.logistic(size=300) > 0) * 1, "m": random.integers(1, 4, 300)}


@pytest.mark.parametrize("level", ["east", "west"], ids=["reference", "other"])
@pytest.mark.parametrize(
    ("kind", "outcome", "value"),
    [("logit", "y", 1), ("mlogit", "m", 2), ("ologit", "m", 3), ("poisson", "m", 0), ("negbin", "c", 0)],
)
def test_an_empty_cell_is_named_and_each_way_out_works(overlapping, kind, outcome, value, level):
    data, formula = overlapping | {"c": overlapping["m"] ** 4}, f"{outcome} ~ x + g + z"
    data[outcome] = np.where(data["g"] == level, value, data[outcome])
    error = refusal("separation", fit, data, formula, kind)
    assert error.names == ["g"]
    assert f"Where g is '{level}'" in error.detail
    assert fit(data, formula, kind, where=f'g != "{level}"')["sample"]["used"] == 200
    assert fit(data, formula, kind, categories={"g": {"labels": {level: "north"}}})["sample"]["used"] == 300
    assert ("firth" in error.detail) == (kind in ("logit", "mlogit"))


def test_an_empty_cell_of_an_interaction_names_both_variables(overlapping):
    overlapping["y"][(overlapping["g"] == "east") & (overlapping["d"] == 0)] = 0
    error = refusal("separation", fit, overlapping, "y ~ x + g * d", "logit")
    assert error.names == ["g", "d"]
    assert "Where g is 'east' and d is 0, the outcome is never 1" in error.detail
    assert fit(overlapping, "y ~ x + g + d", "logit")["dropped_terms"] == []


def test_a_combination_is_named_without_the_bystanders(overlapping):
    overlapping["y"] = overlapping["x"] + overlapping["z"] > 0.3
    assert refusal("separation", fit, overlapping, "y ~ g + x + d + z", "probit").names == ["x", "z"]


def test_the_culprits_are_found_among_many_regressors():
    data = {f"x{i}": values for i, values in enumerate(np.random.default_rng(3).normal(size=(60, 1000)))}
    assert refusal("separation", fit, data | {"y": data["x7"] > data["x41"]}, "y ~ .", "logit").names == ["x7", "x41"]


def test_only_ways_out_that_apply_are_offered(overlapping):
    data = overlapping | {"y": overlapping["y"] * overlapping["d"]}
    detail = refusal("separation", fit, data, "y ~ d", "logit", weights={"column": "m", "kind": "sampling"}).detail
    assert detail.endswith("Ways out: leave those rows out with `where`; or remove the variable.")


def test_firth_on_an_empty_cell_adds_a_half_to_every_count():
    data = {"d": [0] * 8 + [1] * 5, "y": [0] * 5 + [1] * 8}
    slope = coefficients(fit(data, "y ~ d", "logit", method="firth"))["d"]
    assert slope == pytest.approx(np.log((5.5 / 0.5) / (3.5 / 5.5)))


@pytest.mark.parametrize("code", [9999, 999999999, 1e15])
@pytest.mark.parametrize("count", [1, 30, 200])
@pytest.mark.parametrize("kind", ["logit", "probit"])
def test_a_missing_code_on_the_side_of_the_slope_changes_nothing(overlapping, kind, count, code):
    clean = fit({name: values[count:] for name, values in overlapping.items()}, "y ~ x + z", kind)
    overlapping["x"][:count], overlapping["y"][:count] = code, 1
    assert coefficients(fit(overlapping, "y ~ x + z", kind)) == pytest.approx(coefficients(clean), rel=1e-5)


@pytest.mark.parametrize("code", [9999, 999999999])
@pytest.mark.parametrize("count", [1, 30, 200])
def test_a_missing_code_against_the_slope_still_has_a_maximum(overlapping, count, code):
    x, y = overlapping["x"], overlapping["y"]
    x[:count], y[:count] = code, 0
    intercept, slope = coefficients(fit(overlapping, "y ~ x", "logit")).values()
    residuals = y - expit(intercept + slope * x)
    assert [residuals.sum(), residuals @ x] == pytest.approx([0, 0], abs=1e-4)


def test_separation_that_leans_on_a_missing_code_is_found():
    z = np.tile(np.arange(10.0), 2)
    data = {"x": np.append(np.arange(10) % 3, [999999999] * 10), "z": z, "y": z > np.repeat([2, 6], 10)}
    assert refusal("separation", fit, data, "y ~ x + z", "logit").names == ["x", "z"]


@pytest.mark.parametrize("gap", [1e-2, 1e-5, 1e-7])
def test_one_narrow_overlap_is_enough_for_a_fit(gap):
    x = np.append(np.linspace(-1, 1, 40), [-gap, gap])
    y = np.append(x[:40] > 0, [1, 0])
    slope = coefficients(fit({"x": x, "y": y}, "y ~ x", "logit"))["x"]
    assert (y - expit(slope * x)) @ x == pytest.approx(0, abs=1e-4 * gap)
    assert refusal("separation", fit, {"x": x, "y": x > 0}, "y ~ x", "logit").names == ["x"]


@pytest.mark.parametrize("formula", ["t + t2 + t3", "I(t^3) + I(t^2) + t", "t + I(t^2) + I(t^3)"])
def test_separation_by_a_cubic_in_years_is_found(formula):
    t = np.resize(np.arange(2000.0, 2021), 210)
    data = {"t": t, "t2": t**2, "t3": t**3, "y": (t - 2003.5) * (t - 2010.5) * (t - 2016.5) > 0}
    assert "t" in refusal("separation", fit, data, f"y ~ {formula}", "logit").names


def test_one_separated_row_among_many_is_found():
    random = np.random.default_rng(2)
    data = {"x": random.normal(size=40_000), "y": random.integers(0, 2, 40_000), "rare": np.arange(40_000) == 12_345}
    assert refusal("separation", fit, data, "y ~ x + rare", "logit").names == ["rare"]
