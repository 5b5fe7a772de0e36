"""A precomputed square or product gives the effects of the same term written in the formula."""

import numpy as np
import pytest

from tests.estimators.hard.asking import ask, coefficients, effects, fit, notes, refusal


def sample(rows=300, seed=0):
    random = np.random.default_rng(seed)
    x, z = random.uniform(-2, 5, rows), random.integers(0, 30, rows) * 1.0
    data = {"x": x, "z": z, "d": random.integers(0, 2, rows), "e": random.integers(0, 2, rows)}
    return data | {"g": random.choice(list("abc"), rows), "y": x + random.logistic(size=rows) * 2 > 1}


def derived(reply):
    return {note["names"][0]: set(note["names"][1:]) for note in reply["notes"] if note["code"] == "derived_column"}


DATA = sample()
X, Z, D, E, G = (DATA[name] for name in "xzdeg")
CASES = {
    "square": ("x + p", {"p": X**2}, "x + x^2"),
    "square first": ("p + z", {"p": Z**2 / 100}, "z + z^2"),
    "cube alone": ("x + p", {"p": -(X**3) / 7}, "x + x^3"),
    "chain": ("r + p + x + q", {"p": X**2, "q": X**3, "r": X**4}, "x + x^2 + x^3 + x^4"),
    "product": ("x + z + p", {"p": X * Z}, "x * z"),
    "dummies": ("p + d + e", {"p": D * E}, "d * e"),
    "three-way": ("x + d + e + p + q", {"p": X * D, "q": X * D * E}, "x * d + e + x:d:e"),
    "level": ("x + g + p", {"p": X * (G == "b")}, "x + g + x:I(g == 'b')"),
    "transform": ("log1p(z) + p", {"p": np.log1p(Z) ** 2}, "log1p(z) + log1p(z)^2"),
    "centred": ("center(x) + p", {"p": (X - X.mean()) ** 2}, "x + x^2"),
    "interacted": ("(x + p) * d", {"p": X**2}, "(x + x^2) * d"),
}
STORAGE = {
    "double": lambda values: values,
    "single": lambda values: values.astype(np.float32),
    "six digits": lambda values: [f"{value:.6g}" for value in values],
}


@pytest.mark.parametrize("storage", STORAGE)
@pytest.mark.parametrize("case", CASES)
def test_effects_follow_the_parents(case, storage):
    formula, columns, written = CASES[case]
    stored = {name: STORAGE[storage](values) for name, values in columns.items()}
    reply, expected = fit(DATA | stored, f"y ~ {formula}", "logit"), fit(DATA, f"y ~ {written}", "logit")
    assert derived(reply).keys() == columns.keys() <= coefficients(reply).keys()
    for field in ("estimate", "std_error"):
        assert effects(reply, field) == pytest.approx(effects(expected, field), rel=1e-4)
    for options in ({"means": True}, {"at": {next(iter(effects(reply))): [1]}}):
        ours, theirs = (ask("margins", None, each["fitted"], DATA, **options)["margins"] for each in (reply, expected))
        assert ours[0]["estimate"] == pytest.approx(theirs[0]["estimate"], rel=1e-4)


def test_it_can_be_switched_off_and_is_not_set_alone():
    data = DATA | {"p": X**2}
    apart = fit(data, "y ~ x + p", derived_columns=False)
    assert effects(apart) == pytest.approx({name: coefficients(apart)[name] for name in "xp"})
    error = refusal("invalid_request", ask, "margins", data, fit(data, "y ~ x + p")["fitted"], at={"p": [4]})
    assert error.names == ["p", "x"]


def test_one_exception_among_many_rows_makes_it_a_column_of_its_own():
    data = sample(20_000)
    data["p"] = data["x"] ** 2
    data["p"][12_346] *= 1.001
    assert derived(fit(data, "y ~ x + p")) == {}


def test_a_product_that_is_rarely_above_zero_is_found():
    data = sample(20_000)
    data["d"] = np.isin(np.arange(20_000), [5, 6, 7001, 7002, 19_001])
    assert derived(fit(data | {"p": data["d"] * data["x"]}, "y ~ x + d + p")) == {"p": {"x", "d"}}


def test_twins_that_barely_vary_are_told_apart():
    random = np.random.default_rng(1)
    start = random.uniform(1.6e9, 1.7e9, 300)
    data = DATA | {"start": start, "end": start + random.uniform(0, 3600, 300), "p": start**2}
    data["latitude"] = random.uniform(59.9100, 59.9102, 300)
    assert derived(fit(data, "y ~ end + start + p + latitude")) == {"p": {"start"}}


@pytest.mark.parametrize("seed", range(10))
def test_unrelated_columns_are_left_alone(seed):
    random = np.random.default_rng(seed)
    data = sample(150, seed) | {f"b{i}": random.random(150) < 0.3 for i in range(12)}
    data |= {f"above{i}": data["z"] > i for i in (5, 10, 20)} | {f"t{i}": random.random(150) + 1.7e9 for i in range(4)}
    data |= {"near": data["x"] ** 2 + random.normal(size=150) / 1000, "year": random.integers(2019, 2022, 150)}
    assert "derived_column" not in notes(fit(data, "y ~ ."))


def test_a_product_with_a_centred_derived_column_still_gets_an_answer():
    data = DATA | {"p": X**2, "q": (X**2 - np.mean(X**2)) * Z}
    assert derived(fit(data, "y ~ x + z + center(p) + q"))["p"] == {"x"}


@pytest.mark.parametrize("seed", range(5))
def test_a_product_is_found_among_many_columns(seed):
    random = np.random.default_rng(seed)
    data = {f"x{i}": random.normal(3, size=400) for i in range(150)}
    a, b, c = random.choice(list(data), 3, replace=False)
    data |= {"p": data[a] * data[b] / 3, "q": data[c] ** 3, "y": random.normal(size=400)}
    assert derived(fit(data, "y ~ .")) == {"p": {a, b}, "q": {c}}
