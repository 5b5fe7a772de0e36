"""Average predictions of every family against brute force."""

import pytest

from tests.estimators.brute_force import brute_force
from tests.estimators.post.counterfactuals import assert_match
from tests.estimators.simulated import OUTCOMES, VARIANTS, close, column, fit, margins, model_of, survey


@pytest.mark.parametrize("variant", VARIANTS)
def test_at_by_and_differences(variant):
    model = model_of(variant, weights="frequency", cluster=["firm"])
    reply = margins(survey(), model, at={"x": [0, 2]}, by=["region"], differences="pairwise")
    cells = [(row["at"]["x"], row["by"]["region"]) for row in reply["margins"] if not row.get("outcome")]
    assert cells == [(x, region) for x in (0, 2) for region in ("north", "south", None)]
    assert len(reply["differences"]) == len(reply["margins"]) * 5 / 2
    assert_match(reply["margins"] + reply["differences"], brute_force(variant, "frequency"), cluster=["firm"])


@pytest.mark.parametrize("kind", [kind for kind in OUTCOMES if kind != "clogit"])
def test_means(kind):
    reply = margins(survey(), model_of(kind, weights="sampling"), means=True, by=["g", "d"], at={"z": [1]})
    assert_match(reply["margins"], brute_force(kind, "sampling"), means=True)


@pytest.mark.parametrize("kind", OUTCOMES)
def test_newdata(kind):
    new = survey(12, seed=5)
    reply = margins(survey(), model_of(kind, weights="sampling"), new, by=["g"], differences="reference")
    assert {row["versus"]["by"]["g"] for row in reply["differences"]} == {"a"}
    assert_match(reply["margins"] + reply["differences"], brute_force(kind, "sampling"), newdata=new)


@pytest.mark.parametrize("kind", ["ols", "lpm", "logit", "poisson"])
def test_canonical_links_reproduce_the_mean_of_each_group(kind):
    expected = survey().groupby("g")[OUTCOMES[kind]].mean().to_numpy()
    assert column(margins(survey(), model_of(kind), by=["g"])["margins"]) == close(expected)


@pytest.mark.parametrize("kind", ["ols", "probit", "mlogit", "ologit", "negbin"])
def test_a_fitted_model_needs_no_rows_when_every_regressor_is_set(kind):
    fitted = fit(survey(), model_of(kind, weights="sampling"))["fitted"]
    reply = margins(None, fitted, at={"x": [0, 1], "z": [2], "d": [1], "g": ["a", "c"]})
    assert_match(reply["margins"], brute_force(kind, "sampling"))
