"""Work past a limit is refused before it is done, and long work can be stopped."""

import tracemalloc

import numpy as np
import pytest

from estimators.control import Control, controlled
from tests.estimators.hard.asking import ask, coefficients, fit, refusal

_random = np.random.default_rng(0)
NAMES = [f"x{i}" for i in range(60)]
DATA = {name: _random.normal(size=100) for name in ["y", *NAMES]}
MODEL = {"type": "ols", "formula": "y ~ ."}


def refused_early(code, function, *arguments, **options):
    """The refusal, once it is known to have taken few steps and little memory."""
    steps = []
    tracemalloc.start()
    try:
        with controlled(Control(checkpoint=lambda: steps.append(1))):
            error = refusal(code, function, *arguments, **options)
        assert tracemalloc.get_traced_memory()[1] < 50e6
    finally:
        tracemalloc.stop()
    assert len(steps) < 100
    return error


EXPLOSIVE = {
    "stars": "*".join(NAMES[:40]),
    "degree": ".^20",
    "crossed": "(.^2):(.^2)",
    "cancelling": "+".join([".^2 - .^2"] * 500),
    "huge factor": f"I({'+'.join(['x1'] * 2000)}):.^2",
    "long": "x1 + " * 30_000 + "x2",
}


@pytest.mark.parametrize("case", EXPLOSIVE)
def test_an_explosive_formula_is_refused(case):
    assert "FITWIRE_MAX_" in refused_early("too_large", fit, DATA, f"y ~ {EXPLOSIVE[case]}").detail


@pytest.mark.parametrize("term", ["(" * 999 + "x1" + ")" * 999, "-" * 999 + "x1", "x1^" * 999 + "2", "x1*" * 999 + "2"])
def test_deep_nesting_is_refused(term):
    assert "nested" in refusal("invalid_formula", fit, DATA, f"y ~ I({term})").detail


def test_a_long_sum_is_not_deep():
    summed = coefficients(fit(DATA, f"y ~ I({'+'.join(['x1'] * 2000)})"), "statistic")
    assert list(summed.values()) == pytest.approx(list(coefficients(fit(DATA, "y ~ x1"), "statistic").values()))


@pytest.mark.parametrize(
    ("rows", "formula", "kind", "code"),
    [
        (50, "y ~ id", "ols", "too_few_rows"),
        (5000, "y ~ id", "ols", "too_large"),
        (50, "id ~ y", "mlogit", "invalid_outcome"),
        (5000, "id ~ y", "mlogit", "too_large"),
    ],
)
def test_an_identifier_is_told_so(rows, formula, kind, code):
    data = {"id": [f"u{i}" for i in range(rows)], "y": np.arange(rows) % 7}
    error = refused_early(code, fit, data, formula, kind)
    assert (error.names, "identifier" in error.detail) == (["id"], True)


def test_crossed_categories_are_counted_before_they_are_built():
    data = {name: _random.integers(0, 300, 3000) for name in "yabc"}
    assert "Columns" in refused_early("too_large", fit, data, "y ~ C(a):C(b):C(c)").detail


OVERSIZED = {
    "grid": ("margins", MODEL, {"at": {name: [0, 1] for name in NAMES}}),
    "grid by groups": ("margins", MODEL, {"at": {"x1": list(range(2000))}, "by": ["x2"]}),
    "pairwise margins": ("margins", MODEL, {"at": {"x1": list(range(5000))}, "differences": "pairwise"}),
    "pairwise effects": ("effects", MODEL, {"at": {"x1": list(range(200))}, "by": ["x2"], "differences": "pairwise"}),
    "bootstrap": ("fit", MODEL | {"vcov": "bootstrap", "bootstrap": {"reps": 10**9}}, {}),
    "terms": ("tests", MODEL, {"terms": ["x1"] * 10_000}),
    "models": ("compare", [MODEL] * 100, {}),
}


@pytest.mark.parametrize("case", OVERSIZED)
def test_an_oversized_request_is_refused(case):
    operation, model, options = OVERSIZED[case]
    assert "FITWIRE_MAX_" in refused_early("too_large", ask, operation, DATA, model, **options).detail


@pytest.mark.parametrize(
    ("operation", "model", "options"),
    [
        ("fit", MODEL | {"vcov": "bootstrap"}, {}),
        ("margins", MODEL, {"at": {"x1": list(range(500))}}),
        ("tests", MODEL, {"terms": ["x1"] * 500}),
        ("tests", MODEL, {"restrictions": ["+".join(NAMES)] * 5}),
    ],
)
def test_long_work_can_be_stopped(operation, model, options):
    steps = iter(range(200))

    def checkpoint():
        if next(steps, None) is None:
            raise TimeoutError

    with controlled(Control(checkpoint=checkpoint)), pytest.raises(TimeoutError):
        ask(operation, DATA, model, **options)
