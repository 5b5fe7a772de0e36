"""Whatever a file holds, reading it gives a table that can be stored and opened, or a refusal."""

import csv
import gzip
import io
import json
from datetime import date

import pandas as pd
import pyarrow as pa
import pyreadstat
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from app.schemas.datasets import UploadOptions
from estimators.data.arrow import from_arrow
from estimators.data.column import from_cells
from estimators.errors import FitwireError


def seeded(examples):
    return settings(
        max_examples=examples, derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
    )


AWKWARD = [
    *("", "NA", "x", "y", " ", '"', '""', '"a,b"', "#N/A", "é", "\u0663", "\0", "\r", "\ufeff", "sep=;"),
    *("1", "2", "0", "007", "-1.5", "1,5", "1,234", "1.234", "1 234", "$5", "5%", "(3)", "1e999", "1e-2%"),
    *("true", "Total", "inf", "nan"),
    *("9" * 20, "2024-01-31", "01/02/2024", "31/02/24", "99/99/9999", "0000-01-01", "2024-01-31T25:00Z"),
]
cell_texts = st.sampled_from(AWKWARD) | st.text(max_size=3)
grids = st.integers(1, 4).flatmap(
    lambda width: st.lists(
        st.lists(cell_texts, min_size=width, max_size=width) | st.lists(cell_texts, max_size=5), max_size=8
    )
)
grid_options = st.fixed_dictionaries(
    {},
    optional={
        "header_row": st.integers(0, 3),
        "footer_rows": st.integers(0, 3),
        "decimal": st.sampled_from(".,"),
        "date_order": st.sampled_from(["dmy", "mdy", "ymd"]),
        "missing": st.sampled_from(["NA", ",", "1,x", "1e999"]),
    },
)
json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | cell_texts,
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["x", "", "0", "data", "columns"]), inner)
    ),
    max_leaves=8,
)


@pytest.fixture
def upload(catalog_with, tmp_path):
    """Upload and read back. Returns the refusal, if there is one."""
    catalog = catalog_with()

    def upload(content, **options):
        (file := tmp_path / "received").write_bytes(content)
        try:
            dataset = catalog.add(file, "file", UploadOptions(**options), None)
        except FitwireError as error:
            return error
        table = catalog.open(dataset.id, None)
        for column in dataset.columns:
            stored = table.column(column.name)
            assert (stored.kind, stored.missing().sum(), len(stored.values)) == (
                column.type,
                column.missing,
                dataset.rows,
            )
        assert catalog.describe(dataset.id, None) == dataset
        catalog.delete(dataset.id, None)
        return None

    return upload


def assert_foreseen(refusal):
    """Text is never refused as merely damaged, which is how a fault in the reader itself would show."""
    assert refusal is None or (refusal.code.startswith("invalid") and "damaged" not in refusal.detail), repr(
        refusal.__cause__
    )


@seeded(300)
@given(grids, st.sampled_from(",;\t "), st.booleans(), grid_options)
def test_any_delimited_text(upload, grid, delimiter, has_names, options):
    rows = [list("abcd")[: len(grid[0])], *grid] if has_names and grid else grid
    assert_foreseen(upload("\n".join(map(delimiter.join, rows)).encode(), **options))


@seeded(200)
@given(st.lists(st.dictionaries(st.sampled_from(["x", "", "z"]), json_values), max_size=4) | json_values, st.booleans())
def test_any_json(upload, document, as_lines):
    text = "\n".join(map(json.dumps, document)) if as_lines and isinstance(document, list) else json.dumps(document)
    assert_foreseen(upload(text.encode()))


@seeded(100)
@given(
    st.lists(
        st.tuples(st.floats(-1e12, 1e12), st.integers(), st.text('abc,;"\n é', min_size=1)), min_size=1, max_size=6
    ),
    st.sampled_from(",;\t"),
)
def test_a_written_table_comes_back(read, rows, delimiter):
    rows = [(0.5, 1, "a"), *((x, n, f"a{text}z") for x, n, text in rows)]
    content = io.StringIO()
    csv.writer(content, delimiter=delimiter).writerows([("x", "n", "t"), *rows])
    assert list(zip(*read(content.getvalue()).cells.values(), strict=True)) == rows


@seeded(200)
@given(
    st.lists(st.none() | cell_texts)
    | st.lists(st.integers(-(2**63), 2**63 - 1))
    | st.lists(st.datetimes())
    | st.lists(st.dates())
)
def test_arrow_columns_are_read_like_inline_ones(cells, values):
    array = pa.array(values)
    inline = [value.isoformat().removesuffix("T00:00:00") if isinstance(value, date) else value for value in values]
    assert cells(from_arrow(pa.field("x", array.type), array)) == cells(from_cells("x", inline))


WRITERS = {
    "gzip": (lambda frame, path: path.write_bytes(gzip.compress(frame.to_csv().encode(), mtime=0)), 30),
    "parquet": (pd.DataFrame.to_parquet, 150),
    # These start a process each time.
    "arrow": (pd.DataFrame.to_feather, 4),
    "stata": (lambda frame, path: frame.to_stata(path, version=118), 4),
    "spss": (pyreadstat.write_sav, 4),
    "excel": (lambda frame, path: frame.to_excel(path, engine="openpyxl"), 4),
}


@pytest.mark.parametrize("kind", WRITERS)
def test_any_damage_to_a_binary_file(upload, tmp_path, kind):
    write, examples = WRITERS[kind]
    write(pd.DataFrame({"x": [1.5, None, 3], "t": ["a", "b", "a"]}), tmp_path / "file.xlsx")
    sound = (tmp_path / "file.xlsx").read_bytes()
    assert upload(sound) is None

    @seeded(examples)
    @given(st.integers(4, len(sound)), st.binary(min_size=1, max_size=4), st.booleans())
    def check(position, noise, is_cut):
        refusal = upload(sound[:position] + noise + (b"" if is_cut else sound[position + len(noise) :]))
        assert refusal is None or refusal.code in ("invalid_data", "too_large")

    check()
