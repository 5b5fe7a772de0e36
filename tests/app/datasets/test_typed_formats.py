import json
import os
import shutil
import zipfile
from datetime import date, datetime, timedelta
from decimal import Decimal
from pathlib import Path

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest

from app.datasets.readers import labelled
from app.datasets.readers.isolated import _spare, isolated
from app.datasets.readers.reading import Reading, refusing_damage
from app.datasets.settings import FileLimits
from app.schemas.datasets import ReadOptions
from estimators.data.arrow import CATEGORY_KEY
from estimators.errors import FitwireError

LONG = 2**62 + 1


def workbook(path, merge=None, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    if merge:
        sheet.merge_cells(merge)
    book.save(path)
    return path


def test_a_sheet_as_people_lay_it_out(read, tmp_path):
    rows = [
        ["Shop survey"],
        [],
        [None, "town", "price", "day", "zip", "open", 2024, "typed"],
        [None, "Bern ", 1.5, date(2024, 1, 2), "01234", True, 1, "1,5"],
        [],
        [None, "Chur", "#N/A", datetime(2024, 1, 3, 9, 30), "12345", False, "n/a", "2"],
        [None, None, 2, None, "00007", None, 3, None],
        [None, "Total", 3.5],
    ]
    result = read(workbook(tmp_path / "book", merge="B6:B7", empty=[], data=rows))
    assert result.cells == {
        "town": ["Bern", "Chur", "Chur"],
        "price": [1.5, None, 2],
        "day": ["2024-01-02", "2024-01-03T09:30:00", None],
        "zip": ["01234", "12345", "00007"],
        "open": [True, False, None],
        "2024": [1, None, 3],
        "typed": [1.5, 2, None],
    }
    assert set(result.notes) == {"sheet", "header_row", "error_cells", "rows_skipped", "decimal_comma"}


def test_merged_cells_of_an_xls_file_that_holds_an_archive(read, tmp_path):
    shutil.copy(Path(__file__).with_name("merged.xls"), path := tmp_path / "book")
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("theme1.xml", "<theme/>")
    with path.open("ab") as file:
        file.write(bytes(-file.tell() % 512))
    assert read(path).cells == {"town": ["Bern", "Bern"], "x": [1, 2]}


def test_choosing_a_sheet(read, refusal, tmp_path):
    path = workbook(tmp_path / "book", cover=[["Shop survey"], ["May"]], second=[["x", "z"], [1, 2]])
    assert read(path).cells == {"x": [1], "z": [2]}
    assert read(path, sheet="1").cells == {"Shop survey": ["May"]}
    assert "Did you mean 'second'" in refusal(path, "invalid_request", sheet="secnd")


def test_numbers_typed_as_text_beside_real_ones(read, refusal, tmp_path):
    rows = [["x", "n", "t"], [1.125, 847, "a"], ["(2,5)", "3.749", 2.5], [-0.001, "16.014", "b"]]
    assert read(workbook(tmp_path / "book", data=rows)).cells == {
        "x": [1.125, -2.5, -0.001],
        "n": [847, 3749, 16014],
        "t": ["a", "2.5", "b"],
    }
    # The sheet's own 2.5 says nothing about what a typed comma means.
    assert "`decimal`" in refusal(workbook(tmp_path / "book", data=[["x"], [2.5], [1], ["1,234"]]))


def test_a_workbook_is_limited_by_its_expanded_size(refusal, tmp_path):
    path = workbook(tmp_path / "book", data=[["x"], *[[1]] * 3000])
    assert "expanded" in refusal(path, "too_large", limits=FileLimits(max_upload_bytes=2 * path.stat().st_size))


def test_stata(read, tmp_path):
    frame = pd.DataFrame(
        {
            "status": [3, 1, "a", 2],
            "income": [10, 99, 20, "b"],
            "day": [date(2024, 1, 2), date(1959, 12, 31), None, date(1970, 1, 1)],
            "year": [2020.0, 2021, 2022, 2023],
            "town": ["Zürich", "", "NA", "Bern"],
        }
    )
    labels = {"status": {1: "school", 2: "other", 3: "other", 4: "unused", "a": "refused"}, "income": {99: "top"}}
    pyreadstat.write_dta(
        frame,
        tmp_path / "file",
        variable_value_labels=labels,
        missing_user_values={"status": ["a"], "income": ["b"]},
        variable_format={"year": "%ty"},
    )
    result = read(tmp_path / "file")
    assert result.cells == {
        "status": ["other (3)", "school", None, "other (2)"],
        "income": [10, 99, 20, None],
        "day": ["2024-01-02", "1959-12-31", None, "1970-01-01"],
        "year": [2020, 2021, 2022, 2023],
        "town": ["Zürich", None, "NA", "Bern"],
    }
    status = result.table.column("status")
    assert (status.levels[0], status.file_codes) == ("school", [1, 2, 3])
    assert result.notes["partly_labelled"]["names"] == ["income"]


def test_an_older_stata_release(read, tmp_path):
    frame = pd.DataFrame(
        {"size": pd.Categorical(["small", "big"], ["small", "big"]), "at": [datetime(2024, 1, 2, 3, 4)] * 2}
    )
    frame.to_stata(tmp_path / "file", version=114, write_index=False, convert_dates={"at": "tc"})
    assert read(tmp_path / "file", missing="1").cells == {"size": ["small", None], "at": ["2024-01-02T03:04:00"] * 2}


@pytest.mark.parametrize("long_texts", [[], ["remark"]])
def test_a_stata_file_of_several_chunks(read, tmp_path, long_texts):
    usual = labelled._STATA_CELLS // 4
    frame = pd.DataFrame(
        {
            "count": pd.array([7] * usual + [None], "Int8"),
            "size": pd.Categorical(["small"] * usual + ["big"], ["small", "big"]),
            "remark": [""] * usual + ["late"],
            "at": pd.to_datetime([None] * usual + ["2024-01-02"]),
        }
    )
    frame.to_stata(tmp_path / "file", version=118, write_index=False, convert_strl=long_texts)
    assert read(tmp_path / "file").cells == {
        "count": [7] * usual + [None],
        "size": ["small"] * usual + ["big"],
        "remark": [None] * usual + ["late"],
        "at": [None] * usual + ["2024-01-02"],
    }


@pytest.mark.parametrize("write", [pyreadstat.write_dta, pyreadstat.write_sav])
def test_a_labelled_file_without_rows(refusal, tmp_path, write):
    write(pd.DataFrame({"x": [1.5]})[:0], tmp_path / "file")
    assert "no rows" in refusal(tmp_path / "file")


@pytest.mark.parametrize("rows", [2, 10])
@pytest.mark.parametrize("packing", [{}, {"row_compress": True}, {"compress": True}])
def test_an_spss_file_shared_among_processes(read, tmp_path, monkeypatch, rows, packing):
    monkeypatch.setattr(labelled, "_SPSS_SHARE_BYTES", 1)
    monkeypatch.setattr(pa, "cpu_count", lambda: 3)
    above = [None] * (rows - 1)
    frame = pd.DataFrame(
        {"row": range(rows), "vote": [*above, 2.0], "day": [*above, date(2024, 1, 2)], "town": [*above, "Zürich"]}
    ).astype({"vote": float})
    pyreadstat.write_sav(frame, tmp_path / "file", variable_value_labels={"vote": {1: "yes", 2: "no"}}, **packing)
    assert read(tmp_path / "file").cells == {
        "row": list(range(rows)),
        "vote": [*above, "no"],
        "day": [*above, "2024-01-02"],
        "town": [*above, "Zürich"],
    }


def test_spss(read, tmp_path):
    frame = pd.DataFrame(
        {
            "vote": [2, 1, 9],
            "age": [30, 998, 40],
            "sex": ["f", "m", "?"],
            "day": [date(2024, 1, 2), None, date(2024, 1, 3)],
        }
    )
    pyreadstat.write_sav(
        frame,
        tmp_path / "file",
        variable_value_labels={"vote": {1: "yes", 2: "no"}, "age": {998: "refused"}, "sex": {"f": "woman", "m": "man"}},
        missing_ranges={"vote": [9], "age": [{"lo": 900, "hi": 999}], "sex": ["?"]},
    )
    result = read(tmp_path / "file")
    assert result.cells == {
        "vote": ["no", "yes", None],
        "age": [30, None, 40],
        "sex": ["woman", "man", None],
        "day": ["2024-01-02", None, "2024-01-03"],
    }
    assert result.kinds == {"vote": "category", "age": "number", "sex": "category", "day": "date"}


def write_arrow(new):
    def write(table, path):
        with new(str(path), table.schema, options=pa.ipc.IpcWriteOptions(compression="zstd")) as writer:
            writer.write_table(table, max_chunksize=2)

    return write


@pytest.mark.parametrize(
    "write",
    [
        lambda table, path: pq.write_table(table, path, row_group_size=2),
        write_arrow(pa.ipc.new_file),
        write_arrow(pa.ipc.new_stream),
    ],
)
def test_columnar_types(read, tmp_path, write):
    size = pa.DictionaryArray.from_arrays(pa.array([1, 0, None], pa.int8()), ["small", "big"], ordered=True)
    columns = {
        "id": [LONG, LONG + 1, None],
        "price": [Decimal("1.25"), None, Decimal(2)],
        "size": size,
        "typed": ["12", "NA", "1.5"],
        "area": ["NA", "", "EU"],
        "at": pa.array([0, None, 10**9], pa.timestamp("ns", "Europe/Zurich")),
        "wait": [timedelta(minutes=1), None, timedelta(milliseconds=500)],
        "tags": [[1], [], None],
        "never": pa.array([0, 0, 2**30], pa.date32()),
    }
    write(pa.table(columns), tmp_path / "file")
    result = read(tmp_path / "file")
    assert result.cells == {
        "id": [LONG, LONG + 1, None],
        "price": [1.25, None, 2],
        "size": ["big", "small", None],
        "typed": [12, None, 1.5],
        "area": ["NA", None, "EU"],
        "at": ["1970-01-01T01:00:00+01:00", None, "1970-01-01T01:00:01+01:00"],
        "wait": [60, None, 0.5],
    }
    assert (result.table.column("size").levels, result.table.column("size").ordered) == (["small", "big"], True)
    assert result.notes["column_skipped"]["names"] == ["never", "tags"]


@pytest.mark.parametrize("claim", ["[", "3", '{"codes": [1]}', '{"codes": [[], {}]}', '{"codes": 5}'])
def test_false_category_metadata_does_not_reach_the_store(read, tmp_path, claim):
    kind = pa.array(["a", "b"]).dictionary_encode()
    schema = pa.schema([pa.field("kind", kind.type, metadata={CATEGORY_KEY: claim}), ("x", pa.int8())])
    pq.write_table(pa.table([kind, [1, 2]], schema=schema), tmp_path / "file")
    assert read(tmp_path / "file").cells == {"x": [1, 2]}


def test_parquet_is_limited_by_its_expanded_size(refusal, tmp_path):
    pq.write_table(pa.table({"x": pa.repeat(1.5, 100_000)}), tmp_path / "file")
    assert "expanded" in refusal(tmp_path / "file", "too_large", limits=FileLimits(max_upload_bytes=50_000))
    assert "cells" in refusal(tmp_path / "file", "too_large", limits=FileLimits(max_dataset_cells=50_000))


FRAME = pd.DataFrame({"x": [1.5, None], "town": ["NA", "Zürich"], "ok": [True, False]})


@pytest.mark.parametrize(
    "content",
    [
        *(FRAME.to_json(orient=orient) for orient in ("records", "columns", "split")),
        FRAME.to_json(orient="table", index=False),
        FRAME.to_json(orient="records", indent=2).encode("utf-16"),
        FRAME.to_json(orient="records", lines=True) + "\n\n",
        json.dumps(FRAME.to_dict("list")),
        '{"x": "1.5", "town": "NA", "ok": true}\r\n{"town": "Zürich", "ok": false}',
    ],
)
def test_json_shapes(read, content):
    assert read(content).cells == {"x": [1.5, None], "town": ["NA", "Zürich"], "ok": [True, False]}


def test_json_columns_that_change_far_down_the_file(read):
    last = {"id": 10**22 + 1, "n": 0.5, "t": "oops", "late": "2024-01-02", "nested": {"a": 1}}
    records = [{"id": LONG, "n": 1, "t": 1, "nested": None}] * 6000 + [last]
    result = read("\n".join(map(json.dumps, records)))
    assert {name: (cells[0], cells[-1]) for name, cells in result.cells.items()} == {
        "id": (LONG, 10**22 + 1),
        "n": (1, 0.5),
        "t": (1, "oops"),
        "late": (None, "2024-01-02"),
    }
    assert result.notes["column_skipped"]["names"] == ["nested"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('{"x": 1}\n{"x": 2}\n{"x": }\n', "Line 3"),
        ('[{"x": 1},]', "trailing comma"),
        ("[[1, 2], [3, 4]]", "object"),
        ('{"x": [1], "z": [1, 2]}', "length"),
        ('{"a": {"x": 1}}', "no table"),
        ('{"columns": ["x", "z"], "data": [[1]]}', "one value for each"),
        ("[]", "no rows"),
    ],
)
def test_json_refusals(refusal, content, cause):
    assert cause in refusal(content)


def test_a_reader_that_crashes_does_not_take_the_server_along(tmp_path):
    class Crash:
        def __reduce__(self):
            return os._exit, (1,)

    reading = Reading(tmp_path, "file", ReadOptions(), FileLimits(), tmp_path)
    with pytest.raises(FitwireError, match="crashed"), refusing_damage(reading, "a workbook"):
        isolated(Crash())(reading)


def test_a_waiting_reader_that_died_is_replaced(read, tmp_path, wait_until):
    path = workbook(tmp_path / "book", data=[["x"], [1]])
    read(path)
    wait_until(lambda: _spare)
    waiting = _spare[0].process
    waiting.kill()
    waiting.join()
    assert read(path).cells == {"x": [1]}
