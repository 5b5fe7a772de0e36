import pytest

from app import rendering


@pytest.mark.parametrize("size", [1, 2, 3])
def test_slices_do_not_change_the_json(client, monkeypatch, size):
    request = {"data": "sample:football", "rows": "picked", "columns": "national"}
    whole = client.post("/v1/tabulate", json=request).raise_for_status().content
    monkeypatch.setattr(rendering, "_SLICE_ROWS", size)
    assert client.post("/v1/tabulate", json=request).content == whole


def test_a_perfect_fit_with_the_bootstrap_has_a_table(client):
    model = {"type": "ols", "formula": "y ~ x", "vcov": "bootstrap"}
    reply = client.post("/v1/fit?format=text", json={"data": {"y": [2, 4, 6, 8], "x": [1, 2, 3, 4]}, "model": model})
    assert "explain the outcome exactly" in reply.text
