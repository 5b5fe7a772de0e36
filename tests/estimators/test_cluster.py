"""A Dask cluster gives the answers of the same rows in memory, keeps the rows, and fails clearly."""

import gc
import os
import socket
import sys
import threading
from collections import Counter
from contextlib import ExitStack
from dataclasses import replace

import cloudpickle
import pytest

from estimators import FitwireError
from estimators.control import Control, controlled
from estimators.engine import cluster
from tests.estimators import source_cases as cases
from tests.estimators.dask_processes import kill, running_dask

LOGIT = cases.fit("logit", "y ~ x + z", cluster=["firm"])
PARTS = 8


class Stopped(Exception):
    pass


@pytest.fixture(scope="module", autouse=True)
def _close_connections():
    async def close(client):
        await client.close()

    yield
    while cluster._connections:
        if client := cluster._connections.popitem()[1].result(timeout=60):
            cluster._begin(close(client)).result(timeout=60)


@pytest.fixture(scope="module")
def dask(tmp_path_factory, wait_until):
    with running_dask(tmp_path_factory.mktemp("dask"), wait_until, workers=2) as dask:
        yield dask


@pytest.fixture
def start_dask(tmp_path, wait_until):
    """A cluster for one test, which may break it."""
    with ExitStack() as cleanup:
        yield lambda workers: cleanup.enter_context(running_dask(tmp_path, wait_until, workers))


@pytest.fixture(scope="module")
def sales(tmp_path_factory, dask):
    table, source = cases.open_sales(tmp_path_factory.mktemp("lake"))
    return table, replace(source, scheduler=dask.address)


@pytest.fixture
def kernel_sizes(monkeypatch):
    """The pickled size of each function that goes to the workers."""
    sizes, start = [], cluster.Cluster.start

    def measured(self, work, *others):
        sizes.append(len(cloudpickle.dumps(work)))
        return start(self, work, *others)

    monkeypatch.setattr(cluster.Cluster, "start", measured)
    return sizes


@pytest.fixture
def during_a_pass(monkeypatch):
    """Calls a function once, when the workers hold the rows and have just been sent a pass over them."""

    def arrange(action):
        names, start = Counter(), cluster.Cluster.start

        def interrupted(self, work, jobs, name):
            futures = start(self, work, jobs, name)
            names[name] += 1
            if name == "sum" and names[name] == 4:
                action()
            return futures

        monkeypatch.setattr(cluster.Cluster, "start", interrupted)

    return arrange


def assert_unavailable(address, cause):
    with pytest.raises(FitwireError, match=f"FITWIRE_DASK_SCHEDULER.*{cause}") as caught:
        LOGIT(cases.drawn(PARTS, address))
    assert caught.value.code == "busy"


@pytest.mark.parametrize("case", cases.ANSWERED)
def test_answers_equal_those_in_memory_and_no_kernel_holds_rows(sales, case, kernel_sizes, dask, wait_until):
    cases.assert_same_answer(case, *sales)
    assert max(kernel_sizes) < 8 * cases.ROWS
    wait_until(lambda: not dask.tasks())


@pytest.mark.parametrize("case", cases.REFUSED)
def test_refusals_equal_those_in_memory_and_stay_out_of_logs(sales, case, dask, wait_until):
    cases.assert_same_refusal(case, *sales)
    gc.collect()  # The traceback that pytest caught holds the rows.
    wait_until(lambda: not dask.tasks())
    assert "FitwireError" not in (dask.folder / "log").read_text()


def test_parts_are_read_for_the_census_and_once_more_and_dask_knows_their_size(dask, tmp_path, during_a_pass):
    held = {}
    during_a_pass(lambda: held.update(dask.client.nbytes()))
    reply = LOGIT(cases.drawn(PARTS, dask.address, tmp_path / "loads"))
    cases.assert_same(reply, LOGIT(cases.drawn_in_memory(PARTS)))
    assert Counter((tmp_path / "loads").read_text().split()) == {str(seed): 2 for seed in range(PARTS)}
    assert held["fitwire-load"] >= PARTS * cases.DrawnPart.rows * 3 * 8


def test_a_worker_killed_during_a_fit_changes_nothing(start_dask, during_a_pass):
    dask = start_dask(workers=2)
    pids = dask.client.run(os.getpid)

    def kill_the_fullest_worker():
        parts = dask.client.has_what()
        fullest = max(parts, key=lambda worker: sum(key.startswith("fitwire-load") for key in parts[worker]))
        kill(next(process for process in dask.workers if process.pid == pids[fullest]))

    during_a_pass(kill_the_fullest_worker)
    cases.assert_same(LOGIT(cases.drawn(PARTS, dask.address)), LOGIT(cases.drawn_in_memory(PARTS)))
    assert len(dask.client.nthreads()) == 1


def test_a_fit_waits_for_lost_workers_to_be_replaced_but_not_for_ever(start_dask, during_a_pass, monkeypatch):
    dask = start_dask(workers=1)
    monkeypatch.setattr(cluster, "PATIENCE_SECONDS", 60)
    replacement = threading.Timer(cluster.ANSWER_SECONDS, dask.add_workers, [1])
    during_a_pass(lambda: (kill(dask.workers[0]), replacement.start()))
    cases.assert_same(LOGIT(cases.drawn(PARTS, dask.address)), LOGIT(cases.drawn_in_memory(PARTS)))
    replacement.join()

    monkeypatch.setattr(cluster, "PATIENCE_SECONDS", 0)
    during_a_pass(lambda: kill(dask.workers[1]))
    assert_unavailable(dask.address, "no workers")


def test_a_scheduler_that_stalls_or_dies_during_a_fit_is_reported(start_dask, during_a_pass, monkeypatch):
    dask = start_dask(workers=1)
    with monkeypatch.context() as patch:
        patch.setattr(cluster, "PATIENCE_SECONDS", 0)
        during_a_pass(dask.scheduler.suspend)
        assert_unavailable(dask.address, "does not answer")
    dask.scheduler.resume()

    during_a_pass(lambda: (dask.client.close(), kill(dask.scheduler)))
    assert_unavailable(dask.address, "(does not answer|lost the work)")


def test_a_stop_cancels_the_work_and_frees_the_workers(dask, during_a_pass, wait_until):
    stop = threading.Event()

    def checkpoint():
        if stop.is_set():
            raise Stopped

    during_a_pass(stop.set)
    with controlled(Control(checkpoint=checkpoint)), pytest.raises(Stopped):
        LOGIT(cases.drawn(PARTS, dask.address))
    wait_until(lambda: not dask.tasks())


def test_a_cluster_without_workers_or_with_another_release_is_reported(start_dask, tmp_path):
    dask = start_dask(workers=0)
    assert_unavailable(dask.address, "no workers")

    (old := tmp_path / "old" / "fitwire-0.0.1.dist-info").mkdir(parents=True)
    (old / "METADATA").write_text("Name: fitwire\nVersion: 0.0.1\n")
    dask.add_workers(1, first_on_path=[old.parent])
    assert_unavailable(dask.address, "this release of fitwire")


@pytest.mark.parametrize("listens", [False, True])
def test_an_address_where_no_scheduler_answers_is_reported(listens):
    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        if listens:
            port.listen()
        assert_unavailable(f"tcp://127.0.0.1:{port.getsockname()[1]}", "does not answer")


def test_the_missing_extra_is_named(dask, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert_unavailable(dask.address, "`dask` extra")
