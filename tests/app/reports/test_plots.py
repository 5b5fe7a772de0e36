"""Results as plots."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from xml.etree import ElementTree

import numpy as np
import pytest

from app import reports
from app.reports.charts import chart_of
from app.reports.drawing import draw
from openapi_examples import examples_for

LOGIT = {"type": "logit", "formula": "inlf ~ educ * city + age"}
MLOGIT = examples_for("fit")["mlogit"]["value"]


@pytest.fixture(scope="module")
def ask(client):
    def post(endpoint, request, format="json"):
        request = examples_for(endpoint)[request]["value"] if isinstance(request, str) else request
        return client.post(f"/v1/{endpoint}?format={format}", json=request)

    return post


def texts_of(svg):
    return [element.text.strip() for element in ElementTree.fromstring(svg).iter("{http://www.w3.org/2000/svg}text")]


@pytest.mark.parametrize("endpoint", ["fit", "effects", "margins", "compare"])
def test_every_example_plots_each_of_its_estimates_in_a_place_of_its_own(ask, endpoint):
    for name in examples_for(endpoint):
        reply = ask(endpoint, name).json()
        chart = chart_of(endpoint, reply, False)
        assert len({point[:3] for point in chart.points}) == len(chart.points) > 0, name


def test_dots_and_intervals_stand_at_the_estimates(ask):
    reply = ask("fit", "logit").json()
    (axes,) = draw(chart_of("fit", reply, False)).axes
    (effect,) = reply["effects"]
    assert axes.lines[0].get_xdata() == pytest.approx([0.1537], abs=1e-4)
    assert axes.collections[0].get_segments()[0][:, 0].tolist() == [effect["conf_low"], effect["conf_high"]]
    assert [label.get_text() for label in axes.get_yticklabels()] == ["national: 0 to 1"]


def test_margins_give_a_panel_for_each_outcome_and_a_curve_for_each_group(ask):
    reply = ask("margins", MLOGIT | {"at": {"educ": [16, 8, 12], "black": [0, 1]}}).json()
    figure = draw(chart_of("margins", reply, False))
    assert [axes.get_title() for axes in figure.axes] == ["status = school", "status = home", "status = work"]
    assert [text.get_text() for text in figure.legends[0].texts] == ["black = 0", "black = 1"]
    rows = {row["at"]["educ"]: row for row in reply["margins"] if (row["outcome"], row["at"]["black"]) == ("work", 1)}
    work = figure.axes[2]
    assert work.lines[1].get_xydata().tolist() == [[educ, rows[educ]["estimate"]] for educ in (8, 12, 16)]
    band = set(work.collections[1].get_paths()[0].vertices[:, 1])
    assert band == {row[end] for row in rows.values() for end in ("conf_low", "conf_high")}


@pytest.mark.parametrize(
    ("endpoint", "example", "expected"),
    [
        ("compare", "links", {"Average marginal effects", "(1) LPM", "(2) Logit", "(3) Probit"}),
        ("compare", "nested", {"Coefficients", "kidslt6"}),
        ("fit", "hc0", {"Coefficients", "Coefficient for hours"}),
        ("effects", "means", {"Marginal effects at the means"}),
        ("margins", "pairwise", {"kidslt6 = 2 minus kidslt6 = 1"}),
    ],
)
def test_a_plot_says_what_it_shows(ask, endpoint, example, expected):
    response = ask(endpoint, example, "svg")
    assert response.headers["content-type"] == "image/svg+xml"
    assert expected <= set(texts_of(response.text))


def test_callers_text_is_drawn_as_it_is(ask):
    levels = [r"$\frac{$ or $5", "<script>&", "東京", "bell\x07"]
    data = {"y": list(range(40)), "_g": levels * 10, "x": np.sin(range(40)).tolist()}
    request = {"data": data, "model": {"type": "ols", "formula": "y ~ x"}, "at": {"x": [0, 1, 2]}, "by": ["_g"]}
    shown = texts_of(ask("margins", request, "svg").text)
    assert {f"_g = {level}" for level in [*levels[:3], r"bell\x07"]} <= set(shown)
    assert ask("margins", request, "png").content.startswith(b"\x89PNG")


def test_long_labels_keep_the_ends_that_tell_them_apart(ask):
    data = {"y": list(range(9)), "g": [f"{'word ' * 40}{end}" for end in ("one", "two", "three")] * 3}
    request = {"data": data, "model": {"type": "ols", "formula": "y ~ g"}}
    assert {"two", "three"} <= set(" ".join(texts_of(ask("fit", request, "svg").text)).split())


def test_a_null_effect_is_marked(ask):
    request = {"data": "sample:mroz", "model": {"type": "logit", "formula": "inlf ~ I(educ > 12) + age"}}
    assert {"educ", "n/a"} <= set(texts_of(ask("fit", request, "svg").text))


@pytest.mark.parametrize(
    ("endpoint", "fields", "words"),
    [
        ("fit", {"model": {"type": "ols", "formula": "hours ~ 1"}}, "no estimate to plot"),
        ("margins", {"model": LOGIT, "at": {"age": list(range(30, 60))}, "by": ["educ"]}, "13 series"),
        ("fit", {"model": {"type": "ols", "formula": "educ ~ factor(hours)"}}, "intervals in a panel"),
    ],
)
def test_an_empty_or_crowded_plot_is_refused(ask, endpoint, fields, words):
    problem = ask(endpoint, {"data": "sample:mroz", **fields}, "svg").json()
    assert problem["code"] == "invalid_request"
    assert words in problem["detail"]


def test_threads_draw_the_same_pictures_as_one_does(ask):
    replies = [ask("margins", name).json() for name in ("curve", "at")]
    alone = [reports.write("margins", reply, "svg") for reply in replies]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda reply: reports.write("margins", reply, "svg"), replies * 2)) == alone * 2


def test_the_service_starts_without_matplotlib():
    check = "import sys, app.service; assert 'matplotlib' not in sys.modules"
    subprocess.run([sys.executable, "-c", check], check=True)
