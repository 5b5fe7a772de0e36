"""API keys and CORS."""

import psutil
import pytest

TABLE = {"data": "sample:football", "rows": "picked"}
ANN, BOB = ({"Authorization": f"Bearer {key}"} for key in ("key-of-ann", "key-of-bob"))


@pytest.fixture(scope="module")
def locked(running_server):
    with running_server(api_keys="key-of-ann, key-of-bob", cors_origins="https://app.example") as server:
        yield server.client


@pytest.mark.parametrize("authorization", [b"", b"Bearer", b"Bearer key-of", b"Basic key-of-ann", b"Bearer \xff"])
@pytest.mark.parametrize("call", ["POST /v1/fit", "POST /v1/datasets", "GET /v1/datasets", "GET /metrics"])
def test_a_wrong_key_is_refused(locked, call, authorization):
    response = locked.request(*call.split(), headers={"Authorization": authorization})
    assert (response.status_code, response.json()["code"]) == (401, "unauthorized")
    assert response.headers["www-authenticate"] == "Bearer"


def test_any_listed_key_is_accepted(locked):
    assert [locked.post("/v1/tabulate", json=TABLE, headers=key).status_code for key in (ANN, BOB)] == [200, 200]


@pytest.mark.parametrize("path", ["/healthz", "/docs", "/openapi.json"])
def test_health_and_docs_need_no_key(locked, path):
    assert locked.get(path).status_code == 200


def test_an_upload_is_visible_only_to_its_key(locked):
    dataset = locked.post("/v1/datasets", files={"file": ("a.csv", b"y\n1\n2\n")}, headers=ANN).json()["id"]
    for key, status in [(ANN, 200), (BOB, 404)]:
        assert locked.post("/v1/tabulate", json={"data": dataset, "rows": "y"}, headers=key).status_code == status
        assert locked.get(f"/v1/datasets/{dataset}", headers=key).status_code == status
        assert (dataset in locked.get("/v1/datasets", headers=key).text) == (key is ANN)


def test_without_keys_uploads_are_not_listed(server):
    dataset = server.client.post("/v1/datasets", files={"file": ("a.csv", b"y\n1\n2\n")}).json()["id"]
    assert dataset not in server.client.get("/v1/datasets").text


def allows(client, origin):
    asking = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "authorization,content-type"}
    return client.options("/v1/fit", headers={"Origin": origin, **asking}).headers.get("access-control-allow-origin")


def test_by_default_only_localhost_pages_may_call(server):
    assert all(allows(server.client, origin) for origin in ["http://localhost:5173", "http://127.0.0.1"])
    assert not any(
        allows(server.client, origin) for origin in ["http://localhost.example", "https://app.example", "null"]
    )


def test_listed_origins_replace_the_default_and_may_read_refusals(locked):
    refusal = locked.post("/v1/fit", headers={"Origin": "https://app.example"})
    assert allows(locked, "https://app.example") == refusal.headers["access-control-allow-origin"]
    assert "X-Request-ID" in refusal.headers["access-control-expose-headers"]
    assert not allows(locked, "http://localhost:5173")


@pytest.mark.parametrize(
    ("origin", "site", "status"),
    [
        ("https://other.example", "cross-site", 401),
        ("https://own.example", "same-origin", 200),
        ("http://localhost:3000", "cross-site", 200),
    ],
)
def test_a_foreign_page_cannot_post_blindly(server, origin, site, status):
    response = server.client.post("/v1/tabulate", json=TABLE, headers={"Origin": origin, "Sec-Fetch-Site": site})
    assert response.status_code == status


def test_it_listens_on_loopback_by_default(server):
    listening = [c.laddr.ip for c in server.workers()[0].net_connections() if c.status == psutil.CONN_LISTEN]
    assert set(listening) == {"127.0.0.1"}
