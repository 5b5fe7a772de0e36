"""Progress, refusals, notes and results that are out of date."""

import pandas as pd
import pytest
from playwright.sync_api import expect


@pytest.mark.parametrize(
    ("field", "text", "blamed", "said"),
    [
        ("Formula", "inlf ~ educ +", "Formula", "character"),
        ("Formula", "inlf ~ eduk", "Formula", "educ"),
        ("Formula", "inlf ~ log(kidslt6)", "Formula", "kidslt6"),
        ("Only rows where", "age >", "Only rows where", "character"),
        ("Only rows where", "agee > 30", "Only rows where", "age"),
        ("Only rows where", "age > 300", "Only rows where", "none of the 753 rows"),
    ],
)
def test_a_refusal_appears_beside_its_field(bench, field, text, blamed, said):
    bench.sample("mroz")
    bench.field(field).fill(text)
    bench.field(field).press("Enter")
    expect(bench["#field-problem"]).to_contain_text(said)
    expect(bench.field(blamed)).to_have_attribute("aria-invalid", "true")
    expect(bench.field(blamed)).to_be_focused()
    expect(bench["#stale"]).to_be_visible()


@pytest.mark.parametrize(
    ("choices", "blamed"),
    [
        ({"Cluster by": "age", "Standard errors": "Classical"}, "Standard errors"),
        ({"Weights": "nwifeinc", "Kind of weights": "Frequency"}, "Weights"),
        ({"Weights": "age", "Kind of weights": "Analytic"}, "Weights"),
        ({"Kind of model": "Logit", "Outcome": "hours"}, "Kind of model"),
    ],
)
def test_a_conflict_of_options_is_pinned_on_one(bench, choices, blamed):
    bench.sample("mroz")
    bench.open_options()
    for label, option in choices.items():
        bench.choose(label, option)
    bench.press("Fit model")
    expect(bench.field(blamed)).to_have_attribute("aria-invalid", "true")


def test_an_unfinished_form_says_what_is_missing(bench, survey):
    bench.upload(survey)
    bench.press("Fit model")
    expect(bench["#field-problem"]).to_contain_text("Choose the outcome")
    bench.choose("Outcome", "w")
    expect(bench["#type-hint"]).to_contain_text("takes only 1, 2, 3")
    bench.press("Fit model")
    expect(bench["#field-problem"]).to_contain_text("Tick a regressor")


def test_separation_offers_a_way_out_that_works(bench):
    bench.upload(pd.DataFrame({"y": [0, 0, 0, 1, 1, 1], "x": range(6)}), "y")
    bench.tick("x")
    bench.press("Fit model")
    bench.press("Fit with Firth's penalty")
    bench.wait_for_results()
    expect(bench["#facts"]).to_contain_text("Firth")


def test_notes_appear_with_what_they_concern(bench):
    bench.sample("keane")
    bench.field("Formula").fill("status ~ exper + expersq")
    bench.fit()
    expect(bench["#fit-notes"]).to_contain_text("Rows dropped")
    expect(bench["#effect-notes"]).to_contain_text("expersq")


def test_results_are_stale_exactly_while_the_form_differs(bench):
    bench.sample("mroz")
    city = bench.page.get_by_role("checkbox", name="city")
    city.check()
    expect(bench["#stale"]).to_be_visible()
    city.uncheck()
    expect(bench["#stale"]).to_be_hidden()
    city.check()
    bench.press("Fit again")
    expect(bench["#result-formula"]).to_contain_text("city")
    bench.wait_for_results()


def test_a_result_that_arrives_after_an_edit_is_stale(bench):
    bench.sample("mroz")
    held = []
    bench.page.route("**/v1/fit", lambda route: held.append(route))
    bench.tick("city")
    with bench.page.expect_request("**/v1/fit"):
        bench.press("Fit model")
    bench.page.get_by_role("checkbox", name="city").uncheck()
    held[0].continue_()
    expect(bench["#result-formula"]).to_contain_text("city")
    expect(bench["#stale"]).to_be_visible()


def test_typing_a_formula_takes_over_from_the_ticks_until_undone(bench):
    bench.sample("mroz")
    ticked = bench.field("Formula").input_value()
    bench.field("Formula").fill("wage ~ educ")
    expect(bench.page.get_by_role("checkbox", name="city")).to_be_disabled()
    assert bench.fit()["model"] == {"type": "ols", "formula": "wage ~ educ"}
    bench.press("Go back to ticking columns")
    expect(bench.field("Formula")).to_have_value(ticked.replace("inlf", "wage"))


def test_long_work_shows_progress_and_cancelling_stops_the_server(bench, server, wait_for_long):
    bench.sample("mroz")
    bench.open_options()
    bench.choose("Standard errors", "Bootstrap")
    bench.field("Replicates").fill("2000000")
    bench.press("Fit model")
    expect(bench["#fit-activity"]).to_contain_text("Bootstrap: ")
    wait_for_long(server, running=1)
    bench.press("Cancel")
    expect(bench["#fit-activity"]).to_contain_text("Cancelled")
    expect(bench["#stale"]).to_be_visible()
    wait_for_long(server, running=0)


def test_a_lost_connection_can_be_retried(bench):
    bench.page.route("**/v1/effects*", lambda route: route.abort(), times=1)
    bench.press("football")
    expect(bench["#effects-plot .problem"]).to_contain_text("did not answer")
    bench.press("Try again")
    expect(bench["#effects-plot img"]).to_be_visible()
