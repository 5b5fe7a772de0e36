"""Every kind of model, from the form to its sentences. Expected figures are published, or from statsmodels."""

from importlib.resources import files
from typing import get_args

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from playwright.sync_api import expect
from statsmodels.discrete.conditional_models import ConditionalLogit
from statsmodels.miscmodels.ordinal_model import OrderedModel

from estimators.options import ModelType


def test_every_model_type_is_offered(bench):
    assert {option.get_attribute("value") for option in bench["#type option"].all()} == set(get_args(ModelType))


def test_from_a_csv_to_a_plotted_effect(bench, survey):
    bench.upload(survey, "smoker")
    bench.tick("x", "union")
    assert bench.fit()["model"] == {"type": "logit", "formula": "smoker ~ x + union", "event": "yes"}
    fit = smf.logit("y ~ x + union", survey.assign(y=(survey.smoker == "yes") * 1)).fit(disp=0)
    effects = fit.get_margeff(dummy=True)
    (slope, change), (first, second) = 100 * effects.margeff, 100 * effects.conf_int()
    assert bench.sentences() == [
        f"x, per unit more: probability of (smoker = yes) {slope:.1f} percentage points higher, "
        f"95% interval {first[0]:.1f} to {first[1]:.1f} higher.",
        f"union 1 rather than 0: probability of (smoker = yes) {-change:.1f} percentage points lower, "
        f"95% interval {-second[1]:.1f} to {-second[0]:.1f} lower.",
    ]
    expect(bench["#caveat"]).to_contain_text("associations")
    assert 0 <= float(bench["#curve-from"].input_value()) - survey.x.min() <= 0.01
    for shown in ("#effects-plot img", "#table table", "#curve-plot img", "#crosstab table"):
        expect(bench[shown].first).to_be_visible()


def test_wooldridges_multinomial_logit(bench):
    bench.sample("keane")
    assert any(
        sentence.startswith("black 1 rather than 0: probability of work 4.3 percentage points lower, 95% interval")
        for sentence in bench.sentences()
    )
    expect(bench["#table"]).to_contain_text("0.311")
    expect(bench["#table-hint"]).to_contain_text("not changes in probability")
    before = bench.sentences()
    bench.choose("Base outcome", "work")
    assert bench.fit()["model"]["categories"]["status"]["reference"] == "work"
    expect(bench["#table"]).to_contain_text("0.311")
    expect(bench["#facts"]).to_contain_text("Base outcome work")
    assert bench.sentences() == before


@pytest.mark.parametrize("kind", ["Linear (OLS)", "Linear probability", "Logit", "Probit"])
def test_every_binary_model_speaks_in_points(bench, kind):
    bench.sample("football")
    bench.choose("Kind of model", kind)
    bench.fit()
    assert "probability of (picked = 1) 15.4 percentage points higher" in bench.sentences()[0]
    expect(bench["#crosstab"]).to_contain_text("58.6")


def test_the_event_turns_the_sign_and_the_cross_table(bench, survey):
    bench.upload(survey, "party")
    bench.tick("union")
    shares = pd.crosstab(survey.party, survey.union, normalize="columns")
    for event, direction in ("left", "lower"), ("right", "higher"):
        bench.choose("Event to model", event)
        bench.fit()
        gap = shares.loc[event, 1] - shares.loc[event, 0]
        assert f"(party = {event}) {100 * abs(gap):.1f} percentage points {direction}" in bench.sentences()[0]
        assert f"{gap:.4f}" in bench["#crosstab"].inner_text().replace("\N{MINUS SIGN}", "-")


@pytest.mark.parametrize(("kind", "link"), [("Ordered logit", "logit"), ("Ordered probit", "probit")])
def test_an_ordered_outcome_takes_its_order(bench, survey, kind, link):
    bench.upload(survey, "rating", kind)
    bench.tick("union")
    bench.press("Fit model")
    expect(bench["#field-problem"]).to_contain_text("Put the outcomes in order")
    bench.press("Move high down")
    bench.page.keyboard.press("Enter")
    bench.tick("This order is right")
    assert bench.fit()["model"]["categories"] == {"rating": {"order": ["low", "mid", "high"]}}
    expect(bench["#facts"]).to_contain_text("low < mid < high")
    ranks = survey.rating.map({"low": 0, "mid": 1, "high": 2}).to_numpy()
    fit = OrderedModel(ranks, survey[["union"]].to_numpy(), distr=link).fit(method="bfgs", disp=0)
    before, after = 100 * fit.predict(np.array([[0.0], [1.0]]))[:, 0]
    assert f"probability of low {after - before:.1f} percentage points higher" in bench.sentences()[0]


@pytest.mark.parametrize(("kind", "peer"), [("Poisson", smf.poisson), ("Negative binomial", smf.negativebinomial)])
def test_counts_are_not_probabilities(bench, survey, kind, peer):
    bench.upload(survey, "visits", kind)
    bench.tick("x")
    bench.fit()
    fit = peer("visits ~ x", survey).fit(disp=0)
    slope = fit.params["x"] * fit.predict().mean()
    assert bench.sentences()[0].startswith(f"x, per unit more: expected count of visits {slope:.3f} higher,")
    expect(bench["#crosstab"]).to_be_hidden()


def test_conditional_logit_asks_for_its_choice_set(bench):
    random = np.random.default_rng(3)
    trips = pd.DataFrame({"trip": np.arange(450) // 3, "price": random.normal(size=450).round(3)})
    utility = random.gumbel(size=450) - trips.price
    trips["chosen"] = (utility == utility.groupby(trips.trip).transform("max")) * 1
    bench.upload(trips, "chosen", "Conditional logit")
    bench.tick("price")
    bench.press("Fit model")
    expect(bench.field("Choice set")).to_have_attribute("aria-invalid", "true")
    bench.choose("Choice set", "trip")
    bench.fit()
    beta = ConditionalLogit(trips.chosen, trips[["price"]], groups=trips.trip).fit(disp=0).params["price"]
    odds = np.exp(beta * trips.price)
    share = odds / odds.groupby(trips.trip).transform("sum")
    points = -100 * beta * (share * (1 - share)).mean()
    expected = f"own price, per unit more: probability of being chosen {points:.1f} percentage points lower"
    assert bench.sentences()[0].startswith(expected)
    expect(bench["#no-curve"]).to_contain_text("cancels")


def test_a_logged_outcome_with_absorbed_effects(bench, survey):
    bench.upload(survey)
    bench.field("Formula").fill("log(wage) ~ union | firm")
    bench.fit()
    beta = smf.ols("np.log(wage) ~ union + C(firm)", survey).fit().params["union"]
    (sentence,) = bench.sentences()
    assert sentence.startswith(f"union 1 rather than 0: log(wage) {beta:.3f} higher,")
    assert sentence.endswith(f"that is wage about {100 * np.expm1(beta):.1f}% higher.")
    expect(bench["#caveat"]).to_contain_text("the effects of firm held fixed")
    expect(bench["#no-curve"]).to_be_visible()


def test_instruments(bench, survey):
    bench.upload(survey)
    bench.field("Formula").fill("wage ~ 1 | educ ~ near")
    bench.fit()
    ratio = survey.wage.cov(survey.near) / survey.educ.cov(survey.near)
    assert bench.sentences()[0].startswith(f"educ, per unit more: wage {ratio:#.3g} higher,")
    expect(bench["#result-title"]).to_have_text("Two-stage least squares of wage")


def test_references_dates_and_effects_that_do_not_exist(bench, survey):
    bench.upload(survey, "wage")
    bench.tick("region", "day")
    bench.choose("Reference level of region", "vs south")
    bench.fit()
    changes = [sentence.split(":")[0] for sentence in bench.sentences()]
    assert changes == ["region east rather than south", "region north rather than south", "day, per day later"]
    assert bench["#curve-from"].input_value() == survey.day.min()

    bench.field("Formula").fill("wage ~ I(x > 0)")
    bench.fit()
    assert bench.sentences() == ["x, per unit more: wage has no estimate; the note above says why."]
    expect(bench["#effect-notes"]).to_contain_text("comparison")

    bench.field("Formula").fill("wage ~ 1")
    bench.fit()
    expect(bench["#no-effects"]).to_be_visible()


def test_filter_weights_clusters_and_confidence(bench, survey):
    bench.upload(survey, "wage")
    bench.tick("educ")
    bench.field("Only rows where").fill('region != "east"')
    bench.open_options()
    choices = {"Weights": "w", "Kind of weights": "Sampling", "Cluster by": "firm", "Confidence": "90%"}
    for label, option in choices.items():
        bench.choose(label, option)
    bench.fit()
    rows = survey[survey.region != "east"]
    fit = smf.wls("wage ~ educ", rows, weights=rows.w).fit(
        cov_type="cluster", cov_kwds={"groups": rows.firm}, use_t=True
    )
    low, high = fit.conf_int(0.1).loc["educ"]
    assert bench.sentences()[0].endswith(f"90% interval {low:#.3g} to {high:#.3g} higher.")
    expect(bench["#facts"]).to_contain_text("clustered by firm (60 clusters)")
    expect(bench["#curve-hint"]).to_contain_text("may reach beyond the filtered rows")


def test_the_curve_follows_its_controls_without_refitting(bench):
    bench.sample("keane")
    bench.choose("Across", "exper")
    bench.wait_for_results()
    with bench.page.expect_request("**/v1/margins*") as sent:
        bench.choose("For each", "black")
    request = sent.value.post_data_json
    assert request["model"]["type"] == "fitted"
    assert list(request["at"]) == ["exper", "black"]
    rows = pd.read_csv(files("app.datasets") / "sample_files/keane.csv").query("year == 87")
    assert (request["at"]["exper"][0], request["at"]["exper"][-1]) == (rows.exper.min(), rows.exper.max())
    expect(bench["#curve-plot img"]).to_be_visible()


def test_a_comparison_as_the_outcome_is_a_probability(bench, survey):
    bench.upload(survey)
    bench.field("Formula").fill("I(visits > 0) ~ union")
    assert bench.fit()["model"]["type"] == "logit"
    gap = (survey.visits > 0).groupby(survey.union).mean().diff()[1]
    size, direction = bench.sentences()[0].split("probability of (visits > 0) ")[1].split(",")[0].split()[::3]
    assert float(size) == pytest.approx(100 * abs(gap), abs=0.05)
    assert direction == ("higher" if gap > 0 else "lower")


def test_many_effects_are_shown_a_regressor_at_a_time(bench, survey):
    bench.upload(survey.assign(shop=np.arange(600) % 200), "wage")
    bench.tick("x", "shop")
    bench.choose("How shop enters", "category")
    bench.fit()
    assert len(bench.sentences()) == 1
    bench.choose("Show", "shop")
    bench.press("Show all 199")
    assert len(bench.sentences()) == 199
    bench.page.get_by_text("Effects as a table").click()
    expect(bench["#effects-table tbody tr"]).to_have_count(199)
