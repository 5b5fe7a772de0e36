"""Formulas follow R. The expected columns are those of R's model.matrix, in our spelling."""

import numpy as np
import pytest

from tests.estimators.hard.asking import coefficients, fit, refusal

_random = np.random.default_rng(0)
DATA = {name: _random.uniform(1, 3, 80) for name in "yabc"}
DATA |= {"g": _random.choice(list("pqr"), 80), "h": _random.choice(list("uv"), 80)}
COLUMNS = {
    "a*b*c": "1 a b c a:b a:c b:c a:b:c",
    "a:b + c": "1 c a:b",
    "b + a:b": "1 b b:a",
    "(a + b + c)^2": "1 a b c a:b a:c b:c",
    "(a + b)**5": "1 a b a:b",
    "(a + b):c": "1 a:c b:c",
    "a * b:c": "1 a b:c a:b:c",
    "a*b - a": "1 b a:b",
    "a*b - b:a": "1 a b",
    "a + a + a:a": "1 a",
    "a - a + a": "1 a",
    "0 + a": "a",
    "a - 1": "a",
    "-1 + a": "a",
    "0 + a + 1": "1 a",
    "1": "1",
    ". - h - c": "1 a b g[q] g[r]",
    "(. - g - h)^2 - a:c": "1 a b c a:b b:c",
    "g*h": "1 g[q] g[r] h[v] g[q]:h[v] g[r]:h[v]",
    "0 + g + h": "g[p] g[q] g[r] h[v]",
    "0 + a + h": "a h[u] h[v]",
    "a:g": "1 a:g[p] a:g[q] a:g[r]",
    "a + a:g": "1 a a:g[q] a:g[r]",
    "g + g:a": "1 g[q] g[r] g[p]:a g[q]:a g[r]:a",
    "g + g:h": "1 g[q] g[r] g[p]:h[v] g[q]:h[v] g[r]:h[v]",
    "0 + h:g": "h[u]:g[p] h[v]:g[p] h[u]:g[q] h[v]:g[q] h[u]:g[r] h[v]:g[r]",
    "factor(h) * a + offset(b)": "1 h[v] a h[v]:a",
}


@pytest.mark.parametrize(("right", "columns"), COLUMNS.items())
def test_columns_are_those_of_r(right, columns):
    reply = fit(DATA, f"y ~ {right}")
    assert list(coefficients(reply)) == columns.replace("1", "(Intercept)").split()
    assert reply["dropped_terms"] == []


A, B = DATA["a"], DATA["b"]


@pytest.mark.parametrize(
    ("written", "name", "values"),
    [
        ("a^2", "I(a^2)", A**2),
        ("I(a ** 2)", "I(a^2)", A**2),
        ("I(-a^2)", "I(-a^2)", -(A**2)),
        ("I(2^-a)", "I(2^-a)", 2**-A),
        ("I(a^b^2)", "I(a^b^2)", A ** (B**2)),
        ("I(a-b-1)", "I(a - b - 1)", A - B - 1),
        ("I(a / b*2)", "I(a/b * 2)", A / B * 2),
        ("np.log( a )", "log(a)", np.log(A)),
        ("log1p(sqrt(abs(a-2)))", "log1p(sqrt(abs(a - 2)))", np.log1p(np.abs(A - 2) ** 0.5)),
        ("I(!a>2|b>2&a>b)", "I(!a > 2 | b > 2 & a > b)", ~(A > 2) | ((B > 2) & (A > B))),
        ("I(a-mean(b))", "I(a - mean(b))", A - B.mean()),
        ("center(exp(a))", "center(exp(a))", np.exp(A) - np.exp(A).mean()),
        ("scale(a)", "scale(a)", (A - A.mean()) / A.std(ddof=1)),
    ],
)
def test_a_calculation_has_its_name_and_value(written, name, values):
    slope, intercept = np.polyfit(values.astype(float), DATA["y"], 1)
    assert coefficients(fit(DATA, f"y ~ {written}")) == pytest.approx({"(Intercept)": intercept, name: slope})


@pytest.mark.parametrize(
    ("formula", "character", "advice"),
    [
        ("y a", 3, "`~` was expected"),
        ("y ~ a +", 8, "a name or a value"),
        ("y ~ (a + b", 11, "opened at character 5"),
        ("y ~ my income", 8, "backticks"),
        ("y ~ `a", 5, "not closed"),
        ("y ~ a + lgo(b)", 9, "Did you mean 'log'?"),
        ("y ~ a / b", 7, "I(...)"),
        ("y ~ a - b", 7, "I(a - b)"),
        ("y ~ (a - 1)^2", 5, "I(...)"),
        ("y ~ a + 2019", 9, "backticks"),
        ("y ~ a + False", 9, "backticks"),
        ("y ~ C(g, 1)", 8, "`categories`"),
        ("y ~ I(1 < a < 2)", 13, "chained"),
        ("y ~ I('a')", 7, "backticks"),
        ("y ~ a + y", 9, "outcome"),
        ("y ~ __import__('os')", 5, "no function"),
    ],
)
def test_a_mistake_is_located_and_explained(formula, character, advice):
    detail = refusal("invalid_formula", fit, DATA, formula).detail
    assert f"at character {character}," in detail
    assert advice in detail


@pytest.mark.parametrize(("formula", "character"), [("y ~ a + log(incme)", 13), ("y ~ . - incme", 9)])
def test_a_misspelt_column_gets_the_nearest_name(formula, character):
    error = refusal("unknown_column", fit, DATA | {"income": A * B}, formula)
    assert error.names == ["incme"]
    assert f"character {character} " in error.detail
    assert "Did you mean 'income'?" in error.detail


def test_the_dot_leaves_out_columns_with_another_job():
    reply = fit(DATA, "y ~ . - g | h", cluster=["g"], weights={"column": "c", "kind": "analytic"})
    assert list(coefficients(reply)) == ["a", "b"]


@pytest.mark.parametrize("formula", ["y ~ 0", "y ~ 1 | g", "y ~ 0 + offset(a)"])
def test_a_formula_without_coefficients_is_refused(formula):
    assert "no coefficient" in refusal("invalid_formula", fit, DATA, formula).detail
