"""No text makes a formula, a filter or a restriction fail other than by a refusal."""

from contextlib import suppress
from datetime import date

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from estimators.errors import FitwireError
from estimators.formula.expressions import parse_filter
from estimators.formula.syntax import spelled
from tests.estimators.hard.asking import ask, effects, fit, fuzzing

_random = np.random.default_rng(0)
DATA = {"y": _random.normal(size=30), "x": _random.uniform(1, 2, 30), "b": _random.random(30) < 0.5}
DATA |= {"g": ["p", "q", "r", None, "p"] * 6, "k": [1, 2, 3] * 10, "d": [date(2020, 1, 1 + i % 7) for i in range(30)]}
MODELS = [fit(DATA, "y ~ x * g + log(x) + b")["fitted"], fit(DATA, "k ~ x + b", "mlogit")["fitted"]]

NAMES = ["x", "x", "b", "g", "k", "d", "`x`", "."]
VALUES = ["0", "1", "2", "-1", ".5", "1e308", "9" * 30, "true", "'p'", "''", "'2020-01-03'"]
COEFFICIENTS = ["g[q]", "x:g[r]", "[2]x", "[1]b", "[3] `x`", "(Intercept)"]
OPERATORS = ["+", "+", "-", "*", "/", ":", "^", "==", "!=", "<", ">=", "&", "|", "~"]
FUNCTIONS = ["", "", "I", "I", "log", "exp", "sqrt", "abs", "mean", "center", "scale", "factor", "offset", "is_missing"]
SHAPES = [*(f"{{}} {op} {{}}" for op in OPERATORS), *(f"{name}({{}})" for name in FUNCTIONS), "-{}", "!{}", "{} in []"]
SHAPES += ["{} not in [{}, 'p']"]


def texts(atoms):
    grammatical = st.recursive(
        st.sampled_from(atoms), lambda inner: st.builds(str.format, st.sampled_from(SHAPES), inner, inner), max_leaves=6
    )
    soup = st.lists(st.sampled_from([*atoms, *OPERATORS, *FUNCTIONS, *"()[],`'\"\\ \n"]), max_size=8).map("".join)
    return st.one_of(grammatical, grammatical.map("I({})".format), soup, st.text(max_size=8))


@fuzzing(400)
@given(st.sampled_from(["y ~ {}", "y ~ x + {}", "{} ~ x", "y ~ x | {}"]), texts(NAMES * 2 + VALUES), st.booleans())
def test_any_formula(template, text, as_category):
    try:
        reply = fit(DATA, template.format(text), categories={"k": {}} if as_category else {})
    except FitwireError:
        return
    assert effects(ask("effects", DATA, reply["fitted"])) == pytest.approx(effects(reply))


@fuzzing(400)
@given(texts(NAMES + VALUES))
def test_any_filter(text):
    with suppress(FitwireError):
        assert ask("tabulate", DATA, rows="k", where=text)["total"] <= 30
        assert spelled(parse_filter(spelled(parse_filter(text)))) == spelled(parse_filter(text))


@fuzzing(400)
@given(st.sampled_from(MODELS), texts(["x", "b", *COEFFICIENTS, *VALUES]), st.sampled_from(["restrictions", "terms"]))
def test_any_restriction(model, text, field):
    with suppress(FitwireError):
        assert ask("tests", model=model, **{field: [text]})["joint"]["df"] >= 1
