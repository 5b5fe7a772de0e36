"""Bounded work: queues, refusals, deadlines, disconnects and progress, on real servers."""

import json
import platform

import pytest

SMALL = {"data": "sample:football", "model": {"type": "logit", "formula": "picked ~ national"}}
STREAM = {"Accept": "text/event-stream"}


@pytest.fixture(scope="module")
def narrow_server(running_server):
    with running_server(max_long_running=1, max_long_queued=1, max_requests=4, max_uploads=1) as server:
        server.client.post("/v1/fit", json=SMALL).raise_for_status()
        yield server


@pytest.fixture
def narrow(narrow_server, wait_for_long):
    """A server with room for one long request and one more in the queue, both free."""
    wait_for_long(narrow_server, running=0)
    return narrow_server


@pytest.fixture(scope="module")
def impatient(running_server):
    with running_server(timeout=2.5, queue_timeout=0.2, body_timeout=0.3, max_long_running=1) as server:
        yield server


def events(lines):
    for line in lines:
        if line.startswith("event: "):
            yield line.removeprefix("event: "), json.loads(next(lines).removeprefix("data: "))


def test_a_full_queue_refuses_long_work_and_still_answers_small_requests(narrow, begin_post, bootstrap, wait_for_long):
    for _ in range(2):
        begin_post(narrow, "/v1/fit", bootstrap())
    wait_for_long(narrow, running=1, queued=1)

    long = narrow.client.post("/v1/fit", json=bootstrap())
    assert (long.status_code, long.json()["code"], long.headers["retry-after"]) == (503, "busy", "1")
    assert begin_post(narrow, "/v1/fit", size=50_000_000).getresponse().status == 503  # No byte of it was sent.
    assert narrow.client.post("/v1/fit", json=SMALL).status_code == 200
    assert narrow.client.get("/healthz").json() == {"status": "ok"}


def test_a_disconnect_stops_the_work_and_the_next_takes_its_turn(narrow, begin_post, bootstrap, wait_for_long, metric):
    before = metric(narrow, "fitwire_requests_total", code="disconnected")
    first = begin_post(narrow, "/v1/fit", bootstrap())
    wait_for_long(narrow, running=1)
    second = begin_post(
        narrow, "/v1/fit", SMALL | {"data": {"picked": [0, 1, 1] * 40_000, "national": [0, 1] * 60_000}}
    )
    wait_for_long(narrow, running=1, queued=1)
    first.close()
    assert json.load(second.getresponse())["sample"]["used"] == 120_000
    assert metric(narrow, "fitwire_requests_total", code="disconnected") == before + 1


@pytest.mark.parametrize(
    ("path", "room", "setting"), [("/v1/fit", 4, "MAX_REQUESTS"), ("/v1/datasets", 1, "MAX_UPLOADS")]
)
def test_places_are_bounded_and_come_free(narrow, begin_post, wait_until, path, room, setting):
    form = {"Content-Type": "multipart/form-data; boundary=x"}
    stalled = [begin_post(narrow, path, size=100, headers=form) for _ in range(room)]
    narrow.client.get("/healthz")  # By its answer, the server has seen the requests before it.
    assert f"FITWIRE_{setting}" in narrow.client.post(path).json()["detail"]
    for connection in stalled:
        connection.close()
    wait_until(lambda: narrow.client.post(path).status_code != 503)


def test_work_stops_at_the_deadline_and_waiting_at_its_own(impatient, begin_post, bootstrap, wait_for_long):
    with impatient.client.stream("POST", "/v1/fit", json=bootstrap(), headers=STREAM) as streamed:
        wait_for_long(impatient, running=1)
        waiting = impatient.client.post("/v1/fit", content=b" " * 5_000_000)
        *_, (last, problem) = events(streamed.iter_lines())
    assert (waiting.status_code, last, problem["code"]) == (503, "problem", "timeout")
    assert "FITWIRE_QUEUE_TIMEOUT" in waiting.json()["detail"]

    plain = impatient.client.post("/v1/fit", json=bootstrap())
    assert (plain.status_code, plain.json()) == (504, problem)
    wait_for_long(impatient, running=0)


def test_a_stalled_body_is_given_up(impatient, begin_post):
    assert "FITWIRE_BODY_TIMEOUT" in json.load(begin_post(impatient, "/v1/fit", size=100).getresponse())["detail"]


def test_a_stream_gives_progress_and_then_the_same_result(narrow, bootstrap):
    response = narrow.client.post("/v1/fit", json=bootstrap(20), headers=STREAM)
    *progress, last = events(response.iter_lines())
    assert response.headers["content-type"].startswith("text/event-stream")
    assert {name for name, _ in progress} == {"progress"}
    assert last == ("result", narrow.client.post("/v1/fit", json=bootstrap(20)).json())


def test_a_stream_counts_replicates_until_it_is_closed(narrow, bootstrap, wait_for_long):
    with narrow.client.stream("POST", "/v1/fit", json=bootstrap(), headers=STREAM) as response:
        counts = (event["done"] for _, event in events(response.iter_lines()) if event["total"] == 2_000_000)
        assert next(counts) < next(counts)
        wait_for_long(narrow, running=1)
    wait_for_long(narrow, running=0)


def test_a_stream_ends_with_the_problem(narrow):
    response = narrow.client.post("/v1/fit", json=SMALL | {"data": "sample:nothing"}, headers=STREAM)
    assert [(name, event["code"]) for name, event in events(response.iter_lines())] == [("problem", "not_found")]


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="Other allocators choose when to return memory.")
def test_abandoned_work_frees_its_memory(narrow, begin_post, wait_for_long, wait_until):
    [worker] = narrow.workers()
    before = worker.memory_info().rss
    data = {f"x{step}": [row * step % 997 for row in range(997)] * 1000 for step in range(1, 13)}
    request = begin_post(
        narrow, "/v1/fit", {"data": data, "model": {"type": "ols", "formula": "x1 ~ .", "vcov": "bootstrap"}}
    )
    wait_until(lambda: worker.memory_info().rss > before + 120e6)
    request.close()
    wait_for_long(narrow, running=0)
    wait_until(lambda: worker.memory_info().rss < before + 30e6)
