"""Request ids, logs and metrics."""

import re

import httpx
import pytest

TABLE = {"data": "sample:football", "rows": "picked"}


def test_the_returned_id_finds_the_log_line(server, wait_until):
    request_id = server.client.post("/v1/tabulate", json={**TABLE, "rows": "?"}).headers["x-request-id"]
    [entry] = wait_until(lambda: [entry for entry in server.logs() if entry.get("request_id") == request_id])
    assert {"method": "POST", "route": "/v1/tabulate", "status": 422, "code": "unknown_column"}.items() <= entry.items()


@pytest.mark.parametrize(
    ("given", "expected"), [("trace-7", "trace-7"), ('"a b"', "[0-9a-f]{16}"), ("a" * 99, ".{16}")]
)
def test_a_callers_id_is_kept_if_it_is_plain(client, given, expected):
    assert re.fullmatch(expected, client.get("/healthz", headers={"X-Request-ID": given}).headers["x-request-id"])


def test_nothing_of_a_callers_reaches_logs_or_metrics(start_server):
    server = start_server(api_keys="secret-key", log_level="debug")
    client = server.client
    client.headers["Authorization"] = "Bearer secret-key"
    dataset = client.post("/v1/datasets", files={"file": ("secret.csv", b"secret\nsecret1\nsecret2\n")}).json()["id"]
    client.get(f"/v1/datasets/{dataset}")
    client.get("/secret?secret")
    client.post("/v1/datasets", content=b"secret", headers={"Content-Type": "multipart/form-data; boundary=secret"})
    client.post("/v1/fit", content=b"{secret")
    client.post("/v1/fit", json={"data": dataset, "model": {"type": "ols", "formula": "secret ~ secret3"}})
    recorded = client.get("/metrics").text + server.log_file.read_text()
    assert "/v1/datasets/{id}" in recorded
    assert "secret" not in recorded
    assert dataset not in recorded
    assert all(line.startswith("{") for line in server.log_file.read_text().splitlines())


def test_metrics_add_up_across_workers(start_server, metric, wait_until):
    server = start_server(workers=2)
    workers = server.workers()
    for paused in workers:  # While one is paused, the other has to answer.
        paused.suspend()
        httpx.post(f"{server.url}/v1/tabulate", json=TABLE, trust_env=False, timeout=60).raise_for_status()
        paused.resume()
    wait_until(
        lambda: {e["pid"] for e in server.logs() if e.get("route") == "/v1/tabulate"} == {w.pid for w in workers}
    )
    assert metric(server, "fitwire_requests_total", route="/v1/tabulate", status="200") == 2
    assert metric(server, "fitwire_request_duration_seconds_count", route="/v1/tabulate") == 2
