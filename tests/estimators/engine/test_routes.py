"""Answers do not depend on how the rows are split up, nor on the shortcuts that large data takes."""

import numpy as np
import pandas as pd
import pytest

from estimators.control import Control, controlled
from tests.estimators.simulated import (
    OUTCOMES,
    VARIANTS,
    assert_same,
    effects,
    fit,
    model_of,
    predictions,
    repeated,
    survey,
)

MODELS = {variant: model_of(variant, weights="frequency", cluster=["firm"]) for variant in VARIANTS} | {
    "absorbed": model_of("ols", "x + z | firm + year:d", "sampling", cluster=["firm", "g"]),
    "instruments": model_of("ols", "d | year | x ~ z + yes", "analytic", vcov="robust"),
    "leverages": model_of("logit", vcov="hc3"),
    "choice sets": model_of("clogit", weights="sampling"),
}


def everything(data, model):
    asked = {"variables": ["x"], "by": ["region"], "differences": "reference", "unconditional": True}
    rows = predictions(data, model)["predictions"][0]
    return [fit(data, model, effects=True, diagnostics=True), effects(data, model, **asked), rows]


@pytest.mark.parametrize("name", MODELS)
def test_block_size_and_threads_do_not_matter(name):
    expected = everything(survey(), MODELS[name])
    for rows, threads in ((23, 1), (61, 3)):
        with controlled(Control(block_rows=rows, threads=threads)):
            assert_same(everything(survey(), MODELS[name]), expected)


@pytest.mark.parametrize("kind", ["ols", "mlogit", "ologit", "negbin", "clogit"])
def test_blocks_of_one_row(kind):
    data, model = survey(25), model_of(kind, "x + d", vcov="robust")
    expected = fit(data, model, effects=True)
    with controlled(Control(block_rows=1, threads=1)):
        assert_same(fit(data, model, effects=True), expected)


ARRANGEMENTS = {
    "shuffled": lambda rows, _: rows.sample(frac=1, random_state=0),
    "sorted by outcome": lambda rows, outcome: rows.sort_values(outcome),
}


@pytest.fixture(scope="module")
def counted():
    """A few rows that stand for 35,000, of which a dozen have the dummy `rare`: thinning will miss them."""
    common, rare = survey(), survey().query("set < 9")
    rows = [common.assign(rare=0, frequency=common.frequency * 64), rare.assign(frequency=1, set=rare["set"] + 100)]
    rows[1]["rare"] = np.arange(len(rare)) % 4 > 0
    return pd.concat(rows, ignore_index=True).astype({"rare": int})


@pytest.fixture(scope="module")
def large(counted):
    rows = repeated(counted.assign(set=counted["set"] * 10))
    assert len(rows) > 32_000
    return rows


@pytest.mark.parametrize("arrangement", ARRANGEMENTS)
@pytest.mark.parametrize("variant", VARIANTS)
def test_large_data_gives_the_answer_of_its_few_distinct_rows(counted, large, variant, arrangement):
    rows = ARRANGEMENTS[arrangement](large, OUTCOMES[variant.partition("-")[0]])
    regressors, vcov = "x + I(x^2) + g + rare", "robust" if arrangement == "shuffled" else "classical"
    expected = fit(counted, model_of(variant, regressors, "frequency", vcov=vcov), effects=True)
    found = fit(rows, model_of(variant, regressors, vcov=vcov), effects=True)
    assert_same(found, expected, 1e-6, ignore=["model", "sample", "p_value"])


@pytest.mark.parametrize("kind", ["logit", "probit", "mlogit", "ologit", "poisson", "negbin"])
def test_a_pattern_that_repeats_in_step_with_the_thinning_does_no_harm(kind):
    pattern, model = survey().head(64).sort_values(OUTCOMES[kind]), model_of(kind, "x + z", vcov="robust")
    pattern = pattern.iloc[np.arange(64).reshape(16, 4).T.ravel()]
    expected = fit(pattern.assign(frequency=1024), model_of(kind, "x + z", "frequency", vcov="robust"))
    assert_same(fit(pd.concat([pattern] * 1024), model), expected, 1e-6, ignore=["model", "sample", "p_value"])


@pytest.mark.parametrize("kind", ["ols", "logit", "poisson"])
@pytest.mark.parametrize("gap", [1e-2, 1e-5, 0])
def test_large_data_with_nearly_or_wholly_collinear_columns(counted, large, kind, gap):
    found, expected = (
        fit(rows.assign(twin=rows.x + gap * rows.z), model_of(kind, "x + twin + d", weights))
        for rows, weights in ((large, None), (counted, "frequency"))
    )
    assert found["dropped_terms"] == ([] if gap else ["twin"])
    assert_same(found, expected, 1e-6, ignore=["model", "sample", "p_value"])
