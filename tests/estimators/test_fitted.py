"""The portable model: the same answers anywhere, from any release, with no rows inside."""

import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import estimators
from estimators import FitwireError
from estimators.fitted import Fitted, FittedVariable
from tests.estimators import portable
from tests.estimators.simulated import (
    VARIANTS,
    assert_same,
    effects,
    fit,
    leaves,
    margins,
    model_of,
    predictions,
    survey,
    wald,
)

STORED = {path.stem: json.loads(path.read_text()) for path in Path(__file__).parent.glob("fitted_format_1/*.json")}
MODELS = {variant: model_of(variant, weights="frequency", cluster=["firm"]) for variant in VARIANTS}


def through_javascript(value):
    if not (node := shutil.which("node")):
        pytest.skip("Node.js is not installed.")
    script = "process.stdout.write(JSON.stringify(JSON.parse(require('fs').readFileSync(0, 'utf8'))))"
    text = json.dumps(value, allow_nan=False, sort_keys=True)
    return json.loads(subprocess.run([node, "-e", script], input=text.encode(), capture_output=True, check=True).stdout)


@pytest.fixture(scope="module")
def travelled():
    models = {name: fit(survey(), model)["fitted"] for name, model in MODELS.items()}
    return through_javascript(models | {name: portable.fitted(name) for name in portable.MODELS})


@pytest.mark.parametrize("variant", VARIANTS)
def test_after_javascript_it_answers_as_a_fresh_fit_does(travelled, variant):
    def everything(model):
        data, new = survey(), survey(4, seed=5)
        averages = [effects(data, model), margins(data, model, by=["region"]), margins(data, model, new, at={"d": [1]})]
        return [*averages, predictions(data, model, new), wald(data, model, terms=["g"])]

    assert_same(everything(travelled[variant]), everything(MODELS[variant]), 1e-12)


@pytest.mark.parametrize("name", portable.MODELS)
def test_every_field_survives_javascript(travelled, name):
    new = portable.new_rows()
    assert portable.answers(travelled[name], new) == portable.answers(portable.fitted(name), new)


def test_levels_too_long_for_a_float_survive_javascript():
    data = survey().assign(code=2**60 + survey().year % 3)
    model = model_of("ols", "factor(code)")
    fitted = through_javascript(fit(data, model)["fitted"])
    assert_same(predictions(None, fitted, data.head(9)), predictions(data, model, data.head(9)))


@pytest.mark.parametrize("name", portable.MODELS)
def test_a_stored_model_of_format_1_keeps_its_answers(name):
    found, expected = portable.answers(STORED[name]["fitted"], STORED[name]["newdata"]), STORED[name]["answers"]
    # Replies may gain fields, and notes may be reworded.
    found, expected = leaves(found), leaves(expected)
    assert_same({place: found.get(place) for place in expected}, expected, 1e-9, ["notes"])


def test_the_stored_models_use_every_field():
    models = [stored["fitted"] for stored in STORED.values()]
    variables = [variable for model in models for variable in model["variables"]]
    for parts, shape in ((models, Fitted), (variables, FittedVariable)):
        assert {field for part in parts for field in part if part[field]} == set(shape.model_fields)


@pytest.mark.parametrize("model", [*MODELS.values(), model_of("ols", "x | set", cluster=["set"])], ids=str)
def test_it_holds_no_rows(model):
    model = model | {"cluster": ["set"]}
    small, large = (leaves(fit(survey(sets), model)["fitted"]) for sets in (80, 200))
    assert small.keys() == large.keys()
    # A column is centred on a typical value, which may be one that occurs; no row's outcome is ever kept.
    assert set(small.values()).isdisjoint(survey().amount)


@pytest.mark.parametrize("field", ["theta", "root", "shift", "scale", "variables", "levels", "dropped", "aliases"])
def test_a_damaged_model_is_refused(field):
    stored = STORED["empty_cell"]
    with pytest.raises(FitwireError, match="damaged"):
        predictions(None, stored["fitted"] | {field: stored["fitted"][field][:-1]}, stored["newdata"])


@pytest.mark.parametrize(
    "other",
    [survey().head(100), pd.concat([survey()] * 2), survey().assign(x=survey().x + 0.1), survey().assign(frequency=1)],
    ids=["fewer rows", "more rows", "other values", "other weights"],
)
def test_data_other_than_the_estimation_data_is_refused(other):
    with pytest.raises(FitwireError, match="newdata"):
        effects(other, fit(survey(), MODELS["logit"])["fitted"])


def test_means_need_no_rows_when_at_sets_every_regressor():
    result = estimators.fit(survey(), "yes ~ x", type="logit")
    intercept, slope = result.coefficients["estimate"]
    margin = estimators.load(result.fitted).margins(at={"x": [2]}, means=True)["estimate"].item()
    assert margin == pytest.approx(1 / (1 + np.exp(-intercept - 2 * slope)))


def test_data_with_a_reassigned_category_is_not_the_estimation_data():
    data = survey()
    fitted = estimators.fit(data, "yes ~ g", type="logit").fitted
    with pytest.raises(estimators.FitwireError, match="other values"):
        estimators.load(fitted, data.assign(g=data["g"].mask(data.index < 30, data["g"].iloc[0]))).effects()


def test_the_library_predicts_the_rows_of_an_absorbed_model():
    absorbed, dummies = (estimators.fit(survey(), formula) for formula in ("amount ~ x | g", "amount ~ x + g"))
    np.testing.assert_allclose(absorbed.predict()["estimate"], dummies.predict()["estimate"])


def test_a_number_that_two_levels_spell_is_refused():
    rows = {"version": ["1.1", "1.10", "2.5", "beta", "rc", "dev", "lts"] * 2, "y": range(14)}
    result = estimators.fit(pd.DataFrame(rows), "y ~ version")
    assert result.predict({"version": [2.5]})["estimate"].item() == pytest.approx(5.5)
    with pytest.raises(FitwireError, match="cannot tell"):
        result.predict({"version": [1.1]})
