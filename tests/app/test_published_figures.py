"""Printed results, reproduced by a real server."""

from functools import partial

import pytest

KEANE = {
    "data": "sample:keane",
    "model": {
        "type": "mlogit",
        "formula": "status ~ educ + exper + expersq + black",
        "where": "year == 87",
        "categories": {"status": {"labels": {"1": "school", "2": "home", "3": "work"}}},
    },
}


def printed(figure):
    """Equal once rounded as the figure is."""
    return pytest.approx(float(figure), abs=0.5 * 10 ** -len(figure.partition(".")[2]))


def only(rows, **keys):
    [row] = [row for row in rows if keys.items() <= row.items()]
    return row


@pytest.fixture
def post(server):
    return lambda endpoint, **body: server.client.post(f"/v1/{endpoint}", json=body).raise_for_status().json()


def test_wooldridge_table_16_1(post):
    fit = post("fit", **KEANE)
    black = only(fit["coefficients"], term="black", outcome="work")
    assert fit["statistics"]["deviance"] == printed("1815.714")
    assert fit["statistics"]["aic"] == printed("1835.714")
    assert (black["estimate"], black["std_error"]) == (printed("0.3113612"), printed("0.2815339"))


def test_effects_of_black_on_work(post):
    effects = partial(post, "effects", **KEANE, variables=["black"])
    margins = post("margins", **KEANE, at={"black": [0, 1]})["margins"]
    assert only(effects(change="slope")["effects"], outcome="work")["estimate"] == printed("-0.0405979")
    # The printed change is the difference of the two rounded probabilities, so it carries the rounding of both.
    assert only(effects()["effects"], outcome="work")["estimate"] == pytest.approx(-0.0434711, abs=1e-7)
    assert only(margins, outcome="work", at={"black": 0})["estimate"] == printed("0.7709859")
    assert only(margins, outcome="work", at={"black": 1})["estimate"] == printed("0.7275148")


def test_football_shares(post):
    cells = post("tabulate", data="sample:football", rows="picked", columns="national")["cells"]
    assert only(cells, row=1, column=1)["column_percent"] == printed("58.62")
    assert only(cells, row=1, column=0)["column_percent"] == printed("43.25")


def test_football_models(post):
    lpm, logit = (
        post("fit", data="sample:football", model={"type": kind, "formula": "picked ~ national"})
        for kind in ("lpm", "logit")
    )
    national = only(logit["coefficients"], term="national")
    assert only(lpm["coefficients"], term="national")["estimate"] == printed("0.1537")
    assert only(logit["effects"], variable="national")["estimate"] == printed("0.1537")
    assert (national["ratio"]["estimate"], national["p_value"]) == (printed("1.8586"), printed("0.036"))
