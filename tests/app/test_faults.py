"""Killed processes, signals and a full disk."""

import json
import shutil
import socket
import sys
from contextlib import suppress

import httpx
import psutil
import pytest

from app.siblings import FOLDER_VARIABLE

TABLE = {"data": "sample:football", "rows": "picked"}


def is_listening(server):
    with suppress(ConnectionError), socket.create_connection(("127.0.0.1", httpx.URL(server.url).port)):
        return True
    return False


def test_a_killed_worker_is_replaced(start_server, begin_post, bootstrap, wait_for_long, wait_until, metric):
    server = start_server()
    server.client.post("/v1/tabulate", json=TABLE)
    begin_post(server, "/v1/fit", bootstrap())
    wait_for_long(server, running=1)
    [worker] = server.workers()
    worker.kill()
    wait_until(lambda: server.workers() not in ([], [worker]))
    assert server.client.post("/v1/tabulate", json=TABLE).status_code == 200
    assert metric(server, "fitwire_requests_total", route="/v1/tabulate") == 2
    assert metric(server, "fitwire_long_requests") == 0


def test_a_worker_that_cannot_start_stops_the_server(start_server, tmp_path):
    (tmp_path / "fastapi_offline.py").write_text("raise OSError('a damaged installation')")
    with pytest.raises(AssertionError, match="A worker cannot start: a damaged installation"):
        start_server(env={"PYTHONPATH": str(tmp_path)})


def test_sigterm_closes_the_port_and_finishes_running_requests(start_server, begin_post, bootstrap, wait_until):
    server = start_server(workers=2)
    body = json.dumps(bootstrap(200)).encode()
    running = begin_post(server, "/v1/fit", size=len(body), headers={"Expect": "100-continue"})
    assert b"100 Continue" in running.sock.recv(100)
    server.process.terminate()
    wait_until(lambda: not is_listening(server))
    running.send(body)
    assert json.load(running.getresponse())["inference"]["bootstrap"]["reps"] == 200
    assert server.process.wait(60) == 0


def test_workers_stop_when_their_supervisor_is_killed(start_server, wait_until):
    server = start_server()
    shared_folder = server.workers()[0].environ()[FOLDER_VARIABLE]
    server.process.kill()
    wait_until(lambda: not is_listening(server))
    wait_until(lambda: server.logs()[-1]["event"].startswith("Finished server process"))
    shutil.rmtree(shared_folder)


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux can limit the files of a running process.")
def test_a_disk_with_no_room_refuses_the_upload_and_harms_nothing(start_server, tmp_path):
    server = start_server(data_dir=tmp_path)

    def upload(rows):
        return server.client.post("/v1/datasets", files={"file": ("a.csv", b"y\n" + b"0.5\n1\n" * (rows // 2))})

    kept = upload(10).json()["id"]
    files = sorted(tmp_path.rglob("*"))
    server.workers()[0].rlimit(psutil.RLIMIT_FSIZE, (500_000, 500_000))
    for rows in (100_000, 1_000_000):  # The first has room to arrive but not to be stored.
        refused = upload(rows)
        assert (refused.status_code, refused.json()["code"]) == (507, "storage_full")
    assert sorted(tmp_path.rglob("*")) == files
    assert server.client.post("/v1/tabulate", json={"data": kept, "rows": "y"}).json()["total"] == 10
