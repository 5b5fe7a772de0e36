"""A frame gives the same answer however it travels, and leaves nothing behind."""

import json
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import estimators
from app.client import errors, packing

LONG = 2**62
DAYS = pd.to_datetime(["2024-03-01", "2023-12-31", None, "2024-01-15"])
KINDS = {
    "float": [0.5, 2.0, np.nan, 1.0],
    "nullable integer": pd.array([3, 1, None, 2], "Int64"),
    "nullable float": pd.array([0.5, 1, None, 2], "Float64"),
    "boolean": pd.array([True, False, None, True], "boolean"),
    "long integer": np.array([LONG + 1, LONG, LONG + 2, LONG + 3]),
    "unsigned": np.array([2**64 - 1, 2**64 - 2, 1, 2], np.uint64),
    "python integer": np.array([10**30, 10**30 + 1, None, 1], object),
    "text": pd.array(["NA", "EU", None, ""], "str"),
    "numbers as text": ["10", "9", "NA", "2.5"],
    "codes": ["007", "7", "010", None],
    "objects": np.array(["a", pd.NA, np.nan, "b"], object),
    "category": pd.Categorical(["low", "high", None, "mid"], ["mid", "unused", "low", "high"]),
    "ordered numbers": pd.Categorical([3, 1, None, 2], [3, 2, 1], ordered=True),
    "category of booleans": pd.Categorical([True, False, None, True]),
    "intervals": pd.cut([1, 5, np.nan, 9], [0, 3, 6, 10]),
    "dates": DAYS,
    "times": DAYS + pd.Timedelta("90min"),
    "times in a zone": (DAYS + pd.Timedelta("100D90min")).tz_localize("Europe/Oslo"),
    "python dates": [None if day is pd.NaT else day.date() for day in DAYS],
    "decimals": pd.array([Decimal("1.5"), Decimal(2), None, Decimal(3)], pd.ArrowDtype(pa.decimal128(5, 1))),
}


@pytest.fixture
def as_arrow(monkeypatch):
    return lambda: monkeypatch.setattr(packing, "INLINE_CELLS", 0)


@pytest.mark.parametrize("kind", KINDS)
def test_json_arrow_and_the_library_agree(api, as_arrow, kind):
    frame = pd.concat([pd.DataFrame({"x": KINDS[kind]})] * 5, ignore_index=True)
    frame["y"] = np.sin(range(20))
    expected = estimators.fit(frame, "y ~ factor(x)").coefficients, estimators.tabulate(frame, "x").row.tolist()
    for _ in range(2):
        pd.testing.assert_frame_equal(api.fit(frame, "y ~ factor(x)").coefficients, expected[0])
        assert api.tabulate(frame, "x").row.tolist() == expected[1]
        as_arrow()


def test_dates_as_a_trend_and_odd_names_survive(api, as_arrow):
    frame = pd.DataFrame(
        {"day": pd.date_range("2024-01-01", periods=9), " a  b": np.cos(range(9)), 7: np.sin(range(9))}
    )
    as_arrow()
    for formula in ("`7` ~ day", "`7` ~ ` a  b`"):
        pd.testing.assert_frame_equal(api.fit(frame, formula).coefficients, estimators.fit(frame, formula).coefficients)


def test_infinity_is_refused_and_not_taken_for_missing(api):
    with pytest.raises(errors.NonFinite):
        api.fit(pd.DataFrame({"y": [1, 2, 4, 3], "x": [1, np.inf, 2, 5]}), "y ~ x")


def test_only_the_columns_in_use_are_sent(api, sent, mroz):
    mroz["contact"] = [{"email": "private"}] * len(mroz)
    api.fit(mroz, "hours ~ educ", where="age > 35.5", cluster=["city"])
    assert json.loads(sent[0].content)["data"].keys() == {"hours", "educ", "age", "city"}
    fit = api.fit(mroz[["hours", "educ", "age"]], "hours ~ .")
    assert fit.effects().variable.tolist() == ["educ", "age"]
    assert len(api.fit(mroz, "hours ~ 1").predict(mroz[["age"]].head(3))) == 3
    with pytest.raises(errors.UnknownColumn, match="Did you mean 'motheduc'"):
        api.fit(mroz, "hours ~ mothedc")
    with pytest.raises(errors.InvalidData, match="holds a dict"):
        api.fit(mroz, "hours ~ contact")
    assert api.fit(mroz.rename(columns={"contact": "ols"}), "hours ~ educ").sample["used"] == 753


def test_a_large_frame_is_uploaded_with_a_ttl_and_deleted_even_after_an_error(api, sent):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.normal(size=160_000)}).assign(
        y=lambda rows: 1 + 2 * rows.x + rng.normal(size=160_000)
    )
    assert api.fit(frame, "y ~ x").coefficients.estimate.tolist() == pytest.approx(
        np.polyfit(frame.x, frame.y, 1)[::-1]
    )
    with pytest.raises(errors.InvalidOutcome):
        api.fit(frame, "y ~ x", type="logit")
    assert [request.method for request in sent] == ["POST", "POST", "DELETE"] * 2
    assert sent[0].stream.fields[0].render_data() == b"3600"
    assert api.datasets().id.str.startswith("sample:").all()


def test_a_level_that_looks_like_a_number_travels_as_written(api):
    rows = {"version": ["1.1", "1.10", "beta", "rc", "dev"] * 2, "y": [1, 20, 3, 4, 5, 3, 22, 5, 6, 7]}
    assert api.fit(rows, "y ~ version").predict([{"version": "1.10"}]).estimate.item() == pytest.approx(21)


def test_columns_that_the_request_leaves_out_neither_travel_nor_fail(api, sent):
    rows = {"y": [1, 2, 4], "x": [1, 2, 3]}
    api.fit(rows | {"Patient's name": ["Ada", "Ben", "Cy"]}, "y ~ x")
    assert b"Patient" not in sent[0].content
    assert api.fit(rows | {"notes": [[1], [2], [3]]}, "y ~ . - notes").sample["used"] == 3
