"""Which rows a filter keeps."""

import sqlite3
from contextlib import closing
from itertools import product

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from estimators.errors import FitwireError
from tests.estimators.hard.asking import ask, fuzzing, notes, refusal

ROWS = list(product([None, 0, 1, 2], [None, 1, 3], [None, "m", "n"]))
ATOMS = ["a > 0", "a == b", "a != 1", "1 <= a", "a + 1 < b", "a in [0, 2]", "g not in ['m']", "g == 'n'", "g < 'n'"]
CONDITIONS = st.recursive(
    st.sampled_from([*ATOMS, "is_missing(a)", "is_missing(g)", "is_missing(a * b)"]),
    lambda inner: st.builds(str.format, st.sampled_from(["{} and {}", "{} or {}", "not {}", "({})"]), inner, inner),
    max_leaves=6,
)
GRADES = pd.CategoricalDtype(["low", "mid", "high"], ordered=True)
FRAME = pd.DataFrame(
    {
        "day": pd.to_datetime(["2019-12-31", "2020-01-31", "2020-02-01", None]),
        "due": pd.to_datetime(["2020-01-31"] * 4),
        "before": pd.Series(["low", "high", "mid", "mid"], dtype=GRADES),
        "after": pd.Series(["high", "mid", "mid", None], dtype=GRADES),
        "backwards": pd.Categorical(["low"] * 4, ["high", "mid", "low"], ordered=True),
        "size": pd.Categorical([9, 10, 2, 10]),
        "limit": pd.Categorical([10, 9, 10, 10]),
        "id": [2**60, 2**60 + 1, 2**60 + 2, 5],
        "parent": [2**60 + 1] * 4,
        "zip": ["01234", "1234", "02000", None],
        "iso": ["2020-09-01", "2020-10-01", "2021-02-01", None],
        "written": ["1/9/2020", "1/10/2020", "1/2/2021", None],
        "flag": [True, False, True, None],
    }
)


def table(data, where):
    frame = pd.DataFrame(data)
    return ask("tabulate", frame.assign(row=range(len(frame))), rows="row", where=where)


def kept(data, where):
    try:
        return [cell["row"] for cell in table(data, where)["cells"]]
    except FitwireError as error:
        if error.code != "too_few_rows":
            raise
        return []


@fuzzing(100)
@given(CONDITIONS, st.booleans())
def test_filters_agree_with_sqlite(where, as_symbols):
    with closing(sqlite3.connect(":memory:")) as database:
        database.create_function("is_missing", 1, lambda value: value is None)
        database.execute("create table t (a, b, g)").executemany("insert into t values (?, ?, ?)", ROWS)
        query = f"select rowid - 1 from t where {where.replace('[', '(').replace(']', ')')} order by 1"
        expected = [row for (row,) in database.execute(query)]
    if as_symbols:
        where = where.replace(" and ", " & ").replace(" or ", " | ").replace("not ", "!")
    assert kept([dict(zip("abg", row, strict=True)) for row in ROWS], where) == expected


@pytest.mark.parametrize(
    ("where", "rows"),
    [
        ('day >= "2020-01-31"', [1, 2]),
        ('"2020-01-31T00:00:00" == day', [1]),
        ("day > due", [2]),
        ("day + 31 == due", [0]),
        ("due - day > 30", [0]),
        ('before > "low"', [1, 2, 3]),
        ("before < after", [0]),
        ("before == after", [2]),
        ("size < limit", [0, 2]),
        (f"id == {2**60 + 1}", [1]),
        ("id != parent", [0, 2, 3]),
        ('zip == "01234"', [0]),
        ('iso > "2020-09-15"', [1, 2]),
        ("flag", [0, 2]),
        ("!flag", [1]),
        ('flag == "TRUE"', [0, 2]),
    ],
)
def test_each_kind_of_column_compares_by_its_meaning(where, rows):
    assert kept(FRAME, where) == rows
    assert "unknown_level" not in notes(table(FRAME, where))


@pytest.mark.parametrize(
    "where",
    ["day > 2020-01-31", "2020-01-31 < day", "day != 2020", "day > id", 'day > "31/01/2020"', "before < backwards"],
)
def test_a_comparison_without_meaning_is_refused(where):
    assert refusal("not_numeric", table, FRAME, where).names[0] in ("day", "before")


@pytest.mark.parametrize("where", ['before != "Low"', 'before in ["low", "lwo"]', "before != 1"])
def test_a_value_that_matches_nothing_earns_a_note(where):
    assert notes(table(FRAME, where))["unknown_level"] == ["before"]


@pytest.mark.parametrize(
    ("where", "code", "advice"),
    [
        ("befor == 'low'", "unknown_column", "Did you mean 'before'?"),
        ("before == mid_or_so", "unknown_column", "Put quotes around text"),
        ("size == 9 or 10", "invalid_formula", "character 14"),
        ("size in (9, 10)", "invalid_formula", "square brackets"),
        ("size %in% c(9, 10)", "invalid_formula", "x in [1, 2]"),
        ("flag AND size > 2", "invalid_formula", "lower case"),
        ("written > '2020-09-15'", "not_numeric", "alphabetical order is wrong for '1/9/2020'"),
        ("before == 'none'", "too_few_rows", "No row holds 'none'"),
    ],
)
def test_a_mistake_is_explained(where, code, advice):
    assert advice in refusal(code, table, FRAME, where).detail
