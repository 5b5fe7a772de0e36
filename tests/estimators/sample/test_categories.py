"""Labels, order, reference and event. With one category as the regressor, a coefficient is a difference of means."""

import numpy as np
import pytest

from tests.estimators.hard.asking import ask, coefficients, fit, notes, refusal

DATA = {"k": [10, 2, 1] * 4, "y": [99, 21, 9, 101, 19, 11] * 2}
LABELS = {"1": "one", "2": "two", "10": "ten"}


@pytest.mark.parametrize(
    ("reading", "expected"),
    [
        ({}, {"k[2]": 10, "k[10]": 90}),
        ({"reference": "10"}, {"k[1]": -90, "k[2]": -80}),
        ({"order": [2, 7, 10, 1]}, {"k[10]": 80, "k[1]": -10}),
        ({"labels": LABELS}, {"k[two]": 10, "k[ten]": 90}),
        ({"labels": LABELS, "reference": 2}, {"k[one]": -10, "k[ten]": 80}),
        ({"labels": LABELS, "order": ["ten", "two", "one"], "reference": "two"}, {"k[ten]": 80, "k[one]": -10}),
        ({"labels": {"1": "few", "2.0": "few"}}, {"k[10]": 85}),
        ({"labels": {"1": "2"}}, {"k[10]": 85}),
        ({"labels": {"1": "2", "2": "1"}, "reference": "1"}, {"k[2]": -10, "k[10]": 80}),
    ],
)
def test_levels_follow_the_reading(reading, expected):
    reply = fit(DATA, "y ~ k", categories={"k": reading})
    slopes = list(coefficients(reply).items())[1:]
    assert slopes == [(name, pytest.approx(value)) for name, value in expected.items()]
    assert [row["estimate"] for row in reply["effects"]] == pytest.approx(list(expected.values()))


@pytest.mark.parametrize(
    ("reading", "advice"),
    [
        ({"labels": LABELS, "reference": "tow"}, "Did you mean 'two'?"),
        ({"order": [1, 2]}, "leaves out 10"),
        ({"labels": {"one": "1"}}, "from value to label"),
    ],
)
def test_a_reading_that_misses_the_data_is_refused(reading, advice):
    assert advice in refusal("unknown_level", fit, DATA, "y ~ k", categories={"k": reading}).detail


def test_where_sees_codes_and_levels_are_those_left():
    reply = fit(DATA, "y ~ k", where="k > 1", categories={"k": {"labels": LABELS}})
    assert coefficients(reply) == pytest.approx({"(Intercept)": 20, "k[ten]": 80})


@pytest.mark.parametrize("condition", ['k == "ten"', "k == 10", "k > 2", 'k > "two"'])
def test_a_formula_compares_by_label_or_code(condition):
    reply = fit(DATA, f"y ~ I({condition})", categories={"k": {"labels": LABELS}})
    assert list(coefficients(reply).values()) == pytest.approx([15, 85])


def test_a_code_lost_by_merging_earns_a_note():
    merged = {"k": {"labels": {"1": "few", "2": "few", "10": "ten"}}}
    assert notes(fit(DATA, "y ~ I(k in [1, 'ten'])", categories=merged))["unknown_level"] == ["k"]


@pytest.mark.parametrize(
    ("other", "event", "options"),
    [
        (0, 1, {}),
        (False, True, {}),
        ("0", "1", {}),
        ("No", "YES", {}),
        ("FALSE", "true", {}),
        (0, 1, {"categories": {"y": {"labels": {"0": "stay", "1": "leave"}}}}),
        (2, 1, {"categories": {"y": {"labels": {"1": "yes", "2": "no"}}}}),
        (1, 0, {"event": 0}),
        (True, False, {"event": "false"}),
        ("yes", "no", {"event": "NO"}),
        ("won", "lost", {"event": "lost"}),
        ("won", "lost", {"categories": {"y": {"reference": "won"}}}),
    ],
)
@pytest.mark.parametrize(("kind", "expected"), [("logit", np.log(3)), ("lpm", 0.75)])
def test_the_event_is_implied_or_given(kind, expected, other, event, options):
    reply = fit({"y": [event, event, other, event]}, "y ~ 1", kind, **options)
    assert coefficients(reply)["(Intercept)"] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("cells", "kind", "code"),
    [
        ([1, 2], "logit", "ambiguous_event"),
        (["won", "lost"], "ols", "ambiguous_event"),
        ([0, 1, 2], "probit", "invalid_outcome"),
        ([0.2, 0.5, 0.7], "lpm", "invalid_outcome"),
        (["no", "No"], "logit", "invalid_outcome"),
        ([1], "logit", "invalid_outcome"),
        ([3.5], "ols", "invalid_outcome"),
        (["a", "b", "c"], "ols", "invalid_outcome"),
        (["low", "mid", "high"], "ologit", "invalid_outcome"),
        ([-1, 0, 2], "poisson", "invalid_outcome"),
    ],
)
def test_an_unsuitable_outcome_is_named(cells, kind, code):
    assert refusal(code, fit, {"y": cells * 4}, "y ~ 1", kind).names == ["y"]


def test_long_identifiers_do_not_merge_clusters():
    data = DATA | {"id": [2**62 + i // 2 for i in range(12)]}
    assert fit(data, "y ~ k", cluster=["id"])["inference"]["clusters"] == {"id": 6}


def test_a_missing_group_is_a_group_of_its_own():
    reply = ask("margins", DATA | {"g": [None, "a", "a"] * 4}, {"type": "ols", "formula": "y ~ factor(k)"}, by=["g"])
    assert {row["by"]["g"]: row["estimate"] for row in reply["margins"]} == pytest.approx({"a": 15, None: 100})
