import errno
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pyarrow as pa
import pytest

from app.datasets import stored_file
from app.datasets.scratch import ABANDONED_AFTER, scratch_folder
from app.datasets.settings import DatasetSettings
from app.schemas.datasets import UploadOptions
from estimators.errors import FitwireError

CSV = b"y,x,town\n0,1.5,Bern\n1,,Chur\n1,3,Bern\n"


def add(catalog, owner=None, content=CSV, **options):
    with scratch_folder() as folder:
        (file := folder / "upload").write_bytes(content)
        return catalog.add(file, "shops.csv", UploadOptions(**options), owner)


def code_of(call, *arguments):
    with pytest.raises(FitwireError) as caught:
        call(*arguments)
    return caught.value.code


def stored_files(tmp_path):
    return sorted((tmp_path / "store").rglob("*.arrow"))


@pytest.fixture(params=["folder", "bucket"])
def store(request, catalog_with):
    """Makes catalogs that share one store."""
    place = {"data_dir": request.getfixturevalue("bucket_url")} if request.param == "bucket" else {}
    return lambda **settings: catalog_with(**place, **settings)


def test_another_worker_sees_an_upload_until_it_is_deleted(store, cells):
    dataset = add(store())
    other = store()
    table = other.open(dataset.id, None)
    assert (table.names, table.rows) == (["y", "x", "town"], 3)
    assert (cells(table.column("x")), cells(table.column("town"))) == ([1.5, None, 3], ["Bern", "Chur", "Bern"])
    assert other.describe(dataset.id, None) == dataset
    other.delete(dataset.id, None)
    for call in (other.open, other.describe, other.delete):
        assert code_of(call, dataset.id, None) == "not_found"


def test_an_upload_belongs_to_its_owner(store):
    catalog = store()
    mine, _ = add(catalog, "me"), add(catalog, None)
    for stranger in ("you", None, "../me"):
        for call in (catalog.open, catalog.describe, catalog.delete):
            assert code_of(call, mine.id, stranger) == "not_found"
        assert len(catalog.visible_to(stranger)) == 3
    assert catalog.visible_to("me")[3:] == [mine]


def test_a_full_quota_refuses_and_loses_nothing(store):
    catalog = store(max_storage_bytes=30_000)
    large = b"x\n" + b"1.5\n" * 2000
    first = add(catalog, content=large)
    assert code_of(add, catalog, "another owner", large) == "storage_full"
    assert catalog.open(first.id, None).column("x").values.sum() == 3000
    catalog.delete(first.id, None)
    assert add(catalog, content=large).rows == 2000


def test_an_expired_upload_is_gone_and_frees_its_room(catalog_with, tmp_path, monkeypatch):
    catalog = catalog_with()
    brief, kept = add(catalog, "me", ttl=60), add(catalog, "me")
    assert (brief.expires_at.timestamp(), kept.expires_at) == (pytest.approx(time.time() + 60, abs=30), None)
    assert catalog.open(brief.id, "me").rows == 3
    add(catalog, "someone who never returns", ttl=10)
    monkeypatch.setattr(time, "time", brief.expires_at.timestamp)
    assert code_of(catalog.open, brief.id, "me") == "not_found"
    assert code_of(catalog.open, brief.id.split("-")[0], "me") == "not_found"
    assert catalog.visible_to("me")[3:] == [kept]
    assert len(stored_files(tmp_path)) == 2
    later = add(catalog)
    assert {path.stem for path in stored_files(tmp_path)} == {kept.id, later.id}


@pytest.mark.parametrize(
    "reference", ["", "..", "../open/" + "0" * 32, "0" * 32 + "\n", "0" * 32, "\0", "a:b", "sample:../x"]
)
def test_unknown_references(catalog_with, tmp_path, reference):
    assert code_of(catalog_with().open, reference, None) == "not_found"
    assert not (tmp_path / "store").exists()


def test_a_full_disk_leaves_no_trace(catalog_with, tmp_path, monkeypatch):
    catalog = catalog_with()
    first = add(catalog)

    def fill_disk(stream, *_):
        stream.write(b"ARROW1")
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(stored_file, "write", fill_disk)
    assert code_of(add, catalog) == "storage_full"
    assert [path.stem for path in stored_files(tmp_path)] == [first.id]


def test_a_worker_that_dies_while_writing_leaves_only_a_draft_that_is_cleared(catalog_with, tmp_path):
    dying = (
        "import os, sys; from app.datasets.catalog import *; os.fsync = lambda _: os._exit(9);"
        "Catalog(DatasetSettings(data_dir=sys.argv[1])).add(Path(sys.argv[2]), '', UploadOptions(), 'me')"
    )
    (tmp_path / "upload").write_bytes(CSV)
    assert subprocess.run([sys.executable, "-c", dying, tmp_path / "store", tmp_path / "upload"]).returncode == 9
    [draft] = stored_files(tmp_path)
    catalog = catalog_with()
    assert (len(catalog.visible_to("me")), code_of(catalog.open, draft.stem, "me")) == (3, "not_found")
    add(catalog)
    assert draft.exists(), "It could still be another worker's."
    os.utime(draft, (0, time.time() - ABANDONED_AFTER - 1))
    add(catalog)
    assert not draft.exists()


def test_abandoned_scratch_folders_are_cleared(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    with scratch_folder() as abandoned, scratch_folder() as in_use:
        (in_use / "upload").touch()  # Writing to a file does not change its folder's time.
        for folder in (abandoned, in_use):
            os.utime(folder, (0, 0))
        with scratch_folder():
            assert (abandoned.exists(), in_use.exists()) == (False, True)


def test_columns_are_views_of_the_mapped_file(catalog_with):
    catalog = catalog_with()
    dataset = add(catalog, content=b"x,z\n" + b"1.5,\n2.5,1\n" * 200_000)
    before = pa.total_allocated_bytes()
    table = catalog.open(dataset.id, None)
    columns = [table.column(name).values for name in table.names]
    assert pa.total_allocated_bytes() - before < 100_000
    assert not any(values.flags.owndata or values.flags.writeable for values in columns)


def test_damaged_and_newer_files_are_refused_and_hide_no_other(catalog_with, tmp_path, monkeypatch):
    catalog = catalog_with()
    damaged = add(catalog, "me")
    stored_files(tmp_path)[0].write_bytes(b"ARROW1")
    with monkeypatch.context() as patch:
        patch.setattr(stored_file, "FORMAT", stored_file.FORMAT + 1)
        newer = add(catalog, "me")
    sound = add(catalog, "me")
    assert {code_of(catalog.open, dataset.id, "me") for dataset in (damaged, newer)} == {"invalid_data"}
    assert catalog.visible_to("me")[3:] == [sound]


def test_a_store_written_in_format_1_still_opens(catalog_with, tmp_path, cells):
    """Never rewrite this fixture: it stands for the uploads that users already have."""
    shutil.copytree(Path(__file__).with_name("store_format_1"), tmp_path / "store")
    catalog = catalog_with()
    [dataset] = catalog.visible_to("an owner")[3:]
    table = catalog.open(dataset.id, "an owner")
    columns = {name: table.column(name) for name in table.names}
    assert {name: (column.kind, cells(column)) for name, column in columns.items()} == {
        "price": ("number", [1.5, None, 3]),
        "id": ("number", [2**62, 2**62 + 1, None]),
        "open": ("boolean", [True, None, False]),
        "town": ("text", ["Zürich", "NA", None]),
        "day": ("date", ["2024-01-02", None, "1959-12-31"]),
        "status": ("category", ["work", "school", None]),
    }
    assert columns["status"].file_codes == [1, 3]
    assert dataset.preview == {name: cells(column) for name, column in columns.items()}


@pytest.mark.parametrize(("name", "rows", "columns"), [("keane", 12723, 9), ("mroz", 753, 12), ("football", 310, 2)])
def test_samples(catalog_with, name, rows, columns):
    table, description = catalog_with().open(f"sample:{name}", None), catalog_with().describe(f"sample:{name}", None)
    assert (table.rows, len(table.names)) == (description.rows, len(description.columns)) == (rows, columns)
    assert description.credit


@pytest.mark.parametrize(
    "settings",
    [
        {"sources": "lake"},
        {"sources": "sample=/a"},
        {"sources": "a=/a,a=/b"},
        {"sources": "a:b=/a"},
        {"data_dir": "ftp://a"},
    ],
)
def test_bad_settings_fail_at_once(settings):
    with pytest.raises(ValueError, match=next(iter(settings))):
        DatasetSettings(**settings)
