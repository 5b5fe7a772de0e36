"""How cells of every kind are read."""

from collections import OrderedDict
from datetime import date, timedelta
from decimal import Decimal
from uuid import UUID

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from tests.estimators.hard.asking import ask, coefficients, fit, notes, refusal

Y = np.random.default_rng(0).normal(size=12)
K = np.arange(12) % 3
DAYS = pd.Timestamp("1970-01-01") + pd.to_timedelta(K, "D")


def line(x, y=Y):
    return pytest.approx(dict(zip(["x", "(Intercept)"], np.polyfit(np.asarray(x, float), y, 1), strict=True)))


def levels(cells):
    return [cell["row"] for cell in ask("tabulate", {"x": cells}, rows="x")["cells"]]


@pytest.mark.parametrize(
    "dtype", ["int8", "uint64", "Int64", "float16", "Float32", ">f8", "Sparse[int]", "int64[pyarrow]", "string", object]
)
def test_pandas_numbers(dtype):
    assert coefficients(fit(pd.DataFrame({"y": Y, "x": pd.Series(K).astype(dtype)}), "y ~ x")) == line(K)


@pytest.mark.parametrize(
    "cells",
    [list(K), tuple(K.tolist()), [f" {k}.0 " for k in K], [Decimal(f"{k}.00") for k in K], [0, "1", 2.0] * 4],
    ids=["numpy", "tuple", "text", "decimal", "mixed"],
)
def test_numbers_in_lists(cells):
    assert coefficients(fit({"y": Y, "x": cells}, "y ~ x")) == line(K)


@pytest.mark.parametrize("cells", [K > 0, list(K > 0), (K > 0).tolist(), pd.array(K > 0, "boolean")])
def test_a_boolean_is_a_zero_or_one(cells):
    data = {"y": Y, "x": cells}
    assert coefficients(fit(data if isinstance(cells, list) else pd.DataFrame(data), "y ~ x")) == line(K > 0)


@pytest.mark.parametrize(
    "data",
    [
        pd.DataFrame({"y": Y, "x": DAYS}),
        pd.DataFrame({"y": Y, "x": DAYS.tz_localize("UTC").tz_convert("Asia/Tokyo")}),
        pd.DataFrame({"y": Y, "x": DAYS.date}),
        {"y": Y, "x": DAYS.to_numpy().astype("M8[ns]")},
        pa.table({"y": Y, "x": pa.array(DAYS.date)}),
    ],
)
def test_a_date_counts_days(data):
    reply = fit(data, "y ~ x")
    assert coefficients(reply) == line(K)
    assert notes(reply) == {"date_as_number": ["x"]}


@pytest.mark.parametrize(
    "cells",
    [
        *([gap, *map(str, K[1:])] for gap in (None, np.nan, "", " ", "NA", "n/a", "NaN", "null", ".")),
        [pd.NaT, *DAYS[1:]],
        [Decimal("NaN"), *map(Decimal, K[1:].tolist())],
        np.ma.array(K * 1.0, mask=np.arange(12) == 0),
    ],
)
def test_a_missing_number_costs_its_row(cells):
    reply = fit({"y": Y, "x": cells}, "y ~ x")
    assert coefficients(reply) == line(K[1:], Y[1:])
    assert reply["sample"] == {"rows": 12, "filtered": 0, "dropped": 1, "used": 11, "missing": {"x": 1}}


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["NA", "EU", "", " ", None], ["EU", "NA"]),
        (["10", "9", "NA"], [9, 10]),
        (["010", "10", "9"], ["010", "10", "9"]),
        ([True, False], [False, True]),
        ([2**60, 2**60 + 1], [str(2**60), str(2**60 + 1)]),
        (["9" * 25, "9" * 24 + "8"], ["9" * 24 + "8", "9" * 25]),
        ([UUID(int=1)], [str(UUID(int=1))]),
        ([date(2020, 1, 2), pd.Timestamp("2020-01-02")], ["2020-01-02"]),
        (["a", "b", np.inf], ["inf", "a", "b"]),
    ],
)
def test_levels_keep_their_type_and_every_digit(cells, expected):
    assert [(type(level), level) for level in levels(cells)] == [(type(level), level) for level in expected]


def test_a_pandas_categorical_keeps_its_order_and_loses_unused_and_blank_levels():
    x = pd.Categorical(["low", "high", ""] * 4, ["none", "", "low", "high"])
    reply = fit(pd.DataFrame({"y": Y, "x": x}), "y ~ x")
    assert (list(coefficients(reply)), reply["sample"]["used"]) == (["(Intercept)", "x[high]"], 8)


def test_stray_text_is_located_unless_it_is_filtered_or_declared():
    data = {"y": Y, "x": [*K[:7].tolist(), "refused", *K[8:].tolist()]}
    assert "'refused' in row 8" in refusal("not_numeric", fit, data, "y ~ x").detail
    assert coefficients(fit(data, "y ~ x", where="x != 'refused'")) == line(np.delete(K, 7), np.delete(Y, 7))
    assert "x[refused]" in coefficients(fit(data, "y ~ x", categories={"x": {}}))


@pytest.mark.parametrize(
    "cells",
    [pd.to_timedelta(K, "D"), [timedelta(1)] * 12, DAYS.to_period("D"), K + 1j, [[1]] * 12, [{}] * 12, [b"a"] * 12],
)
def test_an_unusable_column_is_refused_only_if_it_is_used(cells):
    frame = pd.DataFrame({"y": Y, "x": K, "odd": cells})
    error = refusal("invalid_data", fit, frame, "y ~ odd")
    assert (error.names, "in row 1" in error.detail) == (["odd"], True)
    assert coefficients(fit(frame, "y ~ x")) == line(K)


def test_records_may_lack_keys_and_names_need_not_be_text():
    records = [OrderedDict({"y": y, 7: k}) for y, k in zip(Y, K, strict=True)]
    reply = fit([{"y": 1}, *records], "y ~ .")
    assert reply["sample"]["missing"] == {"7": 1}
    assert coefficients(reply) == coefficients(fit({"y": Y, 7: K}, "y ~ ."))


@pytest.mark.parametrize(
    ("data", "advice"),
    [
        ({"y": Y, "z": Y, "x": K[1:]}, "11 values where others have 12"),
        ({"y": Y, "x": 1}, "not an array"),
        ({"y": Y, "x": np.ones((12, 2))}, "not an array"),
        ([{"y": 1, "x": 1}, [1, 2]], "Row 2"),
        (pd.DataFrame(np.ones((3, 3)), columns=["y", "x", "x"]), "Two columns"),
        (pa.table([Y, K, K], names=["y", "x", "x"]), "Two columns"),
        (pd.Series(Y), "must be a DataFrame"),
    ],
)
def test_a_misshapen_table_is_explained(data, advice):
    assert advice in refusal("invalid_data", fit, data, "y ~ x").detail
