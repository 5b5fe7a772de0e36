"""The bootstrap: seeded, near the sandwich, and open about failed replicates."""

import numpy as np
import pytest

from estimators import FitwireError
from estimators.control import Control, controlled
from tests.estimators.simulated import (
    VARIANTS,
    assert_same,
    column,
    fit,
    model_of,
    note_codes,
    parameter_rows,
    repeated,
    survey,
)


def bootstrapped(model, reps, seed=0):
    return model | {"vcov": "bootstrap", "bootstrap": {"reps": reps, "seed": seed}}


def errors(data, model):
    return column(parameter_rows(fit(data, model)), "std_error")


def assert_near_the_sandwich(data, model):
    # With 150 replicates an error is known to about 6%. Resampling the wrong unit is off by 100%: see `twins`.
    assert errors(data, bootstrapped(model, 150)) == pytest.approx(errors(data, model | {"vcov": "robust"}), rel=0.25)


@pytest.fixture(scope="module")
def twins():
    """Every row about four times over, with `original` as the cluster."""
    data = survey(200)
    return repeated(data.assign(original=data["set"], frequency=4))


@pytest.mark.parametrize("variant", VARIANTS)
def test_rows_are_resampled_with_their_weights(variant):
    assert_near_the_sandwich(survey(200), model_of(variant, "x", "frequency" if "firth" in variant else "sampling"))


@pytest.mark.parametrize("variant", ["ols", "probit", "clogit"])
@pytest.mark.parametrize("weights", [None, "frequency"])
def test_whole_clusters_are_resampled(twins, variant, weights):
    assert_near_the_sandwich(twins, model_of(variant, "x", weights, cluster=["original"]))


@pytest.mark.parametrize("terms", ["x | year", "x | original", "1 | x ~ I(x + z)"])
def test_absorbed_effects_and_instruments(twins, terms):
    assert_near_the_sandwich(twins, model_of("ols", terms, cluster=["original"]))


def test_huge_frequencies():
    assert_near_the_sandwich(survey().assign(frequency=survey().frequency * 10**7), model_of("logit", "x", "frequency"))


@pytest.mark.parametrize("cluster", [None, ["firm"]])
@pytest.mark.parametrize("variant", ["ols", "logit-firth", "ologit", "negbin", "clogit"])
def test_frequency_weights_draw_what_repeated_rows_draw(variant, cluster):
    found, expected = (
        fit(data, bootstrapped(model_of(variant, "x + d", weights, cluster=cluster), 8), effects=True)
        for data, weights in ((survey(), "frequency"), (repeated(survey()), None))
    )
    assert_same(found, expected, 1e-6, ["model", "sample"])


def test_the_seed_alone_decides_the_draws():
    data, model = survey(4000), model_of("logit", "x + z + factor(firm)")
    with controlled(Control(threads=1)):
        alone = errors(data, bootstrapped(model, 4, seed=5))
    with controlled(Control(threads=3, block_rows=1000)):
        assert errors(data, bootstrapped(model, 4, seed=5)) == pytest.approx(alone, rel=1e-6)
    assert errors(data, bootstrapped(model, 4, seed=6)) != pytest.approx(alone, rel=1e-2)


@pytest.mark.parametrize(("kind", "chance"), [("ols", np.exp(-3)), ("logit", 1 - (1 - np.exp(-1)) * (1 - np.exp(-2)))])
def test_replicates_that_lose_a_rare_dummy_or_are_separated_by_it_are_counted(kind, chance):
    data = survey().sort_values("yes").assign(rare=0)
    data.loc[data.index[[0, -1, -2]], "rare"] = 1
    reply = fit(data, bootstrapped(model_of(kind, "x + rare"), 300))
    failed = reply["inference"]["bootstrap"]["failed"]
    assert abs(failed - 300 * chance) < 3 * np.sqrt(300 * chance * (1 - chance))
    assert "bootstrap_failures" in note_codes(reply)
    assert reply["coefficients"][-1]["std_error"] < 2


def test_a_bootstrap_that_mostly_fails_is_refused():
    data = survey().assign(code=np.minimum(np.arange(len(survey())), 6))
    with pytest.raises(FitwireError, match="replicates could not be fitted"):
        fit(data, bootstrapped(model_of("ols", "factor(code)"), 30))
