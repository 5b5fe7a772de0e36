"""A streamed source gives the answers of the same rows in memory, or refuses by name."""

import tracemalloc

import pytest

from estimators import FitwireError, operations
from estimators.control import Control, controlled
from estimators.data.table import from_columns
from estimators.options import Averaging, Confidence, Model
from tests.estimators import source_cases as cases


@pytest.fixture(scope="module")
def sales(tmp_path_factory):
    return cases.open_sales(tmp_path_factory.mktemp("lake"))


@pytest.mark.parametrize("case", cases.ANSWERED)
def test_answers_equal_those_in_memory(sales, case):
    cases.assert_same_answer(case, *sales)


@pytest.mark.parametrize("case", cases.REFUSED)
def test_refusals_equal_those_in_memory(sales, case):
    cases.assert_same_refusal(case, *sales)


def test_a_model_fitted_on_a_source_predicts_other_rows(sales):
    newdata = from_columns({"x": [0.5, -1.0], "z": [0.0, 2.0], "region": ["east", "west"]})
    expected, found = (operations.predictions(data, Model(**cases.LOGIT), newdata, Confidence()) for data in sales)
    cases.assert_same(found, expected)


@pytest.mark.parametrize(
    ("name", "ask"),
    [
        ("Absorbed effects", cases.fit("ols", "spend ~ x | firm")),
        ("clogit", cases.fit("clogit", "bought ~ x", group="firm")),
        ("bootstrap", cases.fit("ols", "spend ~ x", vcov="bootstrap")),
        ("diagnostics", cases.fit("logit", "bought ~ x", diagnostics=True)),
        ("Predictions", lambda data: operations.predictions(data, Model(**cases.LOGIT), None, Confidence())),
        ("newdata", lambda data: operations.margins(data, Model(**cases.LOGIT), data, Averaging())),
    ],
)
def test_what_cannot_stream_is_refused_by_name(sales, name, ask):
    with pytest.raises(FitwireError, match=f"{name}.* streamed source") as caught:
        ask(sales[1])
    assert caught.value.code == "invalid_request"


def test_memory_does_not_grow_with_the_rows():
    def peak(parts):
        tracemalloc.start()
        try:
            with controlled(Control(threads=1)):
                cases.fit("lpm", "y ~ x + z", cluster=["firm"])(cases.drawn(parts))
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(50) < 1.2 * peak(5)


def test_a_source_long_enough_for_a_rough_first_fit_gives_the_same_answer():
    ask = cases.fit("logit", "y ~ x + z", cluster=["firm"])
    cases.assert_same(ask(cases.drawn(4)), ask(cases.drawn_in_memory(4)))
