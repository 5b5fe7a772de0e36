"""Effects of every family against brute-force counterfactuals and a numerical delta method."""

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats

from estimators import FitwireError
from tests.estimators.brute_force import OFFSET, brute_force
from tests.estimators.post.counterfactuals import assert_match
from tests.estimators.simulated import (
    OUTCOMES,
    REGRESSORS,
    WEIGHTED_VARIANTS,
    assert_same,
    close,
    column,
    effects,
    fit,
    margins,
    model_of,
    note_codes,
    predictions,
    survey,
)

QUESTIONS = {
    "from_to": {"variables": ["x", "z"], "change": {"from": 0.5, "to": 2}},
    "between_levels": {"variables": ["g"], "change": {"from": "c", "to": "b"}},
    "step": {"variables": ["x", "z", "d"], "change": {"step": 0.7}},
    "slope_of_a_dummy": {"variables": ["d"], "change": "slope"},
    "ratio": {"variables": ["d", "g"], "scale": "ratio"},
    "ratio_of_a_step": {"variables": ["x"], "change": {"step": -0.5}, "scale": "ratio", "by": ["d"]},
    "odds_ratio": {"variables": ["d"], "scale": "odds_ratio", "at": {"x": [0, 1]}, "differences": "reference"},
    "elasticity": {"variables": ["x", "z"], "scale": "elasticity"},
    "elasticity_at": {"variables": ["x"], "scale": "elasticity", "at": {"x": [2], "g": ["b"]}},
    "semi_elasticity": {"variables": ["x", "z"], "scale": "semi_elasticity"},
    "at": {"variables": ["x", "d"], "at": {"x": [0, 2], "g": ["c"]}, "differences": "reference"},
    "step_at": {"variables": ["x"], "change": {"step": 1}, "at": {"x": [0, 2]}},
    "by": {"variables": ["x", "d"], "by": ["region"], "differences": "pairwise"},
    "means": {"means": True},
    "means_by_at": {"variables": ["x", "g"], "means": True, "by": ["d"], "at": {"z": [3]}, "differences": "reference"},
    "elasticity_at_means": {"variables": ["x", "z"], "scale": "elasticity", "means": True},
}


@pytest.mark.parametrize(("variant", "weights"), WEIGHTED_VARIANTS)
def test_default_effects(variant, weights):
    rows = fit(survey(), model_of(variant, weights=weights, vcov="robust"), effects=True)["effects"]
    outcomes = range(4) if OUTCOMES[variant.partition("-")[0]] == "grade" else [None]
    changes = [("x", None), ("z", None), ("d", 1), ("g", "b"), ("g", "c")]
    labels = [(row["variable"], row.get("to"), row.get("outcome")) for row in rows]
    assert labels == [(*change, outcome) for change in changes for outcome in outcomes]
    assert_match(rows, brute_force(variant, weights))


@pytest.mark.parametrize("question", QUESTIONS)
@pytest.mark.parametrize("kind", OUTCOMES)
def test_every_question(kind, question):
    asked, model = QUESTIONS[question], model_of(kind, weights="sampling")
    has_no_odds = question == "odds_ratio" and kind in ("ols", "poisson", "negbin")
    if has_no_odds or (kind == "clogit" and asked.get("means")):
        with pytest.raises(FitwireError) as refusal:
            effects(survey(), model, **asked)
        assert refusal.value.code == "invalid_request"
        return
    reply = effects(survey(), model, **asked)
    assert bool(reply["differences"]) == ("differences" in asked)
    assert {row["scale"] for row in reply["effects"]} == {asked.get("scale", "difference")}
    assert_match(reply["effects"] + reply["differences"], brute_force(kind, "sampling"), means=asked.get("means"))


@pytest.mark.parametrize("kind", [kind for kind in OUTCOMES if kind != "mlogit"])
def test_an_offset_counts_in_predictions_and_has_no_row(kind):
    model, truth = model_of(kind, REGRESSORS + OFFSET, "frequency", vcov="robust"), brute_force(kind, "frequency", True)
    rows = effects(survey(), model)["effects"]
    assert "exposure" not in {row["variable"] for row in rows}
    assert_match(rows, truth)
    assert_match(effects(survey(), model, variables=["x"], at={"exposure": [2]})["effects"], truth)


@pytest.mark.parametrize("kind", OUTCOMES)
def test_newdata_is_unweighted_and_unfiltered_and_skips_incomplete_rows(kind):
    new = survey(12, seed=5)
    given = new[["x", "z", "d", "g", "set", "region"]].copy()
    given.loc[len(given)] = [None, 1.0, 0, "a", 99, "north"]
    reply = effects(survey(), model_of(kind, weights="sampling", where="firm >= 0"), given, by=["region"])
    assert_match(reply["effects"], brute_force(kind, "sampling"), newdata=new)
    assert "rows_dropped" in note_codes(reply)
    assert reply["sample"]["used"] == len(survey())


def test_a_variable_in_both_a_term_and_the_offset_acts_through_both():
    data = survey()
    plain, shifted = (model_of("poisson", f"x + log(z){extra}") for extra in ("", " + offset(log(z))"))
    for asked in ({}, {"scale": "elasticity"}, {"change": {"step": 1}}, {"change": {"from": 1, "to": 2}}):
        assert_same(effects(data, shifted, **asked)["effects"], effects(data, plain, **asked)["effects"])


@pytest.mark.parametrize("kind", OUTCOMES)
@pytest.mark.parametrize(
    "respelled", ["scale(x) + I(center(x)^2) + log(z) + d + g + center(x):d", "x + square + log(z) + d + g + cross"]
)
def test_another_spelling_of_the_model_has_the_same_effects(kind, respelled):
    data = survey().assign(square=survey().x ** 2 / 100, cross=survey().x * survey().d)
    questions = [{}, {"variables": ["x"], "change": {"step": 1}, "at": {"d": [0, 1]}, "unconditional": True}]
    for asked in questions + ([] if kind == "clogit" else [{"means": True}]):
        found, expected = (
            effects(data, model_of(kind, terms), **asked)["effects"] for terms in (respelled, REGRESSORS)
        )
        assert_same(found, expected, 1e-6)
    new = survey(12, seed=5)
    for ask, field in ((margins, "margins"), (predictions, "predictions")):
        found, expected = (ask(data, model_of(kind, terms), new)[field] for terms in (respelled, REGRESSORS))
        assert_same(found, expected, 1e-6, ignore=["statistic"])


def test_without_derived_columns_the_effects_are_those_of_statsmodels():
    data = survey().assign(square=survey().x ** 2)
    peer = sm.Probit(data.yes, sm.add_constant(data[["x", "square"]])).fit(disp=0).get_margeff()
    rows = effects(data, model_of("probit", "x + square", derived_columns=False))["effects"]
    assert column(rows) == close(peer.margeff)
    assert column(rows, "std_error") == close(peer.margeff_se, 1e-5)


@pytest.mark.parametrize("absorbed", ["", " | firm"])
def test_elasticities_of_a_logged_outcome_are_those_of_the_outcome_itself(absorbed):
    data, model = survey(), {"type": "ols", "formula": "log(amount) ~ x + log(z)" + absorbed}
    x, z = fit(data, model)["coefficients"][-2:]
    for field in ("estimate", "std_error"):
        elasticities = column(effects(data, model, scale="elasticity")["effects"], field)
        assert elasticities == close([x[field] * data.x.mean(), z[field]])
        semi = column(effects(data, model, scale="semi_elasticity")["effects"], field)
        assert semi == close([x[field], z[field] * (1 / data.z).mean()])


@pytest.mark.parametrize("unconditional", [False, True])
def test_absorbed_effects_give_the_effects_of_dummies(unconditional):
    asked = {"variables": ["x", "z", "d", "g"], "by": ["region"], "unconditional": unconditional}
    found, expected = (
        effects(survey(), model_of("ols", REGRESSORS + firms, "sampling"), **asked)["effects"]
        for firms in (" | firm", " + factor(firm)")
    )
    assert_same(found, expected)


def test_a_ratio_is_tested_on_the_log_scale():
    (row,) = effects(survey(), model_of("poisson", "x + d"), variables=["d"], scale="ratio")["effects"]
    coefficient = fit(survey(), model_of("poisson", "x + d"))["coefficients"][-1]
    assert row["estimate"] == close(np.exp(coefficient["estimate"]))
    assert row["statistic"] == close(coefficient["statistic"])
    assert row["p_value"] == close(2 * stats.norm.sf(abs(coefficient["statistic"])))


@pytest.mark.parametrize("unconditional", [False, True])
@pytest.mark.parametrize(
    ("kind", "asked"),
    [
        ("ols", {"variables": ["x"]}),
        ("ols", {"variables": ["d", "g"]}),
        ("ols", {"variables": ["x"], "change": {"step": 0.3}}),
        ("poisson", {"variables": ["d"], "scale": "ratio"}),
        ("poisson", {"variables": ["x"], "scale": "semi_elasticity"}),
    ],
)
def test_a_difference_that_is_zero_by_construction_has_no_test(kind, asked, unconditional):
    model = model_of(kind, "x + d + g", "sampling")
    reply = effects(survey(), model, by=["year"], differences="pairwise", unconditional=unconditional, **asked)
    assert np.abs(column(reply["differences"])).max() < 1e-12
    assert {row["p_value"] for row in reply["differences"]} == {None}
    assert "not_estimable" in note_codes(reply)


@pytest.mark.parametrize(
    "asked",
    [
        {"variables": ["x"], "scale": "ratio"},
        {"variables": ["g"], "scale": "elasticity"},
        {"variables": ["g"], "change": {"step": 1}},
        {"variables": ["x"], "change": {"step": 1}, "scale": "semi_elasticity"},
        {"differences": "pairwise"},
        {"unconditional": True, "means": True},
        {"unconditional": True, "newdata": survey()},
    ],
)
def test_questions_that_make_no_sense_are_refused(asked):
    with pytest.raises(FitwireError) as refusal:
        effects(survey(), model_of("logit"), **asked)
    assert refusal.value.code == "invalid_request"


@pytest.mark.parametrize(
    ("terms", "held"), [("x + x:g | g", "g"), ("x + x:d | firm:d", "d"), ("x + x:size | firm + year", "size")]
)
def test_a_variable_that_the_absorbed_effects_hold_has_no_effect(terms, held):
    data, model = survey().assign(size=survey().firm / 4), model_of("ols", terms)
    for reply in (effects(data, model), effects(None, fit(data, model)["fitted"], data)):
        assert {row["variable"] for row in reply["effects"] if row["estimate"] is not None} == {"x"}
        assert any(note["code"] == "not_estimable" and held in note["names"] for note in reply["notes"])
