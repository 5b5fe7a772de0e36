"""Retries and failures, against a mock of the server."""

import json
from typing import get_args

import httpx
import pytest

from app.client import Client, connection, errors
from estimators.errors import Code

BUSY = {"status": 503, "code": "busy", "detail": "Full.", "names": []}


def events(*chunks):
    return httpx.Response(200, headers={"Content-Type": "text/event-stream"}, content=iter(chunks))


def answering(*responses, **options):
    queue, bodies = list(responses), []

    def answer(request):
        bodies.append(request.read())
        if isinstance(response := queue.pop(0), Exception):
            raise response
        return response

    client = Client("http://user:hidden@fitwire.test", transport=httpx.MockTransport(answer), **options)
    return client, bodies


@pytest.fixture
def waits(monkeypatch):
    waits = []
    monkeypatch.setattr(connection.time, "sleep", waits.append)
    return waits


def test_busy_is_retried_no_sooner_than_asked_also_inside_a_stream(waits):
    client, _ = answering(
        httpx.Response(503, json=BUSY, headers={"Retry-After": "7"}),
        events(b"event: problem\ndata: " + json.dumps(BUSY).encode() + b"\n\n"),
        events(b": ping\n\neve", b'nt: result\ndata: {"a"', b":1}\n", b"\n"),
    )
    assert client.post("fit") == {"a": 1}
    assert 7 <= waits[0] < 9
    assert 1 <= waits[1] < 2


def test_a_retried_upload_is_sent_whole_until_the_retries_run_out(waits):
    client, bodies = answering(*(httpx.Response(503, json=BUSY) for _ in range(3)), retries=2)
    with pytest.raises(errors.Busy):
        client.upload({"x": list(range(1000))})
    assert [len(body) > 8000 for body in bodies] == [True] * 3


@pytest.mark.parametrize(
    ("response", "words"),
    [
        (httpx.ConnectError("refused"), "fitwire serve"),
        (httpx.Response(502, text="<h1>Bad Gateway</h1>"), "HTTP 502"),
        (httpx.Response(200, text="<html>"), "DecodeError"),
        (events(b"event: result\ndata: {"), "ended before its result"),
    ],
)
def test_what_is_no_answer_from_fitwire_is_one_exception(response, words):
    with pytest.raises(errors.ConnectionFailed, match=words) as caught:
        answering(response)[0].post("fit")
    assert "hidden" not in str(caught.value)


def test_every_code_has_its_own_exception_and_a_new_one_has_the_base():
    kinds = {type(errors.problem(code, "")) for code in get_args(Code)} - {errors.Problem}
    assert len(kinds) == len(get_args(Code))
    assert type(errors.problem("from_a_later_release", "")) is errors.Problem
