"""A dropped column sends a fit through other coordinates. Nothing that is built on the fit may notice."""

import numpy as np
import pytest

from tests.estimators.simulated import (
    OUTCOMES,
    VARIANTS,
    assert_same,
    close,
    column,
    compare,
    effects,
    fit,
    margins,
    model_of,
    predictions,
    survey,
    wald,
)

DATA = survey().assign(twin=3 * survey().x - 2)


def everything(model, small):
    return [
        fit(DATA, model, effects=True, diagnostics=True),
        fit(DATA, model | {"vcov": "bootstrap", "bootstrap": {"reps": 4}}),
        effects(DATA, model, variables=["z"], by=["d"], scale="elasticity", unconditional=True),
        predictions(DATA, model, DATA.head(30))["predictions"],
        wald(DATA, model, terms=["z", "x"]),
        compare(DATA, small, model)["tests"],
    ]


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_collinear_column_changes_nothing(variant):
    found, expected = (
        everything(*(model_of(variant, each, "frequency", cluster=["firm"]) for each in (terms, "x")))
        for terms in ("x + twin + z", "x + z")
    )
    assert found[0]["dropped_terms"] == ["twin"]
    assert_same(found, expected, 1e-6, ["model", "notes", "dropped_terms"])


@pytest.mark.parametrize("variant", ["ols", "probit", "poisson", "logit-nls", "logit-firth"])
def test_leverages_ignore_it(variant):
    found, expected = (fit(DATA, model_of(variant, terms, vcov="hc3")) for terms in ("x + twin + z", "x + z"))
    assert_same(found["coefficients"], expected["coefficients"])


def test_a_collinear_exogenous_column_among_instruments():
    found, expected = (fit(DATA, model_of("ols", f"{terms} | z ~ yes + exposure")) for terms in ("x + twin", "x"))
    assert_same(found, expected, ignore=["model", "notes", "dropped_terms"])


@pytest.mark.parametrize("kind", [kind for kind in OUTCOMES if kind != "clogit"])
@pytest.mark.parametrize("empty", ["a0", "c0", "c1"])
def test_only_averages_that_need_an_empty_cell_are_null(kind, empty):
    data = survey(200).assign(cell=lambda rows: rows.g + rows.d.astype(str)).query("cell != @empty")
    crossed = margins(data, model_of(kind, "x + g * d"), at={"g": ["a", "b", "c"], "d": [0, 1]})["margins"]
    cells = margins(data, model_of(kind, "x + cell"), at={"cell": sorted(set(data.cell))})["margins"]
    lacking = np.array([f"{row['at']['g']}{row['at']['d']}" == empty for row in crossed])
    for field in ("estimate", "std_error"):
        assert np.isnan(column(crossed, field)[lacking]).all()
        assert column(crossed, field)[~lacking] == close(column(cells, field))


@pytest.mark.parametrize("absorbed", ["firm", "firm + year"])
def test_large_absorbed_effects_are_not_a_perfect_fit(absorbed):
    model = model_of("ols", f"x | {absorbed}")
    found = fit(DATA.assign(amount=DATA.amount + 3e7 * DATA.firm), model)["coefficients"]
    assert_same(found, fit(DATA, model)["coefficients"], 1e-5)
