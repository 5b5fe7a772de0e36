"""How restrictions name coefficients."""

import numpy as np
import pytest

from tests.estimators.hard.asking import ask, coefficients, fit, notes, refusal

_random = np.random.default_rng(0)
DATA = {name: _random.uniform(1, 3, 200) for name in ("y", "x", "z", "alpha")}
DATA |= {"g": _random.choice(["a", "b c", "d-1 (old)"], 200), "m": _random.choice(["at home", "work", "x]"], 200)}
DATA |= {"twice": 2 * DATA["x"], "count": _random.geometric(0.2, 200), "grade": _random.integers(1, 4, 200)}
LINEAR = fit(DATA, "y ~ x + x^2 + log(x) + z * g + x:z + twice")
B = coefficients(LINEAR)


def restrict(reply, *restrictions, **options):
    return ask("tests", model=reply["fitted"], restrictions=restrictions, **options)


@pytest.mark.parametrize(
    ("restriction", "value"),
    [
        ("x = z", B["x"] - B["z"]),
        ("(Intercept) == 1", B["(Intercept)"] - 1),
        ("-x / (2 * `I(x^2)`) = 0", -B["x"] / (2 * B["I(x^2)"])),
        ("I(x^2) = 0", B["I(x^2)"]),
        ("I(x ** 2) = 0", B["I(x^2)"]),
        ("np.log( x ) = 0", B["log(x)"]),
        ("exp(z) = 1", np.expm1(B["z"])),
        ("z:x + x:z", 2 * B["x:z"]),
        ("g[b c]-g[d-1 (old)]", B["g[b c]"] - B["g[d-1 (old)]"]),
        ("g[b c]:z", B["z:g[b c]"]),
    ],
)
def test_a_coefficient_is_found_in_any_spelling(restriction, value):
    assert restrict(LINEAR, restriction)["estimates"][0]["estimate"] == pytest.approx(value)


def test_a_bare_power_is_arithmetic_and_says_so():
    reply = restrict(LINEAR, "x^2 = 0")
    assert reply["estimates"][0]["estimate"] == pytest.approx(B["x"] ** 2)
    assert notes(reply)["power_of_coefficient"] == ["I(x^2)"]


@pytest.mark.parametrize(
    ("restrictions", "code", "advice"),
    [
        (["g[b cc] = 0"], "unknown_column", "Did you mean 'g[b c]'?"),
        (["I(z^2) = 0"], "unknown_column", "no coefficient 'I(z^2)'"),
        (["twice = 0"], "unknown_column", "dropped"),
        (["x > 0"], "invalid_formula", "character 3"),
        (["x = z = 0"], "invalid_formula", "chained"),
        (["x - x = 1"], "invalid_request", "restricts no coefficient"),
        (["x = 0", "2 * x = 1"], "invalid_request", "contradict"),
        (["x / (z - z) = 0"], "non_finite", "undefined"),
    ],
)
def test_a_mistake_is_explained(restrictions, code, advice):
    assert advice in refusal(code, restrict, LINEAR, *restrictions).detail


def test_terms_and_redundant_restrictions_give_the_f_test_of_the_smaller_model():
    reply = restrict(LINEAR, "g[b c] = g[d-1 (old)]", terms=["g", "g:z"])
    small, large = fit(DATA, "y ~ x + x^2 + log(x) + x * z")["statistics"], LINEAR["statistics"]
    expected = (small["deviance"] / large["deviance"] - 1) * large["df_residual"] / 4
    assert (reply["joint"]["statistic"], reply["joint"]["df"]) == (pytest.approx(expected), 4)
    assert "redundant_restriction" in notes(reply)


def test_multinomial_coefficients_go_by_outcome_and_the_base_is_zero():
    reply = fit(DATA, "m ~ x * z + log(x)", "mlogit")
    b = {(row["outcome"], row["term"]): row["estimate"] for row in reply["coefficients"]}
    rows = restrict(reply, "[work]x = [at home]x", "[x]]log(x) = [work] z:x")["estimates"]
    assert [row["estimate"] for row in rows] == pytest.approx([b["work", "x"], b["x]", "log(x)"] - b["work", "x:z"]])
    assert "each equation" in refusal("invalid_request", restrict, reply, "x = 0").detail
    assert "Did you mean 'work'?" in refusal("unknown_level", restrict, reply, "[wrok]x = 0").detail


def test_cutpoints_can_be_restricted():
    reply = fit(DATA, "grade ~ x", "ologit")
    low, high = (row["estimate"] for row in reply["statistics"]["cutpoints"])
    assert restrict(reply, "2|3 - 1|2 = 1")["estimates"][0]["estimate"] == pytest.approx(high - low - 1)


def test_a_name_that_two_parameters_share_is_refused():
    reply = fit(DATA, "count ~ alpha", "negbin")
    assert refusal("invalid_request", restrict, reply, "alpha = 0").names == ["alpha"]
    statistic = coefficients(reply, "statistic")["alpha"]
    assert restrict(reply, terms=["alpha"])["joint"]["statistic"] == pytest.approx(statistic**2)
