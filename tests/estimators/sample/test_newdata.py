"""New rows take their types from the model, however few they are."""

from datetime import date

import numpy as np
import pytest

from tests.estimators.hard.asking import ask, fit, notes, refusal

Y = [9, 21, 29, 11, 19, 31]
COLUMNS = {
    "zip": ["01234", "10001", "1234"],
    "version": ["01", "1.1", "1.10"],
    "country": ["01", "44", "NA"],
    "code": [1, 2, 3],
    "region": ["EU", "NA", "SA"],
    "day": [date(2020, 1, day) for day in (1, 2, 3)],
    "number": [1, 2, 3],
    "id": [2**60, 2**60 + 1, 2**60 + 2],
}
READINGS = {"code": {"labels": {"1": "low", "2": "mid", "3": "high"}}, "id": {}}


def fitted(name, term=None):
    categories = {name: READINGS[name]} if name in READINGS else {}
    return fit({"y": Y, name: COLUMNS[name] * 2}, f"y ~ {term or name}", categories=categories)["fitted"]


def predict(name, cells, term=None):
    return ask("predictions", model=fitted(name, term), newdata={name: cells})["predictions"][0]["estimate"]


@pytest.mark.parametrize(
    ("name", "cells", "expected"),
    [
        ("zip", ["10001", "1234"], [20, 30]),
        ("zip", ["01234"], [10]),
        ("code", [3, "2", "low", None], [30, 20, 10, np.nan]),
        ("version", ["1.10", "1.1"], [30, 20]),
        ("country", ["44", "NA", ""], [20, 30, np.nan]),
        ("code", ["NA"], [np.nan]),
        ("region", ["NA", ""], [20, np.nan]),
        ("day", ["2020-01-04", "2020-01-01T12:00:00", None], [40, 15, np.nan]),
        ("number", ["4", "."], [40, np.nan]),
        ("number", ["NA"], [np.nan]),
        ("number", [], []),
        ("id", [str(2**60 + 1), 2**60 + 2], [20, 30]),
    ],
)
def test_cells_are_read_as_the_model_knows_them(name, cells, expected):
    assert predict(name, cells) == pytest.approx(expected, nan_ok=True)


@pytest.mark.parametrize(
    ("name", "cells", "code", "advice"),
    [
        ("region", ["EU", "eu"], "unknown_level", "row 2 of `newdata`"),
        ("code", [4], "unknown_level", "'low', 'mid', 'high'"),
        ("number", [1, "two"], "not_numeric", "'two' in row 2"),
        ("number", [1, np.inf], "non_finite", "row 2"),
        ("number", [date(2020, 1, 1)], "not_numeric", "not dates"),
        ("day", [2020], "not_numeric", "2020-01-31"),
        ("day", ["01/02/2020"], "not_numeric", "2020-01-31"),
    ],
)
def test_a_cell_that_the_model_cannot_use_is_named(name, cells, code, advice):
    error = refusal(code, predict, name, cells)
    assert (error.names, advice in error.detail) == ([name], True)


def test_transforms_are_frozen_on_the_estimation_sample():
    assert predict("number", [10], "scale(number)") == pytest.approx([100])
    assert "row 2" in refusal("non_finite", predict, "number", [1, -1], "log(number)").detail


def test_an_average_skips_incomplete_rows_and_says_so():
    reply = ask("margins", model=fitted("number"), newdata={"number": [1, None, 4]})
    assert reply["margins"][0]["estimate"] == pytest.approx(25)
    assert "rows_dropped" in notes(reply)
    assert reply["sample"]["used"] == 6


def test_other_rows_sent_as_data_are_refused():
    error = refusal("invalid_data", ask, "margins", {"y": Y, "number": [1, 2, 4] * 2}, fitted("number"))
    assert "`newdata`" in error.detail
