import pytest

from app import rendering


@pytest.mark.parametrize("size", [1, 2, 3])
def test_slices_do_not_change_the_json(client, monkeypatch, size):
    request = {"data": "sample:football", "rows": "picked", "columns": "national"}
    whole = client.post("/v1/tabulate", json=request).raise_for_status().content
    monkeypatch.setattr(rendering, "_SLICE_ROWS", size)
    assert client.post("/v1/tabulate", json=request).content == whole
