import http.client
import json
from contextlib import ExitStack, closing

import pytest
from prometheus_client.parser import text_string_to_metric_families


@pytest.fixture
def begin_post():
    """Sends a request without waiting for its answer; given a `size` and no body, only the headers."""
    with ExitStack() as connections:

        def begin(server, path, body=None, size=None, headers=()):
            address = server.url.removeprefix("http://")
            connection = connections.enter_context(closing(http.client.HTTPConnection(address, timeout=60)))
            content = b"" if body is None else json.dumps(body).encode()
            connection.request("POST", path, content, {"Content-Length": size or len(content), **dict(headers)})
            return connection

        yield begin


@pytest.fixture
def metric():
    """The sum of a server's samples that have this name and these labels."""

    def read(server, name, **labels):
        families = text_string_to_metric_families(server.client.get("/metrics").text)
        samples = [sample for family in families for sample in family.samples if sample.name == name]
        return sum(sample.value for sample in samples if labels.items() <= sample.labels.items())

    return read


@pytest.fixture
def wait_for_long(metric, wait_until):
    """Waits until a server has exactly this many long requests running and queued."""

    def wait(server, running, queued=0):
        states = {"running": running, "queued": queued}
        wait_until(lambda: {state: metric(server, "fitwire_long_requests", state=state) for state in states} == states)

    return wait


@pytest.fixture
def bootstrap():
    """A small request that takes as long as its replicates do: by default, longer than any test."""

    def request(reps=2_000_000):
        model = {"type": "logit", "formula": "inlf ~ educ + age", "vcov": "bootstrap", "bootstrap": {"reps": reps}}
        return {"data": "sample:mroz", "model": model}

    return request
