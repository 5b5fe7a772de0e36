"""Real replicas on one S3 store, behind nginx with the shipped configuration."""

import http.client
import json
import os
import re
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress

import httpx
import psutil
import pytest

from tests.app.datasets.conftest import free_ports

ENDLESS = {
    "data": "sample:mroz",
    "model": {"type": "logit", "formula": "inlf ~ educ", "vcov": "bootstrap", "bootstrap": {"reps": 2_000_000}},
}


@pytest.fixture
def start_proxy(program, repository, tmp_path, wait_until):
    """Starts nginx in front of some servers, and returns a client of it. Only its addresses are changed."""
    command = [program("nginx"), "-p", tmp_path, "-e", "stderr", "-c", tmp_path / "nginx.conf"]
    if os.geteuid() == 0:
        command += ["-g", "user root;"]  # Its usual user may not enter the test's folder.

    @contextmanager
    def running(replicas):
        address = f"127.0.0.1:{free_ports(1)[0]}"
        servers = "".join(f"server {replica.url.removeprefix('http://')};" for replica in replicas)
        config = (repository / "deploy/nginx.conf").read_text().replace("listen 8080;", f"listen {address};")
        config, changes = re.subn(r"resolver 127.*\s+server replica:.*", servers, config)
        assert changes == config.count(f"listen {address};") == 1
        (tmp_path / "nginx.conf").write_text(config)
        with (
            (tmp_path / "proxy.log").open("a") as log,
            subprocess.Popen(command, stdout=log, stderr=log) as nginx,
            httpx.Client(base_url=f"http://{address}", timeout=120, trust_env=False) as client,
        ):

            def answers():
                assert nginx.poll() is None, (tmp_path / "proxy.log").read_text()
                with suppress(httpx.ConnectError):
                    return client.get("/healthz")

            try:
                wait_until(answers)
                yield client
            finally:
                nginx.terminate()

    with ExitStack() as cleanup:
        yield lambda *replicas: cleanup.enter_context(running(replicas))


@pytest.fixture
def start_replica(program, request, start_server):
    program("weed")
    store = request.getfixturevalue("bucket_url")
    return lambda: start_server(data_dir=store)


def kill(server):
    for process in [server.process, *server.process.children(recursive=True)]:
        with suppress(psutil.NoSuchProcess):
            process.kill()


def upload(client, slope):
    table = "y,x\n" + f"-1,0\n1,0\n{slope - 1},1\n{slope + 1},1\n" * 500
    return client.post("/v1/datasets", files={"file": ("table.csv", table)})


def slope_of(client, dataset):
    reply = client.post("/v1/fit", json={"data": dataset, "model": {"type": "ols", "formula": "y ~ x"}})
    assert reply.status_code == 200, reply.text
    return round(reply.json()["coefficients"][1]["estimate"], 9)


def test_an_upload_to_one_replica_is_fitted_and_deleted_by_another(start_replica):
    first, second = start_replica().client, start_replica().client
    dataset = upload(first, slope=3).json()["id"]
    assert slope_of(second, dataset) == 3
    assert second.delete(f"/v1/datasets/{dataset}").status_code == 204
    assert first.get(f"/v1/datasets/{dataset}").status_code == 404


def test_killing_a_replica_under_load_loses_no_dataset(start_replica, start_proxy, wait_until):
    victim, survivor = start_replica(), start_replica()
    proxy = start_proxy(victim, survivor)
    stored, cut_off, enough = {upload(victim.client, 0).json()["id"]: 0}, [], threading.Event()

    def work(first):
        for slope in range(first, 2000, 3):
            try:
                reply = upload(proxy, slope)
                if reply.status_code == 201:
                    stored[reply.json()["id"]] = slope
                    assert slope_of(proxy, reply.json()["id"]) == slope
                else:
                    assert (reply.status_code, reply.json()["code"]) == (503, "busy")
                    cut_off.append(first)
            except httpx.RemoteProtocolError:
                cut_off.append(first)
            if enough.is_set():
                return

    with ThreadPoolExecutor(3) as pool:
        callers = [pool.submit(work, first) for first in (1, 2, 3)]

        def wait_for_uploads(count):
            wait_until(lambda: len(stored) >= count or any(caller.done() for caller in callers))

        try:
            wait_for_uploads(15)
            kill(victim)
            wait_for_uploads(len(stored) + 15)
        finally:
            enough.set()
    for caller in callers:
        caller.result()
    # Only an upload that the replica was receiving, or a reply that it had begun, may be cut off: one for each caller.
    assert len(cut_off) == len(set(cut_off))
    assert {dataset: slope_of(proxy, dataset) for dataset in stored} == stored


def is_computing(server):
    return 'fitwire_long_requests{state="running"} 1' in server.client.get("/metrics").text


def test_a_computation_moves_to_another_replica_and_then_no_replica_is_a_problem(start_server, start_proxy, wait_until):
    replicas = [start_server(), start_server()]
    proxy = start_proxy(*replicas)
    with ThreadPoolExecutor(1) as pool:
        pending = pool.submit(proxy.post, "/v1/fit", json=ENDLESS)
        while replicas:
            (busy,) = wait_until(lambda: [replica for replica in replicas if is_computing(replica)])
            replicas.remove(busy)
            kill(busy)
    reply = pending.result()
    assert (reply.status_code, reply.json()["code"], reply.headers["retry-after"]) == (503, "busy", "5")
    assert reply.headers["content-type"] == "application/problem+json"


def test_progress_arrives_while_the_work_runs_and_leaving_stops_it(start_server, start_proxy, wait_until):
    replica = start_server()
    with start_proxy(replica).stream("POST", "/v1/fit", json=ENDLESS, headers={"Accept": "text/event-stream"}) as reply:
        first = next(chunks := reply.iter_raw())
        wait_until(lambda: is_computing(replica))
        chunks.close()
    assert first.startswith(b"event: progress")
    wait_until(lambda: not is_computing(replica))


@pytest.mark.parametrize(
    ("path", "size", "limit"),
    [("/v1/datasets", 3 * 10**9, "FITWIRE_MAX_UPLOAD_BYTES"), ("/v1/fit", 10**9, "client_max_body_size")],
)
def test_the_size_of_an_upload_is_left_to_the_replica_and_refusals_are_problems(server, start_proxy, path, size, limit):
    url = start_proxy(server).base_url
    with closing(http.client.HTTPConnection(url.host, url.port, timeout=60)) as connection:
        connection.request("POST", path, b"-", {"Content-Length": size, "Content-Type": "multipart/form-data"})
        reply = connection.getresponse()
        assert (reply.status, reply.headers["content-type"]) == (413, "application/problem+json")
        assert limit in json.load(reply)["detail"]


def test_the_proxy_logs_no_dataset_id(server, start_proxy, tmp_path, wait_until):
    reply = start_proxy(server).get("/v1/datasets/" + "5e" * 16)
    log = tmp_path / "proxy.log"
    wait_until(lambda: reply.headers["x-request-id"] in log.read_text())
    assert "5e" * 16 not in log.read_text()
