import pickle

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from app.datasets import sources
from app.datasets.locations import locate
from estimators.data.table import Source, Table
from estimators.errors import FitwireError

SALES = pa.table({"x": np.arange(12.0), "town": ["Bern", "Chur", None] * 4, "year": [2023] * 5 + [2024] * 7})


@pytest.fixture
def lake(tmp_path):
    (tmp_path / "lake").mkdir()
    return tmp_path / "lake"


@pytest.fixture
def open_table(catalog_with, lake):
    return lambda name, **settings: catalog_with(**{"sources": f"lake={lake}", **settings}).open(f"lake:{name}", None)


@pytest.fixture
def streamed(cells):
    """A column of a source, from parts that have travelled as they would to a cluster."""

    def streamed(source, name):
        parts = pickle.loads(pickle.dumps(source.parts))
        return [cell for part in parts for cell in cells(part.load([name]).column(name))]

    return streamed


@pytest.mark.parametrize("place", ["folder", "bucket"])
def test_a_partitioned_table_in_memory_and_streamed(request, place, lake, open_table, cells, streamed, monkeypatch):
    monkeypatch.setattr(sources, "PART_ROWS", 4)
    url = request.getfixturevalue("bucket_url") if place == "bucket" else str(lake)
    filesystem, root, _ = locate(url)
    pq.write_to_dataset(SALES, f"{root}/sales", ["year"], filesystem=filesystem, row_group_size=2, use_threads=False)
    filesystem.open_output_stream(f"{root}/sales/_SUCCESS").close()
    settings = {"sources": f"lake={url}", "dask_scheduler": "tcp://127.0.0.1:8786"}
    table, source = open_table("sales", **settings), open_table("sales", source_memory_rows=11, **settings)
    assert (type(table), type(source), source.scheduler) == (Table, Source, "tcp://127.0.0.1:8786")
    assert [part.rows for part in source.parts] == [4, 3, 4, 1]
    assert table.names == source.names == SALES.column_names
    for name, expected in SALES.to_pydict().items():
        assert cells(table.column(name)) == streamed(source, name) == expected
    with pytest.raises(FitwireError, match="Did you mean 'sales'"):
        open_table("sale", **settings)


def test_a_giant_row_group_is_split(lake, open_table, monkeypatch):
    monkeypatch.setattr(sources, "LARGEST_PIECE", 70_000)
    monkeypatch.setattr(sources, "PART_ROWS", 10)
    pq.write_table(pa.table({"x": np.arange(200_000)}), lake / "big.parquet")
    parts = open_table("big", source_memory_rows=0).parts
    assert [part.rows for part in parts] == [70_000, 70_000, 60_000]
    assert np.array_equal(np.concatenate([part.load(["x"]).column("x").values for part in parts]), np.arange(200_000))


def test_files_may_differ_in_columns_and_number_types(lake, open_table, streamed, monkeypatch):
    monkeypatch.setattr(sources, "PART_ROWS", 1)
    files = {
        "zip=01234": {"x": [1]},
        "zip=12345": {"x": [2.5], "late": ["a"]},
        "zip=__HIVE_DEFAULT_PARTITION__": {"x": [3]},
    }
    for folder, columns in files.items():
        (lake / "t" / folder).mkdir(parents=True)
        pq.write_table(pa.table(columns), lake / "t" / folder / "000000_0")
    source = open_table("t", source_memory_rows=0)
    assert {name: streamed(source, name) for name in source.names} == {
        "x": [1, 2.5, 3],
        "late": [None, "a", None],
        "zip": ["01234", "12345", None],
    }


@pytest.mark.parametrize(
    "texts",
    [
        ["12", "NA", "abc", "def", "12", "ghi"],
        ["12", "13", "NA", "NA", "1.5", ""],
        ["12345", "12346", "01234", "12345"],
        ["1", "2", "oops", "NA", "3", "4"],
        ["a", "b", None, None],
    ],
)
def test_text_has_one_reading_in_all_parts(lake, open_table, cells, streamed, monkeypatch, texts):
    monkeypatch.setattr(sources, "PART_ROWS", 2)
    pq.write_table(pa.table({"t": texts}), lake / "t.parquet", row_group_size=2)
    whole, source = open_table("t").column("t"), open_table("t", source_memory_rows=0)
    assert streamed(source, "t") == cells(whole)
    assert {part.load(["t"]).column("t").kind for part in source.parts} == {whole.kind}


@pytest.mark.parametrize(
    "name",
    [
        "../private",
        "../private/t",
        "{outside}/t",
        "s3://bucket/t",
        "out",
        "out/t",
        "link",
        "holds_link",
        "",
        ".",
        "a\0",
        "a" * 999,
    ],
)
def test_nothing_outside_the_root_can_be_named(lake, tmp_path, open_table, name):
    outside = tmp_path / "private"
    outside.mkdir()
    pq.write_table(SALES, outside / "t.parquet")
    (lake / "out").symlink_to(outside)
    (lake / "link.parquet").symlink_to(outside / "t.parquet")
    (lake / "holds_link").mkdir()
    pq.write_table(SALES, lake / "holds_link" / "a.parquet")
    (lake / "holds_link" / "b.parquet").symlink_to(outside / "t.parquet")
    with pytest.raises(FitwireError) as caught:
        open_table(name.format(outside=outside))
    assert caught.value.code == "not_found"
    assert str(lake) not in caught.value.detail


def test_links_within_the_root_count_no_row_twice(lake, open_table):
    (lake / "t").mkdir()
    pq.write_table(SALES, lake / "t" / "a.parquet")
    (lake / "t" / "again").symlink_to(lake / "t")
    (lake / "latest").symlink_to(lake / "t")
    assert open_table("latest").rows == 12


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda folder: (folder / "b.parquet").write_text("not Parquet at all"), "sound Parquet"),
        (lambda folder: pq.write_table(pa.table({"x": ["text"]}), folder / "b.parquet"), "incompatible"),
        (lambda folder: (folder / "_delta_log").mkdir(), "Delta"),
    ],
)
def test_a_table_that_cannot_be_read_whole_is_refused(lake, open_table, spoil, cause):
    (lake / "t").mkdir()
    pq.write_table(SALES, lake / "t" / "a.parquet")
    spoil(lake / "t")
    with pytest.raises(FitwireError, match=cause):
        open_table("t")


def test_an_empty_table(lake, open_table):
    pq.write_table(SALES.slice(0, 0), lake / "t.parquet")
    assert len(open_table("t").column("x").values) == 0


def test_a_streamed_fit_equals_one_in_memory(make_client, lake, monkeypatch):
    monkeypatch.setattr(sources, "PART_ROWS", 100)
    random = np.random.default_rng(0)
    zips = ["01234"] * 50 + [str(10_000 + row // 30) for row in range(550)]
    columns = {"y": random.integers(0, 2, 600), "x": random.normal(size=600), "zip": zips, "year": [1, 2] * 300}
    pq.write_to_dataset(pa.table(columns), lake / "t", ["year"], row_group_size=50)
    request = {"data": "lake:t", "model": {"type": "logit", "formula": "y ~ x + factor(year)", "cluster": ["zip"]}}
    clients = [make_client(sources=f"lake={lake}", source_memory_rows=rows) for rows in (600, 0)]
    held, streamed = (client.post("/v1/fit", json=request).raise_for_status().json() for client in clients)
    assert held["inference"]["clusters"] == streamed["inference"]["clusters"] == {"zip": 20}
    for key in ("estimate", "std_error"):
        expected = [row[key] for row in held["coefficients"]]
        assert [row[key] for row in streamed["coefficients"]] == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize("marker", ["_delta_log/0.json", ".hoodie/commit", "metadata/v1.metadata.json"])
def test_a_folder_inside_a_table_format_is_refused_too(lake, open_table, marker):
    (lake / "t" / "year=2024").mkdir(parents=True)
    pq.write_table(SALES, lake / "t" / "year=2024" / "a.parquet")
    (lake / "t" / marker).parent.mkdir()
    (lake / "t" / marker).write_text("{}")
    with pytest.raises(FitwireError, match="deleted rows"):
        open_table("t/year=2024")
