"""A real server that computes on a real Dask cluster."""

import socket

import pandas as pd
import pytest

from tests.estimators import source_cases as cases
from tests.estimators.dask_processes import running_dask

MODEL = {"type": "logit", "formula": "y ~ x * z", "cluster": ["firm"]}
# Many minutes of work for a worker, nearly all of it in one task.
ENDLESS = {"data": "lake:long", "model": MODEL, "at": {"x": list(range(300)), "z": list(range(300))}}


@pytest.fixture(scope="module")
def settings(tmp_path_factory):
    lake = tmp_path_factory.mktemp("lake")
    rows = pd.DataFrame(cases.DrawnPart(seed=0, rows=400_000).columns())
    rows.to_parquet(lake / "long.parquet")
    rows.head(1000).to_parquet(lake / "short.parquet")
    return {"sources": f"lake={lake}", "source_memory_rows": 1000}


@pytest.fixture(scope="module")
def dask(tmp_path_factory, wait_until):
    with running_dask(tmp_path_factory.mktemp("dask"), wait_until, workers=1) as dask:
        yield dask


@pytest.fixture(scope="module")
def head(running_server, settings, dask):
    with running_server(**settings, dask_scheduler=dask.address) as server:
        yield server


def test_the_answer_is_that_of_one_machine_and_the_rows_are_then_freed(head, make_client, settings, dask, wait_until):
    request = {"data": "lake:long", "model": MODEL}
    alone = make_client(sources=settings["sources"]).post("/v1/fit", json=request)
    reply = head.client.post("/v1/fit", json=request)
    assert reply.status_code == alone.status_code == 200
    cases.assert_same(reply.json(), alone.json())
    wait_until(lambda: not dask.tasks())


def test_a_refusal_frees_the_rows(head, dask, wait_until):
    reply = head.client.post(
        "/v1/fit", json={"data": "lake:long", "model": {"type": "logit", "formula": "I(x > z) ~ x + z"}}
    )
    assert reply.status_code == 422
    wait_until(lambda: not dask.tasks())


def test_a_caller_who_leaves_stops_the_running_task(head, dask, wait_until):
    with head.client.stream("POST", "/v1/margins", json=ENDLESS, headers={"Accept": "text/event-stream"}) as reply:
        lines = reply.iter_lines()
        assert any("averaging" in line for line in lines)
        wait_until(dask.is_summing)
        lines.close()
    wait_until(lambda: not dask.tasks() and not dask.is_summing(), seconds=30)


def test_the_deadline_stops_the_running_task(start_server, settings, dask, wait_until):
    server = start_server(**settings, dask_scheduler=dask.address, timeout=8)
    assert server.client.post("/v1/margins", json=ENDLESS).json()["code"] == "timeout"
    wait_until(lambda: not dask.tasks() and not dask.is_summing(), seconds=30)


def test_without_the_cluster_only_long_sources_are_refused(start_server, settings):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        client = start_server(**settings, dask_scheduler=f"tcp://127.0.0.1:{closed.getsockname()[1]}").client
        reply = client.post("/v1/fit", json={"data": "lake:long", "model": MODEL})
        assert (reply.status_code, reply.json()["code"]) == (503, "busy")
        assert "FITWIRE_DASK_SCHEDULER" in reply.json()["detail"]
        assert "retry-after" in reply.headers

        inline = {name: values.tolist() for name, values in cases.DrawnPart(seed=0, rows=5000).columns().items()}
        uploaded = client.post("/v1/datasets", files={"file": pd.DataFrame(inline).to_csv(index=False).encode()})
        for data in (inline, uploaded.json()["id"], "lake:short"):
            assert client.post("/v1/fit", json={"data": data, "model": MODEL}).status_code == 200
