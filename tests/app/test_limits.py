"""Each limit refuses by name, on a server whose memory is capped."""

import json
import sys
import urllib.error
import urllib.request

import pytest

CAP_BYTES = 4_000_000_000
MODEL = {"type": "logit", "formula": "inlf ~ educ + age"}
MROZ = {"data": "sample:mroz", "model": MODEL}
PEOPLE = {"id": [f"person {row}" for row in range(20_000)], "y": [0, 1] * 10_000, "x": list(range(20_000))}


@pytest.fixture(scope="module")
def capped(running_server):
    cap = ["sh", "-c", f'ulimit -v {CAP_BYTES // 1024} && exec "$@"', "sh"] if sys.platform == "linux" else []
    # The cap is on address space, of which every thread reserves some, so there are few threads on any machine.
    env = {"OMP_NUM_THREADS": "2"}
    with running_server(prefix=cap, env=env, threads=2, max_body_bytes=6_000_000) as server:
        yield server


def refusal(response, setting):
    assert (response.status_code, response.json()["code"]) == (413, "too_large"), response.text[:300]
    assert f"FITWIRE_{setting}" in response.json()["detail"]
    return response.json()


def with_model(data, **model):
    return {"data": data, "model": MODEL | model}


def wide(columns, rows):
    return {f"x{column}": [row * column % 7 for row in range(rows)] for column in range(1, columns + 1)}


@pytest.mark.parametrize(
    ("setting", "endpoint", "body"),
    [
        ("MAX_FORMULA_LENGTH", "fit", with_model("sample:mroz", formula="inlf ~ educ" + " + age" * 20_000)),
        ("MAX_PARAMETERS", "fit", with_model(wide(31, 5), formula="x31 ~ " + "*".join(wide(30, 0)), type="ols")),
        ("MAX_CELLS", "margins", {**MROZ, "at": {"educ": list(range(5000)), "age": list(range(5000))}}),
        ("MAX_REPLY_VALUES", "margins", {**MROZ, "at": {"age": list(range(5000))}, "differences": "pairwise"}),
        ("MAX_BOOTSTRAP_WORK", "fit", with_model("sample:mroz", vcov="bootstrap", bootstrap={"reps": 10**12})),
        ("MAX_OPTION_BYTES", "margins", {**MROZ, "by": ["city"] * 400_000}),
        ("MAX_NESTING", "fit", {**MROZ, "effects": json.loads("[" * 40 + "]" * 40)}),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_limit_names_its_setting(capped, setting, endpoint, body):
    refusal(capped.client.post(f"/v1/{endpoint}", json=body), setting)


@pytest.mark.parametrize(
    ("setting", "model"),
    [("MAX_LEVELS", {"formula": "y ~ id"}), ("MAX_OUTCOMES", {"type": "mlogit", "formula": "id ~ x"})],
)
def test_an_identifier_is_told_so(capped, setting, model):
    problem = refusal(capped.client.post("/v1/fit", json=with_model(PEOPLE, **model)), setting)
    assert problem["names"] == ["id"]
    assert "identifier" in problem["detail"]


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux enforces the cap.")
def test_the_memory_limit_follows_the_cap(capped):
    [start] = [entry for entry in capped.logs() if entry["event"] == "starting"]
    assert start["max_memory"] < CAP_BYTES / 4
    data = {
        name: [f"{name}{row * step % 1613}" for row in range(20_000)]
        for name, step in zip("abc", (1, 2, 3), strict=True)
    }
    body = with_model(data | {"y": PEOPLE["x"]}, type="ols", formula="y ~ a + b + c")
    refusal(capped.client.post("/v1/fit", json=body), "MAX_MEMORY")


def test_endless_nesting_in_the_data(capped):
    refusal(capped.client.post("/v1/fit", content=b'{"data": ' + b"[" * 1_000_000), "MAX_NESTING")


def test_nesting_around_the_parsers_own_limit(client):
    for depth in range(sys.getrecursionlimit() - 60, sys.getrecursionlimit(), 3):
        body = json.dumps(with_model({"inlf": ["deep"]}, formula="inlf ~ 1")).replace(
            '"deep"', "[" * depth + "]" * depth
        )
        assert client.post("/v1/fit", content=body).json()["code"] in ("invalid_data", "too_large")


@pytest.mark.parametrize("chunks", [61, 200])
def test_a_chunked_body_past_the_limit(capped, chunks):
    refusal(capped.client.post("/v1/fit", content=(b" " * 100_000 for _ in range(chunks))), "MAX_BODY_BYTES")


def test_a_declared_size_is_refused_before_the_body_is_sent(capped, begin_post):
    response = begin_post(capped, "/v1/fit", size=10**12).getresponse()
    assert (response.status, json.load(response)["code"]) == (413, "too_large")


def test_a_client_that_writes_everything_first_still_reads_the_refusal(capped):
    with pytest.raises(urllib.error.HTTPError) as raised:
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"{capped.url}/v1/fit", b" " * 50_000_000)
    with raised.value as response:
        assert json.load(response)["code"] == "too_large"


def test_a_fitted_model_is_not_held_to_the_limit_on_options(make_client):
    client = make_client(max_option_bytes=100)
    fitted = client.post("/v1/fit", json=MROZ).json()["fitted"]
    assert client.post("/v1/tests", json={"model": fitted, "terms": ["age"]}).status_code == 200


def test_by_default_64_megabytes_of_json_are_accepted(client):
    body = json.dumps(with_model({"inlf": [0, 1, 0, 1], "x": [1, 2, 3, 4], "notes": ["x" * 2**26]}, formula="inlf ~ x"))
    assert client.post("/v1/fit", content=body).status_code == 200
