"""However the JSON is cut into pieces, it must give the columns that the library makes of the same cells."""

import json
import math
from unittest import mock

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from app.body import columns, pieces, records
from app.body.nonfinite import as_strict_json
from app.body.parsing import RequestParser
from app.schemas.requests import FitRequest
from app.settings import Settings
from estimators.data.column import from_cells
from estimators.errors import FitwireError

SETTINGS = Settings()
PARSER = RequestParser(FitRequest)
TEXT = st.lists(st.sampled_from(["a", ",", '"', "\\", "},", "]", "NaN", "Infinity", "é", "1", " "]), max_size=3).map(
    "".join
)
KINDS = [st.floats(), st.integers(-5, 5), st.integers(-(2**70), 2**70), st.booleans(), TEXT, st.none()]
RUNS = st.lists(st.sampled_from(KINDS).flatmap(lambda kind: st.lists(kind | st.none(), max_size=8)), max_size=3)
CELLS = RUNS.map(lambda runs: [cell for run in runs for cell in run])


def table_from(data, formula="y ~ x"):
    data = data if isinstance(data, bytes) else json.dumps(data).encode()
    body = b'{"data": %b, "model": %b}' % (data, json.dumps({"type": "ols", "formula": formula}).encode())
    return PARSER.parse(memoryview(body), SETTINGS, None)[0].data


def cells_of(column):
    if column.levels is None:
        return [None if math.isnan(value) else value for value in column.values.tolist()]
    return [None if code < 0 else column.levels[code] for code in column.values]


@pytest.mark.parametrize("formula", ["y ~ x", "y ~ ."])
@pytest.mark.parametrize("form", ["columns", "records"])
@settings(max_examples=150, derandomize=True, deadline=None)
@given(cells=CELLS.filter(len), piece_bytes=st.integers(1, 80), indent=st.sampled_from([None, 1]))
def test_pieces_do_not_change_a_column(form, formula, cells, piece_bytes, indent):
    # Whether true counts as 1 beside a huge float turns on other cells being written 2 or 2.0, which is not kept.
    assume(bool not in map(type, cells) or not any(type(cell) is float and abs(cell) >= 2**53 for cell in cells))
    data = {"y": [1] * len(cells), "x": cells}
    if form == "records":
        data = [{"y": 1} | ({} if cell is None and row else {"x": cell}) for row, cell in enumerate(cells[::-1])][::-1]
    with (
        mock.patch.object(pieces, "PIECE_BYTES", piece_bytes),
        mock.patch.object(columns, "SMALL_BYTES", 0),
        mock.patch.object(records, "SMALL_BYTES", 0),
    ):
        table = table_from(json.dumps(data, indent=indent).encode(), formula)
        column = table.column("x")
    expected = from_cells("x", [None if cell != cell else cell for cell in cells])
    assert table.rows == len(cells)
    assert (column.kind, cells_of(column)) == (expected.kind, cells_of(expected))


@settings(max_examples=200, derandomize=True, deadline=None)
@given(cells=st.lists(st.sampled_from([math.nan, math.inf, -math.inf]) | TEXT), window=st.integers(1, 30))
def test_bare_words_are_respelt_only_outside_text(cells, window):
    with mock.patch("app.body.nonfinite._WINDOW_BYTES", window):
        strict = as_strict_json(body := memoryview(json.dumps(cells).encode()))
    assert (strict is None) == all(isinstance(cell, str) for cell in cells)
    found = json.loads(bytes(strict or body), parse_constant=pytest.fail)
    assert found == [None if cell != cell else cell for cell in cells]


@pytest.mark.parametrize("rows", [3, 30_000])
@pytest.mark.parametrize("start", [2**53, 2**64, -(10**30)])
def test_long_integers_keep_their_digits(rows, start):
    ids = [start + row for row in range(rows)]
    assert cells_of(table_from({"x": ids}).column("x")) == ids
    assert cells_of(table_from([{"x": cell} for cell in ids]).column("x")) == ids


FAULTY_CELLS = [b"1e999", b"9" * 5000, b'{"a": [1, {"b": 2}, 3]}', b'"\xff"', b"[" * 100 + b"]" * 100]


@pytest.mark.parametrize("rows", [2, 20_000])
@pytest.mark.parametrize("cell", FAULTY_CELLS, ids=lambda cell: repr(cell[:6]))
@pytest.mark.parametrize("unused", [b"note", b"ols", b'a \\"b\\"'], ids=["plain", "word of the request", "quoted"])
def test_a_faulty_unused_column_does_no_harm(unused, cell, rows):
    numbers = json.dumps(list(range(rows))).encode()
    as_columns = b'{"%b": [%b], "y": %b, "x": %b, "title": "survey"}' % (unused, cell, numbers, numbers)
    as_records = json.dumps([{"y": i, "x": i} for i in range(rows)]).encode()[:-2] + b', "%b": %b}]' % (unused, cell)
    for data in (as_columns, as_records):
        np.testing.assert_array_equal(table_from(data).column("x").values, np.arange(rows))


def test_unused_columns_are_never_decoded():
    with mock.patch.object(columns, "_decode", wraps=columns._decode) as decode:
        table = table_from({name: [1, 2] for name in ["a", "x1", "y", "x"]})
        table.column("x")
    assert [call.args[0] for call in decode.call_args_list] == ["y", "x"]


@pytest.mark.parametrize(
    ("data", "words"),
    [
        ({"y": [1, 2, 3], "x": [1, 2]}, "has 2 values where others have 3"),
        ({"y": [1, 2], "x": 3}, "'x' is not an array"),
        ({"y": 1, "x": 3}, "is not an array"),
        ({"y": [1] * 50_000, "x": [1.5] * 49_999 + [[1]]}, "list in row 50000"),
        ([{"x": 1}, 2], "Row 2 is not an object"),
        ([{"x": 1}] * 30_000 + [None], "Row 30001 is not an object"),
        (b'[{"x": %b}]' % (b"9" * 5000), "thousands of digits"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_faulty_used_column_is_named(data, words):
    with pytest.raises(FitwireError, match=words) as refusal:
        table_from(data).column("x")
    assert refusal.value.code == "invalid_data"
