"""Small requests are answered on the event loop, and whatever outgrows it gets the same answer from a thread."""

import asyncio
import threading

import httpx
import numpy as np
import pytest

from app.work import instant
from estimators import operations

_random = np.random.default_rng(0)
X = _random.normal(size=600)
DATA = {
    "x": X.tolist(),
    "y": (X + _random.logistic(size=600) > 0).tolist(),
    "positive": (X > 0).tolist(),
    "town": (np.arange(600) % 150).tolist(),
}


def request(formula="y ~ x", data=DATA, **model):
    return {"data": data, "model": {"type": "logit", "formula": formula, **model}}


@pytest.fixture
def places(monkeypatch):
    """Where each fit was begun. The deadline is lifted, so that a slow machine changes nothing."""
    found, fit = [], operations.fit

    def watched(*arguments):
        found.append("thread" if threading.current_thread().name.startswith("job") else "loop")
        return fit(*arguments)

    monkeypatch.setattr(operations, "fit", watched)
    monkeypatch.setattr(instant, "_SECONDS", 60)
    return found


@pytest.mark.parametrize(
    ("body", "status", "expected"),
    [
        (request(), 200, ["loop"]),
        (request("y ~ nothing"), 422, ["loop"]),
        (request("x ~ factor(town)", type="ols"), 200, ["loop", "thread"]),
        (request(vcov="bootstrap", bootstrap={"reps": 20, "seed": 1}), 200, ["loop", "thread"]),
        (request("positive ~ x"), 422, ["loop", "thread"]),
        (request("inlf ~ educ", "sample:mroz"), 200, ["thread"]),
    ],
)
def test_the_answer_is_that_of_a_thread(client, places, monkeypatch, body, status, expected):
    answer = client.post("/v1/fit", json=body)
    assert (answer.status_code, places) == (status, expected)
    monkeypatch.setattr(instant, "MOST_BYTES", 0)
    assert client.post("/v1/fit", json=body).json() == answer.json()
    assert places[-1] == "thread"
    assert client.app.state.workload.requests.taken == 0


def test_work_past_the_deadline_moves_to_a_thread(client, places, monkeypatch):
    monkeypatch.setattr(instant, "_SECONDS", -1)
    assert client.post("/v1/fit", json=request()).status_code == 200
    assert places[-1] == "thread"


def test_a_refusal_names_the_limit_that_was_set(make_client):
    refusal = make_client(max_levels=120).post("/v1/fit", json=request("x ~ factor(town)", type="ols"))
    assert (refusal.status_code, "limit of 120 " in refusal.json()["detail"]) == (413, True)


def test_a_burst_goes_to_threads_and_meets_the_limit_on_requests(make_client, places):
    transport = httpx.ASGITransport(make_client(max_requests=8).app)

    async def burst():
        async with httpx.AsyncClient(transport=transport, base_url="http://fitwire.test") as caller:
            return await asyncio.gather(*(caller.post("/v1/fit", json=request()) for _ in range(12)))

    assert sorted(answer.status_code for answer in asyncio.run(burst())) == [200] * 8 + [503] * 4
    assert places[0] == "thread"
