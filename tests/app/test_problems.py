"""Faulty requests earn a short problem that names the cause."""

import json
import logging

import pytest

from app.logs import JsonFormatter
from app.problems import problem_for
from estimators import operations
from estimators.errors import FitwireError

MODEL = {"type": "ols", "formula": "hours ~ educ"}
FIT = {"data": "sample:mroz", "model": MODEL}


def problem_in(response):
    assert response.headers["content-type"] == "application/problem+json"
    assert len(response.content) <= 4000
    assert response.json()["status"] == response.status_code
    return response.json()


@pytest.mark.parametrize(
    ("body", "words"),
    [
        (b"", "empty"),
        (b'{"data": ', "truncated"),
        (b'{"data": [1,]}', "byte 12"),
        (b'{"data": NaN1}', "not valid JSON"),
        (b"{} {}", "trailing"),
        (b'{"\xff": 1}', "UTF-8"),
        (b'{"model": "\xff"}', "UTF-8"),
    ],
)
def test_malformed_json(client, body, words):
    problem = problem_in(client.post("/v1/fit", content=body))
    assert (problem["status"], problem["code"]) == (400, "malformed_json")
    assert words in problem["detail"]


@pytest.mark.parametrize(
    ("endpoint", "body", "words"),
    [
        ("fit", [FIT], "must be a JSON object"),
        ("fit", {"model": MODEL}, "`data` is required"),
        ("fit", {**FIT, "data": None}, "`data` is required"),
        ("fit", {**FIT, "data": 5}, "`data` must be an object of columns"),
        ("fit", {**FIT, "efects": True}, "Did you mean 'effects'?"),
        ("fit", {**FIT, "newdata": []}, "Unknown field 'newdata'"),
        ("fit", {**FIT, "model": {**MODEL, "clsuter": ["city"]}}, "Did you mean 'cluster'?"),
        ("fit", {**FIT, "model": {**MODEL, "cluster": "city"}}, "`model.cluster`: should be an array"),
        ("fit", {**FIT, "model": {"type": "fitted"}}, "already fitted"),
        ("fit", {**FIT, "conf_level": 95}, "`conf_level`: should be less than 1"),
        ("fit", {**FIT, "conf_level": float("nan")}, "`conf_level`"),
        ("effects", {**FIT, "model": {**MODEL, "type": "logti"}}, "Did you mean 'logit'?"),
        ("effects", {**FIT, "model": {"type": "ols"}}, "`model.formula` is required"),
        ("effects", {**FIT, "change": {"from": 1}}, "`change.to` is required"),
        ("effects", {**FIT, "change": {"step": "big"}}, "`change.step`"),
        ("effects", {**FIT, "change": {"stp": 1}}, "Did you mean 'step'?"),
        ("effects", {**FIT, "by": [0] * 1000}, "`by.0`: should be text"),
        ("effects", {**FIT, "by": [0] * 100_000}, "100,000 values"),
        ("effects", {"model": MODEL}, "`data`"),
        ("margins", {**FIT, "at": {"educ": 12}}, "`at.educ`: should be an array"),
        ("margins", {**FIT, "at": {"educ": [float("inf")]}}, "`at.educ.0`"),
        ("predictions", {"model": {"type": "fitted"}, "newdata": []}, "is required"),
        ("compare", {"data": "sample:mroz", "models": [MODEL, {}]}, "`models.1.type` is required"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_invalid_requests(client, endpoint, body, words):
    problem = problem_in(client.post(f"/v1/{endpoint}", content=json.dumps(body)))
    assert (problem["status"], problem["code"]) == (422, "invalid_request")
    assert words in problem["detail"]


def test_a_fault_inside_a_fitted_model_is_located(client):
    fitted = client.post("/v1/fit", json=FIT).json()["fitted"] | {"moments": {"educ": [1]}}
    problem = problem_in(client.post("/v1/tests", json={"model": fitted, "terms": ["educ"]}))
    assert problem["detail"] == "`model.moments.educ.1` is required."


def test_a_compressed_body_is_told_so(client):
    response = client.post("/v1/fit", content=b"\x1f\x8b", headers={"content-encoding": "gzip"})
    assert "Content-Encoding" in problem_in(response)["detail"]


def test_wrong_paths_and_methods(client):
    assert problem_in(client.get("/v1/nothing"))["code"] == "not_found"
    assert problem_in(client.get("/v1/fit"))["status"] == 405
    assert client.get("/v1/fit").headers["allow"] == "POST"


def test_a_refusal_of_the_engine_keeps_its_names(client):
    problem = problem_in(client.post("/v1/fit", json={**FIT, "model": {**MODEL, "formula": "hours ~ edcu"}}))
    assert (problem["status"], problem["code"], problem["names"]) == (422, "unknown_column", ["edcu"])


def test_nan_is_missing_and_infinity_is_refused(client):
    body = '{"data": {"hours": [1, 2, 4, 3], "educ": [1, 2, 3, %s]}, "model": %s}'
    assert client.post("/v1/fit", content=body % ("NaN", json.dumps(MODEL))).json()["sample"]["used"] == 3
    assert problem_in(client.post("/v1/fit", content=body % ("-Infinity", json.dumps(MODEL))))["code"] == "non_finite"


def test_long_integers_come_back_whole(client):
    ids = [2**70, 2**70 + 1]
    model = {"type": "ols", "formula": "y ~ id", "categories": {"id": {"reference": ids[1]}}}
    fit = client.post("/v1/fit", json={"data": {"id": ids * 2, "y": [1, 2, 4, 3]}, "model": model}).json()
    assert fit["coefficients"][1]["term"] == f"id[{ids[0]}]"
    assert int(fit["model"]["categories"]["id"]["reference"]) == ids[1]


def test_a_long_problem_keeps_its_start_and_its_way_out():
    error = FitwireError("separation", "Cause. " + "\U0001f600\ud800" * 9000 + " Way out.", map(str, range(9000)))
    body = problem_for(error).body
    problem = json.loads(body)
    assert len(body) <= 4000
    assert (problem["detail"][:6], problem["detail"][-8:], problem["names"][:2]) == ("Cause.", "Way out.", ["0", "1"])


def test_a_bug_is_logged_without_its_message(client, monkeypatch, caplog):
    def broken(*_):
        raise KeyError("a caller's cell")

    monkeypatch.setattr(operations, "fit", broken)
    response = client.post("/v1/fit", json=FIT)
    [line] = [JsonFormatter().format(record) for record in caplog.records if record.levelno == logging.ERROR]
    assert problem_in(response)["code"] == "internal_error"
    assert all(words in line for words in ["KeyError", "in broken", response.headers["x-request-id"]])
    assert "caller's cell" not in line + response.text
