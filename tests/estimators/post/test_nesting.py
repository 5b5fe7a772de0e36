"""Comparing models: common rows, nesting by span, and the choice between likelihood ratio and Wald."""

import pytest
import statsmodels.formula.api as smf

from tests.estimators.brute_force import brute_force
from tests.estimators.simulated import (
    VARIANTS,
    assert_same,
    close,
    compare,
    fit,
    model_of,
    note_codes,
    survey,
    wald,
)

SMALL = "x + I(x^2) + log(z) + d"


def only_test(data, *models):
    (test,) = compare(data, *models)["tests"]
    return {name: value for name, value in test.items() if name != "models"}


@pytest.mark.parametrize("kind", ["logit", "probit", "mlogit", "ologit", "oprobit", "poisson", "negbin", "clogit"])
def test_classical_likelihoods_get_the_likelihood_ratio(kind):
    small, large = brute_force(kind, terms=("x",)), brute_force(kind)
    test = only_test(survey(), model_of(kind, vcov="classical"), model_of(kind, "x", vcov="classical"))
    assert (test["method"], test["df"]) == ("likelihood_ratio", large.k - small.k)
    assert test["statistic"] == close(2 * (large.objective(large.beta) - small.objective(small.beta)))


@pytest.mark.parametrize("variant", VARIANTS)
def test_other_covariances_get_the_wald_test_of_the_extra_terms(variant):
    small, large = model_of(variant, SMALL, cluster=["firm"]), model_of(variant, cluster=["firm"])
    assert_same(only_test(survey(), small, large), wald(survey(), large, terms=["g", "x:d"])["joint"])


@pytest.mark.parametrize(
    ("small", "large"),
    [
        ("year", "C(year)"),
        ("I(x + z)", "x + z"),
        ("0 + x", "x + z"),
        ("x", "0 + g + x"),
        ("1", "x"),
        ("x + x:d", "x * d * z"),
        ("I(g == 'b')", "g + I(g == 'c')"),
        ("x + I(2 * x)", "z + x"),
    ],
)
@pytest.mark.filterwarnings("ignore:.*rank-deficient")
def test_nesting_goes_by_span_and_gives_the_f_test(small, large):
    data = survey().assign(x=survey().x + 50)
    restricted, full = (smf.ols(f"amount ~ {terms}", data) for terms in (small, large))
    statistic, p_value, df = full.fit().compare_f_test(restricted.fit())
    test = only_test(data, model_of("ols", small), model_of("ols", large))
    assert [test["statistic"], test["p_value"], test["df"]] == close([statistic, p_value, df])


@pytest.mark.parametrize("rest", [" | firm + year", " + offset(z)", " | z ~ exposure + yes"])
def test_models_that_share_absorbed_effects_offsets_or_instruments(rest):
    small, large = (model_of("ols", terms + rest, vcov="robust") for terms in ("x", "x + I(x^2) + g"))
    assert_same(only_test(survey(), small, large), wald(survey(), large, terms=["I(x^2)", "g"])["joint"])


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (model_of("ols", "x"), model_of("ols", "z + d")),
        (model_of("ols", "log(z)"), model_of("ols", "z + d")),
        (model_of("ols", "x"), model_of("ols", "I(2 * x)")),
        (model_of("ols", "x"), model_of("ols", "0 + x + z + d")),
        (model_of("logit", "x"), model_of("probit", "x + z")),
        (model_of("ols", "x"), model_of("ols", "x + z", "analytic")),
        (model_of("ols", "x | firm"), model_of("ols", "x + z | year")),
        (model_of("poisson", "x"), model_of("poisson", "x + d + offset(z)")),
        (model_of("logit", "x"), model_of("logit", formula="d ~ x + z")),
    ],
)
def test_models_that_are_not_nested_get_a_note_and_no_test(first, second):
    reply = compare(survey(), first, second)
    assert (reply["tests"], note_codes(reply)) == ([], {"not_nested"})


def test_all_models_use_the_rows_that_every_one_can():
    data = survey().assign(z=survey().z.mask(survey().firm == 2))
    models = [model_of("logit", "x", where="year != 1"), model_of("logit", "x + z"), model_of("logit", "x + z + d")]
    reply, common = compare(data, *models), data.query("firm != 2 and year != 1")
    assert [test["models"] for test in reply["tests"]] == [[0, 1], [1, 2]]
    for found, model in zip(reply["fits"], models, strict=True):
        assert found["sample"]["used"] == len(common)
        assert_same(found, fit(common, model), ignore=["sample", "notes"])
